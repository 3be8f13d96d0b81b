// Package trains is the toolset that finds, books, pays for and returns rail tickets.
//
// It is not for use outside kalka.
package trains

import (
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s, travel.NewRail(s), &pages{}, &shownTerms{}}
	return bank.Domain{
		Name: "trains", About: "Rail tickets",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "find_station", Effect: contracts.Read,
				Description: "The codes of rail stations and cities, by name. If several fit, let the user choose."}, t.findStation),
			server.NewTool(server.Spec{Name: "train_search", Effect: contracts.Read,
				Description: "One day's trains between two cities or stations."}, t.search),
			server.NewTool(server.Spec{Name: "train_calendar", Effect: contracts.Read,
				Description: "The days on sale between two cities or stations."}, t.calendar),
			server.NewTool(server.Spec{Name: "train_seats", Effect: contracts.Read,
				Description: "A train's free places, cheapest first, with a map."}, t.seats),
			server.NewTool(server.Spec{Name: "train_book", Effect: contracts.Write,
				Description: "Reserve places for 15 minutes, free of charge. Adults only; never guess a passenger's details."}, t.book),
			server.NewTool(server.Spec{Name: "train_pay", Effect: contracts.Money,
				Description: "Pay for a rail order by card. Without card_id it only lists the cards."}, t.pay),
			server.NewTool(server.Spec{Name: "train_refund", Effect: contracts.Write, Destructive: true,
				Description: "What returning rail tickets gives back and loses. With confirm=true, return them: irreversible."}, t.refund),
		},
		Flows: []bank.Flow{{
			Title:    "Trains",
			Keywords: "train trains rail railway поезд поезда поезде жд ржд купе плацкарт вагон сапсан",
			Text: "train_search takes names, or codes from find_station, and gives a train_id; train_calendar shows the days on sale. train_seats lists places as car/place. train_book reserves them for about 15 minutes: passenger i takes seat i. " +
				"train_pay without card_id lists the cards, and with one pays. train_refund first without confirm: tell the user what is lost. After OUTCOME_UNKNOWN never repeat a call.",
		}},
	}
}

type tools struct {
	*bank.Session
	rail  *travel.Rail
	pages *pages
	shown *shownTerms
}
