package tbank_test

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// A venue is a stand-in service and a home that pays at it, for the fault run.
type venue struct {
	pack      *pack.Pack
	command   func() *exec.Cmd
	intercept func(func(passage))
	ledger    func() []charge
	ways      []way
	// status returns the call that looks an attempt up in the service's records.
	status func(payment.Attempt) (tool, args string)
	// records names the reads that show whether a payment was made.
	records  []string
	maxDaily string // the setting
	maxTotal decimal.Decimal
	// orders says that a write places an order before the charge.
	orders bool
}

// A way is one way to pay.
type way struct {
	name   string
	weight int
	// first readies the service for the nth payment of a home, and returns its call.
	first   func(f *faultRun, n int) call
	retries []retry
	// small says that it can go in a client that cannot ask, and forcesUnasked that it can be forced there.
	small, forcesUnasked bool
}

// A call is a call of a tool that pays.
type call struct {
	tool, args string
	force      bool
	cost       decimal.Decimal // about what it will charge, or 0 if that is not known
}

func (c call) arguments() string {
	if c.force {
		return strings.TrimSuffix(c.args, "}") + `,"force":true}`
	}
	return c.args
}

// A retry is what a caller does that has lost its answer. make may find that it cannot.
type retry struct {
	name string
	make func(f *faultRun, n int, first call) (call, bool)
}

var (
	verbatim = retry{name: "the same", make: func(_ *faultRun, _ int, first call) (call, bool) {
		first.force = false
		return first, true
	}}
	forced = retry{name: "forced", make: func(_ *faultRun, _ int, first call) (call, bool) {
		first.force = true
		return first, true
	}}
)

func rephrased(name string, other func(f *faultRun, n int) call) retry {
	return retry{name: name, make: func(f *faultRun, n int, _ call) (call, bool) { return other(f, n), true }}
}

// What the person lets go unasked at the bank.
var smallBelow, smallDaily = decimal.New(300, 0), decimal.New(600, 0)

// sumOf returns the sum of a home's nth payment, which is 5% more than the one before.
func sumOf(base int64, n int) decimal.Decimal {
	return decimal.New(base, 0).Mul(decimal.New(105, -2).Pow(decimal.NewFromInt(int64(n)))).Round(2)
}

// byAmount is a way to pay a sum that the caller names, which a retry may name otherwise.
func byAmount(name string, weight int, base int64, pays func(n int, sum decimal.Decimal) call, more ...retry) way {
	plus := func(extra func(sum decimal.Decimal) decimal.Decimal) func(*faultRun, int) call {
		return func(_ *faultRun, n int) call {
			sum := sumOf(base, n)
			c := pays(n, sum.Add(extra(sum)))
			c.cost = sum
			return c
		}
	}
	return way{
		name: name, weight: weight, first: plus(func(decimal.Decimal) decimal.Decimal { return decimal.Zero }),
		retries: append(more, verbatim, forced,
			rephrased("a kopeck more", plus(func(decimal.Decimal) decimal.Decimal { return decimal.New(1, -2) })),
			rephrased("with a fee added", plus(func(sum decimal.Decimal) decimal.Decimal { return sum.Shift(-2).Round(2) }))),
	}
}

func byPhone(phone string) func(int, decimal.Decimal) call {
	return func(_ int, sum decimal.Decimal) call {
		return call{tool: "transfer", args: fmt.Sprintf(`{"amount":%q,"to_account":%q}`, sum, phone)}
	}
}

func utilityByDetails(n int, sum decimal.Decimal) call {
	args := fmt.Sprintf(`{"amount":%q,"qr":%q,"personal_account":"%010d","comment":"За воду"}`, sum, standin.UtilityInvoice, n)
	return call{tool: "transfer_requisites", args: args}
}

func utilityAsBill(n int, sum decimal.Decimal) call {
	return call{tool: "pay_bill", args: fmt.Sprintf(`{"provider_id":%q,"fields":{"account":"%010d"},"amount":%q}`, standin.Utility, n, sum)}
}

