package tickets

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/server"
)

// A kind is one sort of event.
type kind struct {
	// segment names it in paths, and service in queries.
	segment, service string
	aliases          []string
}

const (
	movie      = "movie"
	exhibition = "exhibition"
)

var kinds = []kind{
	{movie, "cinema", []string{"cinema", "кино", "фильм"}},
	{"concert", "concert", []string{"concerthall", "концерт"}},
	{"spectacle", "theatre", []string{"theatre", "theater", "театр", "спектакль"}},
	{exhibition, exhibition, []string{"museum", "музей", "выставка"}},
}

func kindOf(name string) (kind, error) {
	name = fold(name)
	for _, k := range kinds {
		if name == k.segment || slices.Contains(k.aliases, name) {
			return k, nil
		}
	}
	return kind{}, invalid("kind must be movie, concert, spectacle or exhibition.")
}

// fold makes names comparable: without case, and with ё as е.
func fold(text string) string {
	return strings.ReplaceAll(strings.ToLower(strings.Join(strings.Fields(text), " ")), "ё", "е")
}

// mentions reports whether each word of a query is in one of the texts.
func mentions(query string, in ...server.Text) bool {
	for word := range strings.FieldsSeq(fold(query)) {
		if !slices.ContainsFunc(in, func(text server.Text) bool { return strings.Contains(fold(string(text)), word) }) {
			return false
		}
	}
	return true
}
