package consent

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/internal/page"
	"github.com/kalka-mcp/kalka/server/locale"
)

// The most that is shown of a value, in characters, and of the earlier attempts.
const (
	maxValue   = 300
	maxText    = 4000
	maxEarlier = 8
)

var (
	payWord    = locale.Words{RU: "Оплатить", EN: "Pay"}
	repeatWord = locale.Words{RU: "ПОВТОР", EN: "REPEAT"}
	restWord   = locale.Words{RU: "Прочее, без расшифровки", EN: "Other, not itemised"}
	openWord   = locale.Words{RU: "Не завершён", EN: "Still open"}
)

// oneLine keeps a service's words, or a model's, on one line. A run of spaces
// becomes one, since it could push what follows to the start of the next line.
func oneLine(text string) string {
	return strings.Join(strings.Fields(redact.Clean(redact.Secrets(text), maxValue)), " ")
}

// sheet words the request. The form and the page are both drawn from it.
func (r Request) sheet(l locale.Language) page.Sheet {
	s := page.Sheet{
		Language: l,
		Title:    l.Say(r.Title),
		Action:   l.Say(cmp.Or(r.Action, payWord)),
		Payee:    oneLine(r.Payee),
		Details:  rows(l, r.Details),
		Parts:    r.partRows(l),
		Caution:  l.Say(r.Caution),
		AsksCode: r.AsksCode,
		Repeat:   r.repeats(),
	}
	if r.Total.Valid {
		s.Total = l.Roubles(r.Total.Decimal)
	}
	var lines []string
	for line := range strings.Lines(r.Text) {
		lines = append(lines, redact.Clean(strings.TrimRight(line, "\r\n"), maxText))
	}
	s.Text = strings.Join(lines, "\n")

	// A client may show two warnings only, so the first repeat and the request's own come first.
	earlier := r.earlierRows(l)
	first := 0
	if s.Repeat {
		first = 1
	}
	s.Warnings = slices.Concat(earlier[:first], rows(l, r.Warnings), earlier[first:])
	return s
}

func (r Request) repeats() bool {
	return slices.ContainsFunc(r.Earlier, func(a Attempt) bool { return a.Repeat })
}

func rows(l locale.Language, lines []Line) []page.Row {
	var shown []page.Row
	for _, line := range lines {
		value := oneLine(line.Value)
		if value != "" {
			shown = append(shown, page.Row{Label: oneLine(l.Say(line.Label)), Value: value})
		}
	}
	return shown
}

// earlierRows words the earlier attempts, the repeats first.
func (r Request) earlierRows(l locale.Language) []page.Row {
	var repeats, others []page.Row
	for _, a := range r.Earlier {
		value := l.Sayf(locale.Words{RU: "%s, %s, %s (попытка %s)", EN: "%s, %s, %s (attempt %s)"},
			l.Roubles(a.Amount), l.Ago(time.Since(a.Started)), l.Say(a.State), oneLine(a.ID))
		if a.Repeat {
			repeats = append(repeats, page.Row{Label: l.Say(repeatWord), Value: value})
		} else {
			others = append(others, page.Row{Label: l.Say(openWord), Value: value})
		}
	}
	all := slices.Concat(repeats, others)
	if len(all) <= maxEarlier {
		return all
	}
	return append(all[:maxEarlier], page.Row{
		Label: l.Say(locale.Words{RU: "Ещё попыток", EN: "More attempts"}),
		Value: l.Sayf(locale.Words{RU: "%d, их покажет kalka attempts", EN: "%d, which kalka attempts lists"}, len(all)-maxEarlier),
	})
}

// partRows words the parts, and adds one for whatever they leave of the total.
func (r Request) partRows(l locale.Language) []page.Row {
	var shown []page.Row
	rest := r.Total.Decimal
	for _, part := range r.Parts {
		row := page.Row{Label: strings.TrimSpace(l.Say(part.Label) + " " + oneLine(part.Item))}
		if part.Amount.Valid {
			row.Value = l.Roubles(part.Amount.Decimal)
			rest = rest.Sub(part.Amount.Decimal.Round(2))
		}
		shown = append(shown, row)
	}
	if len(shown) == 0 || !r.Total.Valid || rest.Round(2).IsZero() {
		return shown
	}
	label := restWord
	unpriced := slices.ContainsFunc(r.Parts, func(p Part) bool { return !p.Amount.Valid })
	if rest.IsPositive() && !unpriced {
		label = cmp.Or(r.Fees, restWord)
	}
	return append(shown, page.Row{Label: l.Say(label), Value: l.Roubles(rest)})
}

// withParts returns the request with at most so many of its items. The others are summed up as one part.
func (r Request) withParts(l locale.Language, most int) Request {
	var kept []Part
	var left int
	var sum decimal.NullDecimal
	for i, part := range r.Parts {
		if i < most || part.Item == "" {
			kept = append(kept, part)
			continue
		}
		left++
		if part.Amount.Valid {
			sum = decimal.NewNullDecimal(sum.Decimal.Add(part.Amount.Decimal))
		}
	}
	if left > 0 {
		label := l.Sayf(locale.Words{RU: "… и ещё %d", EN: "… and %d more"}, left)
		r.Parts = slices.Insert(kept, most, Part{Label: locale.Verbatim(label), Amount: sum})
	}
	return r
}
