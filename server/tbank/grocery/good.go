package grocery

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// nutrition is per 100 g, but for KcalPack. What the store does not say is null, and not zero.
type nutrition struct {
	Kcal     number `json:"kcal"`
	Protein  number `json:"protein"`
	Fat      number `json:"fat"`
	Carb     number `json:"carb"`
	KcalPack number `json:"kcal_pack"`
}

// Some stores leave the numbers empty, and give them only in a text.
const figure = `(\d+(?:[.,]\d+)?)`

var (
	kcalInText    = lazyregexp.New(`(?i)` + figure + `\s*ккал`)
	proteinInText = lazyregexp.New(`(?i)белки(?:,\s*г)?[\s:—–-]*` + figure)
	fatInText     = lazyregexp.New(`(?i)жиры(?:,\s*г)?[\s:—–-]*` + figure)
	carbInText    = lazyregexp.New(`(?i)углеводы(?:,\s*г)?[\s:—–-]*` + figure)
)

func nutritionOf(g groceryapi.GroceryGoodResultGood) nutrition {
	read := func(field upstream.Optional[string], inText lazyregexp.Regexp) number {
		for _, text := range append([]string{field.Or("")}, inText.FindStringSubmatch(g.Nutrition.Or(""))...) {
			if d, err := upstream.ParseDecimal(strings.ReplaceAll(text, ",", ".")); err == nil {
				return upstream.Some(plain(d))
			}
		}
		return number{}
	}
	n := nutrition{Kcal: read(g.Energy, kcalInText), Protein: read(g.Protein, proteinInText), Fat: read(g.Fat, fatInText), Carb: read(g.Carbohydrate, carbInText)}
	kcal, known := n.Kcal.Get()
	if grams := g.Weight.Or(upstream.Decimal{}).Number(); known && grams.IsPositive() && g.Unit.Or("") == "GRM" {
		n.KcalPack = upstream.Some(upstream.NewDecimal(kcal.Number().Mul(grams).Shift(-2).Round(0)))
	}
	return n
}

type goodArgs struct {
	GoodID upstream.ID `json:"good_id"`
	outlet
}

type goodInfo struct {
	good
	Stock        number          `json:"stock,omitzero"`
	Manufacturer server.Text     `json:"manufacturer,omitzero"`
	Storage      server.LongText `json:"storage,omitzero"`
	Description  server.LongText `json:"description,omitzero"`
	// Ingredients are never cut: the allergens come last.
	Ingredients   string          `json:"ingredients,omitzero"`
	Nutrition     nutrition       `json:"nutrition"`
	NutritionText server.LongText `json:"nutrition_text,omitzero"`
}

func (t tools) good(ctx context.Context, a goodArgs) (goodInfo, error) {
	if err := a.check(); err != nil {
		return goodInfo{}, err
	}
	answer, err := groceryapi.New(t.Upstream).GroceryGood(ctx, groceryapi.GroceryGoodArgs{AppID: a.AppID, PointID: a.PointID, GoodID: a.GoodID})
	g := answer.Good
	return goodInfo{
		good:  goodOf(groceryapi.GroceryGoodsResultListItem{ID: g.ID, Name: g.Name, Price: g.Price, Weight: g.Weight, Unit: g.Unit}),
		Stock: plainIf(g.Stock), Manufacturer: bank.Text(g.Manufacturer), Storage: server.LongText(g.Storage.Or("")), Description: server.LongText(g.Description.Or("")),
		Ingredients: g.Ingredients.Or(""), Nutrition: nutritionOf(g), NutritionText: server.LongText(g.Nutrition.Or("")),
	}, err
}

func plainIf(n number) number {
	if d, ok := n.Get(); ok {
		return upstream.Some(plain(d))
	}
	return n
}

type rankArgs struct {
	Query string `json:"query" min:"1" max:"200"`
	outlet
	SortBy        string `json:"sort_by,omitzero" enum:"price,price_per_kg,weight,kcal,kcal_pack,protein,fat,carb"`
	Order         string `json:"order" enum:"asc,desc" default:"asc"`
	Limit         int    `json:"limit" default:"8" max:"100"`
	WithNutrition bool   `json:"with_nutrition,omitzero"`
}

type ranked struct {
	good
	// PerKilogram counts a litre as a kilogram, and is absent for what is sold by the piece.
	PerKilogram bank.Money `json:"price_per_kg,omitzero"`
	Nutrition   *nutrition `json:"nutrition,omitzero"`
}

type ranking struct {
	Goods []ranked `json:"goods"`
	counts
	Warning string `json:"warning,omitzero"`
}

var sortKeys = map[string]func(ranked) number{
	"price":        func(r ranked) number { return r.price },
	"price_per_kg": ranked.perKilogram,
	"weight":       ranked.grams,
	"kcal":         func(r ranked) number { return r.Nutrition.Kcal },
	"kcal_pack":    func(r ranked) number { return r.Nutrition.KcalPack },
	"protein":      func(r ranked) number { return r.Nutrition.Protein },
	"fat":          func(r ranked) number { return r.Nutrition.Fat },
	"carb":         func(r ranked) number { return r.Nutrition.Carb },
}

func (g good) perKilogram() number {
	price, priced := g.price.Get()
	grams, weighed := g.grams().Get()
	if !priced || !weighed {
		return number{}
	}
	return upstream.Some(upstream.NewDecimal(price.Number().Shift(3).DivRound(grams.Number(), 2)))
}

// rank sorts every match before it cuts the list, so that the cheapest is the cheapest of all.
func (t tools) rank(ctx context.Context, a rankArgs) (ranking, error) {
	found, c, err := t.find(ctx, a.outlet, a.Query, fullFetch)
	if err != nil {
		return ranking{}, err
	}
	out := ranking{counts: c}
	for _, g := range found {
		out.Goods = append(out.Goods, ranked{good: g, PerKilogram: bank.Roubles(g.perKilogram())})
	}
	key := sortKeys[a.SortBy]
	byNutrition := key != nil && !slices.Contains([]string{"price", "price_per_kg", "weight"}, a.SortBy)
	if byNutrition {
		if out.Warning, err = t.addNutrition(ctx, a.outlet, out.Goods); err != nil {
			return ranking{}, err
		}
	}
	if key != nil {
		slices.SortStableFunc(out.Goods, func(x, y ranked) int { return compareKnown(key(x), key(y), a.Order == "desc") })
	}
	if out.Goods = firstOf(out.Goods, a.Limit, &out.counts); a.WithNutrition && !byNutrition {
		out.Warning, err = t.addNutrition(ctx, a.outlet, out.Goods)
	}
	return out, err
}

// addNutrition leaves unknown what the store will not say of one good, and warns of that.
func (t tools) addNutrition(ctx context.Context, p outlet, goods []ranked) (warning string, err error) {
	const atOnce = 8
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range goods {
		group.Go(func() error {
			info, err := t.good(ctx, goodArgs{goods[i].ID, p})
			if err == nil {
				goods[i].Nutrition = &info.Nutrition
			} else if !isCode(err, upstream.ServiceError) {
				return err
			}
			return nil
		})
	}
	err = group.Wait()
	var unread int
	for i := range goods {
		if goods[i].Nutrition == nil {
			goods[i].Nutrition, unread = &nutrition{}, unread+1
		}
	}
	if unread > 0 {
		warning = fmt.Sprintf("The nutrition of %d of these goods could not be read.", unread)
	}
	return warning, err
}
