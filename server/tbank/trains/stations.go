package trains

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/trainapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

type stationArgs struct {
	Query string `json:"query" min:"1" max:"100" about:"A city or a station, in Russian or English"`
}

type station struct {
	Code upstream.ID `json:"code"`
	// Name is the city's if the code covers all its stations.
	Name   server.Text `json:"name"`
	City   server.Text `json:"city,omitzero"`
	Region server.Text `json:"region,omitzero"`
}

type stationList struct {
	Stations []station `json:"stations"`
	travel.Gaps
}

var (
	allDigits   = lazyregexp.New(`^[0-9]+$`)
	stationCode = lazyregexp.New(`^[0-9]{6,10}$`)
)

// findStation asks the bank's search, and falls back on the cities of kalka's own table.
func (t tools) findStation(ctx context.Context, a stationArgs) (stationList, error) {
	var out stationList
	for _, p := range travel.PlacesLike(a.Query) {
		if p.Rail != "" {
			out.Stations = append(out.Stations, station{Code: upstream.ID(p.Rail), Name: server.Text(p.Russian)})
		}
	}
	found, err := trainapi.New(t.Upstream).TrainStations(ctx, trainapi.TrainStationsArgs{Text: inRussian(a.Query)})
	if err != nil && out.Stations == nil {
		return out, server.AsError(err).Then("Ask the user for the station's Express-3 code, which has seven digits.")
	}
	if out.Failed("the bank's list of stations", err) {
		return out, nil
	}
	for _, hit := range found.Hits {
		code := hit.Code.Or("")
		if stationCode.MatchString(string(code)) && !slices.ContainsFunc(out.Stations, func(s station) bool { return s.Code == code }) {
			name := cmp.Or(bank.Text(hit.Station), bank.Text(hit.City))
			out.Stations = append(out.Stations, station{Code: code, Name: name, City: bank.Text(hit.City), Region: bank.Text(hit.Region)})
		}
	}
	return out, nil
}

// inRussian translates the name of a city, if kalka knows it. The bank's names are Russian.
func inRussian(name string) string {
	p, _ := travel.PlaceNamed(name)
	if travel.PlaceKey(name) == travel.PlaceKey(p.English) {
		return p.Russian
	}
	return name
}

// codes returns s with each name replaced by its code.
func (t tools) codes(ctx context.Context, s stations) (stations, error) {
	origin, err := t.codeOf(ctx, "origin", s.Origin)
	if err != nil {
		return s, err
	}
	destination, err := t.codeOf(ctx, "destination", s.Destination)
	return stations{Origin: origin, Destination: destination}, err
}

// codeOf takes a name only if exactly one station has it. Otherwise the person must choose.
func (t tools) codeOf(ctx context.Context, argument string, given upstream.ID) (upstream.ID, error) {
	name := string(given)
	if allDigits.MatchString(name) {
		return given, nil
	}
	if p, _ := travel.PlaceNamed(name); p.Rail != "" {
		return upstream.ID(p.Rail), nil
	}
	found, err := t.findStation(ctx, stationArgs{Query: name})
	if err != nil {
		return "", err
	}
	var exact []upstream.ID
	var choices []string
	for _, s := range found.Stations {
		if travel.PlaceKey(string(s.Name)) == travel.PlaceKey(inRussian(name)) {
			exact = append(exact, s.Code)
		}
		choices = append(choices, strings.TrimSpace(string(s.Code)+" "+clean(string(s.Name))+" "+clean(string(s.Region))))
	}
	switch {
	case len(exact) == 1:
		return exact[0], nil
	case choices == nil:
		return "", server.Errorf(travel.NotFound, "No station has the name given as %s. Try find_station with its name in Russian.", argument)
	}
	return "", travel.Invalid("%s does not name exactly one station. Ask the user which, and give its code: %s.", argument, strings.Join(choices, "; "))
}
