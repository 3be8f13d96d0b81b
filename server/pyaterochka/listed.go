package pyaterochka

import (
	"errors"
	"net/http"
	"sync"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
)

// listedPrices remembers the products that this server has listed, each with the
// price of its unit. It is never a source of prices: it lets a tool say that a price
// has changed since, and tell a wrong id from a route that has moved.
type listedPrices struct {
	mu   sync.Mutex
	byID map[upstream.ID]upstream.Decimal
}

// maxListed is how many products are remembered before all are forgotten.
const maxListed = 10_000

func (l *listedPrices) note(products ...productView) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID == nil || len(l.byID) > maxListed {
		l.byID = map[upstream.ID]upstream.Decimal{}
	}
	for _, p := range products {
		l.byID[upstream.ID(p.ID)] = p.priceOfUnit()
	}
}

func (l *listedPrices) lookup(id upstream.ID) (price upstream.Decimal, listed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	price, listed = l.byID[id]
	return price, listed
}

// A wrongID is the shop's "not found" for an id that the caller chose. It calls
// for another id, and not for teaching.
type wrongID struct{ cause *upstream.Error }

func (w wrongID) Error() string { return w.cause.Error() }
func (w wrongID) Unwrap() error { return w.cause }

// noSuch words a "not found" as a wrong id. It returns any other error as it is.
func noSuch(err error, message string) error {
	e, ok := errors.AsType[*upstream.Error](err)
	if !ok || e.Code != upstream.ServiceError || e.Status != http.StatusNotFound && e.Status != http.StatusGone {
		return err
	}
	e.Message, e.Next = message, nil
	return wrongID{e}
}

func (v *visit) noSuchProduct(err error, id upstream.ID) error {
	if _, listed := v.listed.lookup(id); listed {
		return err
	}
	return noSuch(err, "The store has no product "+word(id)+". Take a product_id from search_products or plan_shopping.")
}

// isWrongID reports whether [noSuch] has worded an error.
func isWrongID(err error) bool { return errors.As(err, &wrongID{}) }

var errNoSuchOrder = server.Errorf(upstream.ServiceError, "The account has no order with this id or number. Take one from active_orders or order_history.")
