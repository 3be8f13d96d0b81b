package tickets

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// notServed is the code of an answer that says nothing of what exists.
const notServed = "SECTION_NOT_SERVED"

type placesArgs struct {
	Kind string `json:"kind" default:"movie" max:"20" choices:"movie,concert,spectacle,exhibition"`
	cityArgs
	Query string `json:"query,omitzero" max:"200"`
	Limit int    `json:"limit" default:"20"`
	Pages int    `json:"pages" default:"4" min:"1" max:"50"`
}

type listedVenue struct {
	ID      upstream.ID   `json:"object_id"`
	Name    server.Text   `json:"name"`
	City    server.Text   `json:"city,omitzero"`
	Address server.Text   `json:"address,omitzero"`
	Subways []server.Text `json:"subways,omitempty"`
}

type placeList struct {
	coverage
	bank.Page
	Places []listedVenue `json:"places"`
}

func (t tools) places(ctx context.Context, a placesArgs) (out placeList, err error) {
	k, badKind := kindOf(a.Kind)
	cityID, _, badCity := a.city()
	if err := cmp.Or(badKind, badCity); err != nil {
		return out, err
	}
	s := scan[listedVenue]{size: 100, pages: a.Pages, id: func(p listedVenue) upstream.ID { return p.ID }, fetch: func(n int64) (page[listedVenue], error) {
		answer, err := ticketapi.New(t.Upstream).TicketsPlaces(ctx, ticketapi.TicketsPlacesArgs{Service: ticketapi.TicketsPlacesArgsService(k.service), CityID: cityID, Page: n})
		if e := serviceError(err); e != nil && e.Status == http.StatusNoContent {
			err = server.Errorf(notServed, "The bank is not serving this list of venues, which does not mean that there are none.").Then("Find the venue with search_app.")
		}
		p := page[listedVenue]{total: answer.Total}
		for _, o := range answer.Objects {
			p.items = append(p.items, listedVenue{ID: o.ID, Name: bank.Text(o.Name), Address: bank.Text(o.Address), Subways: names(o.Subways)})
		}
		return p, err
	}}
	out.Places, out.coverage, err = s.run(ctx)
	out.Places, out.Page = first(slices.DeleteFunc(out.Places, func(p listedVenue) bool {
		return !mentions(a.Query, append([]server.Text{p.Name, p.Address}, p.Subways...)...)
	}), a.Limit)
	return out, err
}

// notCinema explains the error with which the routes for venues meet a cinema's id.
func notCinema(err error) error {
	if e := serviceError(err); e != nil && e.Status == http.StatusInternalServerError {
		return e.Then("The bank answers so if object_id is a cinema's. For a cinema, call cinema_schedule with object_id and date.")
	}
	return err
}

type placeScheduleArgs struct {
	ID    upstream.ID `json:"object_id"`
	Limit int         `json:"limit" default:"20"`
	Page  int64       `json:"page" default:"1" min:"1" max:"1000"`
	Count int64       `json:"count" default:"50" min:"1" max:"100" about:"Rows to a page"`
}

type placeTime struct {
	ID     server.Text `json:"slot_id"`
	Starts server.Text `json:"starts,omitzero"`
}

type placeEvent struct {
	ID   upstream.ID `json:"event_id"`
	Name server.Text `json:"name"`
	Date server.Text `json:"date,omitzero"`
	prices
	Times []placeTime `json:"times"`
}

type placeSchedule struct {
	Listed upstream.Optional[int64] `json:"listed_by_bank,omitzero"`
	bank.Page
	NextPage int64        `json:"next_page,omitzero"`
	Events   []placeEvent `json:"events"`
}

