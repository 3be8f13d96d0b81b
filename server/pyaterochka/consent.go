package pyaterochka

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kalka-mcp/kalka/redact"
)

// consentWords is the dialog in one language.
type consentWords struct {
	pay, store, delivery, method, more string
	// kinds words the kinds of payment and delivery, by their names in lower case.
	kinds map[string]string
}

var dialogs = map[string]consentWords{
	"ru": {"Оформить заказ в «Пятёрочке» и заплатить %s ₽?", "Магазин", "Доставка", "Оплата", "… и ещё %d", map[string]string{
		"card": "карта", "sbp": "СБП", "sberpay": "SberPay", "express": "экспресс", "interval": "ко времени",
	}},
	"en": {"Place the order at Pyaterochka and pay %s RUB?", "Store", "Delivery", "Paid by", "… and %d more", map[string]string{
		"sbp": "SBP", "sberpay": "SberPay", "interval": "in a time slot",
	}},
}

func (w consentWords) kind(name string) string {
	return cmp.Or(w.kinds[strings.ToLower(name)], word(name))
}

// consentText puts what the shop wrote last, each on one short line, so that it
// cannot pass for the total. times are those of the slot, if they are known.
func (v *visit) consentText(co checkout, times string) string {
	const mostLines, width = 15, 60
	w, c := dialogs[v.config.String(settingLanguage)], co.cart
	kind, _ := v.delivery(c, co.made)
	lines := []string{
		fmt.Sprintf(w.pay, roubles(c.Total.Number())),
		strings.TrimSpace(w.method + ": " + w.kind(co.method.kind) + " " + co.method.name),
		strings.TrimSpace(w.store + ": " + word(c.StoreID) + " " + word(c.City.Or(""))),
		strings.TrimSpace(w.delivery + ": " + w.kind(kind) + " " + word(times)),
	}
	for i, l := range c.Lines {
		if i == mostLines {
			lines = append(lines, fmt.Sprintf(w.more, len(c.Lines)-i))
			break
		}
		name := redact.Clean(l.Name.Or(string(l.ProductID)), width)
		lines = append(lines, fmt.Sprintf("• %s %s × %q", l.Quantity.Number(), redact.Clean(l.Unit, 8), name))
	}
	return strings.Join(lines, "\n")
}
