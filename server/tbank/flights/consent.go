package flights

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/flightapi"
)

// flightRequest is what the person is asked before a flight is bought. The payee is its carriers.
func flightRequest(l locale.Language, offer priced, order flightapi.FlightPayArgs) consent.Request {
	r := consent.Request{
		Title:   locale.Words{RU: "Купить авиабилеты?", EN: "Buy this flight?"},
		Caution: locale.Words{RU: "Деньги спишутся сразу, вернуть билеты можно только в приложении.", EN: "It is charged at once, and only the app can return it."},
		Parts:   []consent.Part{consent.NewPart("Билеты", "Tickets", offer.chosen.Price.Number())},
	}
	var carriers []string
	for _, leg := range offer.legs() {
		if !slices.Contains(carriers, string(leg.Carrier)) {
			carriers = append(carriers, string(leg.Carrier))
		}
		r.Details = append(r.Details,
			consent.NewLine("Рейс", "Flight", string(leg.Flight+" "+leg.From+" → "+leg.To)),
			consent.NewLine("Вылет", "Departs", l.When(string(leg.Departure))),
			consent.NewLine("Прилёт", "Arrives", l.When(string(leg.Arrival))),
		)
	}
	r.Payee = strings.Join(carriers, ", ")
	for _, t := range offer.termsOf(offer.chosen) {
		var without []string
		for _, service := range t.Unavailable {
			without = append(without, string(service))
		}
		r.Details = append(r.Details, consent.NewLine("Тариф", "Fare", string(t.Name)), consent.NewLine("Недоступно", "Not available", strings.Join(without, ", ")))
	}
	for _, who := range order.Persons {
		r.Details = append(r.Details, consent.NewLine("Пассажир", "Passenger", who.Surname+" "+who.Name+" ••"+redact.LastFour(who.TravelDocument.Number)))
	}
	for _, s := range order.Seats.Or(nil) {
		f := s.Flights[0]
		seat := consent.NewPart("Место", "Seat", f.Price.Amount.Number())
		seat.Item = fmt.Sprint(f.Row, f.Letter)
		r.Parts = append(r.Parts, seat)
	}
	if checkin, ok := order.Checkin.Get(); ok {
		r.Parts = append(r.Parts, consent.NewPart("Регистрация", "Check-in", checkin.Price.Amount.Number()))
	}
	return r
}
