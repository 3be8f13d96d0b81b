package standin

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/shopspring/decimal"
)

// Second is a second current account in roubles. It exists once [Bank.SetBalance] has named it.
const Second = "5007654321"

// A Charge is money that has left an account.
type Charge struct {
	Account string
	// Total includes any fee.
	Total decimal.Decimal
	// Kind names the flow, such as p2p-anybank or grocery, and To what was paid: a phone, an account or an order's id.
	Kind, To string
	// Description is shown in the account's operations.
	Description string
	// PaymentID is given by the bank.
	PaymentID string
}

// debit is the only way in which money leaves the bank. It moves the balance, and
// adds a charge and an operation. It drops no repeat, since nothing shows that the
// real bank does. ok is false, and nothing changes, if the account cannot pay.
func (b *Bank) debit(c Charge) (paymentID string, ok bool) {
	balance, exists := b.balances[c.Account]
	if !exists || c.Account == Dollars || !c.Total.IsPositive() || balance.LessThan(c.Total) {
		return "", false
	}
	c.PaymentID = cmp.Or(c.PaymentID, b.newPaymentID())
	b.balances[c.Account] = balance.Sub(c.Total)
	b.charges = append(b.charges, c)
	b.book(c, "Debit")
	if c.Kind == innerProvider {
		arrival := c
		arrival.Account = c.To
		b.balances[c.To] = b.balances[c.To].Add(c.Total)
		b.book(arrival, "Credit")
	}
	return c.PaymentID, true
}

// refund gives money back to an account. The charge stays on record.
func (b *Bank) refund(account string, total decimal.Decimal, description string) {
	b.balances[account] = b.balances[account].Add(total)
	b.book(Charge{Account: account, Total: total, Description: description, PaymentID: b.newPaymentID()}, "Credit")
}

func (b *Bank) newPaymentID() string {
	b.payments++
	return strconv.FormatInt(880_000_000_000+b.payments, 10)
}

const innerProvider = "transfer-inner"

// paymentOperation comes before a payment's id in that of its operation.
const paymentOperation = "9"

func (b *Bank) book(c Charge, kind string) {
	b.operations = slices.Insert(b.operations, 0, operation{
		id: paymentOperation + c.PaymentID, account: c.Account, kind: kind, amount: c.Total.String(), currency: "RUB",
		description: c.Description, category: "Платежи", time: b.now(), inner: c.Kind == innerProvider,
	})
}

// Charges returns every charge so far, the oldest first.
func (b *Bank) Charges() []Charge {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.charges)
}

// Balance returns what an account holds.
func (b *Bank) Balance(account string) decimal.Decimal {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.balances[account]
}

// SetBalance sets what an account holds.
func (b *Bank) SetBalance(account string, balance decimal.Decimal) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.balances[account] = balance
}

// Intercept puts f between the network and the bank, to lose or change what passes.
// Each request has been recorded by then. A nil f takes it away.
func (b *Bank) Intercept(f func(w http.ResponseWriter, req *http.Request, bank http.Handler)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.intercept = f
}
