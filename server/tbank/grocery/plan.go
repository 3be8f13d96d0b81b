package grocery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/russian"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

const (
	historyPages    = 3
	historyPageSize = 50
	searchesAtOnce  = 4
	// soundMatch is the least share of an ingredient's words that needs no second look.
	soundMatch = 67
)

type planArgs struct {
	Ingredients []string `json:"ingredients" min:"1" max:"50" itemmin:"1" itemmax:"200" about:"In Russian"`
	outlet
}

type pick struct {
	Ingredient server.Text `json:"ingredient"`
	good
	BoughtBefore bool   `json:"bought_before,omitzero"`
	Check        string `json:"check,omitzero"`
}

type plan struct {
	Picks []pick `json:"picks"`
	// Total is for one of each pick whose price is known.
	Total   bank.Money    `json:"total_for_one_of_each"`
	Missing []server.Text `json:"not_found"`
	Warning string        `json:"warning,omitzero"`
}

func (t tools) plan(ctx context.Context, a planArgs) (plan, error) {
	if err := a.check(); err != nil {
		return plan{}, err
	}
	var out plan
	history, err := t.history(ctx, a.outlet)
	if isCode(err, upstream.ServiceError) {
		out.Warning = "Past purchases could not all be read, so the search was used instead."
	} else if err != nil {
		return plan{}, err
	}
	picks := make([]pick, len(a.Ingredients))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(searchesAtOnce)
	for i, ingredient := range a.Ingredients {
		group.Go(func() (err error) {
			picks[i], err = t.pick(ctx, a.outlet, ingredient, history)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return plan{}, err
	}
	var total decimal.Decimal
	for _, p := range picks {
		if p.ID == "" {
			out.Missing = append(out.Missing, p.Ingredient)
			continue
		}
		out.Picks, total = append(out.Picks, p), total.Add(p.Price.Amount.Number())
	}
	out.Total = bank.NewMoney(total, "RUB")
	return out, nil
}

func isCode(err error, codes ...upstream.Code) bool {
	e, ok := errors.AsType[*upstream.Error](err)
	return ok && slices.Contains(codes, e.Code)
}

// history returns what the user has bought at a store. Its category has an id that
// cannot be constructed, and is missing where nothing has been bought.
func (t tools) history(ctx context.Context, p outlet) ([]good, error) {
	catalog, err := groceryapi.New(t.Upstream).GroceryCatalog(ctx, groceryapi.GroceryCatalogArgs{AppID: p.AppID, PointID: p.PointID})
	if err != nil {
		return nil, err
	}
	var category upstream.ID
	for _, block := range catalog.Blocks {
		for _, item := range block.List.Or(nil) {
			if id := string(bank.Text(item.ID)); strings.HasPrefix(id, "custom_ordered") {
				category = upstream.ID(id)
			}
		}
	}
	var goods []good
	for page := int64(1); category != "" && page <= historyPages; page++ {
		answer, err := groceryapi.New(t.Upstream).GroceryGoods(ctx, groceryapi.GroceryGoodsArgs{AppID: p.AppID, PointID: p.PointID, CategoryID: category, Page: page})
		if err != nil {
			return goods, err
		}
		for _, g := range answer.List {
			goods = append(goods, goodOf(g))
		}
		if len(answer.List) < historyPageSize {
			break
		}
	}
	return goods, nil
}

// pick chooses a good for an ingredient. If there is none, the pick has no ID.
func (t tools) pick(ctx context.Context, p outlet, ingredient string, history []good) (pick, error) {
	phrase := withoutQuantity(ingredient)
	w, out := wish(russian.Words(phrase)), pick{Ingredient: server.Text(ingredient)}
	if best, ok := w.best(matching(history, phrase)); ok && w.doubt(best) == "" && !marked(best.words, preparedMarks) {
		out.good, out.BoughtBefore = best, true
		return out, nil
	}
	for _, query := range russian.Loosenings(phrase) {
		found, _, err := t.find(ctx, p, query, usualFetch)
		if err != nil {
			return out, err
		}
		if best, ok := w.best(found); ok {
			out.good, out.Check = best, w.doubt(best)
			break
		}
	}
	return out, nil
}

// A wish is the words of an ingredient.
type wish []string

// best picks among goods that match the wish, or a loosening of it.
func (w wish) best(goods []good) (good, bool) {
	if len(goods) == 0 {
		return good{}, false
	}
	for i := range goods {
		goods[i].Match = percent(w, goods[i].words)
	}
	// A name with a qualifier alone, such as a chicken sausage for a chicken fillet, is some other thing.
	other := func(g good) bool { return matches(w[:1], g.words) == 0 }
	return slices.MinFunc(goods, func(a, b good) int {
		return cmp.Or(lastIf(other(a), other(b)), cmp.Compare(matches(w[1:], b.words), matches(w[1:], a.words)),
			lastIf(w.isDried(a), w.isDried(b)), lastIf(w.isTiny(a), w.isTiny(b)), byRelevance(a, b))
	}), true
}

// isSpice reports whether what is wished for comes dried, and in small packs.
func (w wish) isSpice() bool {
	return marked(w, spiceMarks) || marked(w, driedMarks) || marked(w, []string{"перец"}) && marked(w, []string{"черн", "душист", "горош"})
}

func (w wish) isDried(g good) bool { return !w.isSpice() && marked(g.words, driedMarks) }

func (w wish) isTiny(g good) bool {
	grams, known := g.grams().Get()
	return !w.isSpice() && known && grams.Number().LessThan(decimal.NewFromInt(50))
}

// doubt says why the person should look at a pick, or is "".
func (w wish) doubt(g good) string {
	switch {
	case g.Match < soundMatch:
		return "Its name matches the ingredient only in part."
	case w.isDried(g):
		return "Only a dried or ground form was found."
	case w.isTiny(g):
		return "Only a pack under 50 g was found."
	}
	return ""
}
