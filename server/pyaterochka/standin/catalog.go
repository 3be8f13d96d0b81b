package standin

import (
	_ "embed"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shopspring/decimal"
)

// Store is the code of the store that delivers to the account's address.
const Store = "S001"

// Some of the goods, by PLU.
const (
	Milk    = "1000101" // 89.99 a piece
	Coffee  = "1000301" // 649.99 a piece, 549.99 with its discount
	Nuts    = "1000501" // by weight, in steps of 0.2 kg, priced per 100 g
	Cola    = "1000601" // cheaper from two
	SoldOut = "1000701" // listed as available, with no stock
)

type product struct {
	plu                    int
	category, name, size   string
	uom                    string
	step, stock            decimal.Decimal
	regular, discount, cpd string // roubles, or "" for none
}

func dec(text string) decimal.Decimal { return decimal.RequireFromString(text) }

//go:embed goods.csv
var goodsTable string

func goods() []*product {
	rows, err := csv.NewReader(strings.NewReader(goodsTable)).ReadAll()
	if err != nil {
		panic(err)
	}
	var all []*product
	for _, row := range rows[1:] {
		all = append(all, &product{
			plu: int(dec(row[0]).IntPart()), category: row[1], name: row[2], size: row[3], uom: row[4],
			step: dec(row[5]), stock: dec(row[6]), regular: row[7], discount: row[8], cpd: row[9],
		})
	}
	return all
}

// cost returns what an amount comes to, before and after discounts.
func (p *product) cost(qty decimal.Decimal) (before, after decimal.Decimal) {
	price := p.regular
	if p.discount != "" {
		price = p.discount
	}
	if p.cpd != "" && qty.GreaterThanOrEqual(dec("2")) {
		price = p.cpd
	}
	if p.size == "Цена за 100 г" {
		qty = qty.Shift(1)
	}
	return dec(p.regular).Mul(qty).Round(2), dec(price).Mul(qty).Round(2)
}

func (s *Shop) product(plu string) *product {
	if i := slices.IndexFunc(s.goods, func(p *product) bool { return strconv.Itoa(p.plu) == plu }); i >= 0 {
		return s.goods[i]
	}
	return nil
}

// Rename gives a product another name.
func (s *Shop) Rename(plu, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.product(plu).name = name
}

// Reprice gives a product another price, with no discount. Carts follow at once,
// and keep their version.
func (s *Shop) Reprice(plu, price string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.product(plu)
	p.regular, p.discount = price, ""
}

type category struct {
	ID         string     `json:"id"`
	Name       string     `json:"name"`
	Categories []category `json:"categories,omitempty"`
}

var tree = []category{
	section("9C10", "Молоко и сыр", "Молоко", "Сыр и творог", "Кисломолочное", "Масло и яйца"),
	section("9C20", "Фрукты и орехи", "Фрукты", "Орехи"),
	section("9C30", "Напитки", "Кофе", "Газировка", "Чай", "Вода и соки"),
	section("9C40", "Овощи и зелень", "Овощи", "Зелень"),
	section("9C50", "Хлеб и сладкое", "Хлеб", "Сладкое"),
	section("9C60", "Мясо и рыба", "Мясо и птица", "Колбасы и пельмени", "Рыба"),
	section("9C70", "Бакалея", "Крупы и мука", "Масло, соусы и консервы"),
	section("9C80", "Для дома", "Уборка и гигиена"),
}

// section numbers a category 0, and its subcategories from 1.
func section(prefix, name string, subcategories ...string) category {
	c := category{ID: prefix + "0", Name: name}
	for i, name := range subcategories {
		c.Categories = append(c.Categories, category{ID: prefix + strconv.Itoa(i+1), Name: name})
	}
	return c
}

type cardJSON struct {
	PLU           int        `json:"plu"`
	Name          string     `json:"name"`
	UOM           string     `json:"uom"`
	Step          string     `json:"step"`
	MinWeight     string     `json:"min_weight"`
	StockLimit    string     `json:"stock_limit"`
	Available     bool       `json:"is_available"`
	AgeRestricted bool       `json:"has_age_restriction"`
	Clarification string     `json:"property_clarification"`
	Promo         *promoJSON `json:"promo"`
	Rating        *struct{}  `json:"rating"`
}

type promoJSON struct {
	Rebate struct {
		Units int `json:"units_to_activate"`
	} `json:"rebate"`
}

