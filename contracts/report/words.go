package report

import (
	"fmt"
	"strings"
)

// Count words a number of things: "1 route", "2 routes".
func Count(n int, thing string) string {
	switch stem, consonantY := strings.CutSuffix(thing, "ry"); {
	case n == 1:
		return "1 " + thing
	case consonantY:
		return fmt.Sprintf("%d %sries", n, stem)
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func each[T any](list []T, word func(T) string) []string {
	words := make([]string, len(list))
	for i, item := range list {
		words[i] = word(item)
	}
	return words
}
