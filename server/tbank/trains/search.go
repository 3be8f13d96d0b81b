package trains

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/trainapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

type segment = trainapi.TrainSearchResultDirectionWaySegment

type stations struct {
	Origin      upstream.ID `json:"origin" max:"100" about:"A code from find_station, or a city or station by name"`
	Destination upstream.ID `json:"destination" max:"100" about:"Likewise"`
}

// A handle is a train_id: what it takes to find a train again, and no price.
type handle struct {
	stations // as they were searched for, which may be whole cities

	date, number, departure string
}

const handlePrefix = "train_"

func (h handle) String() string {
	parts := []string{string(h.Origin), string(h.Destination), h.date, h.number, h.departure}
	return handlePrefix + base64.RawURLEncoding.EncodeToString([]byte(strings.Join(parts, "|")))
}

func parseHandle(id string) (handle, error) {
	encoded, prefixed := strings.CutPrefix(id, handlePrefix)
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	parts := strings.Split(string(text), "|")
	if !prefixed || err != nil || len(parts) != 5 || parts[0] == "" || parts[1] == "" || travel.CheckDate("", parts[2]) != nil {
		return handle{}, travel.Invalid("That is no train_id. Take one from train_search, unchanged.")
	}
	return handle{stations{upstream.ID(parts[0]), upstream.ID(parts[1])}, parts[2], parts[3], parts[4]}, nil
}

type searchArgs struct {
	stations
	Date     string `json:"date" max:"10" about:"YYYY-MM-DD"`
	Adults   int64  `json:"adults" min:"1" max:"9" default:"1"`
	Children int64  `json:"children,omitzero" max:"9"`
	Limit    int    `json:"limit" max:"1000" default:"15"`
}

type train struct {
	ID        string                   `json:"train_id"`
	Number    server.Text              `json:"number"`
	Name      server.Text              `json:"name,omitzero"`
	From      server.Text              `json:"from"`
	To        server.Text              `json:"to"`
	Departure server.Text              `json:"departure"`
	Arrival   server.Text              `json:"arrival"`
	Minutes   upstream.Optional[int64] `json:"minutes,omitzero"`
	Classes   []class                  `json:"classes"`
}

type class struct {
	Type          server.Text              `json:"car_type"`
	From          bank.Money               `json:"from"`
	NonRefundable bank.Money               `json:"non_refundable_from,omitzero"`
	Free          upstream.Optional[int64] `json:"free,omitzero"`
	Lower         upstream.Optional[int64] `json:"lower,omitzero"`
}

type trainList struct {
	Trains []train `json:"trains"`
	bank.Page
	// WithChanges counts the journeys that are left out because they take several trains.
	WithChanges int    `json:"with_changes_not_shown,omitzero"`
	Note        string `json:"note,omitzero"`
}

func (t tools) search(ctx context.Context, a searchArgs) (out trainList, err error) {
	if err := travel.CheckDate("date", a.Date); err != nil {
		return out, err
	}
	if a.stations, err = t.codes(ctx, a.stations); err != nil {
		return out, err
	}
	found, err := travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (trainapi.TrainSearchResult, error) {
		return trainapi.New(t.Upstream).TrainSearch(ctx, trainapi.TrainSearchArgs{TravelSession: session, Origin: a.Origin, Destination: a.Destination, Date: a.Date, Adults: a.Adults, Children: a.Children})
	})
	if err != nil {
		return out, err
	}
	var segments []segment
	segments, out.WithChanges = direct(found)
	for _, s := range segments {
		row := train{
			ID: handle{a.stations, a.Date, s.Number, s.Departure}.String(), Number: server.Text(s.Number), Name: bank.Text(s.Name),
			From: bank.Text(s.OriginName), To: bank.Text(s.DestinationName), Departure: travel.When(s.Departure), Arrival: travel.When(s.Arrival), Minutes: s.Minutes,
		}
		for _, g := range s.CarGroups.Or(nil) {
			row.Classes = append(row.Classes, class{cmp.Or(bank.Text(g.CarTypeName), bank.Text(g.CarType)), travel.Roubles(g.Price), travel.Roubles(g.NonRefundable), g.Free, g.Lower})
		}
		out.Trains = append(out.Trains, row)
	}
	if out.Trains, out.Page = travel.Cut(out.Trains, a.Limit); out.Total == 0 {
		out.Note = "Check the station codes, and the days on sale with train_calendar."
	}
	for _, d := range found.Directions {
		if outcome := d.Outcome.Or("Success"); outcome != "Success" {
			out.Note = "The search did not succeed, so trains may be missing. The bank said: " + clean(outcome)
		}
	}
	return out, nil
}

// direct returns the journeys of one train, and how many others there are.
func direct(found trainapi.TrainSearchResult) (segments []segment, others int) {
	for _, d := range found.Directions {
		for _, way := range d.Ways.Or(nil) {
			if len(way.Segments) == 1 {
				segments = append(segments, way.Segments[0])
			} else {
				others++
			}
		}
	}
	return segments, others
}

type calendarArgs struct {
	stations
	Limit int `json:"limit" max:"1000" default:"30"`
}

type calendar struct {
	Dates []server.Text `json:"dates"`
	bank.Page
	Note string `json:"note,omitzero"`
}

func (t tools) calendar(ctx context.Context, a calendarArgs) (out calendar, err error) {
	if a.stations, err = t.codes(ctx, a.stations); err != nil {
		return out, err
	}
	found, err := travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (trainapi.TrainCalendarResult, error) {
		return trainapi.New(t.Upstream).TrainCalendar(ctx, trainapi.TrainCalendarArgs{TravelSession: session, Origin: a.Origin, Destination: a.Destination})
	})
	for _, d := range found.Dates {
		out.Dates = append(out.Dates, server.Text(d.Date))
	}
	if out.Dates, out.Page = travel.Cut(out.Dates, a.Limit); out.Total == 0 {
		out.Note = "A wrong pair of station codes gives no days too."
	}
	return out, err
}
