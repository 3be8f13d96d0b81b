package tickets

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type event struct {
	ID      upstream.ID   `json:"event_id"`
	Name    server.Text   `json:"name"`
	Genres  []server.Text `json:"genres,omitempty"`
	Age     server.Text   `json:"age,omitzero"`
	Rating  server.Text   `json:"rating,omitzero"`
	Country server.Text   `json:"country,omitzero"`
	// Starts holds the first few showings, and Showings counts them all.
	Starts   []server.Text `json:"starts,omitempty"`
	Showings int           `json:"showings,omitzero"`
}

type eventList struct {
	coverage
	bank.Page
	Note   string  `json:"note,omitzero"`
	Events []event `json:"events"`
}

// findEvents reads every page before it looks for the query.
func findEvents(ctx context.Context, s scan[event], query string, limit int) (out eventList, err error) {
	s.id = func(e event) upstream.ID { return e.ID }
	out.Events, out.coverage, err = s.run(ctx)
	out.Events, out.Page = first(slices.DeleteFunc(out.Events, func(e event) bool { return !mentions(query, e.Name) }), limit)
	return out, err
}

type catalogArgs struct {
	Kind string `json:"kind" default:"movie" max:"20" choices:"movie,concert,spectacle"`
	cityArgs
	From  string `json:"date_from,omitzero" max:"10" about:"YYYY-MM-DD"`
	To    string `json:"date_to,omitzero" max:"10" about:"Default: date_from"`
	Query string `json:"query,omitzero" max:"200"`
	Limit int    `json:"limit" default:"20"`
	Pages int    `json:"pages" default:"8" min:"1" max:"50"`
}

func checkDate(name, date string) error {
	if _, err := time.Parse(time.DateOnly, date); err != nil {
		return invalid("%s must be a date, as YYYY-MM-DD.", name)
	}
	return nil
}

// days returns the first and the last day. One date is one day.
func (a catalogArgs) days() (from, to string, err error) {
	from, to = cmp.Or(a.From, a.To), cmp.Or(a.To, a.From)
	if err = cmp.Or(checkDate("date_from", from), checkDate("date_to", to)); err == nil && to < from {
		err = invalid("date_to is before date_from.")
	}
	return from, to, err
}

const startsShown = 3

func (t tools) catalog(ctx context.Context, a catalogArgs) (eventList, error) {
	k, badKind := kindOf(a.Kind)
	if k.segment == exhibition {
		badKind = invalid("The bank has no catalogue of exhibitions.").Then("Call search_app with screen=exhibition_main.")
	}
	cityID, _, badCity := a.city()
	from, to, badDays := a.days()
	if err := cmp.Or(badKind, badCity, badDays); err != nil {
		return eventList{}, err
	}
	s := scan[event]{size: 20, pages: a.Pages, fetch: func(n int64) (page[event], error) {
		answer, err := ticketapi.New(t.Upstream).TicketsCatalog(ctx, ticketapi.TicketsCatalogArgs{Kind: ticketapi.TicketsCatalogArgsKind(k.segment), CityID: cityID, Page: n, From: from, To: to})
		p := page[event]{total: answer.Amount}
		for _, e := range answer.List {
			slots := e.Slots.Or(nil)
			shown := event{ID: e.ID, Name: bank.Text(e.Name), Genres: texts(e.Genres.Or(nil)), Age: bank.Text(e.Age), Rating: bank.Text(e.Rating), Showings: len(slots)}
			for _, slot := range slots[:min(len(slots), startsShown)] {
				shown.Starts = append(shown.Starts, bank.Text(slot.Starts))
			}
			p.items = append(p.items, shown)
		}
		return p, err
	}}
	if k.segment == movie {
		s.size = 0
	}
	return findEvents(ctx, s, a.Query, a.Limit)
}

type filmsArgs struct {
	Query string `json:"query,omitzero" max:"200"`
	cityArgs
	Limit int `json:"limit" default:"20"`
	Pages int `json:"pages" default:"8" min:"1" max:"50"`
}

// todayShelf starts the code of the shelf of today's films. The city follows.
const todayShelf = "Segodnya-v_kino_"

func (t tools) films(ctx context.Context, a filmsArgs) (eventList, error) {
	const otherWay = "Call afisha_catalog with today's date."
	cityID, city, err := a.city()
	if err != nil {
		return eventList{}, err
	}
	answer, err := ticketapi.New(t.Upstream).TicketsShelves(ctx, ticketapi.TicketsShelvesArgs{CityID: cityID})
	if err != nil {
		return eventList{}, err
	}
	shelves := answer.Collections.Or(nil)
	i := slices.IndexFunc(shelves, func(s ticketapi.TicketsShelvesResultCollection) bool {
		return strings.HasPrefix(s.Code.Or(""), todayShelf)
	})
	shelf := todayShelf + latin(city)
	if i >= 0 {
		shelf = shelves[i].Code.Or("")
	} else if city == "" {
		return eventList{}, server.Errorf(notServed, "The bank named no shelf of today's films for that city, which does not mean that there are none.").Then(otherWay)
	}
	out, err := findEvents(ctx, scan[event]{size: 30, pages: a.Pages, fetch: func(n int64) (page[event], error) {
		answer, err := ticketapi.New(t.Upstream).TicketsShelf(ctx, ticketapi.TicketsShelfArgs{Shelf: shelf, Page: n})
		p := page[event]{total: answer.Amount}
		for _, e := range answer.Events {
			p.items = append(p.items, event{ID: e.ID, Name: bank.Text(e.Name), Genres: texts(e.Genres.Or(nil)), Age: bank.Text(e.Age), Country: bank.Text(e.Country)})
		}
		return p, err
	}}, a.Query, a.Limit)
	switch {
	case i < 0 && out.Scanned == 0:
		out.Note = "The bank named no shelf of today's films, and kalka's guess at its name found nothing. " + otherWay
		if e := serviceError(err); e != nil {
			err = e.Then(out.Note)
		}
	case out.Total == 0:
		out.Note = "Only today's films were searched. For other days, call afisha_catalog."
	}
	return out, err
}

// serviceError returns the bank's own error, to which a tool may add a next step, or nil for any other.
func serviceError(err error) *server.Error {
	if e := server.AsError(err); e != nil && e.Code == string(upstream.ServiceError) {
		return e
	}
	return nil
}
