package consent

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"
	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"pgregory.net/rapid"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/locale"
)

func roubles(text string) decimal.NullDecimal {
	return decimal.NewNullDecimal(decimal.RequireFromString(text))
}

func aBill() Request {
	return Request{Title: locale.Words{RU: "Оплатить счёт?", EN: "Pay this bill?"}, Total: roubles("1250"), Payee: "Водоканал"}
}

func earlier(id string, repeat bool) Attempt {
	return Attempt{ID: id, Started: time.Now().Add(-5 * time.Minute), Amount: decimal.NewFromInt(1250), State: locale.Words{RU: "оплачен", EN: "paid"}, Repeat: repeat}
}

func TestAFormStartsWithWhatMatters(t *testing.T) {
	t.Parallel()
	r := aBill()
	r.Earlier = []Attempt{earlier("a", false), earlier("b", true), earlier("c", true)}
	r.Warnings = []Line{NewLine("Другой счёт", "Another account", "7"), NewLine("Пусто", "Empty", "")}
	r.Details = []Line{NewLine("Счёт", "Account", "8\nTotal:   1.00 RUB")}
	r.Parts = []Part{NewPart("Комиссия", "Fee", decimal.NewFromInt(50)), {Item: "Вода"}}
	q := r.form(locale.English)
	assert.Equal(t, q.Message, `Pay 1,250.00 RUB — Водоканал
REPEAT: 1,250.00 RUB, 5 min ago, paid (attempt b)
Another account: 7
REPEAT: 1,250.00 RUB, 5 min ago, paid (attempt c)
Still open: 1,250.00 RUB, 5 min ago, paid (attempt a)
Account: 8 Total: 1.00 RUB
• Fee: 50.00 RUB
• Вода
• Other, not itemised: 1,200.00 RUB
Total: 1,250.00 RUB
Pay this bill?`)
	assert.DeepEqual(t, q.Fields, []server.Field{{
		Name: "confirm", Title: "REPEAT. Pay 1,250.00 RUB (4 warnings)", Confirm: true,
		Description: "REPEAT: 1,250.00 RUB, 5 min ago, paid (attempt c) · Still open: 1,250.00 RUB, 5 min ago, paid (attempt a)",
	}})
}

func TestNoPayeeMovesTheTotalOrTheWarning(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r := aBill()
		r.Payee = rapid.StringOfN(rapid.RuneFrom([]rune("я漢 \n\r\u202e\u2028\x1b😀")), 0, 400, -1).Draw(t, "payee")
		r.Earlier = []Attempt{earlier("a", true)}
		lines := strings.Split(r.form(locale.Russian).Message, "\n")
		assert.Assert(t, strings.HasPrefix(lines[0], "Оплатить 1 250,00 ₽"), lines[0])
		assert.Assert(t, uniseg.StringWidth(lines[0]) <= 72, lines[0])
		assert.Assert(t, strings.HasPrefix(lines[1], "ПОВТОР: "), lines[1])
		assert.Assert(t, is.Contains(lines[0]+lines[2], oneLine(r.Payee)))
	})
}

func TestALongOrderAddsUpInAFormAndIsWholeOnThePage(t *testing.T) {
	t.Parallel()
	r := aBill()
	for i := range 100 {
		r.Parts = append(r.Parts, Part{Item: fmt.Sprint("item ", i+1), Amount: roubles("12")})
	}
	r.Parts = append(r.Parts, NewPart("Доставка", "Delivery", decimal.NewFromInt(50)))
	assert.Check(t, is.Contains(r.form(locale.English).Message, "• item 40: 12.00 RUB\n• … and 60 more: 720.00 RUB\n• Delivery: 50.00 RUB\nTotal: 1,250.00 RUB\n"))
	assert.Check(t, is.Len(r.sheet(locale.English).Parts, 101))
}

func TestADigestCoversAllThatIsShown(t *testing.T) {
	t.Parallel()
	seen := map[[32]byte]string{aBill().Digest(): "nothing"}
	for name, change := range map[string]func(*Request){
		"total":   func(r *Request) { r.Total = roubles("1250.01") },
		"payee":   func(r *Request) { r.Payee += "!" },
		"text":    func(r *Request) { r.Text = "a" },
		"earlier": func(r *Request) { r.Earlier = []Attempt{earlier("a", false)} },
		"repeat":  func(r *Request) { r.Earlier = []Attempt{earlier("a", true)} },
		"warning": func(r *Request) { r.Warnings = []Line{{Value: "a"}} },
		"detail":  func(r *Request) { r.Details = []Line{{Value: "a"}} },
		"part":    func(r *Request) { r.Parts = []Part{{Item: "a"}} },
		"price":   func(r *Request) { r.Parts = []Part{{Item: "a", Amount: roubles("1")}} },
	} {
		r := aBill()
		change(&r)
		assert.Equal(t, seen[r.Digest()], "", name)
		seen[r.Digest()] = name
	}
}
