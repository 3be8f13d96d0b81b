package pyaterochka

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/russian"
	"github.com/kalka-mcp/kalka/server/internal/sums"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

const (
	searchesAtOnce   = 3 // the burst that another client is reported to keep to
	matchesPerItem   = 20
	mostAlternatives = 3
)

type planArgs struct {
	Items  []planItem       `json:"items" min:"1" max:"50"`
	Budget upstream.Decimal `json:"budget,omitzero" about:"Roubles, for the goods" min:"0" max:"10000000"`
}

type planItem struct {
	Query    string           `json:"query" about:"In Russian" min:"1" max:"200" pattern:".*\\S.*"`
	Quantity upstream.Decimal `json:"quantity,omitzero" about:"Pieces, or kilograms of loose goods. One step if left out" min:"0" max:"100"`
}

// An optionView is a product that could be bought for an item of the list.
type optionView struct {
	ID       server.Text      `json:"product_id"`
	Name     server.Text      `json:"name"`
	Quantity upstream.Decimal `json:"quantity"`
	Unit     server.Text      `json:"unit"`
	Price    upstream.Decimal `json:"price,omitzero"`
	Basis    string           `json:"price_basis,omitzero"`
	unitPrices
	Cost     upstream.Decimal `json:"cost,omitzero"`
	Doubtful bool             `json:"doubtful,omitzero"`
	Doubt    string           `json:"doubt,omitzero"`
	Note     string           `json:"note,omitzero"`

	match int    // the higher, the better its name fits
	kind  string // the word of its name that narrows what was asked for, if any
}

type plannedView struct {
	Query        server.Text  `json:"query"`
	Pick         *optionView  `json:"pick,omitzero"`
	Alternatives []optionView `json:"alternatives,omitempty"`
	Missing      string       `json:"not_found,omitzero"`
}

type planView struct {
	StoreID upstream.ID   `json:"store_id"`
	Items   []plannedView `json:"items"`
	// Total is that of the picks, without delivery and packing.
	Total    upstream.Decimal `json:"goods_total"`
	Budget   upstream.Decimal `json:"budget,omitzero"`
	Within   *bool            `json:"within_budget,omitzero"`
	Left     upstream.Decimal `json:"budget_left,omitzero"` // negative if the picks cost more
	Warnings []string         `json:"warnings,omitempty"`
}

