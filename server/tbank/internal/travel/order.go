package travel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/trainapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// A RailOrder is a rail order as results and dialogs show it.
type RailOrder struct {
	Status  server.Text   `json:"status"`
	Total   bank.Money    `json:"total"`
	Trains  []server.Text `json:"trains"`
	Tickets []RailTicket  `json:"tickets"`

	segments []trainapi.TrainOrderResultWaySegment
}

// TrainLines words the order's trains for a person.
func (o RailOrder) TrainLines(l locale.Language) []consent.Line {
	var lines []consent.Line
	for _, s := range o.segments {
		lines = append(lines,
			consent.NewLine("Поезд", "Train", s.Train.Or("")+" "+s.Origin.Or("")+" → "+s.Destination.Or("")),
			consent.NewLine("Отправление", "Departs", l.When(s.Departure.Or(""))),
			consent.NewLine("Прибытие", "Arrives", l.When(s.Arrival.Or(""))),
		)
	}
	return lines
}

// A RailTicket is one ticket of a [RailOrder].
type RailTicket struct {
	ID         upstream.ID             `json:"ticket_id"`
	Seat       server.Text             `json:"seat"`
	Passengers []Masked                `json:"passengers"`
	Price      bank.Money              `json:"price"`
	Status     server.Text             `json:"status,omitzero"`
	Refundable upstream.Optional[bool] `json:"refundable,omitzero"`
}

// NewRailOrder converts an order. blanks, which may be nil, say what can be returned.
func NewRailOrder(o trainapi.TrainOrderResult, blanks trainapi.TrainBlanksResult) RailOrder {
	order := RailOrder{Status: server.Text(o.Status), Total: cmp.Or(Roubles(o.Total), Roubles(o.Price))}
	for _, way := range o.Ways.Or(nil) {
		order.segments = append(order.segments, way.Segments...)
		for _, s := range way.Segments {
			order.Trains = append(order.Trains, bank.Text(s.Train)+" "+bank.Text(s.Origin)+" "+When(s.Departure.Or(""))+" → "+bank.Text(s.Destination)+" "+When(s.Arrival.Or("")))
			for _, item := range s.Items.Or(nil) {
				for _, t := range item.Tickets.Or(nil) {
					order.Tickets = append(order.Tickets, newRailTicket(item.Car.Or("?"), t, blanks))
				}
			}
		}
	}
	return order
}

func newRailTicket(car string, t trainapi.TrainOrderResultWaySegmentItemTicket, blanks trainapi.TrainBlanksResult) RailTicket {
	ticket := RailTicket{ID: t.ID, Price: Roubles(t.Price), Status: bank.Text(t.Status)}
	var seats []string
	for _, p := range t.Passengers.Or(nil) {
		ticket.Passengers = append(ticket.Passengers, Mask(p.First.Or(""), p.Last.Or(""), p.Document.Or("")))
		for _, place := range p.Places.Or(nil) {
			seats = append(seats, car+"/"+Unpadded(place.Number.Or("?")))
		}
	}
	ticket.Seat = server.Text(strings.Join(seats, ", "))
	if i := slices.IndexFunc(blanks, func(b trainapi.TrainBlanksResultItem) bool { return b.TicketID == t.ID }); i >= 0 {
		ticket.Status, ticket.Refundable = cmp.Or(bank.Text(blanks[i].Status), ticket.Status), upstream.Some(Refundable(blanks[i]))
	}
	return ticket
}

// Refundable reports whether nothing that the bank says of a ticket stands against returning it.
func Refundable(b trainapi.TrainBlanksResultItem) bool {
	return b.Possible && b.Refundable.Or(true) && !slices.Contains([]string{"Returned", "Refunded"}, b.Status.Or(""))
}

// Unpadded drops the zeros before the number of a car or a place.
func Unpadded(number string) string { return cmp.Or(strings.TrimLeft(number, "0"), "0") }
