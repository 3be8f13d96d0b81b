package tickets

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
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
	name = bank.Fold(name)
	for _, k := range kinds {
		if name == k.segment || slices.Contains(k.aliases, name) {
			return k, nil
		}
	}
	return kind{}, invalid("kind must be movie, concert, spectacle or exhibition.")
}

// mentions reports whether each word of a query is in one of the texts.
func mentions(query string, in ...server.Text) bool {
	for word := range strings.FieldsSeq(bank.Fold(query)) {
		if !slices.ContainsFunc(in, func(text server.Text) bool { return strings.Contains(bank.Fold(string(text)), word) }) {
			return false
		}
	}
	return true
}