type listedJSON struct {
	cardJSON
	Prices struct {
		Regular  string  `json:"regular"`
		Discount *string `json:"discount"`
		CPD      *string `json:"cpd_promo_price"`
	} `json:"prices"`
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (p *product) card() cardJSON {
	c := cardJSON{
		PLU: p.plu, Name: p.name, UOM: p.uom, Step: p.step.StringFixed(1), MinWeight: p.step.StringFixed(1),
		StockLimit: p.stock.StringFixed(2), Available: true, Clarification: p.size,
	}
	if p.cpd != "" {
		c.Promo = &promoJSON{}
		c.Promo.Rebate.Units = 2
	}
	return c
}

func (s *Shop) list(r request, wanted func(*product) bool) []listedJSON {
	var found []listedJSON
	for _, p := range s.goods {
		if wanted(p) {
			l := listedJSON{cardJSON: p.card()}
			l.Prices.Regular, l.Prices.Discount, l.Prices.CPD = p.regular, orNull(p.discount), orNull(p.cpd)
			found = append(found, l)
		}
	}
	return paged(r, found)
}

func paged[T any](r request, all []T) []T {
	offset, _ := strconv.Atoi(r.URL.Query().Get("offset")) // none is 0
	all = all[min(max(offset, 0), len(all)):]
	if limit, err := strconv.Atoi(r.URL.Query().Get("limit")); err == nil {
		all = all[:min(max(limit, 0), len(all))]
	}
	return all
}

// inStore refuses the codes of stores that the shop does not have.
func inStore(r request, answer any) (any, *refusal) {
	if !strings.HasPrefix(r.PathValue("sap"), "S") {
		return nil, notFound
	}
	return answer, nil
}

func (s *Shop) categories(r request) (any, *refusal) { return inStore(r, tree) }

func (s *Shop) categoryProducts(r request) (any, *refusal) {
	id := r.PathValue("id")
	for _, top := range tree {
		for _, c := range append([]category{top}, top.Categories...) {
			if c.ID != id {
				continue
			}
			return inStore(r, struct {
				Name     string       `json:"name"`
				Products []listedJSON `json:"products"`
			}{c.Name, s.list(r, func(p *product) bool { return p.category == id || id == top.ID && p.category[:3] == id[:3] })})
		}
	}
	return nil, notFound
}

func (s *Shop) search(r request) (any, *refusal) {
	return inStore(r, struct {
		Products   []listedJSON `json:"products"`
		Categories []category   `json:"categories"`
	}{Products: s.list(r, func(p *product) bool { return p.answers(r.URL.Query().Get("q")) })})
}

// answers reports whether the name holds each word of a query, whatever its ending.
func (p *product) answers(query string) bool {
	fold := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "ё", "е") }
	for word := range strings.FieldsSeq(fold(query)) {
		if stem := strings.TrimRight(word, "аеиоуыяйь"); utf8.RuneCountInString(stem) >= 3 {
			word = stem
		}
		if !strings.Contains(fold(p.name), word) {
			return false
		}
	}
	return true
}

func (s *Shop) productPage(r request) (any, *refusal) {
	p := s.product(r.PathValue("plu"))
	if p == nil {
		return nil, notFound
	}
	type price struct {
		Value     string `json:"value"`
		Placement string `json:"placement_type"`
	}
	type attribute struct {
		Name  string  `json:"name"`
		Value string  `json:"value"`
		UOM   *string `json:"uom"`
	}
	prices := []price{{p.regular, "regular_primary"}}
	if p.discount != "" {
		prices = []price{{p.discount, "made_up_discount"}, {p.regular, "made_up_regular"}}
	}
	return inStore(r, struct {
		cardJSON
		Prices      []price     `json:"prices"`
		Description string      `json:"description"`
		Ingredients string      `json:"ingredients"`
		Nutrients   []struct{}  `json:"nutrients"`
		Attributes  []attribute `json:"attributes"`
	}{p.card(), prices, "Выдуманный товар выдуманного магазина.", "воображение", nil, []attribute{{"Бренд", "Макет", nil}}})
}

const storeAddress = "Макетный магазин (выдуман)"

// findStore delivers to the northern hemisphere, from another store beyond 60°.
func (s *Shop) findStore(r request) (any, *refusal) {
	lat, err := decimal.NewFromString(r.URL.Query().Get("lat"))
	if err != nil || lat.IsNegative() {
		return nil, notFound
	}
	code := Store
	if lat.GreaterThan(dec("60")) {
		code = "S002"
	}
	return struct {
		Code     string `json:"sap_code"`
		Address  string `json:"shop_address"`
		City     string `json:"store_city"`
		Delivers bool   `json:"has_delivery"`
		AllDay   bool   `json:"has_24h_delivery"`
	}{code, storeAddress, "demo", true, false}, nil
}
