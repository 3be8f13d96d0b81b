package trips

import (
	"cmp"
	"context"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/trainapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/tripapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

// The kinds of travel order in the feed.
const railKind, flightKind, hotelKind = "trains_ticket", "avia_ticket", "hotelBooking"

type orderArgs struct {
	OrderID upstream.ID `json:"order_id"`
}

type document struct {
	Type          server.Text `json:"type"`
	BookingNumber server.Text `json:"booking_number,omitzero"`
}

type room struct {
	Name     server.Text              `json:"name"`
	Meal     server.Text              `json:"meal,omitzero"`
	Adults   upstream.Optional[int64] `json:"adults,omitzero"`
	Children upstream.Optional[int64] `json:"children,omitzero"`
	Guests   []travel.Masked          `json:"guests,omitempty"`
}

type stay struct {
	Name     server.Text `json:"name"`
	Stars    server.Text `json:"stars,omitzero"`
	Phone    server.Text `json:"phone,omitzero"`
	Status   server.Text `json:"status,omitzero"`
	Checkin  server.Text `json:"checkin"`
	From     server.Text `json:"checkin_from,omitzero"`
	Checkout server.Text `json:"checkout"`
	By       server.Text `json:"checkout_by,omitzero"`
	Rooms    []room      `json:"rooms"`
}

type details struct {
	Kind      server.Text       `json:"kind"`
	Title     server.Text       `json:"title,omitzero"`
	Status    server.Text       `json:"status,omitzero"`
	Amount    bank.Money        `json:"amount,omitzero"`
	Train     *travel.RailOrder `json:"train,omitzero"`
	Documents []document        `json:"flight_documents,omitzero"`
	Hotel     *stay             `json:"hotel,omitzero"`
	travel.Gaps
}

// row returns what the feed says of an order. Its Kind is "" if it is not there.
func (t tools) row(ctx context.Context, id upstream.ID) (details, error) {
	feed, err := bank.Do(ctx, t.Session, bank.Bearer, tripapi.New(t.Upstream).TripFeed)
	for _, o := range feed.Orders {
		if string(bank.Text(o.OrderID)) == string(id) {
			return details{Kind: bank.Text(o.Kind), Title: bank.Text(o.Title), Status: bank.Text(o.Status), Amount: travel.Roubles(o.Amount)}, err
		}
	}
	return details{}, err
}

func (t tools) details(ctx context.Context, a orderArgs) (details, error) {
	out, err := t.row(ctx, a.OrderID)
	if err != nil {
		return out, err
	}
	switch out.Kind {
	case railKind:
		return travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (details, error) {
			order, err := trainapi.New(t.Upstream).TrainOrder(ctx, trainapi.TrainOrderArgs{TravelSession: session, OrderID: a.OrderID})
			if err != nil {
				return out, err
			}
			blanks, err := trainapi.New(t.Upstream).TrainBlanks(ctx, trainapi.TrainBlanksArgs{TravelSession: session, OrderID: a.OrderID})
			if out.Failed("which tickets can be returned", err) {
				blanks = nil
			}
			out.Train = new(travel.NewRailOrder(order, blanks))
			return out, nil
		})
	case flightKind:
		documents, err := t.documents(ctx, a.OrderID)
		out.Documents = []document{}
		for _, d := range documents { // their names may be the passengers'
			out.Documents = append(out.Documents, document{bank.Text(d.Type), bank.Text(d.BookingNumber)})
		}
		return out, err
	case hotelKind:
		out.Hotel, err = bank.Do(ctx, t.Session, bank.Bearer, func(ctx context.Context) (*stay, error) { return t.stay(ctx, a.OrderID) })
		return out, err
	case "":
		return out, server.Errorf(travel.NotFound, "The feed of orders has none with that id. An unpaid order is not in it, and a new one may lag. Take an id from trips.")
	}
	return out, travel.Invalid("That is not a rail, flight or hotel order. order_details reads the others.")
}

func (t tools) documents(ctx context.Context, id upstream.ID) (tripapi.FlightDocumentsResult, error) {
	return bank.Do(ctx, t.Session, bank.Bearer, func(ctx context.Context) (tripapi.FlightDocumentsResult, error) {
		return tripapi.New(t.Upstream).FlightDocuments(ctx, tripapi.FlightDocumentsArgs{OrderID: id})
	})
}

func (t tools) stay(ctx context.Context, id upstream.ID) (*stay, error) {
	b, err := tripapi.New(t.Upstream).HotelBooking(ctx, tripapi.HotelBookingArgs{OrderID: id})
	s := &stay{
		Name: bank.Text(b.Hotel.Name), Stars: bank.Text(b.Hotel.Stars), Phone: bank.Text(b.Hotel.Phone), Status: bank.Text(b.Status),
		Checkin: travel.When(b.Checkin.Or("")), From: bank.Text(b.Hotel.Checkin), Checkout: travel.When(b.Checkout.Or("")), By: bank.Text(b.Hotel.Checkout),
	}
	for _, r := range b.Rooms.Or(nil) {
		one := room{Name: cmp.Or(bank.Text(r.Name), bank.Text(r.RoomName)), Meal: bank.Text(r.Meal), Adults: r.Adults, Children: r.Children}
		for _, g := range r.Guests.Or(nil) {
			one.Guests = append(one.Guests, travel.Mask(g.First.Or(""), g.Last.Or(""), ""))
		}
		s.Rooms = append(s.Rooms, one)
	}
	return s, err
}
