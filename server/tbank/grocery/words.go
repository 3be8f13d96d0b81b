package grocery

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kalka-mcp/kalka/server/internal/russian"
)

var (
	// These are the starts of words, as russian.Words gives them.
	preparedMarks = strings.Fields("готов салат суп котлет запечен жарен варен отварн тушен гриль маринов консерв соус пюре наггетс сэндвич пирог чипс")
	driedMarks    = strings.Fields("сушен сух молот вялен гранулир порош сублим приправ")
	spiceMarks    = strings.Fields("приправ специ пряност соль паприк кориц куркум карри кориандр зира тмин гвоздик мускат кардамон ванил лавров орегано шафран бадьян хмели дрожж разрыхлит желатин")
)

// matches counts the words of a query that a name has.
func matches(query, name []string) (n int) {
	for _, word := range query {
		if slices.ContainsFunc(name, func(other string) bool { return russian.SameWord(word, other) }) {
			n++
		}
	}
	return n
}

// percent is the share of a query's words that a name has, from 0 to 100.
func percent(query, name []string) int {
	if len(query) == 0 {
		return 0
	}
	return (100*matches(query, name) + len(query)/2) / len(query)
}

func marked(words, marks []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(word, mark) })
	})
}

// quantity matches an amount that stands by itself, such as "200 г", "1/2 ч. л." or
// "по вкусу". A percentage is a kind of the good, and is left alone.
var quantity = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[\s(,:—–-])(` +
		`[\d½¼¾]+([.,/–-]\d+)?\s*(кг|гр?|грамм\pL*|мл|л|литр\pL*|шт|штук\pL*|уп|упаков\pL*|пач\pL*|банк\pL*|пуч\pL*|зубч\pL*|стакан\pL*|(ст|ч)\.?\s*л(ож\pL*)?|kg|g|ml|l|pcs)?\.?` +
		`|по вкусу|щепотк\pL*)([\s)]|,\s|,?$)`)
})

// withoutQuantity returns what an ingredient is, and not how much of it.
func withoutQuantity(ingredient string) string {
	for quantity().MatchString(ingredient) {
		ingredient = quantity().ReplaceAllString(ingredient, " ")
	}
	return strings.Trim(strings.Join(strings.Fields(ingredient), " "), " ,:—–-")
}
