// Package locale words what a person reads in Russian or English: texts, sums
// and times. What a model or a script reads is always English.
package locale

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// A Language is Russian, which is the zero value, or English.
type Language uint8

// The languages.
const (
	Russian Language = iota
	English
)

// Parse returns the language of a setting: English for "en", and otherwise Russian.
func Parse(setting string) Language {
	if setting == "en" {
		return English
	}
	return Russian
}

// System returns the language of the person's locale, given [os.Getenv]: Russian
// if the locale is Russian or there is none, and otherwise English.
func System(getenv func(string) string) Language {
	name := cmp.Or(getenv("LC_ALL"), getenv("LC_MESSAGES"), getenv("LANG"), "ru")
	if strings.HasPrefix(name, "ru") {
		return Russian
	}
	return English
}

// String returns "ru" or "en", as a setting has it.
func (l Language) String() string { return l.Say(Words{RU: "ru", EN: "en"}) }

// Words are one text in both languages.
type Words struct{ RU, EN string }

// Verbatim returns a text that is the same in both languages, such as a name.
func Verbatim(text string) Words { return Words{RU: text, EN: text} }

// Say returns the words in the language.
func (l Language) Say(w Words) string {
	if l == English {
		return w.EN
	}
	return w.RU
}

// Sayf is Say for words that are a format.
func (l Language) Sayf(format Words, args ...any) string { return fmt.Sprintf(l.Say(format), args...) }

// Roubles writes a sum to the kopeck: 1 234,50 ₽ or 1,234.50 RUB.
func (l Language) Roubles(amount decimal.Decimal) string {
	whole, kopecks, _ := strings.Cut(amount.Abs().StringFixed(2), ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + l.Say(Words{RU: " ", EN: ","}) + whole[i:]
	}
	if amount.IsNegative() {
		whole = "-" + whole
	}
	return l.Sayf(Words{RU: "%s,%s ₽", EN: "%s.%s RUB"}, whole, kopecks)
}

var (
	russianMonths = [...]string{"января", "февраля", "марта", "апреля", "мая", "июня", "июля", "августа", "сентября", "октября", "ноября", "декабря"}
	russianDays   = [...]string{"вс", "пн", "вт", "ср", "чт", "пт", "сб"}
)

// Time writes a time as the clock in its own zone shows it: "пт, 2 января 2026, 19:30"
// or "Fri, 2 January 2026, 19:30".
func (l Language) Time(t time.Time) string {
	if l == English {
		return t.Format("Mon, 2 January 2006, 15:04")
	}
	return fmt.Sprintf("%s, %d %s %s", russianDays[t.Weekday()], t.Day(), russianMonths[t.Month()-1], t.Format("2006, 15:04"))
}

// isoLayouts are the ways in which services write a time.
var isoLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04"}

func parseISO(text string) (t time.Time, ok bool) {
	for _, layout := range isoLayouts {
		t, err := time.Parse(layout, text)
		if err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// When is [Language.Time] for a service's ISO 8601 time, which is taken for the
// local time of the place. One in UTC says so. Any other text stays as it is.
func (l Language) When(text string) string {
	t, ok := parseISO(text)
	switch {
	case !ok:
		return text
	case strings.HasSuffix(text, "Z"):
		return l.Time(t) + " UTC"
	}
	return l.Time(t)
}

// Between is [Language.When] for a start and an end, which may be "". It names a day once.
func (l Language) Between(start, end string) string {
	if end == "" {
		return l.When(start)
	}
	day := len(time.DateOnly)
	until, ok := parseISO(end)
	if ok && strings.HasPrefix(start, end[:day]) && !strings.HasSuffix(end, "Z") {
		return l.When(start) + "–" + until.Format("15:04")
	}
	return l.When(start) + " – " + l.When(end)
}

// Ago says how long ago something was, such as "5 мин назад" or "3 h ago".
func (l Language) Ago(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return l.Say(Words{RU: "только что", EN: "just now"})
	case d < time.Hour:
		return l.Sayf(Words{RU: "%d мин назад", EN: "%d min ago"}, d/time.Minute)
	case d < 2*day:
		return l.Sayf(Words{RU: "%d ч назад", EN: "%d h ago"}, d/time.Hour)
	}
	return l.Sayf(Words{RU: "%d дн. назад", EN: "%d days ago"}, d/day)
}
