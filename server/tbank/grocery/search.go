package grocery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/russian"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// How many objects a search asks for.
const (
	usualFetch = 30
	fullFetch  = 100
)

// A good is something that a store sells. Its name is long text, since the brand,
// the fat content and the variant come last.
type good struct {
	ID     upstream.ID     `json:"id"`
	Name   server.LongText `json:"name"`
	Price  bank.Money      `json:"price"`
	Weight number          `json:"weight,omitzero"`
	Unit   server.Text     `json:"unit,omitzero"`
	// Match is the share of the query's words that are in the name.
	Match int `json:"match_percent,omitzero"`

	price number
	words []string
}

func goodOf(g groceryapi.GroceryGoodsResultListItem) good {
	name := g.Name.Or("")
	out := good{ID: g.ID, Name: server.LongText(name), Price: bank.Roubles(g.Price), Unit: bank.Text(g.Unit), price: g.Price, words: russian.Words(name)}
	if weight, ok := g.Weight.Get(); ok && weight.Number().IsPositive() {
		out.Weight = upstream.Some(plain(weight))
	}
	return out
}

// grams counts a litre as a kilogram. It is unknown for pieces and other such units.
func (g good) grams() number {
	weight, ok := g.Weight.Get()
	switch unit := strings.ToUpper(string(g.Unit)); {
	case !ok:
	case slices.Contains([]string{"KGRM", "KG", "KGM", "LT", "L"}, unit):
		return upstream.Some(upstream.NewDecimal(weight.Number().Shift(3)))
	case slices.Contains([]string{"GRM", "G", "MLT", "ML"}, unit):
		return g.Weight
	}
	return number{}
}

// lastIf orders what has a fault after what has not.
func lastIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// byRelevance puts the better match first, then raw food before prepared, then the cheaper.
func byRelevance(a, b good) int {
	return cmp.Or(cmp.Compare(b.Match, a.Match), lastIf(marked(a.words, preparedMarks), marked(b.words, preparedMarks)), compareKnown(a.price, b.price, false))
}

// matching returns the goods that have a word of the query, the best first.
func matching(goods []good, query string) []good {
	words := russian.Words(query)
	var found []good
	for _, g := range goods {
		if g.Match = percent(words, g.words); g.Match > 0 {
			found = append(found, g)
		}
	}
	slices.SortStableFunc(found, byRelevance)
	return found
}

// counts says how much of a search is shown.
type counts struct {
	Shown   int    `json:"shown"`
	Matched int    `json:"matched"`
	Fetched int    `json:"fetched"`
	More    string `json:"more,omitzero"`
}

// find returns all the matches among the first fetch objects of a search.
func (t tools) find(ctx context.Context, p outlet, query string, fetch int) ([]good, counts, error) {
	if err := p.check(); err != nil {
		return nil, counts{}, err
	}
	answer, err := groceryapi.New(t.Upstream).GrocerySearch(ctx, groceryapi.GrocerySearchArgs{AppID: p.AppID, PointID: p.PointID, Text: russian.WithoutYo(query), Count: int64(fetch)})
	var goods []good
	for _, hit := range answer.Hits {
		if id := cmp.Or(bank.Text(hit.ForeignID), bank.Text(hit.ID)); hit.Type == "grocery_goods" && id != "" {
			goods = append(goods, goodOf(groceryapi.GroceryGoodsResultListItem{ID: upstream.ID(id), Name: hit.Name, Price: hit.Price, Weight: hit.Weight, Unit: hit.Unit}))
		}
	}
	found := matching(goods, query)
	c := counts{Matched: len(found), Fetched: len(goods)}
	if len(answer.Hits) >= fetch {
		c.More = "The search was full, so the store may have other matches: try a narrower query."
	}
	return found, c, err
}

// firstOf cuts a sorted list to limit, of which 0 is none, and notes that in c.
func firstOf[T any](items []T, limit int, c *counts) []T {
	if limit > 0 && len(items) > limit {
		items = items[:limit]
		c.More = strings.TrimSpace(fmt.Sprintf("For more of the %d, call again with a larger limit. %s", c.Matched, c.More))
	}
	c.Shown = len(items)
	return items
}

type searchArgs struct {
	Query string `json:"query" min:"1" max:"200"`
	outlet
	Limit int `json:"limit" default:"10" max:"100" about:"0 is all"`
}

type goodList struct {
	Goods []good `json:"goods"`
	counts
}

func (t tools) search(ctx context.Context, a searchArgs) (goodList, error) {
	found, c, err := t.find(ctx, a.outlet, a.Query, max(usualFetch, cmp.Or(a.Limit, fullFetch)))
	found = firstOf(found, a.Limit, &c)
	return goodList{found, c}, err
}
