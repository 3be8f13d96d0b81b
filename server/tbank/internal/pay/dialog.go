package pay

import (
	"fmt"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// Words are one text in Russian and in English.
type Words struct{ RU, EN string }

// A Line is one line of a dialog. Its value is shown as plain text, and cannot
// start another line. A line with no value is left out.
type Line struct {
	Label Words
	Value string
}

// NewLine returns a line with its label in Russian and in English.
func NewLine(ru, en, value string) Line { return Line{Words{ru, en}, value} }

// A Language is that of the dialogs. The zero value is Russian.
type Language struct{ english bool }

// LanguageOf returns the language that the person has set.
func LanguageOf(config *pack.Config) Language {
	return Language{config.String(SettingLanguage) == "en"}
}

// Say returns the words in the language.
func (l Language) Say(w Words) string {
	if l.english {
		return w.EN
	}
	return w.RU
}

// Roubles writes a sum for a person: 1 234,50 ₽ or 1,234.50 RUB.
func (l Language) Roubles(amount decimal.Decimal) string {
	whole, kopecks, _ := strings.Cut(amount.Abs().StringFixed(2), ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + l.Say(Words{" ", ","}) + whole[i:]
	}
	if amount.IsNegative() {
		whole = "-" + whole
	}
	return fmt.Sprintf(l.Say(Words{"%s,%s ₽", "%s.%s RUB"}), whole, kopecks)
}

// clean keeps the bank's words, or a model's, on one line. A run of spaces becomes
// one, since it could push what follows to the start of the client's next line.
func clean(text string) string { return strings.Join(strings.Fields(redact.Clean(text, 300)), " ") }

var stateWords = map[payment.State]Words{
	payment.Paid:    {"оплачена", "is paid"},
	payment.Held:    {"ждёт кода подтверждения", "is held for a confirmation code"},
	payment.Pending: {"ещё не завершена", "is still pending"},
}

// Attempt says when an attempt was made, for how much, and how it stands.
func (l Language) Attempt(a payment.Attempt) string {
	state, ok := stateWords[a.State]
	if !ok {
		state = Words{"с неизвестным исходом: деньги могли уйти", "has an unknown outcome: the money may have left"}
	}
	return fmt.Sprintf(l.Say(Words{"попытка %s от %s МСК на %s, %s", "attempt %s of %s MSK, for %s, %s"}),
		a.ID, a.Started.In(bank.Moscow).Format(l.Say(Words{"02.01.2006 15:04", "2006-01-02 15:04"})), l.Roubles(a.Amount), l.Say(state))
}

// Repeats returns the lines that open a dialog about a payment that these attempts were at.
func (l Language) Repeats(attempts []payment.Attempt) string {
	var text strings.Builder
	for _, a := range attempts {
		text.WriteString(l.Say(Words{"ПОВТОР. Такой платёж уже был: ", "REPEAT. This payment was made before: "}) + l.Attempt(a) + ".\n")
	}
	return text.String()
}

// dialog words the question. The sums come last, after any text that is not kalka's own.
func (l Language) dialog(q Quote, earlier []payment.Attempt) string {
	var text strings.Builder
	text.WriteString(l.Repeats(earlier) + l.Say(q.Title))
	add := func(lines ...Line) {
		for _, line := range lines {
			if value := clean(line.Value); value != "" {
				text.WriteString("\n" + clean(l.Say(line.Label)) + ": " + value)
			}
		}
	}
	add(q.Lines...)
	add(NewLine("Списать с", "From", q.From.label()))
	if !q.Fee.IsZero() {
		add(NewLine("Сумма", "Amount", l.Roubles(q.Amount)), NewLine("Комиссия", "Fee", l.Roubles(q.Fee.Number())))
	}
	add(NewLine("Итого", "Total", l.Roubles(q.total())))
	return text.String()
}
