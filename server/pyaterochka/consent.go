package pyaterochka

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

var shopName = locale.Words{RU: "Пятёрочка", EN: "Pyaterochka"}

// kindWords words the kinds of payment and delivery, by their names in lower case.
var kindWords = map[string]locale.Words{
	"card":     {RU: "карта", EN: "card"},
	"sbp":      {RU: "СБП", EN: "SBP"},
	"sberpay":  locale.Verbatim("SberPay"),
	"express":  {RU: "экспресс", EN: "express"},
	"interval": {RU: "ко времени", EN: "in a time slot"},
}

func kindIn(l locale.Language, name string) string {
	return cmp.Or(l.Say(kindWords[strings.ToLower(name)]), word(name))
}

func (v *visit) asker() (consent.Asker, error) { return consent.AskerOf(v.pack, "checkout") }

// orderRequest is what the person is asked before an order is paid. It has the
// address, which no result shows. times are those of the slot, if they are known.
func (v *visit) orderRequest(co checkout, times string) consent.Request {
	l, c := locale.Parse(v.config.String(settingLanguage)), co.cart
	kind, _ := v.delivery(c, co.made)
	start, end, _ := strings.Cut(times, " – ")
	return consent.Request{
		Title: locale.Words{RU: "Оформить и оплатить заказ?", EN: "Place the order, and pay?"},
		Payee: l.Say(shopName),
		Details: []consent.Line{
			consent.NewLine("Адрес", "Address", cmp.Or(addressIn(l, c.Address.Or(nil)), c.City.Or(""))),
			consent.NewLine("Доставка", "Delivery", strings.TrimSuffix(kindIn(l, kind)+", "+l.Between(start, end), ", ")),
			consent.NewLine("Оплата", "Paid by", kindIn(l, co.method.kind)+" "+co.method.name),
			consent.NewLine("Магазин", "Store", word(c.StoreID)),
		},
		Parts: cartParts(l, c),
		Fees:  locale.Words{RU: "Прочие сборы, например за сборку", EN: "Other fees, such as packing"},
	}
}

// addressParts are the members of an address, in the order in which it is written.
var addressParts = []struct {
	name   string
	prefix locale.Words
}{
	{name: "city"},
	{name: "street"},
	{name: "house"},
	{name: "flat", prefix: locale.Words{RU: "кв. ", EN: "flat "}},
	{name: "entrance", prefix: locale.Words{RU: "подъезд ", EN: "entrance "}},
	{name: "floor", prefix: locale.Words{RU: "этаж ", EN: "floor "}},
}

// addressIn writes an address that is a string or an object.
func addressIn(l locale.Language, address upstream.Raw) string {
	if address.Kind() != '{' {
		return scalar(address)
	}
	var parts []string
	for _, part := range addressParts {
		text := scalar(contracts.Argument(address, part.name))
		if text != "" {
			parts = append(parts, l.Say(part.prefix)+text)
		}
	}
	return strings.Join(parts, ", ")
}

func scalar(value upstream.Raw) string {
	if value.Kind() != '"' && value.Kind() != '0' {
		return ""
	}
	return fixtures.Text(value)
}

// cartParts lists the goods, the discount and the delivery. The shop's discount is
// usually in the prices already, and is listed only if the total needs it.
func cartParts(l locale.Language, c *cart) []consent.Part {
	var parts []consent.Part
	var sum decimal.Decimal
	for _, line := range c.Lines {
		part := linePart(l, line)
		parts = append(parts, part)
		sum = sum.Add(part.Amount.Decimal)
	}
	if cost, said := c.DeliveryCost.Get(); said {
		parts = append(parts, consent.NewPart("Доставка", "Delivery", cost.Number()))
		sum = sum.Add(cost.Number())
	}
	discount := c.Discount.Or(upstream.Decimal{}).Number().Abs()
	rest := c.Total.Number().Sub(sum)
	if rest.Add(discount).Abs().LessThan(rest.Abs()) {
		parts = slices.Insert(parts, len(c.Lines), consent.NewPart("Скидка", "Discount", discount.Neg()))
	}
	return parts
}

func linePart(l locale.Language, line api.CartGetResultBasketLine) consent.Part {
	const maxName = 120
	quantity := line.Quantity.Number()
	name := redact.Clean(line.Name.Or(string(line.ProductID)), maxName)
	part := consent.Part{Item: name + ", " + quantity.String() + " " + redact.Clean(line.Unit, 8)}
	price, priced := line.DiscountPrice.Get()
	if !priced {
		price, priced = line.Price.Get()
	}
	if priced {
		part.Amount = decimal.NewNullDecimal(price.Number().Mul(quantity).Round(2))
	}
	if priced && !quantity.Equal(decimal.NewFromInt(1)) {
		part.Item += " × " + l.Roubles(price.Number())
	}
	if total, said := line.Total.Get(); said {
		part.Amount = decimal.NewNullDecimal(total.Number())
	}
	return part
}

// cancelRequest is what the person is asked before an order is cancelled.
func cancelRequest(l locale.Language, o order, reason reasonView) consent.Request {
	r := consent.Request{
		Title:   locale.Words{RU: "Отменить заказ?", EN: "Cancel the order?"},
		Action:  locale.Words{RU: "Отменить заказ", EN: "Cancel the order"},
		Payee:   l.Say(shopName),
		Caution: locale.Words{RU: "Отмену нельзя отозвать.", EN: "This cannot be undone."},
		Details: []consent.Line{
			consent.NewLine("Заказ", "Order", string(o.Number.Or(o.ID))),
			consent.NewLine("Оформлен", "Placed", l.When(o.Created.Or(""))),
			consent.NewLine("Причина", "Reason", string(reason.Text)),
		},
	}
	total, said := o.Total.Get()
	if !said {
		total, said = o.ListedTotal.Get()
	}
	r.Total = decimal.NullDecimal{Decimal: total.Number(), Valid: said}
	return r
}
