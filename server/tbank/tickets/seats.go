package tickets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// showingArgs name one showing. Embed them.
type showingArgs struct {
	EventID  upstream.ID `json:"event_id"`
	SlotID   upstream.ID `json:"slot_id"`
	ObjectID upstream.ID `json:"object_id"`
}

type seat struct {
	// id is what a booking takes: row:number in a cinema, and otherwise the bank's own text.
	id          string
	row, number server.Text
	free        bool
	price       upstream.Decimal
}

// A section is a hall, or a part of one.
type section struct {
	name     server.Text
	quantity upstream.Optional[int64]
	seats    []seat
}

func (t tools) sections(ctx context.Context, k kind, a showingArgs, sector upstream.ID) ([]section, error) {
	answer, err := ticketapi.New(t.Upstream).TicketsSeats(ctx, ticketapi.TicketsSeatsArgs{
		Kind: ticketapi.TicketsSeatsArgsKind(k.segment), EventID: a.EventID, SlotID: a.SlotID, ObjectID: a.ObjectID, SectorID: bank.Given(sector),
	})
	var all []section
	for _, part := range answer.List {
		sec := section{name: bank.Text(part.Hall), quantity: part.Quantity}
		for _, raw := range part.Seats.Or(nil) {
			s := seat{string(cmp.Or(bank.Text(raw.ID), bank.Text(raw.SeatID))), bank.Text(raw.Row), bank.Text(raw.Number), raw.Status == "vacant", number(raw.Price)}
			if k.segment == movie && s.row != "" && s.number != "" {
				s.id = string(s.row + ":" + s.number)
			} else if row, n, ok := strings.Cut(s.id, ":"); ok && k.segment == movie {
				s.row, s.number = server.Text(row), server.Text(n)
			}
			sec.seats = append(sec.seats, s)
		}
		all = append(all, sec)
	}
	return all, err
}

type seatsArgs struct {
	showingArgs
	Row      string           `json:"row,omitzero" max:"20"`
	MaxPrice upstream.Decimal `json:"max_price,omitzero" min:"0"`
	Kind     string           `json:"kind" default:"movie" max:"20" choices:"movie,concert,spectacle,exhibition"`
	Limit    int              `json:"limit,omitzero" about:"Seats to a row (24), or options (40)"`
	SectorID upstream.ID      `json:"sector_id,omitzero"`
}

func (a seatsArgs) offers(s seat) bool {
	ceiling := a.MaxPrice.Number()
	return s.free && (a.Row == "" || bank.Fold(a.Row) == bank.Fold(string(s.row))) && (!ceiling.IsPositive() || !s.price.IsAbsent() && !s.price.Number().GreaterThan(ceiling))
}

type sectionView struct {
	Name server.Text `json:"name,omitzero"`
	Free int64       `json:"free"`
	Map  []string    `json:"map,omitempty"`
}

// A rowView is the free seats of one price in a cinema's row.
type rowView struct {
	Row     server.Text      `json:"row"`
	Price   upstream.Decimal `json:"price_rub"`
	Numbers server.LongText  `json:"numbers"`
}

type option struct {
	ID          string           `json:"seat"`
	Price       upstream.Decimal `json:"price_rub"`
	Row         server.Text      `json:"row,omitzero"`
	Number      server.Text      `json:"number,omitzero"`
	FreeSeating bool             `json:"free_seating,omitzero"`
}

type seating struct {
	Halls []sectionView `json:"halls"`
	// Page counts the seats, or the options, that pass the filters.
	bank.Page
	Rows    []rowView `json:"rows,omitempty"`
	Options []option  `json:"options,omitempty"`
	Next    string    `json:"next"`
}

func (t tools) seats(ctx context.Context, a seatsArgs) (out seating, err error) {
	k, err := kindOf(a.Kind)
	if err != nil {
		return out, err
	}
	sections, err := t.sections(ctx, k, a.showingArgs, a.SectorID)
	var offered []seat
	for _, sec := range sections {
		out.Halls = append(out.Halls, sectionView{sec.name, sec.free(), drawMap(sec.seats, a.offers)})
		offered = append(offered, slices.DeleteFunc(slices.Clone(sec.seats), func(s seat) bool { return !a.offers(s) })...)
	}
	if k.segment == movie {
		out.Rows, out.Page = byRow(offered, cmp.Or(a.Limit, 24))
		out.Next = "Give cinema_book the seats as row:number, with commas between them."
	} else {
		out.Options, out.Page = first(options(offered), cmp.Or(a.Limit, 40))
		out.Next = "Give cinema_book this kind, and each seat unchanged, with commas between them. For free seating, repeat it for each ticket."
	}
	switch listed := slices.ContainsFunc(sections, func(s section) bool { return len(s.seats) > 0 }); {
	case !listed && (k.segment == movie || k.segment == exhibition):
		out.Next = "The bank listed no seats, which does not mean that it is sold out. Check kind and the ids."
	case !listed:
		out.Next = "The bank listed no seats, which does not mean that it is sold out. Call concert_hall."
	case len(offered) == 0:
		out.Next = "No free seat fits. Leave out row and max_price, or try another showing."
	}
	return out, err
}

