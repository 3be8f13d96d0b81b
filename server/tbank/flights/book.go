package flights

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/sums"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/flightapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

const rouble = "RUB"

type bookArgs struct {
	OfferID upstream.ID `json:"offer_id"`
	Fare    int         `json:"fare" min:"1" max:"99" default:"1"`
	travel.PassengerArgs
	Seats     string      `json:"seats,omitzero" max:"100" about:"Such as 13A,13B, in the order of passengers"`
	AccountID upstream.ID `json:"account_id,omitzero" about:"Default: the only account that can pay, or the one that the user picks"`
	Force     bool        `json:"force,omitzero" about:"Repeat an unresolved payment"`
}

type booking struct {
	pay.Receipt
	BookingNumber server.Text     `json:"booking_number"`
	Legs          []leg           `json:"legs"`
	Passengers    []travel.Masked `json:"passengers"`
}

// A purchase is one run of flight_book.
type purchase struct {
	tools
	bookArgs
	webview travel.Webview
	people  []travel.Passenger

	checked []travel.Passenger // people, with the holder's details
	session string             // the travel site's, under which the latest quote would be paid
	out     booking
}

func (t tools) book(ctx context.Context, a bookArgs) (booking, error) {
	p := &purchase{tools: t, bookArgs: a, people: a.People()}
	var err error
	if n := len(travel.List(a.Seats)); n > 0 && n != len(p.people) {
		return booking{}, travel.Invalid("Nothing was booked: there are %d seats and %d passengers, and passenger i takes seat i.", n, len(p.people))
	}
	if p.webview, err = travel.WebviewOf(t.Session); err != nil {
		return booking{}, err
	}
	// There is no reservation to look over first, and nothing here can return a flight.
	p.out.Receipt, err = pay.Run(travel.Counting(ctx), t.Session, pay.Payment{Force: a.Force, AlwaysAsk: true, Quote: p.quote, Verify: p.verify})
	return p.out, travel.Conceal(p.explain(err), p.checked)
}

// explain gives the errors of a payment that has left the steps that fit a flight.
func (p *purchase) explain(err error) error {
	switch e := server.AsError(err); {
	case e == nil || p.out.AttemptID == "":
		return err
	case p.out.Status.Open():
		return e.Then("If trips shows the flight, it is booked. If it does not, that proves nothing.")
	}
	return err
}

func (p *purchase) quote(ctx context.Context, d *pay.Desk) (q pay.Quote, err error) {
	people, err := travel.Passengers(ctx, p.Session, p.people)
	if err != nil {
		return q, err
	}
	p.checked = people
	request := flightapi.FlightPayArgs{Width: p.webview.Width, Height: p.webview.Height}
	if request.Persons, err = persons(people); err != nil {
		return q, err
	}
	offer, err := p.price(ctx, p.OfferID, p.Fare)
	if err != nil {
		return q, err
	}
	if err := offer.suits(len(people)); err != nil {
		return q, err
	}
	extras, err := p.addSeats(ctx, offer, &request)
	if err != nil {
		return q, err
	}
	if q.From, err = d.Account(ctx, p.AccountID); err != nil {
		return q, err
	}
	contact, err := travel.OnRail(ctx, p.rail, func(ctx context.Context, session string) (travel.Contact, error) {
		return travel.ContactOf(ctx, p.Session, session)
	})
	if err != nil {
		return q, err
	}
	device, err := p.Device()
	if err != nil {
		return q, err
	}
	// Each quote has a new one, so that the one made after the dialog outlasts the wait for the booking.
	if p.session, err = p.newWebSession(ctx, p.webview.Agent); err != nil {
		return q, err
	}
	q.Amount = offer.chosen.Price.Number().Add(extras)
	request.FareID, request.Amount, request.Account = offer.chosen.UUID, sums.Trimmed(q.Amount), q.From.ID
	request.WebSession, request.Agent = p.session, p.webview.Agent
	request.Phone, request.Email = contact.Phone, contact.Email
	request.MinutesWest, request.MinutesEast = -int64(device.UTCOffset()), fmt.Sprintf("%+d", device.UTCOffset())
	prepared, err := flightapi.New(p.Upstream).FlightPay(ctx, request)
	if err != nil {
		return q, err
	}
	q.Charge = payment.NewCharge(prepared, func(flightapi.FlightPayResult, error) payment.Outcome {
		return payment.Outcome{State: payment.Unknown}
	})
	// Pricing again may rename the same fare, which is not a change of terms.
	q.Late = []string{"fare_id", "web_session"}
	p.describe(&q, d, offer, request)
	return q, nil
}

// describe words the dialog, and gives the payment a key that a new search does not change.
func (p *purchase) describe(q *pay.Quote, d *pay.Desk, offer priced, request flightapi.FlightPayArgs) {
	q.Request = flightRequest(d.Language, offer, request)
	p.out.Legs, p.out.Passengers = offer.legs(), nil
	var same []string
	for _, l := range p.out.Legs {
		same = append(same, string(l.Flight+l.Departure))
		q.Payees = append(q.Payees, payment.Payee("flight", string(l.Flight+l.Departure)))
	}
	for _, who := range request.Persons {
		p.out.Passengers = append(p.out.Passengers, travel.Mask(who.Name, who.Surname, who.TravelDocument.Number))
	}
	q.Once = true
	q.Key = pay.Key("flight", same...) // it leaves out the passengers, since the journal holds nothing personal
}

