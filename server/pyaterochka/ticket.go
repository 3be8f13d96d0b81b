package pyaterochka

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

const maxTokenLife = 15 * time.Minute

// A ticket is the record of the latest ready preview. The token itself is not
// kept, and the fingerprint is keyed by it, so the record gives away neither a way
// to pay nor anything about the address.
type ticket struct {
	TokenHash   []byte           `json:"token_sha256"`
	Issued      time.Time        `json:"issued"`
	Expires     time.Time        `json:"expires"`
	CartID      upstream.ID      `json:"cart_id"`
	MethodID    upstream.ID      `json:"payment_method_id"`
	Total       upstream.Decimal `json:"total"`
	Revised     floor            `json:"revised,omitzero"`
	SlotTimes   string           `json:"slot_times,omitzero"` // for the dialog
	Fingerprint []byte           `json:"fingerprint"`
}

func newTicket(co checkout, slot slotView, life time.Duration) (t *ticket, token string, err error) {
	token = rand.Text()
	hash, now := sha256.Sum256([]byte(token)), time.Now().UTC()
	fingerprint, err := co.fingerprint(token)
	return &ticket{
		hash[:], now, now.Add(min(life, maxTokenLife)),
		co.cart.ID, co.method.id, roubles(co.cart.Total.Number()), co.revised, slot.times(), fingerprint,
	}, token, err
}

// admits returns why a token does not open the ticket, which may be nil. A token
// that was good when the person was asked does not expire while they think.
func (t *ticket) admits(token string, answered bool) error {
	hash, now := sha256.Sum256([]byte(token)), time.Now()
	switch {
	case t == nil || !hmac.Equal(hash[:], t.TokenHash):
		return server.Errorf(codeTokenInvalid, "Nothing was sent: the token has been used, was voided by a change, or is not the latest preview's. "+
			"If confirm_order has been called with it, see active_orders before anything else. Otherwise call checkout_preview.")
	case answered:
	case !now.Before(t.Expires) || now.Before(t.Issued): // a clock that is put back must not prolong it
		return server.Errorf(codeTokenInvalid, "Nothing was sent: the token has expired. Call checkout_preview.")
	}
	return nil
}

// fingerprint sums up every field that kalka reads of the cart (its version,
// lines, sums, address, comment and delivery), and how it is to be paid for.
func (co checkout) fingerprint(token string) ([]byte, error) {
	c := *co.cart
	c.Lines = slices.SortedStableFunc(slices.Values(c.Lines), func(a, b api.CartGetResultBasketLine) int { return cmp.Compare(a.ProductID, b.ProductID) })
	terms := struct {
		Cart   cart
		Made   choices
		Method []string
	}{Cart: c, Made: co.made}
	if m := co.method; m != nil {
		terms.Method = []string{string(m.id), m.typ, m.name, m.operation()}
	}
	mac := hmac.New(sha256.New, []byte(token))
	err := json.MarshalWrite(mac, terms, jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true))
	return mac.Sum(nil), err
}
