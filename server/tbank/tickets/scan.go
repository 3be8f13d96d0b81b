package tickets

import (
	"context"
	"fmt"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// A page is one page of a list at the bank.
type page[T any] struct {
	items []T
	total upstream.Optional[int64] // of all pages
}

// A scan reads a list that the bank pages and cannot search.
type scan[T any] struct {
	// size is that of a full page, or 0 if the first is the whole list.
	size, pages int
	fetch       func(page int64) (page[T], error)
	id          func(T) upstream.ID
}

// coverage says how much of the bank's list was read. Embed it in a result.
type coverage struct {
	Scanned    int                      `json:"scanned"`
	Listed     upstream.Optional[int64] `json:"listed_by_bank,omitzero"`
	Incomplete string                   `json:"incomplete,omitzero"`
	PageError  *server.Error            `json:"page_error,omitzero"`
}

// run returns each item once. It reports its progress, and stops when the call is
// cancelled. If a later page fails, it keeps the earlier ones and says so.
func (s scan[T]) run(ctx context.Context) (items []T, c coverage, err error) {
	const unread = " What is missing here may still exist."
	seen := map[upstream.ID]bool{}
	for n := 1; n <= s.pages; n++ {
		p, err := s.fetch(int64(n))
		if failure := server.AsError(err); failure != nil {
			if n == 1 || ctx.Err() != nil || failure.Code == string(upstream.SessionExpired) {
				return nil, c, err
			}
			c.Incomplete, c.PageError = fmt.Sprintf("Page %d failed.", n)+unread, failure
			return items, c, nil
		}
		for _, item := range p.items {
			if id := s.id(item); !seen[id] {
				seen[id], items = true, append(items, item)
			}
		}
		c.Scanned += len(p.items)
		if _, ok := p.total.Get(); ok {
			c.Listed = p.total
		}
		total, known := c.Listed.Get()
		short := known && int64(c.Scanned) < total
		expected := s.pages
		if known && s.size > 0 {
			expected = max(n, min(s.pages, (int(total)+s.size-1)/s.size))
		}
		server.Progress(ctx, n, expected, fmt.Sprintf("%d read", c.Scanned))
		if s.size == 0 || len(p.items) == 0 || !short && (known || len(p.items) < s.size) {
			if short {
				c.Incomplete = "The bank gave fewer than it lists." + unread
			}
			return items, c, nil
		}
	}
	c.Incomplete = fmt.Sprintf("Stopped at pages=%d: call again with more.", s.pages) + unread
	return items, c, nil
}

// first is [bank.Cut] for a tool that has a limit and no offset.
func first[T any](items []T, limit int) ([]T, bank.Page) {
	items, p := bank.Cut(items, 0, limit)
	if p.Truncated {
		p.NextOffset, p.More = 0, fmt.Sprintf("%d of %d shown. For all, call again with limit=%[2]d.", limit, p.Total)
	}
	return items, p
}
