package trains

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/trainapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

// reservationLapsed is well past the time for which places are reserved.
const reservationLapsed = 20 * time.Minute

type bookArgs struct {
	TrainID string `json:"train_id" max:"300"`
	Seats   string `json:"seats" min:"3" max:"200" about:"Such as 03/10,03/12"`
	travel.PassengerArgs
}

type reservedSeat struct {
	Seat string `json:"seat"`
	travel.Masked
}

type booking struct {
	OrderID    upstream.ID    `json:"order_id"`
	Price      bank.Money     `json:"price"`
	ServiceFee bank.Money     `json:"service_fee,omitzero"`
	HeldUntil  server.Text    `json:"held_until,omitzero"`
	Seats      []reservedSeat `json:"seats"`
	Next       string         `json:"next"`
}

func (t tools) book(ctx context.Context, a bookArgs) (booking, error) {
	h, err := parseHandle(a.TrainID)
	if err != nil {
		return booking{}, err
	}
	people := a.People()
	seats := travel.List(a.Seats)
	if len(seats) != len(people) {
		return booking{}, travel.Invalid("Nothing was booked: there are %d seats and %d passengers, and passenger i takes seat i.", len(seats), len(people))
	}
	// Other seats on the same train are a repeat too: the first ones look taken if they were reserved.
	doubt := t.doubt(reservationLapsed, "Places may be reserved on this train: the user can see the order in the app, and an unpaid one lapses by itself.", "book", h.number, h.departure)
	if err := doubt.check(); err != nil {
		return booking{}, err
	}
	if people, err = travel.Passengers(ctx, t.Session, people); err != nil {
		return booking{}, err
	}
	out, err := travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (booking, error) {
		p, err := t.plan(ctx, session, h, len(people))
		if err != nil {
			return booking{}, err
		}
		places, err := p.choose(seats)
		if err != nil {
			return booking{}, err
		}
		contact, err := travel.ContactOf(ctx, t.Session, session)
		if err != nil {
			return booking{}, err
		}
		var order trainapi.TrainOrderCreateResult
		if err := doubt.around(ctx, func() (err error) {
			order, err = trainapi.New(t.Upstream).TrainOrderCreate(ctx, trainapi.TrainOrderCreateArgs{
				TravelSession: session, Phone: contact.Phone, Email: contact.Email, CarSearchID: p.carSearchID,
				From: p.Origin, To: p.Destination, Train: p.Number, TrainName: p.Name.Or(""), Branded: p.Branded, TwoStorey: p.TwoStorey,
				Departure: p.Departure, Arrival: p.Arrival, RailwayDeparture: p.RailwayDeparture, Groups: groups(places, people),
			})
			return err
		}); err != nil {
			return booking{}, err
		}
		doubt.lift()
		out := booking{
			OrderID: order.OrderID, Price: travel.Roubles(order.Price), ServiceFee: travel.Roubles(order.ServicePrice), HeldUntil: travel.When(order.ReservedUntil.Or("")),
			Next: "Nothing is paid yet. Call train_pay with this order_id to list the cards.",
		}
		for i, who := range people {
			out.Seats = append(out.Seats, reservedSeat{places[i].label(), travel.Mask(who.First, who.Last, who.Number)})
		}
		return out, nil
	})
	return out, travel.Conceal(err, people)
}

func (p plan) choose(seats []string) ([]freeSeat, error) {
	var chosen []freeSeat
	for _, seat := range seats {
		car, number, ok := strings.Cut(seat, "/")
		same := func(p freeSeat) bool {
			return byNumber(p.car.Number, strings.TrimSpace(car)) == 0 && byNumber(p.Number, strings.TrimSpace(number)) == 0
		}
		i := slices.IndexFunc(p.places, same)
		switch {
		case !ok || slices.ContainsFunc(chosen, same):
			return nil, travel.Invalid("Nothing was booked: give each seat once, as car/place, such as 03/10.")
		case i < 0:
			return nil, server.Errorf(travel.NotFound, "Nothing was booked: the seat %s is not free. Call train_seats again.", clean(seat))
		}
		first := slices.IndexFunc(chosen, func(c freeSeat) bool { return c.car.Number == p.places[i].car.Number })
		if first >= 0 && (chosen[first].ServiceClass != p.places[i].ServiceClass || chosen[first].bay.Gender != p.places[i].bay.Gender) {
			return nil, travel.Invalid("Nothing was booked: the seats in one car must be of one class, and in compartments of one gender. Book %s by itself.", clean(seat))
		}
		chosen = append(chosen, p.places[i])
	}
	return chosen, nil
}

// groups makes one group for each car. A passenger's index is their place in the
// whole order, which is assumed: only an order in one car has been seen.
func groups(places []freeSeat, people []travel.Passenger) []trainapi.TrainOrderCreateArgsGroup {
	var all []trainapi.TrainOrderCreateArgsGroup
	for i, p := range places {
		g := slices.IndexFunc(all, func(g trainapi.TrainOrderCreateArgsGroup) bool { return g.CarNumber == p.car.Number })
		if g < 0 {
			g, all = len(all), append(all, trainapi.TrainOrderCreateArgsGroup{
				Type: strings.TrimSuffix(strings.ToLower(p.bay.Enumeration), "s"), CarType: p.car.Type, CarNumber: p.car.Number,
				Gender: p.bay.Gender, ServiceClass: p.ServiceClass, BookFullCompartmentType: "None",
			})
		}
		who := people[i]
		all[g].Passengers = append(all[g].Passengers, trainapi.TrainOrderCreateArgsGroupPassenger{
			Type: "single", PassengerType: "Adult", PreferredDiscount: "Full",
			Places: []trainapi.TrainOrderCreateArgsGroupPassengerPlace{{PlaceNumber: p.Number, PlaceType: p.PlaceType, IsRefundable: true, WithBedding: upstream.Null[bool]()}},
			DocumentWithCustomerIndex: trainapi.TrainOrderCreateArgsGroupPassengerDocumentWithCustomerIndex{
				OrderCustomerIndex: int64(i),
				Document: trainapi.TrainOrderCreateArgsDocument{
					Type: "RussianPassport", Number: who.Number, BirthDate: who.BirthDate, Sex: strings.ToUpper(who.Sex[:1]) + who.Sex[1:],
					Name: trainapi.TrainOrderCreateArgsDocumentName{First: who.First, Last: who.Last, Middle: bank.Given(who.Middle)},
				},
			},
		})
	}
	return all
}
