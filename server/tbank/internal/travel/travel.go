// Package travel is what the toolsets of tickets and journeys share: the rail site's
// session, passengers, polling, repeats, and the forms of times and prices.
package travel

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// NotFound is the code of a train, offer, seat or order that is not there, or no longer.
const NotFound = "NOT_FOUND"

// Invalid returns the error for an argument that cannot be used.
func Invalid(format string, args ...any) *server.Error {
	return server.Errorf(upstream.InvalidArgument, format, args...)
}

// CheckDate refuses a day that no calendar has.
func CheckDate(name, date string) error {
	if _, err := time.Parse(time.DateOnly, date); err != nil {
		return Invalid("%s must be a day such as 2027-01-31.", name)
	}
	return nil
}

// When shows a time as it is on the clocks of its place. A time with no zone, a
// bare date and anything unknown stay as they are.
func When(text string) server.Text {
	if t, ok := bank.ParseISO(text); ok {
		return server.Text(t.Format("2006-01-02T15:04-07:00"))
	}
	return server.Text(text)
}

// Price returns an amount in a currency that is roubles unless the bank names another.
func Price(amount upstream.Decimal, currency upstream.Optional[string]) bank.Money {
	if amount.IsAbsent() {
		return bank.Money{}
	}
	return bank.NewMoney(amount.Number(), cmp.Or(bank.Text(currency), "RUB"))
}

// Roubles is [Price] for an amount that comes with no currency, and may be absent.
func Roubles(amount upstream.Optional[upstream.Decimal]) bank.Money {
	return Price(amount.Or(upstream.Decimal{}), upstream.Optional[string]{})
}

// Within reports whether a price is within a tool's max_price, of which none or 0 is any.
func Within(price, most upstream.Decimal) bool {
	return !most.Number().IsPositive() || price.Number().LessThanOrEqual(most.Number())
}

// Texts marks a service's words as such.
func Texts(words upstream.Optional[[]string]) []server.Text {
	var texts []server.Text
	for _, w := range words.Or(nil) {
		texts = append(texts, server.Text(w))
	}
	return texts
}

// Cut returns the first items of a list; a limit of 0 is none.
func Cut[T any](items []T, limit int) ([]T, bank.Page) {
	items, page := bank.Cut(items, 0, limit)
	if page.NextOffset = 0; page.Truncated {
		page.More = fmt.Sprintf("%d of %d shown. For more, call again with a larger limit.", limit, page.Total)
	}
	return items, page
}

// Gaps says what a result lacks because a side request failed, so that it is not
// read as "there is none". Embed it in a result.
type Gaps struct {
	Warnings []string `json:"warnings,omitempty"`
}

// Failed notes that something could not be read if err is not nil, and reports whether it is.
func (g *Gaps) Failed(what string, err error) bool {
	if err != nil {
		g.Warnings = append(g.Warnings, fmt.Sprintf("Could not read %s, which does not mean that there is none. %v", what, server.AsError(err)))
	}
	return err != nil
}

// A Webview is the browser inside the person's app, as payment pages are told of it.
type Webview struct {
	Agent         string
	Width, Height int64
}

// WebviewOf returns the webview of the phone that has logged in, but for what the settings say.
func WebviewOf(s *bank.Session) (Webview, error) {
	config, err := s.Pack.Config()
	if err != nil {
		return Webview{}, err
	}
	device, err := s.Device()
	width, height := device.Points()
	return Webview{
		Agent:  cmp.Or(config.String("webview.user_agent"), device.WebAgent()),
		Width:  cmp.Or(config.Int("webview.screen_width"), int64(width)),
		Height: cmp.Or(config.Int("webview.screen_height"), int64(height)),
	}, err
}