var latinName = lazyregexp.New(`^[A-Z][A-Z '-]*$`)

func persons(people []travel.Passenger) ([]flightapi.FlightPayArgsPerson, error) {
	var all []flightapi.FlightPayArgsPerson
	for i, who := range people {
		latin := func(given, inPassport string) string {
			return strings.ToUpper(cmp.Or(given, inPassport))
		}
		first, last, middle := latin(who.FirstEn, who.First), latin(who.LastEn, who.Last), latin(who.MiddleEn, who.Middle)
		if !latinName.MatchString(first) || !latinName.MatchString(last) || middle != "" && !latinName.MatchString(middle) {
			return nil, server.Errorf(travel.PassengerUnknown, "Nothing was booked: passenger %d needs firstEn, lastEn and, with a middle name, middleEn, in Latin letters. "+
				`Ask the user, and never transliterate. They may stand beside "me":true.`, i+1)
		}
		person := flightapi.FlightPayArgsPerson{
			Name: first, Surname: last, MiddleName: bank.Given(middle), Birthdate: who.BirthDate, Sex: who.Sex, Nationality: "RUS", PassengerType: "adult",
			Infant: upstream.Null[upstream.Raw](), BonusCard: upstream.Null[flightapi.FlightPayArgsPersonBonusCard](),
			TravelDocument: flightapi.FlightPayArgsPersonTravelDocument{Number: who.Number, ExpDate: upstream.Null[string]()},
		}
		if who.BonusCard != nil {
			person.BonusCard = upstream.Some(flightapi.FlightPayArgsPersonBonusCard(*who.BonusCard))
		}
		all = append(all, person)
	}
	return all, nil
}

func (p priced) suits(people int) error {
	switch n, said := p.Passengers.Get(); {
	case !said:
		return server.Errorf(upstream.ServiceError, "Nothing was booked: the bank did not say for how many passengers the offer is priced.")
	case n.Children.Or(0)+n.Infants.Or(0) > 0:
		return travel.Invalid("Nothing was booked: the offer includes children, and only the app can book for them.")
	case n.Adults != int64(people):
		return travel.Invalid("Nothing was booked: the offer is priced for %d adults, and %d passengers were given. Call flight_search with the right number.", n.Adults, people)
	case p.chosen.Currency.Or(rouble) != rouble || len(p.segments) == 0:
		return server.Errorf(upstream.ServiceError, "Nothing was booked: the fare is not in roubles, or the bank named no flight for it.")
	}
	return nil
}

// addSeats puts the chosen seats and their check-in in the request, and returns what they cost.
func (p *purchase) addSeats(ctx context.Context, offer priced, request *flightapi.FlightPayArgs) (cost decimal.Decimal, err error) {
	labels := travel.List(strings.ToUpper(p.Seats))
	if labels == nil {
		return cost, nil
	}
	flight := offer.segments[0]
	date, _, _ := strings.Cut(flight.Departure, "T") // at the airport
	if len(offer.segments) > 1 {
		return cost, travel.Invalid("Nothing was booked: seats can be chosen only on a journey of one leg. Leave them out.")
	}
	cabins, err := p.cabins(ctx, offer)
	if err != nil {
		return cost, err
	}
	free := freeSeats(cabins)
	var seats []flightapi.FlightPayArgsSeat
	for i, label := range labels {
		at := slices.IndexFunc(free, func(s seat) bool { return s.Label == label && s.Price.Currency == rouble })
		if at < 0 || slices.Contains(labels[:i], label) {
			return cost, server.Errorf(travel.NotFound, "Nothing was booked: the seat %s is not free, or is given twice. Call flight_seats.", redact.Clean(label, 10))
		}
		s, who := free[at], request.Persons[i]
		cost = cost.Add(s.Price.Amount.Number())
		seats = append(seats, flightapi.FlightPayArgsSeat{
			Passenger: flightapi.FlightPayArgsSeatPassenger{FirstName: who.Name, LastName: who.Surname, DocumentNumber: who.TravelDocument.Number},
			Flights: []flightapi.FlightPayArgsSeatFlight{{
				Row: s.row, Letter: s.letter, Price: flightapi.FlightPayArgsSeatFlightPrice{Amount: sums.Trimmed(s.Price.Amount.Number()), Currency: rouble},
				Number: flight.Number, Date: date, MarketingCarrier: flight.Carrier, OperatingCarrier: flight.Operator,
			}},
		})
	}
	request.Seats = upstream.Some(seats)
	checkin, err := flightapi.New(p.Upstream).FlightCheckinPrice(ctx, flightapi.FlightCheckinPriceArgs{FareID: offer.chosen.UUID})
	switch e := server.AsError(err); {
	case e != nil && strings.Contains(e.ServiceCode, "Logic"): // the carrier has no such service
		return cost, nil
	case err != nil:
		return cost, err
	case checkin.Currency.Or(rouble) != rouble:
		return cost, server.Errorf(upstream.ServiceError, "Nothing was booked: the check-in is not priced in roubles.")
	}
	const summary = "Регистрация на рейс"
	request.Checkin = upstream.Some(flightapi.FlightPayArgsCheckin{
		Price: flightapi.FlightPayArgsCheckinPrice{Amount: checkin.Price, Currency: rouble}, SeatStrategies: []string{"skip"}, SummaryText: summary, SummaryTextWithoutSeats: summary,
	})
	return cost.Add(checkin.Price.Number()), nil
}
