package pyaterochka

import (
	"cmp"
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/sums"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

type categoryView struct {
	ID            server.Text    `json:"category_id"`
	Name          server.Text    `json:"name"`
	Subcategories []categoryView `json:"subcategories,omitempty"`
}

type categoriesView struct {
	StoreID    upstream.ID    `json:"store_id"`
	Categories []categoryView `json:"categories"`
}

func (v *visit) listCategories(ctx context.Context, _ struct{}) (view categoriesView, err error) {
	if view.StoreID, err = v.store(); err != nil {
		return view, err
	}
	tree, err := v.api.Categories(ctx, api.CategoriesArgs{StoreID: view.StoreID})
	for _, c := range tree.Categories {
		top := categoryView{ID: server.Text(c.ID), Name: server.Text(c.Name)}
		for _, child := range c.Children.Or(nil) {
			top.Subcategories = append(top.Subcategories, categoryView{ID: server.Text(child.ID), Name: server.Text(child.Name)})
		}
		view.Categories = append(view.Categories, top)
	}
	return view, err
}

type productView struct {
	ID   server.Text `json:"product_id"`
	Name server.Text `json:"name"`
	// Price is for what Basis says: a piece, or a weight of loose goods.
	Price        upstream.Decimal `json:"price,omitzero"`
	RegularPrice upstream.Decimal `json:"regular_price,omitzero"` // where Price is a discount
	Basis        string           `json:"price_basis,omitzero"`
	Size         server.Text      `json:"size,omitzero"`
	unitPrices
	Offer         offerView        `json:"multibuy,omitzero"`
	Unit          server.Text      `json:"unit"`
	Step          upstream.Decimal `json:"step,omitzero"`
	InStock       bool             `json:"in_stock"`
	Stock         upstream.Decimal `json:"stock,omitzero"`
	AgeRestricted bool             `json:"age_restricted,omitzero"`
	Rating        upstream.Decimal `json:"rating,omitzero"`
	Ratings       int64            `json:"ratings,omitzero"`
}

// An offerView is a price that applies only for several pieces.
type offerView struct {
	Price upstream.Decimal `json:"price_each,omitzero"`
	From  int64            `json:"from_quantity,omitzero"`
	Buy   int64            `json:"buy,omitzero"`
	Free  int64            `json:"get_free,omitzero"`
}

func showProduct(p api.SearchResultProduct) productView {
	stock, counted := p.Stock.Get()
	view := productView{
		ID: server.Text(p.ID), Name: server.Text(p.Name), Size: server.Text(p.Size.Or("")),
		Offer: offerView{given(p.PromoPrice, roubles), p.PromoFrom.Or(0), p.PromoBuy.Or(0), p.PromoFree.Or(0)},
		Unit:  server.Text(p.Unit), Step: given(p.Step, sums.Trimmed), Stock: given(p.Stock, sums.Trimmed),
		// The shop also calls a product available when it has none.
		InStock:       p.Available && (!counted || stock.Number().IsPositive()),
		AgeRestricted: p.AgeRestricted.Or(false), Rating: given(p.Rating, sums.Trimmed), Ratings: p.Ratings.Or(0),
	}
	if p.Price.IsAbsent() {
		return view
	}
	price := p.DiscountPrice.Or(p.Price).Number()
	view.Price, view.unitPrices = roubles(price), unitPrice(price, p.Unit, p.Size.Or(""))
	view.Basis = basisOf(p.Unit, p.Size.Or(""))
	if !price.Equal(p.Price.Number()) {
		view.RegularPrice = roubles(p.Price.Number())
	}
	return view
}

type pageArgs struct {
	Limit  int `json:"limit" min:"1" max:"100" default:"20"`
	Offset int `json:"offset,omitzero" about:"The next_offset of the page before" max:"10000"`
}

func (p pageArgs) offset() upstream.Optional[int64] {
	if p.Offset == 0 {
		return upstream.Optional[int64]{}
	}
	return upstream.Some(int64(p.Offset))
}

// page cuts a list to the limit, and returns the offset of the next page or 0.
// No list says how long it is, so a full page may have another after it.
func page[T any](p pageArgs, items []T) (kept []T, next int) {
	if len(items) < p.Limit {
		return items, 0
	}
	return items[:p.Limit], p.Offset + p.Limit
}

type productsView struct {
	StoreID    upstream.ID    `json:"store_id"`
	Category   server.Text    `json:"category,omitzero"`
	Products   []productView  `json:"products"`
	LeftOut    int            `json:"unavailable_left_out,omitzero"`
	NextOffset int            `json:"next_offset,omitzero"`
	Categories []categoryView `json:"related_categories,omitempty"`
}

type searchArgs struct {
	Query string `json:"query" min:"1" max:"200" pattern:".*\\S.*"`
	Sort  string `json:"sort" about:"price and unit_price (per kilogram or litre) put the cheapest of the first 100 matches first" enum:"relevance,price,unit_price" default:"relevance"`
	pageArgs
}

// mostSorted is how many matches a sorted search looks at. The shop is not known to sort.
const mostSorted = 100

var sortKeys = map[string]func(productView) upstream.Decimal{
	"price":      func(p productView) upstream.Decimal { return p.Price },
	"unit_price": func(p productView) upstream.Decimal { return cmp.Or(p.PerKilogram, p.PerLitre) },
}

func (v *visit) search(ctx context.Context, a searchArgs) (view productsView, err error) {
	if view.StoreID, err = v.store(); err != nil {
		return view, err
	}
	args := api.SearchArgs{StoreID: view.StoreID, Query: a.Query, Limit: int64(a.Limit), Offset: a.offset()}
	key := sortKeys[a.Sort]
	if key != nil {
		args = api.SearchArgs{StoreID: view.StoreID, Query: a.Query, Limit: mostSorted}
	}
	found, err := v.api.Search(ctx, args)
	if key != nil {
		slices.SortStableFunc(found.Products, func(x, y api.SearchResultProduct) int { return cheaper(key(showProduct(x)), key(showProduct(y))) })
		found.Products = found.Products[min(a.Offset, len(found.Products)):]
	}
	found.Products, view.NextOffset = page(a.pageArgs, found.Products)
	for _, p := range found.Products {
		if p.Available {
			view.Products = append(view.Products, showProduct(p))
		} else {
			view.LeftOut++
		}
	}
	for _, c := range found.Categories.Or(nil) {
		view.Categories = append(view.Categories, categoryView{ID: server.Text(c.ID), Name: server.Text(c.Name)})
	}
	v.listed.note(view.Products...)
	return view, err
}

type categoryArgs struct {
	CategoryID upstream.ID `json:"category_id" about:"From list_categories" pattern:"[0-9A-Za-z_-]{1,64}" max:"64"`
	pageArgs
}

func (v *visit) listCategory(ctx context.Context, a categoryArgs) (view productsView, err error) {
	if view.StoreID, err = v.store(); err != nil {
		return view, err
	}
	found, err := v.api.CategoryProducts(ctx, api.CategoryProductsArgs{
		StoreID: view.StoreID, CategoryID: a.CategoryID, Limit: int64(a.Limit), Offset: a.offset(),
	})
	view.Category = server.Text(found.Name.Or(""))
	found.Products, view.NextOffset = page(a.pageArgs, found.Products)
	for _, p := range found.Products {
		view.Products = append(view.Products, showProduct(api.SearchResultProduct(p)))
	}
	v.listed.note(view.Products...)
	return view, noSuch(err, "The store has no category with this id. Take one from list_categories.")
}

type productArgs struct {
	ProductID upstream.ID `json:"product_id" pattern:"[1-9][0-9]{0,11}" max:"12"`
}

type detailView struct {
	productView
	// Prices is set in place of Price where the page has several: nobody has
	// published which of them is the one to pay.
	Prices      []priceView     `json:"prices,omitempty"`
	Description server.LongText `json:"description,omitzero"`
	Ingredients server.LongText `json:"ingredients,omitzero"`
	Nutrients   []factView      `json:"nutrients,omitempty"`
	Attributes  []factView      `json:"attributes,omitempty"`
}

type priceView struct {
	Kind  server.Text      `json:"kind"`
	Price upstream.Decimal `json:"price"`
}

type factView struct {
	Name  server.Text `json:"name"`
	Value server.Text `json:"value"`
	Unit  server.Text `json:"unit,omitzero"`
}

func (v *visit) getProduct(ctx context.Context, a productArgs) (detailView, error) {
	store, err := v.store()
	if err != nil {
		return detailView{}, err
	}
	p, err := v.api.ProductGet(ctx, api.ProductGetArgs{StoreID: store, ProductID: a.ProductID})
	err = v.noSuchProduct(err, a.ProductID)
	card := api.SearchResultProduct{
		ID: p.ID, Name: p.Name, Unit: p.Unit, Step: p.Step, Stock: p.Stock, Available: p.Available, AgeRestricted: p.AgeRestricted,
		Size: p.Size, PromoFrom: p.PromoFrom, PromoBuy: p.PromoBuy, PromoFree: p.PromoFree, Rating: p.Rating, Ratings: p.Ratings,
	}
	view := detailView{Description: server.LongText(p.Description.Or("")), Ingredients: server.LongText(p.Ingredients.Or(""))}
	if len(p.Prices) == 1 {
		card.Price = p.Prices[0].Value
	} else {
		for _, price := range p.Prices {
			view.Prices = append(view.Prices, priceView{server.Text(price.Kind), roubles(price.Value.Number())})
		}
	}
	view.productView = showProduct(card)
	for _, n := range p.Nutrients.Or(nil) {
		view.Nutrients = append(view.Nutrients, factView{Name: server.Text(n.Name), Value: server.Text(n.Value.Or(""))})
	}
	for _, f := range p.Attributes.Or(nil) {
		view.Attributes = append(view.Attributes, factView{server.Text(f.Name), server.Text(f.Value.Or("")), server.Text(f.Unit.Or(""))})
	}
	return view, err
}