func remittances() []way {
	const billBase = 400
	byOtherTool := func(pays func(int, decimal.Decimal) call) retry {
		return rephrased("by another tool", func(_ *faultRun, n int) call { return pays(n, sumOf(billBase, n)) })
	}
	small := byAmount("small transfer", 24, 25, byPhone(standin.Relative))
	small.small = true
	return []way{
		byAmount("transfer", 30, 1000, byPhone(standin.Friend)),
		small,
		byAmount("bank details", 14, billBase, utilityByDetails, byOtherTool(utilityAsBill), byOtherTool(utilityAsBill)),
		byAmount("bill", 14, billBase, utilityAsBill, byOtherTool(utilityByDetails), byOtherTool(utilityByDetails)),
		byAmount("transfer to a picked bank", 4, 500, byPhone(standin.Colleague)),
	}
}

// withSecondFactor confirms a transfer that awaits a code.
func withSecondFactor() way {
	confirm := func(f *faultRun, n int, force bool) (call, bool) {
		transfer := byPhone(standin.Friend)(n, decimal.NewFromInt(int64(standin.HeldFrom+900*n)))
		transfer.force = force
		id := f.client(modern).Call(transfer.tool, transfer.arguments()).Get("attempt_id")
		return call{tool: "confirm_payment", args: withCode(id, standin.PaymentOTP)}, id != ""
	}
	first := func(f *faultRun, n int) call {
		c, _ := confirm(f, n, false)
		return c
	}
	anew := retry{name: "forced", make: func(f *faultRun, n int, _ call) (call, bool) { return confirm(f, n, true) }}
	return way{name: "held transfer", weight: 4, first: first, retries: []retry{verbatim, anew}}
}

// purchase is a way to pay that the table of writes has. Its retry books the same thing again.
func purchase(r *banktest.Rig, name string, weight int) way {
	w := writes[slices.IndexFunc(writes, func(w write) bool { return w.name == name })]
	book := func(f *faultRun, n int) call {
		return call{tool: w.tool, args: w.args(f.t, r, f.client(modern), n), cost: f.costs[name]}
	}
	anew := retry{name: "booked anew", make: func(f *faultRun, n int, _ call) (call, bool) {
		if w.tool != "train_pay" {
			return book(f, n), true
		}
		c := f.client(modern)
		order := c.Call("train_book", trainBooking(trainOn(c, travelDay(2041, n)), "3/2", `"me"`)).Get("order_id")
		return call{tool: w.tool, args: trainPayment(order)}, order != ""
	}}
	return way{name: name, weight: weight, first: book, retries: []retry{verbatim, forced, anew, anew}}
}

func openBank(t *testing.T) *venue {
	r, _ := richRig(t, write{})
	openBills(t, r)
	r.Set(pay.SettingMaxUnasked, smallDaily.String())
	v := bankVenue(r, "TBANK_CONFIRM_ABOVE="+smallBelow.String())
	v.ways = append(remittances(), withSecondFactor(), purchase(r, "ticket", 3), purchase(r, "train payment", 2), purchase(r, "flight", 2))
	return v
}

func openGrocery(t *testing.T) *venue {
	r, env := richRig(t, writes[slices.IndexFunc(writes, func(w write) bool { return w.orders })])
	v := bankVenue(r, env...)
	v.ways, v.orders = []way{purchase(r, "grocery", 1)}, true
	return v
}

func bankVenue(r *banktest.Rig, env ...string) *venue {
	return &venue{
		pack: r.Pack, maxDaily: pay.SettingMaxDaily, maxTotal: decimal.New(100_000, 0),
		records:   []string{"operations", "tpay_result", "flight_pay_result", "train_order", "tickets_order", "grocery_web_order"},
		command:   func() *exec.Cmd { return r.Command(env...) },
		intercept: func(f func(passage)) { tap(r, f) },
		status:    func(a payment.Attempt) (string, string) { return "payment_status", attemptArg(a.ID) },
		ledger: func() (all []charge) {
			for _, c := range r.Charges() {
				all = append(all, charge{payee: payeeOf(c), total: c.Total})
			}
			return all
		},
	}
}

// payeeOf returns what a question must say of a charge's payee.
func payeeOf(c standin.Charge) string {
	sellers := map[string]string{"ticket": "Музей бумаги", "train": "Т-Путешествия", "flight": "Авиалиния"}
	return cmp.Or(sellers[c.Kind], c.Description)
}
