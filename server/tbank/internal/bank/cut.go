package bank

import (
	"fmt"
	"math"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/cut"
)

// A Page says how much of a list is shown. Embed it in a result.
type Page struct {
	Total      int    `json:"total"`
	Truncated  bool   `json:"truncated"`
	NextOffset int    `json:"next_offset,omitzero"`
	More       string `json:"more,omitzero"`
}

// Cut returns at most limit items from offset on; a limit of 0 is none. The tool
// must take arguments of these two names.
func Cut[T any](items []T, offset, limit int) ([]T, Page) {
	page := Page{Total: len(items)}
	items = items[min(offset, len(items)):]
	if limit > 0 && len(items) > limit {
		items, page.Truncated, page.NextOffset = items[:limit], true, offset+limit
		page.More = fmt.Sprintf("%d of %d shown. For the rest, call again with offset=%d.", limit, page.Total, page.NextOffset)
	}
	return items, page
}

// Shorten cuts text to a number of characters, of which 0 is any, and reports whether it did.
func Shorten(text string, chars int) (string, bool) {
	if runes := []rune(text); chars > 0 && len(runes) > chars {
		return string(runes[:chars]) + "…", true
	}
	return text, false
}

// Excerpt passes on an answer of no known shape, masked, and cut to the tool's
// argument max_chars, of which 0 is any.
func Excerpt(answer upstream.Raw, maxChars int) server.Excerpt {
	if maxChars == 0 {
		maxChars = math.MaxInt32
	}
	e := server.NewExcerpt(answer, maxChars)
	if e.Truncated != nil {
		e.Truncated.More = HowToGetMore(e.Truncated.Bytes, maxChars)
	}
	return e
}

// HowToGetMore says how to see more of an answer of whole bytes that was cut to maxChars.
func HowToGetMore(whole, maxChars int) string {
	switch {
	case whole <= cut.ClientLimit:
		return "For the whole, call again with max_chars=0."
	case maxChars < cut.ClientLimit:
		return fmt.Sprintf("For more, call again with max_chars=%d. The whole is longer than clients take.", cut.ClientLimit)
	}
	return "The whole is longer than clients take. Ask for less, where the arguments allow it."
}

// Fold returns text as it is compared with what a person has typed: in lower
// case, with single spaces, and with е for ё.
func Fold(text string) string {
	return strings.ReplaceAll(strings.ToLower(strings.Join(strings.Fields(text), " ")), "ё", "е")
}
