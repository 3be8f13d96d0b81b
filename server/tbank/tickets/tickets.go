// Package tickets is the toolset for T-Bank's listings of films, concerts, plays
// and exhibitions, and for booking, paying for and cancelling tickets to them.
//
// It is not for use outside kalka.
package tickets

import (
	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s}
	read := func(name, description string) server.Spec {
		return server.Spec{Name: name, Effect: contracts.Read, Description: description}
	}
	// The whole answer of these holds other orders, or the user's contacts.
	private := func(spec server.Spec) server.Spec {
		spec.NoPartial = true
		return spec
	}
	return bank.Domain{
		Name: "tickets", About: "Cinema, concerts, theatre and exhibitions",
		Tools: []server.Tool{
			server.NewTool(private(read("search_app", "The app's search: events and venues by name, with their ids.")), bank.Reading(s, bank.Bearer, t.search)),
			server.NewTool(read("afisha_catalog", "A city's films, concerts or plays on a day or between two. For exhibitions use search_app."), bank.Reading(s, bank.Bearer, t.catalog)),
			server.NewTool(read("afisha_places", "A city's cinemas or other venues, with their ids."), bank.Reading(s, bank.Bearer, t.places)),
			server.NewTool(read("place_schedule", "What is on at a venue. For a cinema use cinema_schedule."), bank.Reading(s, bank.Bearer, t.placeSchedule)),
			server.NewTool(read("place_info", "A venue's card; its halls carry the address. Not for cinemas."), bank.Reading(s, bank.Bearer, t.placeInfo)),
			server.NewTool(read("cinema_search", "Films showing today in a city. An event_id is the same in every city."), bank.Reading(s, bank.Bearer, t.films)),
			server.NewTool(read("cinema_schedule", "A day's showings: of a film in a city (event_id, city), or at one cinema (object_id)."), bank.Reading(s, bank.Bearer, t.cinemaSchedule)),
			server.NewTool(read("cinema_seats", "Free seats and prices of a showing of any kind, with a text map."), bank.Reading(s, bank.Bearer, t.seats)),
			server.NewTool(read("concert_schedule", "All future showings of a concert, play or exhibition."), bank.Reading(s, bank.Bearer, t.concertSchedule)),
			server.NewTool(read("concert_hall", "The sectors of a concert or play. View only: book from cinema_seats."), bank.Reading(s, bank.Bearer, t.hall)),
			server.NewTool(server.Spec{Name: "cinema_book", Effect: contracts.Write,
				Description: "Holds seats of any kind in an unpaid order, which lapses by itself. Only its result has the token for ticket_pay."}, t.book),
			server.NewTool(server.Spec{Name: "ticket_pay", Effect: contracts.Money,
				Description: "Pays for an order from cinema_book, once the user agrees in a dialog. Never repeat it after an unknown outcome."}, t.pay),
			server.NewTool(server.Spec{Name: "ticket_cancel", Effect: contracts.Write, Destructive: true,
				Description: "Cancels a ticket order for good: the seats go and the service fee is kept. Tell the user that first."}, t.cancel),
			server.NewTool(server.Spec{Name: "ticket_qr", Effect: contracts.Read, NoPartial: true, Local: true,
				Description: "A paid order's booking code, and its QR code as an image and a file."}, bank.Reading(s, bank.Bearer, t.ticket)),
		},
		Flows: []bank.Flow{{
			Title:    "Cinema tickets",
			Keywords: "cinema film films movie movies ticket tickets seats qr кино фильм фильмы кинотеатр сеанс сеансы билет билеты места",
			Text: "Ask for the city; never assume it. cinema_search (today) or afisha_catalog (other days) gives an event_id; cinema_schedule a slot_id and object_id; cinema_seats the seats. " +
				"cinema_book reserves them, and gives order_id, total and nfs_payment_token for ticket_pay. ticket_qr then shows the ticket. " +
				"An unpaid order lapses by itself. ticket_cancel cannot be undone, and the service fee is kept.",
		}, {
			Title:    "Concerts, theatre and exhibitions",
			Keywords: "concert concerts theatre theater play exhibition museum venue afisha events ticket tickets концерт концерты театр спектакль выставка музей афиша площадка билет билеты",
			Text: "search_app or afisha_catalog gives an event_id, and concert_schedule a slot_id and object_id. Give the same kind to it, cinema_seats, cinema_book and ticket_cancel. " +
				"Pass seat ids back unchanged; for free seating, repeat the id once for each ticket. Then ticket_pay and ticket_qr. concert_hall only shows sectors. " +
				"For a venue: search_app or afisha_places, then place_schedule and place_info.",
		}},
	}
}

type tools struct{ *bank.Session }

func invalid(format string, args ...any) *server.Error {
	return server.Errorf(upstream.InvalidArgument, format, args...)
}

// prices are one price, or a range where the bank has no fixed one.
type prices struct {
	Price upstream.Decimal `json:"price_rub,omitzero"`
	From  upstream.Decimal `json:"min_rub,omitzero"`
	To    upstream.Decimal `json:"max_rub,omitzero"`
}

func number(o upstream.Optional[upstream.Decimal]) upstream.Decimal { return o.Or(upstream.Decimal{}) }

func texts(words []string) (out []server.Text) {
	for _, word := range words {
		out = append(out, server.Text(word))
	}
	return out
}

// named is an item of which only the name is read.
type named = struct {
	Name upstream.Optional[string] `json:"name,omitzero"`
}

func names[T ~named](items upstream.Optional[[]T]) (out []server.Text) {
	for _, item := range items.Or(nil) {
		if name := bank.Text(named(item).Name); name != "" {
			out = append(out, name)
		}
	}
	return out
}

// alike converts between two generated types with the same fields, for an answer
// that the bank gives under either of two names.
func alike[To, From any](from From) (to To, err error) {
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, &to)
	}
	return to, err
}
