package main

import (
	"fmt"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// madeUpProducts returns a page of 30 products in the shape of Pyaterochka's.
func madeUpProducts() []byte {
	const picture = `"https://images.shop.example/catalogue/product/%d-main/%[2]dx%[2]d.jpeg?updated_at=2025-01-31T09:30:00.000Z"`
	var brands, products []string
	for i := range 100 {
		brands = append(brands, fmt.Sprintf(`"Марка %d"`, i))
	}
	for i := range 30 {
		discount, labels, points := "null", "null", "null"
		if i%3 > 0 {
			discount, labels, points = `"79.99"`, `[{"label":"-20%","bg_color":"#FFCC00","text_color":"#222222"}]`, "15"
		}
		small, normal := fmt.Sprintf(picture, i, 320), fmt.Sprintf(picture, i, 800)
		products = append(products, fmt.Sprintf(`{"plu":%d,"name":"Молоко пастеризованное отборное 3,2%% 930мл",`+
			`"image_links":{"small":[%s],"normal":[%s,%[3]s]},"uom":"шт","step":"1.0","rating":{"rating_average":4.8,"rates_count":%d},`+
			`"promo":null,"prices":{"regular":"%d.99","discount":%s,"cpd_promo_price":null},"labels":%s,"property_clarification":"930 мл",`+
			`"has_age_restriction":false,"stock_limit":"25.00","badges":[],"initial_weight_step":"1.0","min_weight":"1.0",`+
			`"orange_loyalty_points":%s,"is_available":true,"price_piece_unit":null}`,
			3_000_000+i, small, normal, 1000+i, 80+i, discount, labels, points))
	}
	return fmt.Appendf(nil, `{"parent_id":"0","name":"Молоко","filters":[`+
		`{"name":"Цена","field_name":"price","filter_type":"range","list_values":null,"range_min_val":"9.99","range_max_val":"999.00"},`+
		`{"name":"Марка","field_name":"brand","filter_type":"list","list_values":{"all":[%s],"actual":null},"range_min_val":null,"range_max_val":null}`+
		`],"products":[%s]}`, strings.Join(brands, ","), strings.Join(products, ","))
}

type (
	maybeDecimal = upstream.Optional[upstream.Decimal]
	maybeInt     = upstream.Optional[int64]
	maybeRaw     = upstream.Optional[upstream.Raw]
)

// declaredResult is what is generated for Pyaterochka's category_products, whose
// own package cannot be imported from here.
type declaredResult struct {
	Name     upstream.Optional[string] `json:"name"`
	Products []struct {
		ID            upstream.ID               `json:"id"`
		Name          string                    `json:"name"`
		Unit          string                    `json:"unit"`
		Step          maybeDecimal              `json:"step"`
		Stock         maybeDecimal              `json:"stock"`
		Available     bool                      `json:"available"`
		AgeRestricted upstream.Optional[bool]   `json:"age_restricted"`
		Size          upstream.Optional[string] `json:"size"`
		Price         upstream.Decimal          `json:"price"`
		DiscountPrice maybeDecimal              `json:"discount_price"`
		PromoPrice    maybeDecimal              `json:"promo_price"`
		PromoFrom     maybeInt                  `json:"promo_from"`
		PromoBuy      maybeInt                  `json:"promo_buy"`
		PromoFree     maybeInt                  `json:"promo_free"`
		Rating        maybeDecimal              `json:"rating"`
		Ratings       maybeInt                  `json:"ratings"`
	} `json:"products"`
}

// derivedResult is what is generated for the same answer where the contract
// declares no result: every field of it.
type derivedResult struct {
	Filters []struct {
		FieldName  string `json:"field_name"`
		FilterType string `json:"filter_type"`
		ListValues upstream.Optional[struct {
			Actual maybeRaw `json:"actual"`
			All    []string `json:"all"`
		}] `json:"list_values"`
		Name        string       `json:"name"`
		RangeMaxVal maybeDecimal `json:"range_max_val"`
		RangeMinVal maybeDecimal `json:"range_min_val"`
	} `json:"filters"`
	Name     string           `json:"name"`
	ParentID upstream.ID      `json:"parent_id"`
	Products []derivedProduct `json:"products"`
}

type derivedProduct struct {
	Badges            []upstream.Raw `json:"badges"`
	HasAgeRestriction bool           `json:"has_age_restriction"`
	ImageLinks        struct {
		Normal []string `json:"normal"`
		Small  []string `json:"small"`
	} `json:"image_links"`
	InitialWeightStep upstream.Decimal `json:"initial_weight_step"`
	IsAvailable       bool             `json:"is_available"`
	Labels            upstream.Optional[[]struct {
		BgColor   string   `json:"bg_color"`
		IconURL   maybeRaw `json:"icon_url"`
		Label     string   `json:"label"`
		TextColor string   `json:"text_color"`
	}] `json:"labels"`
	MinWeight           upstream.Decimal `json:"min_weight"`
	Name                string           `json:"name"`
	OrangeLoyaltyPoints maybeDecimal     `json:"orange_loyalty_points"`
	PLU                 int64            `json:"plu"`
	PricePieceUnit      maybeRaw         `json:"price_piece_unit"`
	Prices              struct {
		CpdPromoPrice maybeDecimal     `json:"cpd_promo_price"`
		Discount      maybeDecimal     `json:"discount"`
		Regular       upstream.Decimal `json:"regular"`
	} `json:"prices"`
	Promo upstream.Optional[struct {
		Rebate upstream.Optional[struct {
			UnitsToActivate upstream.Decimal `json:"units_to_activate"`
		}] `json:"rebate"`
	}] `json:"promo"`
	PropertyClarification string `json:"property_clarification"`
	Rating                upstream.Optional[struct {
		RatesCount    int64            `json:"rates_count"`
		RatingAverage upstream.Decimal `json:"rating_average"`
	}] `json:"rating"`
	Step       upstream.Decimal `json:"step"`
	StockLimit upstream.Decimal `json:"stock_limit"`
	Uom        string           `json:"uom"`
}
