package grocery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// keyKind starts the key of every checkout in the journal.
const keyKind = "grocery"

// keyOf is the same for the same goods from the same retailer, whatever they cost.
func keyOf(appID upstream.ID, lines []line) string {
	var parts []string
	for _, l := range lines {
		parts = append(parts, fmt.Sprintf("%s×%s", l.ID, l.Count))
	}
	slices.Sort(parts)
	return pay.Key(keyKind, append(parts, string(appID))...)
}

func (o offer) key() string { return keyOf(o.AppID, o.lines) }

func isCheckout(a payment.Attempt) bool { return strings.HasPrefix(a.Key, keyKind) }

func (p outlet) made(a payment.Attempt) bool {
	return isCheckout(a) && a.Refs[pay.RefStore] == string(p.AppID)
}

// repeats reports whether an attempt was for the offer's goods, or for its sum, at its retailer.
func (o offer) repeats(a payment.Attempt) bool {
	return a.Key == o.key() || o.made(a) && a.Amount.Equal(o.sum.Number())
}

// recent returns the checkouts at a retailer that are open, or were paid in the last day, the newest first.
func (t tools) recent(at outlet) ([]payment.Attempt, error) {
	return pay.JournalOf(t.Session).BlockingFunc(pay.Limits, at.made)
}

// emptyCart words an empty cart. An order empties it, so this is what a retry meets.
func (t tools) emptyCart(at outlet) error {
	recent, err := t.recent(at)
	if err != nil {
		return err
	}
	if len(recent) == 0 {
		return server.Errorf(cartEmpty, "The cart at this store is empty. Fill it with grocery_add_to_cart.")
	}
	e := server.Errorf(cartEmpty, "The cart at this store is empty. Attempt %s may have ordered it, and is %s. "+
		"Tell the user, and fill the cart again only if they want another order.", recent[0].ID, recent[0].State)
	e.Details = pay.ReceiptOf(recent[0])
	return e
}

// goods returns the digests by which a basket much like the offer's is recognised.
func (o offer) goods() []string {
	var ids []string
	for _, l := range o.lines {
		ids = append(ids, string(o.AppID+" "+l.ID))
	}
	return payment.Goods(ids...)
}
