package flights

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/flightapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

const (
	ownVendor  = "Tinkoff"
	searchTime = 45 * time.Second
)

type searchArgs struct {
	From         string `json:"from_code" max:"100" about:"An IATA code, or a city in Russian or English"`
	To           string `json:"to_code" max:"100" about:"Likewise"`
	Date         string `json:"date" max:"10" about:"YYYY-MM-DD"`
	Adults       int64  `json:"adults" min:"1" max:"9" default:"1"`
	Children     int64  `json:"children,omitzero" max:"9"`
	Infants      int64  `json:"infants,omitzero" max:"9"`
	OnlyBookable bool   `json:"only_bookable" default:"true"`
	Limit        int    `json:"limit" max:"1000" default:"15"`
	MaxBatches   int    `json:"max_batches" min:"1" max:"50" default:"8"`
}

type leg struct {
	Flight    server.Text `json:"flight,omitzero"`
	Carrier   server.Text `json:"carrier"`
	From      server.Text `json:"from"`
	To        server.Text `json:"to"`
	Departure server.Text `json:"departure"`
	Arrival   server.Text `json:"arrival"`
}

type found struct {
	OfferID    upstream.ID             `json:"offer_id"`
	Price      bank.Money              `json:"price"`
	Bookable   bool                    `json:"bookable"`
	Vendor     server.Text             `json:"vendor,omitzero"`
	Baggage    upstream.Optional[bool] `json:"with_baggage,omitzero"`
	Refundable upstream.Optional[bool] `json:"refundable,omitzero"`
	Minutes    int64                   `json:"minutes,omitzero"`
	Legs       []leg                   `json:"legs"`
}

type offerList struct {
	Offers []found `json:"offers"`
	bank.Page
	Elsewhere int  `json:"sold_elsewhere_not_shown,omitzero"`
	Batches   int  `json:"batches"`
	Complete  bool `json:"complete"`
	travel.Gaps
}

// A stream is the batches so far. An offer counts its flights through all of them.
type stream struct {
	id       upstream.ID
	over     bool
	carriers map[string]string
	flights  []flightapi.FlightSearchStartResultFlight
	offers   []flightapi.FlightSearchStartResultOffer
}

func (s *stream) add(b flightapi.FlightSearchNextResult) {
	s.id, s.over = b.SearchID.Or(s.id), b.Over.Or(false)
	maps.Copy(s.carriers, b.Carriers.Or(nil))
	for _, f := range b.Flights.Or(nil) {
		flight := flightapi.FlightSearchStartResultFlight{Minutes: f.Minutes}
		for _, segment := range f.Segments {
			flight.Segments = append(flight.Segments, flightapi.FlightSearchStartResultFlightSegment(segment))
		}
		s.flights = append(s.flights, flight)
	}
	for _, o := range b.Offers.Or(nil) {
		s.offers = append(s.offers, flightapi.FlightSearchStartResultOffer(o))
	}
}

func bookable(o flightapi.FlightSearchStartResultOffer) bool { return o.Vendor.Or("") == ownVendor }

func (t tools) search(ctx context.Context, a searchArgs) (out offerList, err error) {
	if err := travel.CheckDate("date", a.Date); err != nil {
		return out, err
	}
	from, badFrom := codeOf("from_code", a.From)
	to, badTo := codeOf("to_code", a.To)
	if err := cmp.Or(badFrom, badTo); err != nil {
		return out, err
	}
	timed, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	first, err := bank.Do(ctx, t.Session, bank.Bearer, func(ctx context.Context) (flightapi.FlightSearchStartResult, error) {
		return flightapi.New(t.Upstream).FlightSearchStart(ctx, flightapi.FlightSearchStartArgs{
			From: from, To: to, Date: a.Date, Adults: a.Adults, Children: a.Children, Infants: a.Infants,
		})
	})
	if err != nil {
		return out, err
	}
	s := stream{first.SearchID.Or(""), first.Over.Or(false), first.Carriers.Or(map[string]string{}), first.Flights.Or(nil), first.Offers.Or(nil)}
	// The bank's own offers are reported to come together, so the batch that has some is the last that matters.
	enough := func() bool { return s.over || a.OnlyBookable && slices.ContainsFunc(s.offers, bookable) }
	for out.Batches = 1; !enough() && out.Batches < a.MaxBatches; out.Batches++ {
		server.Progress(ctx, out.Batches, a.MaxBatches, fmt.Sprintf("%d offers so far", len(s.offers)))
		next, err := bank.Do(timed, t.Session, bank.Bearer, func(ctx context.Context) (flightapi.FlightSearchNextResult, error) {
			return flightapi.New(t.Upstream).FlightSearchNext(ctx, flightapi.FlightSearchNextArgs{SearchID: s.id})
		})
		if ctx.Err() != nil {
			return out, ctx.Err()
		}
		if timed.Err() != nil && err != nil || out.Failed("the rest of the offers", err) {
			break
		}
		s.add(next)
	}
	if out.Complete = s.over; !s.over {
		out.Warnings = append(out.Warnings, "The search was stopped before its end, so there may be more offers. only_bookable=false and a higher max_batches go further.")
	}
	slices.SortStableFunc(s.offers, func(a, b flightapi.FlightSearchStartResultOffer) int { return a.Price.Number().Cmp(b.Price.Number()) })
	unmatched := 0
	for _, o := range s.offers {
		switch row, whole := s.show(o); {
		case a.OnlyBookable && !row.Bookable:
			out.Elsewhere++
		case !whole:
			unmatched++
		default:
			out.Offers = append(out.Offers, row)
		}
	}
	if unmatched > 0 {
		out.Warnings = append(out.Warnings, fmt.Sprintf("%d offers are left out, because their flights did not arrive.", unmatched))
	}
	out.Offers, out.Page = travel.Cut(out.Offers, a.Limit)
	return out, nil
}

func (s *stream) show(o flightapi.FlightSearchStartResultOffer) (row found, whole bool) {
	row = found{OfferID: o.OfferID, Price: travel.Price(o.Price, o.Currency), Bookable: bookable(o), Baggage: o.Baggage, Refundable: o.Refundable}
	if !row.Bookable {
		row.Vendor = bank.Text(o.Vendor)
	}
	for _, i := range o.Flights {
		if i < 0 || i >= int64(len(s.flights)) {
			return row, false
		}
		row.Minutes += s.flights[i].Minutes.Or(0)
		for _, g := range s.flights[i].Segments {
			carrier := g.Carrier.Or("")
			row.Legs = append(row.Legs, leg{
				Carrier: server.Text(cmp.Or(s.carriers[carrier], carrier)), From: server.Text(g.From), To: server.Text(g.To),
				Departure: travel.When(g.Departure), Arrival: travel.When(g.Arrival),
			})
		}
	}
	return row, true
}
