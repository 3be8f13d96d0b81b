package grocery

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var (
	withoutYo  = strings.NewReplacer("ё", "е", "Ё", "Е")
	joined     = strings.NewReplacer("'", "", "’", "", "`", "")
	smallWords = strings.Fields("в во на с со из изо для без по от до к ко и под над при у о об за")

	// These are the starts of words, as wordsOf gives them.
	preparedMarks = strings.Fields("готов салат суп котлет запечен жарен варен отварн тушен гриль маринов консерв соус пюре наггетс сэндвич пирог чипс")
	driedMarks    = strings.Fields("сушен сух молот вялен гранулир порош сублим приправ")
	spiceMarks    = strings.Fields("приправ специ пряност соль паприк кориц куркум карри кориандр зира тмин гвоздик мускат кардамон ванил лавров орегано шафран бадьян хмели дрожж разрыхлит желатин")
)

// wordsOf splits a name or a query into words that can be compared.
func wordsOf(text string) []string {
	words := strings.FieldsFunc(joined.Replace(withoutYo.Replace(strings.ToLower(text))), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(smallWords, word) })
}

// sameWord lets Russian endings differ. A word of a letter or two, such as the
// unit in "1 л", is the start of too many others, and so matches only itself.
func sameWord(a, b string) bool {
	const stem, tiny = 5, 2
	short, long := []rune(a), []rune(b)
	if len(short) > len(long) {
		short, long = long, short
	}
	if len(short) <= tiny {
		return a == b
	}
	n := min(len(short), stem)
	return slices.Equal(short[:n], long[:n])
}

// matches counts the words of a query that a name has.
func matches(query, name []string) (n int) {
	for _, word := range query {
		if slices.ContainsFunc(name, func(other string) bool { return sameWord(word, other) }) {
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

// loosenings returns ever wider searches for a phrase: itself, its first word, and
// that word less one and two letters.
func loosenings(phrase string) []string {
	words := wordsOf(phrase)
	if len(words) == 0 {
		return nil
	}
	queries := []string{phrase}
	if len(words) > 1 {
		queries = append(queries, words[0])
	}
	const shortest = 3
	first := []rune(words[0])
	for n := len(first) - 1; n >= max(shortest, len(first)-2); n-- {
		queries = append(queries, string(first[:n]))
	}
	return queries
}
