package trains

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/trainapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

// A freeSeat is a free one, with its car and its compartment.
type freeSeat struct {
	trainapi.TrainCarsResultCarBayPlace
	car *trainapi.TrainCarsResultCar
	bay *trainapi.TrainCarsResultCarBay
}

func (p freeSeat) label() string { return clean(p.car.Number) + "/" + clean(travel.Unpadded(p.Number)) }

func clean(text string) string { return redact.Clean(text, 60) }

// A plan is a train as it is on sale now.
type plan struct {
	segment
	carSearchID upstream.ID
	places      []freeSeat // in the bank's order
}

// plan searches again, since the bank's ids of a search do not last.
func (t tools) plan(ctx context.Context, session string, h handle, adults int) (plan, error) {
	found, err := trainapi.New(t.Upstream).TrainSearch(ctx, trainapi.TrainSearchArgs{TravelSession: session, Origin: h.Origin, Destination: h.Destination, Date: h.date, Adults: int64(adults)})
	if err != nil {
		return plan{}, err
	}
	segments, _ := direct(found)
	i := slices.IndexFunc(segments, func(s segment) bool { return s.Number == h.number && s.Departure == h.departure })
	if i < 0 {
		return plan{}, server.Errorf(travel.NotFound, "That train is no longer on sale. Call train_search again.")
	}
	p := plan{segment: segments[i]}
	cars, err := trainapi.New(t.Upstream).TrainCars(ctx, trainapi.TrainCarsArgs{TravelSession: session, From: p.Origin, To: p.Destination, Train: p.Number, Departure: p.Departure, SearchID: found.SearchID})
	p.carSearchID = cars.CarSearchID
	for _, car := range cars.Cars {
		for _, bay := range car.Bays {
			for _, free := range bay.Places {
				p.places = append(p.places, freeSeat{free, &car, &bay})
			}
		}
	}
	return p, err
}

type seatsArgs struct {
	TrainID  string           `json:"train_id" max:"300"`
	CarType  string           `json:"car_type,omitzero" max:"40" about:"Part of a car type's name, as train_search shows it"`
	MaxPrice upstream.Decimal `json:"max_price,omitzero" min:"0"`
	Limit    int              `json:"limit" max:"1000" default:"40"`
}

type seat struct {
	Seat  string      `json:"seat"`
	Type  server.Text `json:"type"`
	Car   server.Text `json:"car_type"`
	Class server.Text `json:"class"`
	Price bank.Money  `json:"price"`
	// Gender is set for a compartment that is kept for men or for women.
	Gender server.Text `json:"gender,omitzero"`
}

type seatList struct {
	Seats []seat `json:"seats"`
	bank.Page
	Filtered int    `json:"free_but_filtered_out,omitzero"`
	Map      string `json:"map,omitzero"`
}

func (t tools) seats(ctx context.Context, a seatsArgs) (out seatList, err error) {
	h, err := parseHandle(a.TrainID)
	if err != nil {
		return out, err
	}
	p, err := travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (plan, error) { return t.plan(ctx, session, h, 1) })
	if err != nil {
		return out, err
	}
	kind := strings.ToLower(strings.TrimSpace(a.CarType))
	places := slices.DeleteFunc(slices.Clone(p.places), func(p freeSeat) bool {
		return !travel.Within(p.Price, a.MaxPrice) || !strings.Contains(strings.ToLower(p.car.Type+"\n"+p.car.TypeName.Or("")), kind)
	})
	out.Filtered, out.Map = len(p.places)-len(places), draw(places)
	slices.SortStableFunc(places, func(a, b freeSeat) int { return a.Price.Number().Cmp(b.Price.Number()) })
	places, out.Page = travel.Cut(places, a.Limit)
	for _, p := range places {
		s := seat{Seat: p.label(), Type: server.Text(p.PlaceType), Car: server.Text(p.car.TypeName.Or(p.car.Type)), Class: server.Text(p.ServiceClass), Price: travel.Roubles(upstream.Some(p.Price))}
		if p.bay.Gender != "NoValue" {
			s.Gender = server.Text(p.bay.Gender)
		}
		out.Seats = append(out.Seats, s)
	}
	return out, nil
}

// draw gives each car a line, with the free places of each compartment in brackets.
func draw(places []freeSeat) string {
	if len(places) == 0 {
		return ""
	}
	places = slices.Clone(places)
	slices.SortStableFunc(places, func(a, b freeSeat) int {
		return cmp.Or(byNumber(a.car.Number, b.car.Number), byNumber(a.bay.Number.Or(""), b.bay.Number.Or("")), byNumber(a.Number, b.Number))
	})
	var text strings.Builder
	text.WriteString("[compartment] ↑ upper ↓ lower s side")
	for i, p := range places {
		switch {
		case i == 0 || p.car.Number != places[i-1].car.Number:
			if i > 0 {
				text.WriteString("]")
			}
			text.WriteString("\n" + clean(p.car.Number) + " " + clean(p.car.TypeName.Or(p.car.Type)) + " [")
		case p.bay.Number != places[i-1].bay.Number:
			text.WriteString("] [")
		default:
			text.WriteString(" ")
		}
		text.WriteString(clean(travel.Unpadded(p.Number)))
		for _, mark := range [][2]string{{"Side", "s"}, {"Upper", "↑"}, {"Lower", "↓"}} {
			if strings.Contains(p.PlaceType, mark[0]) {
				text.WriteString(mark[1])
			}
		}
	}
	return text.String() + "]"
}

func byNumber(a, b string) int {
	a, b = travel.Unpadded(a), travel.Unpadded(b)
	return cmp.Or(len(a)-len(b), strings.Compare(a, b))
}
