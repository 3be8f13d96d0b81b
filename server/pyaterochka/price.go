package pyaterochka

import (
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server/internal/sums"
)

// maybe is a number that the shop may leave out. In a result, the zero Decimal is left out too.
type maybe = upstream.Optional[upstream.Decimal]

// roubles writes a sum with its kopecks, and never rounds it.
func roubles(d decimal.Decimal) upstream.Decimal { return sums.WithKopecks(sums.Trimmed(d).Number()) }

func given(m maybe, write func(decimal.Decimal) upstream.Decimal) upstream.Decimal {
	if d, ok := m.Get(); ok {
		return write(d.Number())
	}
	return upstream.Decimal{}
}

// sizePattern matches what a price is for: a pack ("930 мл"), or a weight of
// loose goods ("Цена за 100 г").
var sizePattern = lazyregexp.New(`^(цена за )?(\d{1,6}(?:[.,]\d{1,6})?) ?(кг|г|л|мл)\.?$`)

// unitPrices is the price of a kilogram or a litre. At most one is set.
type unitPrices struct {
	PerKilogram upstream.Decimal `json:"price_per_kg,omitzero"`
	PerLitre    upstream.Decimal `json:"price_per_litre,omitzero"`
}

// unitPrice works one out, to the kopeck, where the shop's words leave no doubt.
func unitPrice(price decimal.Decimal, unit, size string) unitPrices {
	m := sizePattern.FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(size)), " "))
	if m == nil || unit != piece && m[1] == "" { // of loose goods, a bare weight may be that of one piece
		return unitPrices{}
	}
	amount := decimal.RequireFromString(strings.Replace(m[2], ",", ".", 1))
	if amount.IsZero() {
		return unitPrices{}
	}
	if m[3] == "г" || m[3] == "мл" {
		amount = amount.Shift(-3)
	}
	each := roubles(price.DivRound(amount, 2))
	if strings.HasSuffix(m[3], "г") {
		return unitPrices{PerKilogram: each}
	}
	return unitPrices{PerLitre: each}
}

// piece is the shop's unit of goods that are counted. Any other is taken for the kilogram.
const piece = "шт"

// What a price can be for.
const (
	perPiece    = "piece"
	perKilogram = "1 kg"
	per100Grams = "100 g"
	perUnknown  = "unknown"
)

// basisOf says what a price in the catalogue is for.
func basisOf(unit, size string) string {
	if unit == piece {
		return perPiece
	}
	one := decimal.NewFromInt(1)
	return basisByRatio(one, unitPrice(one, unit, size).PerKilogram.Number(), one)
}

// basisByRatio says what the price of loose goods is for, given what some kilograms cost.
func basisByRatio(price, cost, kilograms decimal.Decimal) string {
	switch {
	case sameSum(price.Mul(kilograms), cost):
		return perKilogram
	case sameSum(price.Mul(kilograms).Shift(1), cost):
		return per100Grams
	}
	return perUnknown
}

// sameSum lets two sums differ by the rounding of a kopeck.
func sameSum(a, b decimal.Decimal) bool { return a.Sub(b).Abs().LessThan(decimal.New(1, -2)) }

// cheaper orders prices from the lowest, with one that is not known last.
func cheaper(a, b upstream.Decimal) int {
	switch {
	case a.IsAbsent() == b.IsAbsent():
		return a.Number().Cmp(b.Number())
	case a.IsAbsent():
		return 1
	}
	return -1
}

// priceOfUnit is the price of one of what a quantity counts: a piece or a kilogram.
func (p productView) priceOfUnit() upstream.Decimal {
	if p.Unit == piece {
		return p.Price
	}
	return p.PerKilogram
}
