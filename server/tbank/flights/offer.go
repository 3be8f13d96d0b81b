package flights

import (
	"context"
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/flightapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

// A priced is an offer as the bank has just priced it.
type priced struct {
	flightapi.FlightFaresResult
	fares    []flightapi.FlightFaresResultOffer // cheapest first
	chosen   flightapi.FlightFaresResultOffer
	segments []flightapi.FlightFaresResultFlightSegment
}

// price takes the id that a search gave. Every later request takes the chosen fare's own.
func (t tools) price(ctx context.Context, offer upstream.ID, fare int) (p priced, err error) {
	if p.FlightFaresResult, err = flightapi.New(t.Upstream).FlightFares(ctx, flightapi.FlightFaresArgs{OfferID: offer}); err != nil {
		return p, err
	}
	p.fares = p.Offers.Or(nil)
	slices.SortStableFunc(p.fares, func(a, b flightapi.FlightFaresResultOffer) int { return a.Price.Number().Cmp(b.Price.Number()) })
	switch {
	case len(p.fares) == 0:
		return p, server.Errorf(travel.NotFound, "That offer has expired. Call flight_search again.")
	case fare > len(p.fares):
		return p, travel.Invalid("The offer has %d fares. flight_offer lists them.", len(p.fares))
	}
	p.chosen = p.fares[max(fare, 1)-1]
	for _, f := range p.Flights.Or(nil) {
		p.segments = append(p.segments, f.Segments...)
	}
	return p, nil
}

func (p priced) legs() []leg {
	var legs []leg
	for _, s := range p.segments {
		legs = append(legs, leg{
			server.Text(fmt.Sprint(s.Carrier, " ", s.Number)), server.Text(s.CarrierName.Or(s.Carrier)),
			server.Text(s.From), server.Text(s.To), travel.When(s.Departure), travel.When(s.Arrival),
		})
	}
	return legs
}

// terms are those of a fare on one part of the journey.
type terms struct {
	Name        server.Text   `json:"name"`
	Cabin       server.Text   `json:"cabin,omitzero"`
	Baggage     []server.Text `json:"baggage"`
	Free        []server.Text `json:"free,omitempty"`
	Paid        []server.Text `json:"paid,omitempty"`
	Unavailable []server.Text `json:"unavailable,omitempty"`
}

func (p priced) termsOf(fare flightapi.FlightFaresResultOffer) []terms {
	var all []terms
	for _, c := range p.Components.Or(nil) {
		if !slices.Contains(fare.Components.Or(nil), c.ID) {
			continue
		}
		one := terms{Name: bank.Text(c.Name), Cabin: bank.Text(c.Cabin), Free: travel.Texts(c.Free), Paid: travel.Texts(c.Paid), Unavailable: travel.Texts(c.Unavailable)}
		for _, bag := range c.Bags.Or(nil) {
			text := fmt.Sprint(bag.Count.Or(1))
			if weight, ok := bag.Amount.Get(); ok {
				text += fmt.Sprintf(" × %s %s", weight, bag.Unit.Or(""))
			}
			one.Baggage = append(one.Baggage, server.Text(text))
		}
		all = append(all, one)
	}
	return all
}

type offerArgs struct {
	OfferID upstream.ID `json:"offer_id"`
	Fare    int         `json:"fare,omitzero" max:"99" about:"From 1; all by default"`
}

type fare struct {
	Number     int        `json:"fare"`
	Price      bank.Money `json:"price_for_all"`
	PerAdult   bank.Money `json:"per_adult,omitzero"`
	ServiceFee bank.Money `json:"service_fee,omitzero"`
	Terms      []terms    `json:"terms"`
	// These are read for one fare only.
	ExtraBaggage []extraBag    `json:"extra_baggage,omitempty"`
	Rules        []server.Text `json:"rules,omitempty"`
}

type extraBag struct {
	Type  server.Text `json:"type"`
	Price bank.Money  `json:"price"`
}

type offerView struct {
	Legs       []leg                                                    `json:"legs"`
	Passengers upstream.Optional[flightapi.FlightFaresResultPassengers] `json:"passengers,omitzero"`
	Fares      []fare                                                   `json:"fares"`
	travel.Gaps
}

func (t tools) offer(ctx context.Context, a offerArgs) (offerView, error) {
	p, err := t.price(ctx, a.OfferID, a.Fare)
	if err != nil {
		return offerView{}, err
	}
	out := offerView{Legs: p.legs(), Passengers: p.Passengers}
	for i, f := range p.fares {
		if a.Fare == 0 || a.Fare == i+1 {
			out.Fares = append(out.Fares, fare{
				Number: i + 1, Price: travel.Price(f.Price, f.Currency), Terms: p.termsOf(f),
				PerAdult: travel.Price(f.PerAdult.Or(upstream.Decimal{}), f.Currency), ServiceFee: travel.Price(f.ServiceFee.Or(upstream.Decimal{}), f.Currency),
			})
		}
	}
	detailed := &out.Fares[0]
	if bags, err := flightapi.New(t.Upstream).FlightBaggage(ctx, flightapi.FlightBaggageArgs{FareID: p.chosen.UUID}); !out.Failed("the prices of extra baggage", err) {
		for _, flight := range bags.Flights.Or(nil) {
			for _, kind := range flight.Kinds.Or(nil) {
				for _, item := range kind.Items.Or(nil) {
					detailed.ExtraBaggage = append(detailed.ExtraBaggage, extraBag{bank.Text(kind.Type), travel.Roubles(item.Price)})
				}
			}
		}
	}
	if rules, err := flightapi.New(t.Upstream).FlightRules(ctx, flightapi.FlightRulesArgs{FareID: p.chosen.UUID}); !out.Failed("the fare's rules", err) {
		for _, rule := range rules.Rules.Or(nil) {
			detailed.Rules = append(detailed.Rules, bank.Text(rule.Name)+" "+bank.Text(rule.Basis))
		}
	}
	return out, nil
}
