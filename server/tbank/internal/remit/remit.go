// Package remit is what T-Bank's transfers and bills share: a provider's fields,
// the quote of a fee, and the signed request to /v1/pay with its answer.
package remit

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/payapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// The providers that are transfers. Any other is taken for a bill.
const (
	ByPhone = "p2p-anybank"
	Legal   = "transfer-legal"
	Inner   = bank.InnerProvider
)

// The codes of this package's errors.
const (
	NoQuote     = "NO_QUOTE"
	WrongMethod = "WRONG_METHOD"
)

// An Order is a payment to a provider.
type Order struct {
	From     pay.Account
	Amount   upstream.Decimal // from [pay.Kopecks]
	Provider upstream.ID
	Fields   map[string]string
	FromQR   bool
}

// Fee asks the bank what the order would cost on top of its amount. It fails
// unless the answer is a finished quote, in roubles, that adds up and allows the amount.
func (o Order) Fee(ctx context.Context, s *bank.Session) (upstream.Decimal, error) {
	q, err := payapi.New(s.Upstream).PaymentCommission(ctx, payapi.PaymentCommissionArgs{
		AccountID: o.From.ID, Amount: o.Amount, ProviderID: o.Provider, Fields: o.Fields, PaymentType: TypeOf(o.Provider),
	})
	amount := o.Amount.Number()
	least, most := q.Min.Or(o.Amount), q.Max.Or(o.Amount)
	switch {
	case err != nil:
	case q.Unfinished && !o.From.Credit: // from a credit card the bank sets the flag on a finished quote too
		err = server.Errorf(NoQuote, "Nothing was sent: the bank has not finished its quote, so the fee is not known. Check the recipient's details.")
	case q.Currency != "RUB" || q.Fee.Number().IsNegative() || !amount.Add(q.Fee.Number()).Equal(q.Total.Number()):
		err = server.Errorf(NoQuote, "Nothing was sent: the bank quotes a fee of %s and a total of %s, which is not %s roubles and that fee.", q.Fee, q.Total, o.Amount)
	case amount.LessThan(least.Number()):
		err = server.Errorf(payment.BadAmount, "Nothing was sent: the bank takes no less than %s here.", least)
	case amount.GreaterThan(most.Number()):
		err = server.Errorf(payment.BadAmount, "Nothing was sent: the bank takes no more than %s here.", most)
	}
	return q.Fee, err
}

// TypeOf returns the type under which a provider's payment is quoted.
func TypeOf(provider upstream.ID) payapi.PaymentCommissionArgsPaymentType {
	if provider == ByPhone || provider == Legal || provider == Inner {
		return payapi.PaymentCommissionArgsPaymentTypeTransfer
	}
	return payapi.PaymentCommissionArgsPaymentTypePayment
}

// Key returns the order's key. recipient is what, with the amount, makes two orders to a provider the same.
func (o Order) Key(recipient ...string) string {
	return pay.Key("pay", append([]string{string(o.Provider), o.Amount.String()}, recipient...)...)
}

// Quote gets the fee and prepares the request. The caller adds the title and the lines.
func (o Order) Quote(ctx context.Context, s *bank.Session, d *pay.Desk, key string) (pay.Quote, error) {
	fee, err := o.Fee(ctx, s)
	if err != nil {
		return pay.Quote{}, err
	}
	q := pay.Quote{From: o.From, Amount: o.Amount.Number(), Fee: fee, Key: key, Payees: o.payees(), Late: []string{RefUserPayment}}
	id, err := userPaymentID(d.Journal, q.Key)
	if err != nil {
		return pay.Quote{}, err
	}
	q.Refs = map[string]string{RefProvider: string(o.Provider), RefUserPayment: id}
	q.Charge, err = o.prepare(ctx, s, upstream.ID(id))
	return q, err
}

// payees returns all that names the recipient. A company can be paid by its bank
// details or as a provider, and the two may share only a name or a customer number.
func (o Order) payees() (payees []string) {
	if TypeOf(o.Provider) == payapi.PaymentCommissionArgsPaymentTypePayment {
		payees = append(payees, payment.Payee("provider", string(o.Provider)))
	}
	for _, field := range []string{"pointer", "bankAcnt", "inn", "addressee", "account", "bankContract"} {
		if value := o.Fields[field]; value != "" {
			payees = append(payees, payment.Payee(value))
		}
	}
	return payees
}

func (o Order) prepare(ctx context.Context, s *bank.Session, id upstream.ID) (payment.Charge, error) {
	device, err := s.Device()
	if err != nil {
		return payment.Charge{}, err
	}
	a := payapi.TransferPayArgs{
		AccountID: o.From.ID, Amount: o.Amount, ProviderID: o.Provider, Fields: o.Fields, UserPaymentID: id,
		Height: int64(device.Height), Width: int64(device.Width), Language: device.Language, Timezone: int64(device.UTCOffset()),
	}
	if o.FromQR {
		a.PaidByPhoto = upstream.Some("QR")
	}
	switch o.Provider {
	case ByPhone:
		return Charge(payapi.New(s.Upstream).TransferPay(ctx, a))
	case Inner:
		return Charge(payapi.New(s.Upstream).TransferInnerPay(ctx, payapi.TransferInnerPayArgs(a)))
	case Legal:
		return Charge(payapi.New(s.Upstream).TransferLegalPay(ctx, payapi.TransferLegalPayArgs(a)))
	}
	return Charge(payapi.New(s.Upstream).BillPay(ctx, payapi.BillPayArgs(a)))
}

// retryWindow is how long after its first use a payment's id is used again. Later
// it is a new payment, and a bank that replayed its first answer would report it paid.
const retryWindow = 15 * time.Minute

// userPaymentID returns the id by which the bank is said to tell a retry from a
// new payment. A prompt retry of an open attempt takes that attempt's, unless it
// has been paid under since. Any other payment gets the time, moved past every
// recent id, so that two never share one.
func userPaymentID(j *payment.Journal, key string) (string, error) {
	recent, err := j.Recent()
	var retried string
	id := time.Now().UnixMilli()
	for _, a := range recent {
		used, _ := strconv.ParseInt(a.Refs[RefUserPayment], 10, 64) // 0 if it has none
		id = max(id, used+1)
		if a.Key == key && a.State.Open() {
			retried = a.Refs[RefUserPayment]
		}
	}
	for _, a := range recent {
		spent := a.State == payment.Paid || time.Since(a.Started) > retryWindow
		if spent && a.Refs[RefUserPayment] == retried {
			retried = ""
		}
	}
	return cmp.Or(retried, strconv.FormatInt(id, 10)), err
}