func (v *visit) plan(ctx context.Context, a planArgs) (view planView, err error) {
	if view.StoreID, err = v.store(); err != nil {
		return view, err
	}
	for _, item := range a.Items {
		if !item.Quantity.IsAbsent() && item.Quantity.Number().IsZero() {
			return view, server.Errorf(upstream.InvalidArgument, "A quantity must be above 0. Leave out an item that is not wanted.")
		}
	}
	list := make([]options, len(a.Items))
	group, searching := errgroup.WithContext(ctx)
	group.SetLimit(searchesAtOnce)
	for i, item := range a.Items {
		group.Go(func() (err error) {
			list[i], err = v.optionsFor(searching, view.StoreID, item)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return view, err
	}
	if !a.Budget.IsAbsent() {
		economise(list, a.Budget.Number())
		left := a.Budget.Number().Sub(costOfPicks(list))
		view.Budget, view.Left, view.Within = roubles(a.Budget.Number()), roubles(left), new(!left.IsNegative())
	}
	view.Total = roubles(costOfPicks(list))
	view.Warnings = []string{"Nothing was added. Delivery and packing come on top of goods_total."}
	for i, o := range list {
		item := o.show(a.Items[i].Query)
		view.Items = append(view.Items, item)
		if item.Pick != nil && item.Pick.Cost.IsAbsent() {
			view.Warnings = append(view.Warnings, fmt.Sprintf("goods_total leaves out product %s: the shop does not say what its price is for.", word(item.Pick.ID)))
		}
	}
	return view, nil
}

// options are what could be bought for one item.
type options struct {
	inStock []optionView // the pick first
	soldOut *optionView  // the best match of the rest
}

// optionsFor searches for an item, and more widely while nothing in stock is found.
func (v *visit) optionsFor(ctx context.Context, store upstream.ID, item planItem) (o options, err error) {
	queries := russian.Loosenings(item.Query)
	if len(queries) == 0 {
		queries = []string{item.Query}
	}
	// What the first word alone finds may be another thing, which the other words then mend.
	others := otherWords(item.Query)
	queries = slices.Insert(queries, min(2, len(queries)), others...)
	seen := map[server.Text]bool{}
	for i, query := range queries {
		found, err := v.api.Search(ctx, api.SearchArgs{StoreID: store, Query: query, Limit: matchesPerItem})
		if err != nil {
			return o, err
		}
		for _, p := range found.Products {
			product := showProduct(p)
			if seen[product.ID] {
				continue
			}
			seen[product.ID] = true
			v.listed.note(product)
			option := optionOf(product, item)
			enough := product.Stock.IsAbsent() || !option.Quantity.Number().GreaterThan(product.Stock.Number())
			if product.InStock && enough {
				o.inStock = append(o.inStock, option)
			} else if o.soldOut == nil || option.match > o.soldOut.match {
				o.soldOut = &option
			}
		}
		hasThing := slices.ContainsFunc(o.inStock, func(option optionView) bool { return option.Doubt != doubtOtherThing })
		wordsLeft := i > 0 && i <= len(others)
		if hasThing || len(o.inStock) > 0 && !wordsLeft {
			break
		}
	}
	// Among equal matches, the shop's own order stands.
	slices.SortStableFunc(o.inStock, func(a, b optionView) int { return b.match - a.match })
	return o, nil
}

func optionOf(p productView, item planItem) optionView {
	step := p.Step.Number()
	if !step.IsPositive() {
		step = decimal.NewFromInt(1)
	}
	quantity := nearestSteps(item.Quantity.Number(), step)
	o := optionView{ID: p.ID, Name: p.Name, Quantity: sums.Trimmed(quantity), Unit: p.Unit, Price: p.Price, Basis: p.Basis, unitPrices: p.unitPrices}
	if !item.Quantity.IsAbsent() && !quantity.Equal(item.Quantity.Number()) {
		o.Note = fmt.Sprintf("It is sold in steps of %s.", step)
	}
	each := p.priceOfUnit()
	if p.Unit == piece && p.Offer.From > 0 && quantity.IntPart() >= p.Offer.From {
		each = cmp.Or(p.Offer.Price, each)
	}
	if !each.IsAbsent() {
		o.Cost = roubles(each.Number().Mul(quantity).Round(2))
	}
	o.match, o.Doubt = matchName(item.Query, string(p.Name+" "+p.Size))
	o.Doubtful, o.kind = o.Doubt != "", unaskedKind(item.Query, string(p.Name))
	return o
}

func costOfPicks(list []options) (sum decimal.Decimal) {
	for _, o := range list {
		if len(o.inStock) > 0 {
			sum = sum.Add(o.inStock[0].Cost.Number())
		}
	}
	return sum
}

// economise swaps picks for cheaper ones that match as well, the largest saving
// first, until the list is within the budget or nothing cheaper is left.
func economise(list []options, budget decimal.Decimal) {
	for costOfPicks(list).GreaterThan(budget) {
		var best []optionView
		var at int
		var most decimal.Decimal
		for _, o := range list {
			for i, other := range o.inStock {
				saving := o.inStock[0].Cost.Number().Sub(other.Cost.Number())
				if other.match == o.inStock[0].match && !other.Cost.IsAbsent() && saving.GreaterThan(most) {
					best, at, most = o.inStock, i, saving
				}
			}
		}
		if best == nil {
			return
		}
		best[0], best[at] = best[at], best[0]
		best[0].Note = strings.TrimSpace(best[0].Note + " It was picked for the budget.")
	}
}

func (o options) show(query string) plannedView {
	view := plannedView{Query: server.Text(query)}
	switch {
	case len(o.inStock) > 0:
		view.Pick, view.Alternatives = &o.inStock[0], o.inStock[1:min(len(o.inStock), 1+mostAlternatives)]
		otherKind := func(other optionView) bool { return other.match == view.Pick.match && other.kind != view.Pick.kind }
		if !view.Pick.Doubtful && view.Pick.kind != "" && slices.ContainsFunc(o.inStock, otherKind) {
			view.Pick.Doubtful, view.Pick.Doubt = true, "The words fit several kinds of it, and do not say which."
		}
		if o.soldOut != nil && o.soldOut.match > view.Pick.match {
			view.Pick.Doubtful, view.Pick.Doubt = true, "A better match, product "+word(o.soldOut.ID)+", is out of stock."
		}
	case o.soldOut != nil:
		view.Missing = "What matches is out of stock, or the store has too little of it."
	default:
		view.Missing = "Nothing matches. Try other words."
	}
	return view
}
