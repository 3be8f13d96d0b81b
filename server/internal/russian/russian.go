// Package russian compares what a shopper asks for with the names of goods.
package russian

import (
	"slices"
	"strings"
	"unicode"
)

var (
	withoutYo  = strings.NewReplacer("ё", "е", "Ё", "Е")
	joined     = strings.NewReplacer("'", "", "’", "", "`", "")
	smallWords = strings.Fields("в во на с со из изо для без по от до к ко и под над при у о об за")
)

// Words splits a name or a query into words that can be compared.
func Words(text string) []string {
	words := strings.FieldsFunc(joined.Replace(withoutYo.Replace(strings.ToLower(text))), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(smallWords, word) })
}

// SameWord lets Russian endings differ. A word of a letter or two, such as the
// unit in "1 л", is the start of too many others, and so matches only itself.
func SameWord(a, b string) bool {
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

// Loosenings returns ever wider searches for a phrase: itself, its first word, and
// that word less one and two letters.
func Loosenings(phrase string) []string {
	words := Words(phrase)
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

// WithoutYo spells ё as е, as most names of goods do.
func WithoutYo(text string) string { return withoutYo.Replace(text) }

// SameStem is stricter than [SameWord]: the words differ at most in the vowels
// that end them. It takes «яйца» for «яйцо», and not «сырок» for «сыр».
func SameStem(a, b string) bool {
	const endings = "аеиоуыэюяйь"
	stem := strings.TrimRight(a, endings)
	return a == b || stem != "" && stem == strings.TrimRight(b, endings)
}
