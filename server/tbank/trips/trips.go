// Package trips is the toolset that reads the user's trips, travel orders and tickets.
//
// It is not for use outside kalka.
package trips

import (
	"cmp"
	"context"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/tripapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s, travel.NewRail(s)}
	return bank.Domain{
		Name: "trips", About: "Trips, travel orders and ticket files",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "trips", Effect: contracts.Read,
				Description: "The user's trips; with trip_id, one with its orders and insurance."}, bank.Reading(s, bank.Bearer, t.trips)),
			server.NewTool(server.Spec{Name: "travel_order_details", Effect: contracts.Read, NoPartial: true,
				Description: "A rail, flight or hotel order, with its ticket ids."}, t.details),
			server.NewTool(server.Spec{Name: "travel_payment_options", Effect: contracts.Read,
				Description: "The accounts, bonuses and instalments for a travel purchase of this sum."}, bank.Reading(s, bank.Client, t.options)),
			server.NewTool(server.Spec{Name: "travel_ticket_file", Effect: contracts.Read, Local: true, Destructive: true,
				Description: "Save a rail or flight order's PDFs, which hold passport data, in the download folder."}, t.file),
		},
		Flows: []bank.Flow{{
			Title:    "Trips",
			Keywords: "trip trips travel itinerary boarding поездка поездки путешествие путешествия маршрутная квитанция рассрочка мили",
			Text: "trips lists the trips, and with a trip_id gives each order_id. travel_order_details reads one, and travel_ticket_file saves its PDFs. " +
				"travel_payment_options shows bonuses and instalments for a sum; only the app can use them.",
		}},
	}
}

type tools struct {
	*bank.Session
	rail *travel.Rail
}

type tripsArgs struct {
	TripID upstream.ID `json:"trip_id,omitzero"`
}

type product struct {
	Type    server.Text `json:"type"`
	Status  server.Text `json:"status,omitzero"`
	Text    server.Text `json:"text,omitzero"`
	OrderID server.Text `json:"order_id,omitzero"`
}

type trip struct {
	ID       upstream.ID `json:"trip_id"`
	Title    server.Text `json:"title,omitzero"`
	Status   server.Text `json:"status,omitzero"`
	Start    server.Text `json:"start,omitzero"`
	End      server.Text `json:"end,omitzero"`
	State    server.Text `json:"state,omitzero"`
	Detail   server.Text `json:"detail,omitzero"`
	Products []product   `json:"products,omitempty"`
	// Insurance is empty if there is none, and left out if it was not read.
	Insurance []server.Text `json:"insurance,omitzero"`
}

type tripList struct {
	Trips []trip `json:"trips"`
	travel.Gaps
}

func newTrip(t tripapi.TripGetResultTrip) trip {
	return trip{
		ID: t.ID, Title: bank.Text(t.Title), Status: bank.Text(t.Status), State: bank.Text(t.State), Detail: bank.Text(t.Detail),
		Start: travel.When(t.Start.Or("")), End: travel.When(t.End.Or("")),
	}
}

func (t tools) trips(ctx context.Context, a tripsArgs) (out tripList, err error) {
	if a.TripID == "" {
		all, err := tripapi.New(t.Upstream).TripList(ctx)
		for _, row := range all.Trips {
			out.Trips = append(out.Trips, newTrip(tripapi.TripGetResultTrip(row.Trip)))
		}
		return out, err
	}
	found, err := tripapi.New(t.Upstream).TripGet(ctx, tripapi.TripGetArgs{TripID: a.TripID})
	if err != nil {
		return out, err
	}
	one := newTrip(found.Trip)
	for _, p := range found.Products.Or(nil) {
		one.Products = append(one.Products, product{bank.Text(p.Type), bank.Text(p.Status), bank.Text(p.Text), bank.Text(p.OrderID)})
	}
	if cover, err := tripapi.New(t.Upstream).TripInsurance(ctx, tripapi.TripInsuranceArgs{TripID: a.TripID}); !out.Failed("the insurance", err) {
		one.Insurance = []server.Text{}
		for _, p := range cover.Policies.Or(nil) {
			one.Insurance = append(one.Insurance, cmp.Or(bank.Text(p.Title), bank.Text(p.Name)))
		}
	}
	out.Trips = []trip{one}
	return out, nil
}
