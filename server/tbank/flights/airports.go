package flights

import (
	"context"
	"strings"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

type airportArgs struct {
	Query string `json:"query" min:"1" max:"100" about:"A city or an airport, in Russian or English"`
}

type namedAirport struct {
	Code    string `json:"code"`
	Name    string `json:"name"`
	English string `json:"name_en"`
}

type airportList struct {
	Airports []namedAirport `json:"airports"`
	Note     string         `json:"note,omitzero"`
}

const smallTable = "kalka has only a small table of cities. For another, ask the user for its IATA code, or look in flight_history."

func findAirport(_ context.Context, a airportArgs) (airportList, error) {
	var out airportList
	for _, p := range travel.PlacesLike(a.Query) {
		out.Airports = append(out.Airports, namedAirport{Code: p.IATA, Name: p.Russian, English: p.English})
	}
	if out.Airports == nil {
		out.Note = smallTable
	}
	return out, nil
}

var iataCode = lazyregexp.New(`^[A-Za-z]{3}$`)

// codeOf returns the IATA code that an argument gives, or names in full.
func codeOf(argument, text string) (string, error) {
	if iataCode.MatchString(text) {
		return strings.ToUpper(text), nil
	}
	if p, ok := travel.PlaceNamed(text); ok {
		return p.IATA, nil
	}
	var like []string
	for _, p := range travel.PlacesLike(text) {
		like = append(like, p.IATA+" "+p.Russian)
	}
	if like != nil {
		return "", travel.Invalid("%s is not the whole name of a place. Give one of these codes: %s.", argument, strings.Join(like, "; "))
	}
	return "", travel.Invalid("%s is no IATA code, and no city that kalka knows. %s", argument, smallTable)
}
