package travel

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// A Place is a city or an airport in kalka's own small table.
type Place struct {
	IATA             string
	Russian, English string
	// Rail is the code that covers a city's stations, where one is reported.
	Rail string

	names []string // as PlaceKey gives them
}

//go:embed places.txt
var placeTable string

var places = sync.OnceValue(func() (all []Place) {
	for line := range strings.Lines(placeTable) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		columns := strings.Split(strings.TrimSpace(line), "|")
		p := Place{IATA: columns[0], Russian: columns[1], English: columns[2], Rail: columns[4]}
		for _, name := range slices.Concat(columns[:3], List(columns[3])) {
			p.names = append(p.names, PlaceKey(name))
		}
		all = append(all, p)
	}
	return all
})

var punctuation = strings.NewReplacer("-", " ", ".", " ", ",", " ", "_", " ")

// PlaceKey returns the name of a place as it is compared with another.
func PlaceKey(name string) string { return bank.Fold(punctuation.Replace(name)) }

// PlaceNamed returns the place that has exactly this name or code, in either language.
func PlaceNamed(name string) (Place, bool) {
	key := PlaceKey(name)
	for _, p := range places() {
		if slices.Contains(p.names, key) {
			return p, true
		}
	}
	return Place{}, false
}

// PlacesLike returns the places with a word in a name that starts with query.
func PlacesLike(query string) []Place {
	start := " " + PlaceKey(query)
	var found []Place
	for _, p := range places() {
		if start != " " && slices.ContainsFunc(p.names, func(name string) bool { return strings.Contains(" "+name, start) }) {
			found = append(found, p)
		}
	}
	return found
}
