package tickets

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type slot struct {
	ID     upstream.ID `json:"slot_id"`
	Starts server.Text `json:"starts"`
	Hall   server.Text `json:"hall,omitzero"`
	prices
}

// A billing is the showings of one event at one venue.
type billing struct {
	ObjectID upstream.ID `json:"object_id"`
	Venue    server.Text `json:"venue"`
	Address  server.Text `json:"address,omitzero"`
	EventID  server.Text `json:"event_id"`
	Event    server.Text `json:"event,omitzero"`
	Slots    []slot      `json:"slots"`
}

type schedule struct {
	bank.Page
	// FilteredOut counts the showings that the tool's own filters have left out.
	FilteredOut int       `json:"filtered_out,omitzero"`
	Showings    []billing `json:"showings"`
}

func (t tools) billings(ctx context.Context, a ticketapi.TicketsScheduleArgs) ([]billing, error) {
	answer, err := ticketapi.New(t.Upstream).TicketsSchedule(ctx, a)
	var all []billing
	for _, venue := range answer.List {
		for _, e := range venue.Events.Or(nil) {
			b := billing{venue.ID, bank.Text(venue.Name), bank.Text(venue.Address), cmp.Or(bank.Text(e.ID), server.Text(a.EventID.Or(""))), bank.Text(e.Name), nil}
			for _, s := range e.Slots.Or(nil) {
				shown := slot{s.ID, cmp.Or(bank.Text(s.Starts), bank.Text(s.Time)), bank.Text(s.Hall), prices{Price: number(s.Fix)}}
				if shown.Price.IsAbsent() {
					shown.From, shown.To = number(s.Min), number(s.Max)
				}
				b.Slots = append(b.Slots, shown)
			}
			all = append(all, b)
		}
	}
	return all, err
}

type cinemaScheduleArgs struct {
	EventID  upstream.ID `json:"event_id,omitzero"`
	Date     string      `json:"date" max:"10" about:"YYYY-MM-DD"`
	Cinema   string      `json:"cinema,omitzero" max:"100" about:"Words of its name or address"`
	Around   string      `json:"around,omitzero" max:"5" about:"HH:MM"`
	Window   int         `json:"window_min" default:"90" max:"720"`
	City     string      `json:"city,omitzero" max:"60"`
	ObjectID upstream.ID `json:"object_id,omitzero"`
	Limit    int         `json:"limit" default:"20"`
}

// request names the city only where no cinema is named. It has no location, which would only sort.
func (a cinemaScheduleArgs) request() (ticketapi.TicketsScheduleArgs, error) {
	r := ticketapi.TicketsScheduleArgs{Kind: movie, Date: upstream.Some(a.Date), EventID: bank.Given(a.EventID), ObjectID: bank.Given(a.ObjectID)}
	if _, ok := minuteOf(a.Around); !ok && a.Around != "" {
		return r, invalid("around must be a time, as HH:MM.")
	}
	if a.ObjectID == "" {
		if a.EventID == "" {
			return r, invalid("Give event_id and city for a film, or object_id for a cinema.")
		}
		city := cities[cityNamed(a.City)]
		if city == "" {
			return r, noCity(a.City).Then("For another city, give a cinema's object_id, from afisha_places or search_app.")
		}
		r.City = upstream.Some(city)
	}
	return r, checkDate("date", a.Date)
}

func minuteOf(clock string) (int, bool) {
	at, err := time.Parse("15:04", clock)
	return at.Hour()*60 + at.Minute(), err == nil
}

// near reports whether a showing is in the window, which may span midnight. One whose time cannot be read is kept.
func (a cinemaScheduleArgs) near(s slot) bool {
	wanted, filtered := minuteOf(a.Around)
	starts, known := minuteOf(string(s.Starts))
	gap := max(wanted-starts, starts-wanted)
	return !filtered || !known || min(gap, 24*60-gap) <= a.Window
}

func (t tools) cinemaSchedule(ctx context.Context, a cinemaScheduleArgs) (out schedule, err error) {
	request, err := a.request()
	if err != nil {
		return out, err
	}
	all, err := t.billings(ctx, request)
	if e := serviceError(err); e != nil && e.ServiceCode == "201" {
		err = e.Then("The bank answers so if object_id is not a cinema's. For another venue, call place_schedule.")
	}
	for _, b := range all {
		before := len(b.Slots)
		b.Slots = slices.DeleteFunc(b.Slots, func(s slot) bool { return !a.near(s) || !mentions(a.Cinema, b.Venue, b.Address) })
		if out.FilteredOut += before - len(b.Slots); len(b.Slots) > 0 {
			out.Showings = append(out.Showings, b)
		}
	}
	out.Showings, out.Page = first(out.Showings, a.Limit)
	return out, err
}

type concertScheduleArgs struct {
	EventID  upstream.ID `json:"event_id"`
	Kind     string      `json:"kind" default:"concert" max:"20" choices:"concert,spectacle,exhibition"`
	ObjectID upstream.ID `json:"object_id,omitzero"`
	Limit    int         `json:"limit" default:"15"`
}

// concertSchedule's limit counts showings, since one venue may have hundreds.
func (t tools) concertSchedule(ctx context.Context, a concertScheduleArgs) (out schedule, err error) {
	k, err := kindOf(a.Kind)
	if k.segment == movie {
		err = invalid("For a film, call cinema_schedule.")
	}
	if err != nil {
		return out, err
	}
	all, err := t.billings(ctx, ticketapi.TicketsScheduleArgs{Kind: ticketapi.TicketsScheduleArgsKind(k.segment), EventID: upstream.Some(a.EventID), ObjectID: bank.Given(a.ObjectID)})
	var slots []slot
	for _, b := range all {
		slots = append(slots, b.Slots...)
	}
	slots, out.Page = first(slots, a.Limit)
	for _, b := range all {
		n := min(len(b.Slots), len(slots))
		if b.Slots, slots = slots[:n], slots[n:]; n > 0 {
			out.Showings = append(out.Showings, b)
		}
	}
	return out, err
}
