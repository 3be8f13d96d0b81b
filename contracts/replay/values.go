package replay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// epoch starts the month in which every made-up time lies.
var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// A label is the words of a field's name.
type label []string

func labelOf(at fixtures.Path) label {
	words := redact.Words(at.Name())
	for i, word := range words {
		words[i] = fixtures.Singular(strings.TrimRight(word, "0123456789"))
	}
	return words
}

// ends reports whether the last word is one of a list's.
func (l label) ends(list string) bool { return len(l) > 0 && l[len(l)-1:].has(list) }

// has reports whether any word is one of a list's.
func (l label) has(list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(word string) bool { return slices.Contains(l, word) })
}

func (m *maker) pick(values ...string) string { return values[m.random.IntN(len(values))] }

func (m *maker) between(low, high int) int { return low + m.random.IntN(high-low+1) }

func (m *maker) id() string { return strconv.Itoa(m.between(100_000, 999_999)) }

// keys returns the keys of a map.
func (m *maker) keys(at fixtures.Path) []string {
	keys, first := make([]string, length(at)), m.between(100_000, 999_000)
	for i := range keys {
		keys[i] = strconv.Itoa(first + i)
	}
	return keys
}

func (m *maker) time() time.Time {
	return epoch.Add(time.Duration(m.between(0, 30*24*60)) * time.Minute)
}

// scalar makes the text of a value of a kind, to suit the name of its field.
func (m *maker) scalar(kind fixtures.Kind, at fixtures.Path) string {
	l := labelOf(at)
	switch kind {
	case fixtures.Blank:
		return ""
	case fixtures.Boolean:
		// A client that pages until there is no more must come to an end.
		return strconv.FormatBool(!l.has("error failed more next deleted blocked disabled hidden expired archived cancelled canceled locked"))
	case fixtures.Integer, fixtures.Digits:
		return m.whole(l, at)
	case fixtures.Number, fixtures.Decimal:
		return m.fraction(l)
	case fixtures.UUID:
		r := m.random
		return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Int64N(1<<48))
	case fixtures.Date:
		return m.time().Format(time.DateOnly)
	case fixtures.DateTime:
		return m.time().Format(time.RFC3339)
	case fixtures.URL:
		if l.has("image img photo picture icon avatar logo thumbnail") {
			return "https://replay.example/images/" + m.id() + ".png"
		}
		return "https://replay.example/" + m.id()
	}
	return m.text(l, at)
}

func (m *maker) whole(l label, at fixtures.Path) string {
	n := m.between(1, 99)
	switch {
	case l.has("error") || l.ends("offset skip"):
		n = 0
	case l.ends("id plu sku") || redact.IsIDName(at.Name()):
		return m.id()
	case l.ends("m millisecond milli"): // ms, made singular
		return strconv.FormatInt(m.time().UnixMilli(), 10)
	case l.ends("at timestamp time date created updated"):
		return strconv.FormatInt(m.time().Unix(), 10)
	case l.has("phone"):
		return fmt.Sprintf("120255501%02d", n)
	case l.ends("year"):
		n = epoch.Year()
	case l.ends("page version"):
		n = 1
	case l.ends("count"):
		n = length(nil)
	case l.ends("qty quantity rating month day"):
		n = m.between(1, 5)
	case l.has("price amount total sum cost balance"):
		n *= 50
	}
	return strconv.Itoa(n)
}

func (m *maker) fraction(l label) string {
	switch {
	case l.ends("id"):
		return m.id() + ".0"
	case l.ends("lat latitude lon lng longitude"):
		return fmt.Sprintf("%d.%06d", m.between(30, 59), m.between(0, 999_999))
	case l.has("rating score qty quantity weight step rate version"):
		return fmt.Sprintf("%d.%d", m.between(1, 4), m.between(0, 9))
	}
	return fmt.Sprintf("%d.%s", m.between(19, 999), m.pick("00", "50", "90", "99"))
}

// texts holds plausible values by the last word of a field's name. Contacts are
// from the ranges that are set aside for examples.
var texts = []struct {
	words  string
	values []string
}{
	{"email mail", []string{"buyer@example.com", "owner@example.com"}},
	{"phone mobile tel", []string{"+12025550142", "+12025550187"}},
	{"currency", []string{"RUB"}},
	{"country", []string{"RU"}},
	{"lang language locale", []string{"en"}},
	{"timezone tz", []string{"UTC"}},
	{"city town", []string{"Exampleton", "Sampleford"}},
	{"address street", []string{"1 Example Street", "12 Sample Avenue"}},
	{"status state", []string{"ACTIVE"}},
	{"type kind typename mode", []string{"STANDARD", "REGULAR"}},
	{"color colour", []string{"#2E7D32", "#C62828"}},
	{"unit uom", []string{"pcs"}},
	{"version", []string{"1.0.0"}},
	{"ip", []string{"192.0.2.10"}},
	{"host domain", []string{"replay.example"}},
	{"firstname lastname surname", []string{"Example", "Sample"}},
	{"name title label", []string{"Green tea", "Rye bread", "Whole milk", "Red apples", "Oat flakes", "Olive oil", "Dark chocolate", "Still water"}},
	{"description text message comment body summary note", []string{"A made-up text.", "Nothing here is real."}},
}

func (m *maker) text(l label, at fixtures.Path) string {
	switch name := at.Name(); {
	case redact.IsSecretName(name):
		return "made-up-" + m.id()
	case redact.IsPersonalName(name) && l.ends("name"):
		return "Example"
	case l.ends("url link href path"):
		return "/pages/" + m.id()
	}
	for _, t := range texts {
		if l.ends(t.words) {
			return m.pick(t.values...)
		}
	}
	if l.ends("id slug code key") || redact.IsIDName(at.Name()) {
		return "x" + m.id()
	}
	return strings.Join(slices.Concat([]string{"Sample"}, redact.Words(at.Name()), []string{strconv.Itoa(m.between(1, 99))}), " ")
}
