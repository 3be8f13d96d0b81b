package grocery

import (
	"context"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

type checkoutArgs struct {
	outlet
	DryRun      bool             `json:"dry_run,omitzero" about:"Only get the sum"`
	ExpectedSum upstream.Decimal `json:"expected_sum,omitzero" min:"0" about:"The sum that the user was told"`
	AccountID   upstream.ID      `json:"account_id,omitzero" about:"By default, the last one used for groceries"`
	Force       bool             `json:"force,omitzero" about:"Order the same goods again"`
}

type checkoutResult struct {
	*pay.Receipt
	DryRun  bool        `json:"dry_run,omitzero"`
	Sum     bank.Money  `json:"sum_to_pay,omitzero"`
	Store   server.Text `json:"store,omitzero"`
	Address server.Text `json:"address,omitzero"`
	Lines   []line      `json:"lines"`
	Dropped []line      `json:"dropped_by_the_store,omitempty"`
}

// A till runs checkouts. Whoever has the turn owns its fields.
type till struct {
	tools
	page *page
	// last is the newest offer that has not been ordered.
	last offer
}

func (t *till) checkout(ctx context.Context, a checkoutArgs) (checkoutResult, error) {
	if err := a.check(); err != nil {
		return checkoutResult{}, err
	}
	done, err := t.turn(ctx)
	if err != nil {
		return checkoutResult{}, err
	}
	defer done()
	defer t.closePage()
	if a.DryRun {
		o, err := bank.Do(ctx, t.Session, bank.Client, func(ctx context.Context) (offer, error) { return t.offer(ctx, a.outlet, nil) })
		out := o.result()
		out.DryRun, out.Sum = true, bank.Roubles(upstream.Some(o.sum))
		return out, err
	}
	receipt, err := pay.Run(ctx, t.Session, pay.Payment{
		Force: a.Force, AlwaysAsk: true, Level: bank.Client,
		Quote:  func(ctx context.Context, d *pay.Desk) (pay.Quote, error) { return t.quote(ctx, d, a) },
		Verify: t.verify,
	})
	out := t.last.result()
	if out.Receipt = &receipt; receipt.AttemptID != "" {
		t.last = offer{}
	}
	return out, err
}

func (o offer) result() checkoutResult {
	return checkoutResult{Store: server.Text(o.store), Address: o.address, Lines: o.lines, Dropped: o.dropped}
}

func (t *till) closePage() {
	t.page.close()
	t.page = nil
}

// offer opens the page anew, with the session as it is now, and leaves it open for the
// purchase. d is nil in a dry run.
func (t *till) offer(ctx context.Context, at outlet, d *pay.Desk) (offer, error) {
	program, err := t.findBrowser()
	if err != nil {
		return offer{}, err
	}
	c, err := t.readCart(ctx, at.AppID)
	switch problems := c.view(at).Problems; {
	case err != nil:
	case len(c.lines) == 0:
		err = t.emptyCart(at)
	case problems != nil:
		err = problems[0]
	case d != nil: // a repeat needs no browser
		err = d.CheckRepeat(keyOf(at.AppID, c.lines))
	}
	if err != nil {
		return offer{}, err
	}
	t.closePage()
	if t.page, err = t.openPage(program, at.AppID); err != nil {
		return offer{}, err
	}
	o, err := t.page.offer(ctx, at, c)
	if err != nil {
		return offer{}, t.page.explain(err)
	}
	// The store drops a line only once, and the person must still be told of it.
	if o.dropped == nil && o.key() == t.last.key() {
		o.dropped = t.last.dropped
	}
	t.last = o
	return o, nil
}

// noOrderYet stands for the order's id in the charge that is agreed to, and is never sent.
const noOrderYet = "0"

func (t *till) quote(ctx context.Context, d *pay.Desk, a checkoutArgs) (pay.Quote, error) {
	o, err := t.offer(ctx, a.outlet, d)
	if err != nil {
		return pay.Quote{}, err
	}
	from, err := t.account(ctx, d, a.AccountID)
	if err != nil {
		return pay.Quote{}, err
	}
	customer, err := t.page.GroceryWebCustomer(ctx)
	if err != nil && !isCode(err, upstream.ServiceError) { // an order needs no email
		return pay.Quote{}, err
	}
	charge, err := t.page.charge(ctx, o, noOrderYet, from)
	if err != nil {
		return pay.Quote{}, err
	}
	return pay.Quote{
		Request: o.request(d.Language, a.ExpectedSum),
		Charge:  charge, From: from, Amount: o.sum.Number(), Key: o.key(), Same: o.repeats, Refs: map[string]string{pay.RefStore: string(o.AppID)},
		Payees: []string{payment.Payee("store", string(o.AppID))}, Goods: o.goods(),
		Terms: string(o.PointID), Late: []string{"order_id"},
		Setup: func(ctx context.Context) (payment.Charge, map[string]string, error) {
			return t.page.order(ctx, o, customer.Email.Or(""), from)
		},
	}, nil
}

// account returns the account wanted, or else the one that last paid for groceries.
// If there is none, or it has been closed, the person picks.
func (t *till) account(ctx context.Context, d *pay.Desk, wanted upstream.ID) (pay.Account, error) {
	if wanted != "" {
		return d.Account(ctx, wanted)
	}
	last, err := t.page.GroceryWebAccount(ctx)
	if err != nil && !isCode(err, upstream.ServiceError) {
		return pay.Account{}, err
	}
	from, err := d.Account(ctx, last.AccountID.Or(""))
	if err != nil && server.AsError(err).Code == pay.NoSourceAccount {
		return d.Account(ctx, "")
	}
	return from, err
}

// charge prepares the payment of an order, for the offer's sum and no other.
func (p *page) charge(ctx context.Context, o offer, orderID upstream.ID, from pay.Account) (payment.Charge, error) {
	prepared, err := p.GroceryWebPay(ctx, groceryapi.GroceryWebPayArgs{AppID: o.AppID, OrderID: orderID, AccountID: from.ID, Amount: o.sum})
	if err != nil {
		return payment.Charge{}, err
	}
	return payment.NewCharge(prepared, func(r groceryapi.GroceryWebPayResult, err error) payment.Outcome {
		if err != nil || r.Status.Or("") != "SUCCESS" {
			return payment.Outcome{State: payment.Unknown}
		}
		paid := payment.Outcome{State: payment.Paid}
		if id := bank.Text(r.PaymentID); id != "" {
			paid.Refs = map[string]string{pay.RefPayment: string(id)}
		}
		return paid
	}), nil
}

// order places the order, and returns the charge for it. One that is not paid cancels itself.
func (p *page) order(ctx context.Context, o offer, email string, from pay.Account) (payment.Charge, map[string]string, error) {
	placed, err := p.GroceryWebOrderCreate(ctx, groceryapi.GroceryWebOrderCreateArgs{AppID: o.AppID, Sum: o.sum, Email: bank.Given(email)})
	id := placed.OrderID.Or("")
	if err == nil && id == "" {
		err = server.Errorf(upstream.OutcomeUnknown, "The order was sent once, and the bank's answer has no id for it.")
	}
	if e := server.AsError(err); e != nil && e.Code == string(upstream.OutcomeUnknown) {
		e.Message += " No payment was sent. Look for it in the user's orders."
		err = e
	}
	if err != nil {
		return payment.Charge{}, nil, err
	}
	charge, err := p.charge(ctx, o, id, from)
	return charge, map[string]string{pay.RefOrder: string(id)}, err
}

// verify reads the order back, since a lost answer may hide a payment.
func (t *till) verify(ctx context.Context, a payment.Attempt) payment.Outcome {
	id := upstream.ID(a.Refs[pay.RefOrder])
	if id == "" {
		return payment.Outcome{}
	}
	o, err := t.page.GroceryWebOrder(ctx, groceryapi.GroceryWebOrderArgs{AppID: upstream.ID(a.Refs[pay.RefStore]), OrderID: id})
	if err != nil {
		return payment.Outcome{}
	}
	return outcomeOf(o.Status, o.PaymentID)
}
