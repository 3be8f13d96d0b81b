package grocery

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// request is what the person is asked before the offer is ordered.
func (o offer) request(l locale.Language, expected upstream.Decimal) consent.Request {
	r := consent.Request{
		Title:   locale.Words{RU: "Заказать и оплатить продукты?", EN: "Order these groceries, and pay?"},
		Payee:   storeName(o.store, o.AppID),
		Details: []consent.Line{consent.NewLine("Адрес", "Address", string(o.address))},
		Fees:    locale.Words{RU: "Прочее, например доставка", EN: "Other, such as delivery"},
	}
	if sum := expected.Number(); sum.IsPositive() && !sum.Equal(o.sum.Number()) {
		r.Warnings = append(r.Warnings, consent.NewLine("Сумма изменилась, ожидалось", "The sum has changed; expected", l.Roubles(sum)))
	}
	for _, g := range o.dropped {
		r.Warnings = append(r.Warnings, consent.NewLine("Магазин убрал из заказа", "Dropped by the store", g.item()))
	}
	for _, g := range o.lines {
		cost := g.Price.Known()
		cost.Decimal = cost.Decimal.Mul(g.Count.Number()).Round(2)
		r.Parts = append(r.Parts, consent.Part{Item: g.item(), Amount: cost})
	}
	return r
}

func (g line) item() string {
	return fmt.Sprintf("%s × %s", g.Count, redact.Clean(cmp.Or(string(g.Name), string(g.ID)), 200))
}

func storeName(name string, app upstream.ID) string { return cmp.Or(name, "№ "+string(app)) }

// mayCancel returns nil once the person has agreed to cancel the order, or cannot be asked.
func (t tools) mayCancel(ctx context.Context, o order) error {
	asker, err := pay.AskerOf(t.Session)
	if err != nil {
		return err
	}
	r := consent.Request{
		Title:   locale.Words{RU: "Отменить заказ продуктов?", EN: "Cancel this grocery order?"},
		Action:  locale.Words{RU: "Отменить заказ", EN: "Cancel the order"},
		Total:   o.Sum.Known(),
		Payee:   storeName(string(o.Store), o.AppID),
		Details: []consent.Line{consent.NewLine("Заказ", "Order", string(o.OrderID))},
		Caution: locale.Words{RU: "Отмену нельзя отозвать.", EN: "This cannot be undone."},
	}
	var goods []string
	for _, g := range o.Lines {
		goods = append(goods, string(g.Name))
	}
	r.Details = append(r.Details, consent.NewLine("Товары", "Goods", strings.Join(goods, "; ")))
	return asker.Obtain(ctx, r, "")
}
