package guide

import (
	"cmp"
	"context"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/setup"
)

// A sum is a number in the cart, with what it was in each of the cart's states.
type sum struct {
	at     fixtures.Path
	values []upstream.Decimal // absent where a state had none
	now    decimal.Decimal
}

// A ledger is the cart's numbers beside what its goods came to.
type ledger struct {
	sums  []sum
	goods []decimal.Decimal // in each state, after discounts
	now   decimal.Decimal
}

func number(text string) upstream.Decimal {
	d, _ := upstream.ParseDecimal(text) // absent if it is none
	return d
}

func (s *survey) goodsIn(state *learn.Call) (goods decimal.Decimal) {
	if at := s.source(opGet, "basket.lines[].total"); at != nil {
		for total := range at.Select(state.Answer) {
			goods = goods.Add(number(fixtures.Text(total)).Number())
		}
	}
	return goods
}

func (s *survey) ledger() ledger {
	h, read := s.history(true), newest(s.reads)
	l := ledger{now: s.goodsIn(read)}
	for _, state := range h.States {
		l.goods = append(l.goods, s.goodsIn(state))
	}
	for _, v := range learn.Values(read.Answer) {
		n := sum{at: v.Place, now: number(v.Text).Number()}
		for _, text := range h.Texts(v.Place) {
			n.values = append(n.values, number(text))
		}
		if slices.ContainsFunc(n.values, func(d upstream.Decimal) bool { return !d.IsAbsent() }) {
			l.sums = append(l.sums, n)
		}
	}
	return l
}

// everywhere reports whether something holds in each state in which the cart had goods.
func (l ledger) everywhere(holds func(state int) bool) bool {
	for i, goods := range l.goods {
		if goods.IsPositive() && !holds(i) {
			return false
		}
	}
	return true
}

// followsGoods reports whether a sum moved each time that the goods did.
func (l ledger) followsGoods(n sum) bool {
	return l.everywhere(func(i int) bool {
		before := max(i-1, 0)
		return l.goods[i].Equal(l.goods[before]) || !l.goods[before].IsPositive() || !n.values[i].Number().Equal(n.values[before].Number())
	})
}

// totals returns the sums that could be the one to pay: whole kopecks, of the size
// of the goods, and moving with them.
func (l ledger) totals() []sum {
	lowest, highest := l.now.Shift(-1), l.now.Mul(decimal.NewFromInt(3)).Add(decimal.NewFromInt(1000))
	return slices.DeleteFunc(slices.Clone(l.sums), func(n sum) bool {
		sized := n.now.GreaterThan(lowest) && (n.now.LessThan(highest) || l.now.IsZero())
		return !sized || !n.now.Shift(2).IsInteger() || !l.followsGoods(n)
	})
}

// findTotal has the person say which sum their page shows, and returns its place.
func (g *guide) findTotal(ctx context.Context, s *survey, l ledger) (fixtures.Path, error) {
	totals := l.totals()
	var amounts []decimal.Decimal
	for _, n := range totals {
		amounts = append(amounts, n.now)
	}
	slices.SortFunc(amounts, decimal.Decimal.Cmp)
	amounts = slices.CompactFunc(amounts, decimal.Decimal.Equal)
	if len(amounts) == 0 {
		return nil, obstacle(whyNoTotal, nil)
	}
	menu := setup.Menu{Question: askTotal, None: noneOfThese, Spells: func(line string, i int) bool {
		typed, ok := setup.ParseRoubles(line)
		return ok && typed.Equal(amounts[i])
	}}
	for _, amount := range amounts {
		menu.Choices = append(menu.Choices, g.Language.Roubles(amount))
	}
	i, err := g.Choose(ctx, menu)
	if err != nil {
		return nil, err
	}
	if i < 0 {
		return nil, obstacle(whyNoTotal, nil)
	}
	totals = slices.DeleteFunc(totals, func(n sum) bool { return !n.now.Equal(amounts[i]) })
	return s.onlyTotal(l, totals)
}

// onlyTotal picks among places that all hold the sum on the page. Any of them may
// part from it later, so it refuses to guess.
func (s *survey) onlyTotal(l ledger, equal []sum) (fixtures.Path, error) {
	isSource := func(n sum, field string) bool { return slices.Equal(n.at, s.source(opGet, field)) }
	if i := slices.IndexFunc(equal, func(n sum) bool { return isSource(n, "basket.total") }); i >= 0 {
		return equal[i].at, nil
	}
	equal = slices.DeleteFunc(equal, func(n sum) bool { return isSource(n, "basket.goods_total") })
	partial := func(n sum) bool {
		return mentions(n.at.Name(), "before without old prev previous last subtotal goods items max min limit estimated")
	}
	unnamed := func(n sum) bool { return !mentions(n.at.Name(), "final pay payable due grand") }
	// What is named like a part, and has always been the goods alone, is the total only while delivery is free.
	equal = slices.DeleteFunc(equal, func(n sum) bool {
		return partial(n) && l.everywhere(func(i int) bool { return n.values[i].Number().Equal(l.goods[i]) })
	})
	for _, unlikely := range []func(sum) bool{partial, unnamed} {
		if len(equal) > 1 {
			equal = slices.DeleteFunc(equal, unlikely)
		}
	}
	if len(equal) != 1 {
		return nil, obstacle(whyTwoTotals, nil)
	}
	return equal[0].at, nil
}

