// Package flights is the toolset that finds and buys flights.
//
// It is not for use outside kalka.
package flights

import (
	"cmp"
	"context"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/flightapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s, travel.NewRail(s)}
	s.SignWith("flight_pay", sign)
	return bank.Domain{
		Name: "flights", About: "Flights",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "find_airport", Effect: contracts.Read,
				Description: "The IATA code of a city or an airport, from kalka's own small table."}, findAirport),
			server.NewTool(server.Spec{Name: "flight_search", Effect: contracts.Read,
				Description: "One-way flights between cities or IATA codes, cheapest first."}, t.search),
			server.NewTool(server.Spec{Name: "flight_offer", Effect: contracts.Read,
				Description: "An offer's fares at today's price, with baggage and refund terms."}, bank.Reading(s, bank.Bearer, t.offer)),
			server.NewTool(server.Spec{Name: "flight_history", Effect: contracts.Read,
				Description: "The user's earlier flight searches, with IATA codes."}, bank.Reading(s, bank.Bearer, t.history)),
			server.NewTool(server.Spec{Name: "flight_seats", Effect: contracts.Read,
				Description: "A fare's free seats, cheapest first, with a map."}, bank.Reading(s, bank.Bearer, t.seats)),
			server.NewTool(server.Spec{Name: "flight_book", Effect: contracts.Money,
				Description: "Book a flight and pay at once; nothing is reserved first. Adults only; never guess a passenger's details."}, t.book),
		},
		Flows: []bank.Flow{{
			Title:    "Flights",
			Keywords: "flight flights fly plane airline avia авиа авиабилет авиабилеты самолет самолёт рейс перелет перелёт лететь",
			Text: "flight_search takes cities by name, or IATA codes; find_airport and flight_history pair them. flight_offer prices an offer_id anew and numbers its fares. flight_seats shows a fare's seats. " +
				"flight_book books and charges in one step, or says not sent and why. Only the app can return a flight.",
		}},
	}
}

type tools struct {
	*bank.Session
	rail *travel.Rail // it has the contact details
}

type airport struct {
	Code server.Text `json:"code"`
	Name server.Text `json:"name"`
}

type pastSearch struct {
	Time   server.Text              `json:"time,omitzero"`
	From   airport                  `json:"from"`
	To     airport                  `json:"to"`
	Adults upstream.Optional[int64] `json:"adults,omitzero"`
}

type history struct {
	Searches []pastSearch `json:"searches"`
}

func (t tools) history(ctx context.Context, _ struct{}) (out history, err error) {
	found, err := flightapi.New(t.Upstream).FlightHistory(ctx)
	name := func(p flightapi.FlightHistoryResultItemFrom) airport {
		return airport{cmp.Or(bank.Text(p.Code), bank.Text(p.CityCode)), cmp.Or(bank.Text(p.City), bank.Text(p.Name))}
	}
	for _, s := range found {
		from, _ := s.From.Get()
		to, _ := s.To.Get()
		out.Searches = append(out.Searches, pastSearch{bank.Text(s.Time), name(from), name(flightapi.FlightHistoryResultItemFrom(to)), s.Adults})
	}
	return out, err
}
