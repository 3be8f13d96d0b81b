package flights

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/flightapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

type cabin = flightapi.FlightSeatMapsResultFlightSegment

// A seat is a free one. A taken one shows a price of 0.
type seat struct {
	Label string        `json:"seat"`
	Leg   int           `json:"leg,omitzero"` // from 1, if there are several
	Price bank.Money    `json:"price"`
	Marks []server.Text `json:"marks,omitempty"`

	row    int64
	letter string
}

func (t tools) cabins(ctx context.Context, p priced) ([]cabin, error) {
	found, err := flightapi.New(t.Upstream).FlightSeatMaps(ctx, flightapi.FlightSeatMapsArgs{FareID: p.chosen.UUID})
	var all []cabin
	for _, f := range found.Flights {
		all = append(all, f.Segments...)
	}
	return all, err
}

func freeSeats(cabins []cabin) []seat {
	var free []seat
	for i, c := range cabins {
		for _, row := range c.Rows.Or(nil) {
			number, numbered := row.Number.Get()
			seats := row.Seats.Or(nil)
			for _, letter := range slices.Sorted(maps.Keys(seats)) {
				s := seats[letter]
				if !numbered || !s.Available {
					continue
				}
				one := seat{fmt.Sprint(number, redact.Clean(letter, 4)), 0, travel.Price(s.Price, s.Currency), travel.Texts(s.Marks), number, letter}
				if len(cabins) > 1 {
					one.Leg = i + 1
				}
				free = append(free, one)
			}
		}
	}
	return free
}

type seatsArgs struct {
	OfferID  upstream.ID      `json:"offer_id"`
	Fare     int              `json:"fare" min:"1" max:"99" default:"1"`
	MaxPrice upstream.Decimal `json:"max_price,omitzero" min:"0"`
	Limit    int              `json:"limit" max:"1000" default:"30"`
}

type seatList struct {
	Seats []seat `json:"seats"`
	bank.Page
	Dearer int      `json:"free_but_dearer,omitzero"`
	Maps   []string `json:"maps"` // one for each leg
	Note   string   `json:"note"`
}

func (t tools) seats(ctx context.Context, a seatsArgs) (out seatList, err error) {
	p, err := t.price(ctx, a.OfferID, a.Fare)
	if err != nil {
		return out, err
	}
	cabins, err := t.cabins(ctx, p)
	if err != nil {
		return out, err
	}
	for _, c := range cabins {
		out.Maps = append(out.Maps, draw(c))
	}
	free := freeSeats(cabins)
	within := slices.DeleteFunc(slices.Clone(free), func(s seat) bool { return !travel.Within(s.Price.Amount, a.MaxPrice) })
	slices.SortStableFunc(within, func(a, b seat) int { return a.Price.Amount.Number().Cmp(b.Price.Amount.Number()) })
	out.Seats, out.Page = travel.Cut(within, a.Limit)
	out.Dearer, out.Note = len(free)-len(within), "In a map a letter is a free seat, and a dot a taken one. Chosen seats come with a fee for check-in."
	if len(p.segments) > 1 {
		out.Note += " flight_book takes no seats on a journey of several legs."
	}
	return out, nil
}

// draw gives each row a line, with a gap for each aisle.
func draw(c cabin) string {
	var lines []string
	for _, row := range c.Rows.Or(nil) {
		number, numbered := row.Number.Get()
		if !numbered {
			if row.Type.Or("") == "emergency" {
				lines = append(lines, "   exit")
			}
			continue
		}
		seats, blocks := row.Seats.Or(nil), c.Header.Or(nil)
		if len(blocks) == 0 {
			blocks = [][]string{slices.Sorted(maps.Keys(seats))}
		}
		line := fmt.Sprintf("%2d", number)
		for _, block := range blocks {
			line += " "
			for _, letter := range block {
				switch s, there := seats[letter]; {
				case !there:
					line += " "
				case s.Available:
					line += redact.Clean(letter, 4)
				default:
					line += "."
				}
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
