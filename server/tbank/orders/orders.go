// Package orders is the toolset that lists what the user has ordered through
// T-Bank: groceries, tickets and travel.
//
// It is not for use outside kalka.
package orders

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/orderapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s}
	return bank.Domain{
		Name: "orders", About: "Orders of groceries, tickets and travel",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "orders", Effect: contracts.Read,
				Description: "The user's orders of groceries, tickets and travel, newest first."}, bank.Reading(s, bank.Bearer, t.list)),
			server.NewTool(server.Spec{Name: "order_details", Effect: contracts.Read,
				Description: "An order for a film or an event: its time, place, seats and booking code. Not for groceries or travel."}, bank.Reading(s, bank.Bearer, t.details)),
		},
		Flows: []bank.Flow{{
			Title:    "Past orders",
			Keywords: "order orders purchases booking bookings заказ заказы покупки бронь",
			Text: "orders lists them all; its kind is that of the venue, so a concert in a cinema is cinema. order_details opens tickets to a film or an event. " +
				"For groceries give order_id and app_id to grocery_order_status. A payment_id gives a receipt.",
		}},
	}
}

type tools struct{ *bank.Session }

var (
	events = []string{"cinema", "concerthall", "club", "sports", "other", "theatre", "museum"}
	travel = []string{"avia_ticket", "trains_ticket", "hotelbooking"}
	// aliases gives the bank's own kinds, in lower case.
	aliases = map[string][]string{"продукты": {"grocery"}, "кино": {"cinema"}, "афиша": events, "events": events, "путешествия": travel, "travel": travel}
)

type listArgs struct {
	Kind   string `json:"kind,omitzero" max:"50" about:"grocery, cinema, events, travel, or any kind that a result shows"`
	Limit  int    `json:"limit" default:"10" about:"0 is all"`
	Offset int    `json:"offset,omitzero"`
}

type order struct {
	OrderID   upstream.ID `json:"order_id"`
	Kind      server.Text `json:"kind"`
	Title     server.Text `json:"title,omitzero"`
	Status    server.Text `json:"status,omitzero"`
	Created   server.Text `json:"created,omitzero"`
	Amount    bank.Money  `json:"amount"`
	PaymentID server.Text `json:"payment_id,omitzero"`
	AppID     server.Text `json:"app_id,omitzero"`

	created time.Time
}

type orderList struct {
	Orders []order `json:"orders"`
	bank.Page
	// Kinds helps where the kind that was asked for has no orders.
	Kinds []server.Text `json:"kinds_with_orders,omitempty"`
}

func (t tools) list(ctx context.Context, a listArgs) (orderList, error) {
	feed, err := orderapi.New(t.Upstream).OrdersList(ctx)
	kind := strings.ToLower(strings.TrimSpace(a.Kind))
	var (
		found []order
		out   orderList
	)
	for _, row := range feed.List {
		o := orderOf(row)
		if own := strings.ToLower(string(o.Kind)); kind == "" || kind == own || slices.Contains(aliases[kind], own) {
			found = append(found, o)
		} else if !slices.Contains(out.Kinds, o.Kind) {
			out.Kinds = append(out.Kinds, o.Kind)
		}
	}
	if found != nil {
		out.Kinds = nil
	}
	slices.SortStableFunc(found, func(x, y order) int { return y.created.Compare(x.created) })
	out.Orders, out.Page = bank.Cut(found, a.Offset, a.Limit)
	return out, err
}

func orderOf(row orderapi.OrdersListResultListItem) order {
	o := order{
		OrderID: row.OrderID, Kind: bank.Text(row.Kind), Status: bank.Text(row.Status), Created: bank.Text(row.Created), Amount: bank.Roubles(row.Amount),
		Title:     cmp.Or(bank.Text(row.Event), bank.Text(row.Hotel), bank.Text(row.Object), bank.Text(row.Application), bank.Text(row.Partner)),
		PaymentID: bank.Text(row.PaymentID), AppID: bank.Text(row.AppID),
	}
	if o.created = parseTime(string(o.Created)); !o.created.IsZero() {
		o.Created = server.Text(bank.Time(o.created))
	}
	return o
}

// parseTime reads an ISO time, in Moscow if it has no zone, or Unix milliseconds. Anything else is the zero time.
func parseTime(text string) time.Time {
	if t, ok := bank.ParseISO(text); ok {
		return t
	}
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.UnixMilli(ms)
	}
	t, _ := time.ParseInLocation("2006-01-02T15:04:05", text, bank.Moscow)
	return t
}

type detailsArgs struct {
	OrderID upstream.ID `json:"order_id"`
}

type ticket struct {
	Row   server.Text `json:"row,omitzero"`
	Seat  server.Text `json:"seat,omitzero"`
	Price bank.Money  `json:"price"`
}

type details struct {
	OrderID upstream.ID   `json:"order_id"`
	Status  server.Text   `json:"status,omitzero"`
	Created server.Text   `json:"created,omitzero"`
	Event   server.Text   `json:"event,omitzero"`
	Genres  []server.Text `json:"genres,omitempty"`
	// Starts stays in the zone that the bank states, which is the venue's.
	Starts  server.Text `json:"starts,omitzero"`
	Venue   server.Text `json:"venue,omitzero"`
	Address server.Text `json:"address,omitzero"`
	Hall    server.Text `json:"hall,omitzero"`
	Code    server.Text `json:"reservation_code,omitzero"`
	Amount  bank.Money  `json:"amount"`
	Tickets []ticket    `json:"tickets"`
}

const otherKinds = "order_details is only for films and events. For groceries call grocery_order_status; travel has tools of its own."

func (t tools) details(ctx context.Context, a detailsArgs) (details, error) {
	d, err := orderapi.New(t.Upstream).OrdersDetails(ctx, orderapi.OrdersDetailsArgs{OrderID: a.OrderID})
	if e := server.AsError(err); e != nil && e.Code == string(upstream.ServiceError) {
		return details{}, e.Then(otherKinds)
	}
	if err == nil && d.OrderID.Or("") == "" {
		return details{}, server.Errorf("ORDER_NOT_FOUND", "The bank shows no such order.").Then(otherKinds)
	}
	out := details{
		OrderID: d.OrderID.Or(""), Status: bank.Text(d.Status), Created: server.Text(bank.ISO(d.Created.Or(""))), Event: bank.Text(d.Event), Starts: bank.Text(d.Starts),
		Venue: bank.Text(d.Venue), Address: bank.Text(d.Address), Hall: bank.Text(d.Hall), Code: bank.Text(d.Code), Amount: bank.Roubles(d.Amount),
	}
	for _, genre := range d.Genres.Or(nil) {
		out.Genres = append(out.Genres, server.Text(genre))
	}
	for _, seat := range d.Tickets.Or(nil) {
		out.Tickets = append(out.Tickets, ticket{bank.Text(seat.Row), bank.Text(seat.Number), bank.Roubles(seat.Price)})
	}
	return out, err
}