func (t tools) placeSchedule(ctx context.Context, a placeScheduleArgs) (out placeSchedule, err error) {
	answer, err := ticketapi.New(t.Upstream).TicketsPlaceSchedule(ctx, ticketapi.TicketsPlaceScheduleArgs{ObjectID: a.ID, Page: a.Page, Count: a.Count})
	if err != nil {
		return out, notCinema(err)
	}
	rows, ok := answer.List.Get()
	if !ok {
		if rows, err = alike[[]ticketapi.TicketsPlaceScheduleResultListItem](answer.Events.Or(nil)); err != nil {
			return out, err
		}
	}
	for _, row := range rows {
		e := placeEvent{ID: row.EventID, Name: bank.Text(row.Name), Date: bank.Text(row.Date), prices: prices{From: number(row.Min), To: number(row.Max)}}
		for _, at := range row.Times.Or(nil) {
			e.Times = append(e.Times, placeTime{bank.Text(at.ID), bank.Text(at.Starts)})
		}
		out.Events = append(out.Events, e)
	}
	total, known := answer.Amount.Get()
	if len(rows) == 0 && total > (a.Page-1)*a.Count {
		return out, server.Errorf(notServed, "The bank counts %d events at this venue, and gave none that kalka can read.", total)
	}
	if known && a.Page*a.Count < total || !known && int64(len(rows)) >= a.Count {
		out.NextPage = a.Page + 1
	}
	out.Listed = answer.Amount
	out.Events, out.Page = first(out.Events, a.Limit)
	return out, nil
}

type placeInfoArgs struct {
	ID        upstream.ID `json:"object_id"`
	WithHalls bool        `json:"with_halls,omitzero"`
	Limit     int         `json:"limit" default:"10"`
}

type placeHall struct {
	Name    server.Text `json:"name"`
	Address server.Text `json:"address,omitzero"`
}

type hallList struct {
	bank.Page
	List []placeHall `json:"list"`
}

type placeCard struct {
	listedVenue
	Note       string        `json:"note,omitzero"`
	Halls      *hallList     `json:"halls,omitzero"`
	HallsError *server.Error `json:"halls_error,omitzero"`
}

func (t tools) placeInfo(ctx context.Context, a placeInfoArgs) (out placeCard, err error) {
	card, err := ticketapi.New(t.Upstream).TicketsPlaceInfo(ctx, ticketapi.TicketsPlaceInfoArgs{ObjectID: a.ID})
	if err != nil {
		return out, notCinema(err)
	}
	inner := card.Info.Or(ticketapi.TicketsPlaceInfoResultInfo{})
	out.listedVenue = listedVenue{
		ID:      a.ID,
		Name:    cmp.Or(bank.Text(inner.ObjectName), bank.Text(inner.Name), bank.Text(card.ObjectName), bank.Text(card.Name)),
		City:    cmp.Or(bank.Text(inner.City), bank.Text(card.City)),
		Address: cmp.Or(bank.Text(inner.Address), bank.Text(card.Address)),
		Subways: append(names(inner.Subways), names(card.Subways)...),
	}
	if !a.WithHalls {
		if out.Address == "" {
			out.Note = "The address is with the halls: call again with with_halls=true."
		}
		return out, nil
	}
	out.Halls, err = t.halls(ctx, a)
	out.HallsError = server.AsError(err)
	return out, ctx.Err()
}

func (t tools) halls(ctx context.Context, a placeInfoArgs) (*hallList, error) {
	answer, err := ticketapi.New(t.Upstream).TicketsPlaceHalls(ctx, ticketapi.TicketsPlaceHallsArgs{ObjectID: a.ID})
	if err != nil {
		return nil, err
	}
	halls := answer.List.Or(nil)
	for _, h := range answer.Halls.Or(nil) {
		halls = append(halls, ticketapi.TicketsPlaceHallsResultListItem(h))
	}
	var out hallList
	for _, h := range halls {
		out.List = append(out.List, placeHall{cmp.Or(bank.Text(h.HallName), bank.Text(h.Name)), bank.Text(h.Address)})
	}
	out.List, out.Page = first(out.List, a.Limit)
	return &out, nil
}
