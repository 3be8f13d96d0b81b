package pyaterochka

import (
	"slices"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server/internal/russian"
)

var (
	// measurePattern matches a number that is no part of a word, and what follows it.
	measurePattern = lazyregexp.New(`(^|[^\pL\d])(\d{1,9}(?:[.,]\d{1,6})?)( ?(?:%|\pL+))?`)
	without        = lazyregexp.New(`(^|\PL)без\s+`)
)

// units gives, by its spellings, each unit that measures are compared in, and how many powers of ten lead to it.
var units = []struct {
	spellings, unit string
	shift           int32
}{
	{"% процент процента процентов", "%", 0},
	{"г гр грамм грамма граммов", "г", 0},
	{"кг кило килограмм килограмма килограммов", "г", 3},
	{"мл", "мл", 0},
	{"л литр литра литров", "мл", 3},
	{"шт штук штука штуки", "шт", 0},
}

// A measure is a number in a name, such as the fat or the size of the pack.
type measure struct {
	written, amount decimal.Decimal
	unit            string // "" for a bare number
}

func (m measure) fits(other measure) bool {
	if m.unit == "" {
		return m.written.Equal(other.written)
	}
	return m.unit == other.unit && m.amount.Equal(other.amount)
}

// termsOf splits a query or a name. «Без сахара» becomes one word, so that it is never taken for «с сахаром».
func termsOf(text string) (words []string, measures []measure) {
	text = without.ReplaceAllString(strings.ToLower(text), "${1}без")
	for _, found := range measurePattern.FindAllStringSubmatch(text, -1) {
		number := decimal.RequireFromString(strings.Replace(found[2], ",", ".", 1))
		m, next := measure{written: number}, strings.TrimSpace(found[3])
		for _, u := range units {
			if slices.Contains(strings.Fields(u.spellings), next) {
				m.amount, m.unit, next = number.Shift(u.shift), u.unit, ""
			}
		}
		measures = append(measures, m)
		text = strings.Replace(text, found[0], " "+next+" ", 1)
	}
	return russian.Words(text), measures
}

const doubtOtherThing = "Its name begins with another thing than was asked for."

// matchName rates a product's name against a query, and says why the person should
// look at it, if they should. A name begins with what the thing is: «Шоколад
// молочный» is chocolate, whatever else it mentions.
func matchName(query, name string) (match int, doubt string) {
	asked, wanted := termsOf(query)
	words, measures := termsOf(name)
	exact, terms := 0, len(asked)+len(wanted)
	for _, word := range asked {
		if hasWord(words, word, russian.SameStem) {
			exact++
		} else if hasWord(words, word, russian.SameWord) {
			match++
		}
	}
	for _, m := range wanted {
		if slices.ContainsFunc(measures, m.fits) {
			exact++
		}
	}
	match += 2 * exact
	if len(words) == 0 || !hasWord(asked, words[0], russian.SameStem) {
		return match, doubtOtherThing
	}
	match += 2 * terms
	if exact < terms {
		return match, "Its name has only some of the words that were asked for."
	}
	return match, ""
}

func hasWord(words []string, word string, same func(a, b string) bool) bool {
	return slices.ContainsFunc(words, func(other string) bool { return same(word, other) })
}

// unaskedKind returns the word that says which kind of its thing a product is, unless the
// query has it. That word comes second, and has no capital as a brand would: «Масло сливочное».
func unaskedKind(query, name string) string {
	parts := strings.Fields(name)
	if len(parts) < 2 || strings.IndexFunc(parts[1], unicode.IsLower) != 0 {
		return ""
	}
	asked, _ := termsOf(query)
	words, _ := termsOf(name)
	if len(words) < 2 || hasWord(asked, words[1], russian.SameStem) {
		return ""
	}
	return words[1]
}

// otherWords returns the words of a query, after its first, that may name the thing: «чёрный хлеб» is bread.
func otherWords(query string) []string {
	const most = 2
	words, _ := termsOf(query)
	words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "без") })
	return words[min(len(words), 1):min(len(words), 1+most)]
}