// free counts the tickets on sale. Free seating repeats one id, and has its own count.
func (s section) free() (n int64) {
	placed := false
	for _, seat := range s.seats {
		if placed = placed || seat.number != ""; seat.free {
			n++
		}
	}
	if placed || n == 0 {
		return n
	}
	return s.quantity.Or(n)
}

// compareLabels puts 2 before 10.
func compareLabels(x, y server.Text) int { return cmp.Or(len(x)-len(y), cmp.Compare(x, y)) }

func comparePlaces(x, y seat) int {
	return cmp.Or(compareLabels(x.row, y.row), compareLabels(x.number, y.number))
}

// byRow shows at most limit seats of each row.
func byRow(seats []seat, limit int) (rows []rowView, p bank.Page) {
	inRow := map[server.Text]int{}
	for _, s := range slices.SortedStableFunc(slices.Values(seats), comparePlaces) {
		p.Total++
		if inRow[s.row]++; inRow[s.row] > limit {
			p.Truncated, p.More = true, fmt.Sprintf("Only %d seats of a row are listed. For the rest, call again with a higher limit.", limit)
			continue
		}
		label := server.LongText(cmp.Or(string(s.number), s.id))
		if i := slices.IndexFunc(rows, func(r rowView) bool { return r.Row == s.row && r.Price.Number().Equal(s.price.Number()) }); i >= 0 {
			rows[i].Numbers += " " + label
		} else {
			rows = append(rows, rowView{s.row, s.price, label})
		}
	}
	return rows, p
}

// options lists each id once, the cheapest first.
func options(seats []seat) (all []option) {
	at := map[string]int{}
	cheapest := func(x, y seat) int { return cmp.Or(x.price.Number().Cmp(y.price.Number()), comparePlaces(x, y)) }
	for _, s := range slices.SortedStableFunc(slices.Values(seats), cheapest) {
		if i, repeated := at[s.id]; repeated {
			all[i].FreeSeating = true
		} else if s.id != "" {
			at[s.id], all = len(all), append(all, option{ID: s.id, Price: s.price, Row: s.row, Number: s.number})
		}
	}
	return all
}

type hallArgs struct {
	showingArgs
	Kind string `json:"kind" default:"concert" max:"20" choices:"concert,spectacle"`
}

type sector struct {
	Name        server.Text              `json:"name"`
	FreeSeating bool                     `json:"free_seating,omitzero"`
	OnSale      upstream.Optional[bool]  `json:"on_sale,omitzero"`
	Available   upstream.Optional[int64] `json:"available,omitzero"`
	prices
}

type hall struct {
	Name     server.Text              `json:"hall"`
	MaxSeats upstream.Optional[int64] `json:"max_seats_in_order,omitzero"`
	Sectors  []sector                 `json:"sectors"`
	Note     string                   `json:"note"`
}

func (t tools) hall(ctx context.Context, a hallArgs) (hall, error) {
	k, err := kindOf(a.Kind)
	if k.segment == movie || k.segment == exhibition {
		err = invalid("Only a concert or a spectacle has sectors. Call cinema_seats with this kind.")
	}
	if err != nil {
		return hall{}, err
	}
	answer, err := ticketapi.New(t.Upstream).TicketsHall(ctx, ticketapi.TicketsHallArgs{Kind: ticketapi.TicketsHallArgsKind(k.segment), EventID: a.EventID, SlotID: a.SlotID, ObjectID: a.ObjectID})
	out := hall{Name: bank.Text(answer.Hall), MaxSeats: answer.MaxSeats, Note: "View only. A seat that cinema_seats does not list must be bought in the app."}
	for _, s := range answer.Sectors {
		out.Sectors = append(out.Sectors, sector{bank.Text(s.Name), s.FreeSeating.Or(false), s.OnSale, s.Available, prices{Price: number(s.Price)}})
	}
	return out, err
}