// parts returns the places of the goods before discounts, the discount and the cost of
// delivery. One that is not where it was is looked for: the first two differ by what the lines come to.
func (s *survey) parts(l ledger) map[string]*fixtures.Path {
	const goods, discount, delivery = "basket.goods_total", "basket.discount", "basket.delivery_cost"
	found := map[string]*fixtures.Path{goods: nil, discount: nil, delivery: nil}
	for field := range found {
		if at := s.source(opGet, field); at != nil && at.First(newest(s.reads).Answer) != nil {
			found[field] = &at
		}
	}
	for _, a := range l.sums {
		if found[delivery] == nil && isNamed(a.at, "delivery_cost", "delivery_fee") {
			found[delivery] = &a.at
		}
		for _, b := range l.sums {
			addsUp := func(i int) bool { return a.values[i].Number().Sub(b.values[i].Number().Abs()).Equal(l.goods[i]) }
			missing := found[goods] == nil || found[discount] == nil
			if missing && !b.now.IsZero() && isNamed(b.at, "discount") && l.everywhere(addsUp) {
				found[goods], found[discount] = &a.at, &b.at
			}
		}
	}
	return found
}

// A threshold is a sum that the goods have reached, and that may be the minimum order.
type threshold struct {
	amount             decimal.Decimal
	minimum, shortfall *fixtures.Path
	named              bool
}

// thresholds finds the sums that never change, and those that are always what the goods lack of one.
func (l ledger) thresholds() []*threshold {
	var all []*threshold
	of := func(amount decimal.Decimal) *threshold {
		i := slices.IndexFunc(all, func(t *threshold) bool { return t.amount.Equal(amount) })
		if i < 0 {
			i, all = len(all), append(all, &threshold{amount: amount})
		}
		return all[i]
	}
	for _, n := range l.sums {
		if mentions(n.at.String(), "free promo bonus gift weight quantity count age") {
			continue
		}
		constant := l.everywhere(func(i int) bool { return n.values[i].Number().Equal(n.now) })
		if amount, ok := l.lackOf(n); ok {
			t := of(amount)
			t.named = t.named || isNamed(n.at, "shortfall", "minimum")
			if !n.values[len(n.values)-1].IsAbsent() { // a null would leave the minimum unknown just when it is met
				t.shortfall = &n.at
			}
		} else if constant && n.now.IsPositive() && !n.now.GreaterThan(l.now) {
			t := of(n.now)
			if likeMinimum := isNamed(n.at, "minimum"); likeMinimum || t.minimum == nil {
				t.minimum, t.named = &n.at, t.named || likeMinimum
			}
		}
	}
	return all
}

// lackOf returns the amount that a sum has always been the goods' shortfall to, if they have now reached it.
func (l ledger) lackOf(n sum) (amount decimal.Decimal, ok bool) {
	i := slices.IndexFunc(n.values, func(d upstream.Decimal) bool { return d.Number().IsPositive() })
	if i < 0 || !n.now.IsZero() {
		return amount, false
	}
	amount = l.goods[i].Add(n.values[i].Number())
	return amount, l.everywhere(func(i int) bool { return n.values[i].Number().Equal(decimal.Max(amount.Sub(l.goods[i]), decimal.Zero)) })
}

// findMinimum returns the minimum order. It asks unless exactly one threshold is named like it.
func (g *guide) findMinimum(ctx context.Context, l ledger) (*threshold, error) {
	all := l.thresholds()
	if likely := slices.DeleteFunc(slices.Clone(all), func(t *threshold) bool { return !t.named }); len(likely) == 1 {
		return likely[0], nil
	}
	config, err := g.pack.Config()
	if err != nil {
		return nil, err
	}
	amount, err := g.Amount(ctx, askMinimum, decimal.Zero, config.String(settingMinTotal))
	i := slices.IndexFunc(all, func(t *threshold) bool { return t.amount.Equal(amount) && cmp.Or(t.shortfall, t.minimum) != nil })
	if i < 0 {
		return &threshold{amount: amount}, err
	}
	return all[i], err
}
