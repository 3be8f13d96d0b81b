package hartest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A value is JSON text.
type value string

const null value = "null"

func str(s string) value { return value(marshal(s)) }

func integer(n int) value { return value(strconv.Itoa(n)) }

// decimal writes n with its last digits after the point.
func decimal(n, places int) value {
	digits := fmt.Sprintf("%0*d", places+1, n)
	return value(digits[:len(digits)-places] + "." + digits[len(digits)-places:])
}

func array(items []value) value {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return value("[" + strings.Join(texts, ",") + "]")
}

// An object holds members' values by name. An empty value is an absent member.
type object map[string]value

func (o object) value() value {
	members := make([]string, 0, len(o))
	for name, v := range o {
		if v != "" {
			members = append(members, string(str(name)+":"+v))
		}
	}
	slices.Sort(members)
	return value("{" + strings.Join(members, ",") + "}")
}

// A shop makes the random values of one file.
type shop struct {
	*rand.Rand
	marker string
}

var (
	words = strings.Fields(`молоко хлеб сыр чай кофе свежий домашний яблоко гречка масло доставка скидка упаковка
		вкусный отборный мёд рис творог ягоды быстро качество «новинка» 3,2% "эко"`)
	slugs = strings.Fields("dairy bakery tea-and-coffee frozen fruit pet-food household sweets baby-care fish")
)

// between returns a number from low to high, both included.
func (s shop) between(low, high int) int { return low + s.IntN(high-low+1) }

func (s shop) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s shop) hex(digits int) string {
	return fmt.Sprintf("%016x%016x", s.Uint64(), s.Uint64())[:digits]
}

func (s shop) number() string { return strconv.Itoa(s.between(10_000, 9_999_998)) }

func (s shop) uuid() string {
	return s.hex(8) + "-" + s.hex(4) + "-4" + s.hex(3) + "-" + s.pick("8", "9", "a", "b") + s.hex(3) + "-" + s.hex(12)
}

func (s shop) sku() string { return "SKU-" + strings.ToUpper(s.hex(6)) }

func (s shop) secret(kind string) string { return s.marker + "-" + kind + "-" + s.hex(12) }

func (s shop) email() string { return s.secret("email") + "@mail.example" }

func (s shop) phrase(most int) string {
	picked := make([]string, s.between(most/2+1, most))
	for i := range picked {
		picked[i] = s.pick(words...)
	}
	return strings.Join(picked, " ")
}

func (s shop) text(most int) value { return str(s.phrase(most)) }

func stamp(since time.Duration) string { return epoch.Add(since).Format("2006-01-02T15:04:05.000Z") }

func (s shop) when() value { return str(stamp(time.Duration(s.IntN(30_000_000)) * time.Second)) }

func (s shop) nullable(v value) value {
	if s.IntN(10) < 7 {
		return v
	}
	return null
}

func (s shop) optional(v value) value {
	if s.IntN(10) < 6 {
		return v
	}
	return ""
}

func repeat(n int, item func() value) []value {
	items := make([]value, n)
	for i := range items {
		items[i] = item()
	}
	return items
}

// fill makes enough items for about size bytes of JSON, and at least two.
func fill(size int, item func() value) []value {
	const sampled = 8
	sample := repeat(sampled, item)
	n := max(2, size*sampled/len(array(sample)))
	return append(sample, repeat(max(0, n-sampled), item)...)[:n]
}
