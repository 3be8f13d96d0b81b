package pyaterochka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/sums"
)

// A wantedLine is one product to add.
type wantedLine struct {
	id       upstream.ID
	name     server.Text
	quantity upstream.Decimal
	// rounds lets the quantity go to the nearest step: an order may hold goods as they were weighed.
	rounds bool
	// price is that of a piece or a kilogram as the person last saw it, if that is known.
	price upstream.Decimal
}

type addedView struct {
	ProductID server.Text      `json:"product_id"`
	Name      server.Text      `json:"name,omitzero"`
	Quantity  upstream.Decimal `json:"quantity"`
	Unit      server.Text      `json:"unit"`
	Note      string           `json:"note,omitzero"`
}

type notAddedView struct {
	ProductID server.Text      `json:"product_id"`
	Name      server.Text      `json:"name,omitzero"`
	Quantity  upstream.Decimal `json:"quantity,omitzero"`
	Code      string           `json:"code"`
	Reason    string           `json:"reason"`
}

// A priceChangeView compares the prices of a piece or a kilogram.
type priceChangeView struct {
	ProductID server.Text      `json:"product_id"`
	Name      server.Text      `json:"name,omitzero"`
	Was       upstream.Decimal `json:"was"`
	Now       upstream.Decimal `json:"now"`
	Unit      server.Text      `json:"per"`
}

type additionsView struct {
	Added    []addedView    `json:"added"`
	NotAdded []notAddedView `json:"not_added"`
	// Unclear is the line that was sent when the work stopped, and may be in the cart.
	Unclear      *notAddedView     `json:"unclear,omitzero"`
	PriceChanges []priceChangeView `json:"price_changes"`
	Cart         *cartView         `json:"cart,omitzero"`
}

// codeNotTried marks the lines after the one at which the work stopped.
const codeNotTried = "NOT_TRIED"

type addManyArgs struct {
	Items []addArgs `json:"items" min:"1" max:"100"`
}

func (v *visit) addMany(ctx context.Context, a addManyArgs) (additionsView, error) {
	var wanted []wantedLine
	for _, item := range a.Items {
		price, _ := v.listed.lookup(item.ProductID)
		wanted = append(wanted, wantedLine{id: item.ProductID, quantity: item.Quantity, price: price})
	}
	return v.addLines(ctx, wanted)
}

func (v *visit) reorder(ctx context.Context, a orderArgs) (additionsView, error) {
	o, err := v.findOrder(ctx, a.OrderID)
	if err != nil {
		return additionsView{}, err
	}
	if o.isCart() {
		return additionsView{}, server.Errorf(upstream.InvalidArgument, "That is the cart, not an order. See order_history.")
	}
	var wanted []wantedLine
	for _, l := range v.withLines(ctx, o).show().Items {
		wanted = append(wanted, wantedLine{id: upstream.ID(l.ProductID), name: l.Name, quantity: l.Quantity, rounds: true, price: l.priceOfUnit()})
	}
	if len(wanted) == 0 {
		return additionsView{}, server.Errorf(codeUnavailable, "The shop shows no goods in that order, so nothing was added.").
			Then(v.pack.TeachCommand("order_get"))
	}
	return v.addLines(ctx, wanted)
}

// addLines adds each line by a gated write of its own, and reads the cart after each.
// It goes on past a line that cannot be had. It stops at anything else, with an
// error whose details say how far it got.
func (v *visit) addLines(ctx context.Context, wanted []wantedLine) (additionsView, error) {
	locked, err := v.lockCart(ctx)
	if err != nil {
		return additionsView{}, err
	}
	defer locked.close()
	c, err := v.editableCart(ctx)
	if err != nil && !errors.Is(err, errNoCart) {
		return additionsView{}, err
	}
	job := &additions{visit: v, lockedCart: locked, cart: c}
	for i, w := range wanted {
		server.Progress(ctx, i, len(wanted), "")
		err := job.add(ctx, w)
		switch {
		case err == nil:
		case concernsOneLine(err):
			job.view.NotAdded = append(job.view.NotAdded, w.notAdded(err))
		default:
			return additionsView{}, job.stop(v.advise(err), wanted[i:])
		}
	}
	if job.cart != nil {
		job.view.Cart = new(v.shown(job.cart))
	}
	return job.view, nil
}

// additions is one run of addLines.
type additions struct {
	*visit
	lockedCart *lockedCart
	cart       *cart // nil until the account has one
	view       additionsView
	// sent says that the line in hand may have reached the shop.
	sent bool
}

func (job *additions) add(ctx context.Context, w wantedLine) error {
	job.sent = false
	if w.id == "" || !w.quantity.IsAbsent() && !w.quantity.Number().IsPositive() {
		return server.Errorf(upstream.InvalidArgument, "The line needs a product id, and a quantity above 0.")
	}
	p, err := job.soldAs(ctx, w.id)
	if err != nil {
		return err
	}
	var note string
	quantity, err := inSteps(p, w.quantity)
	if err != nil && !w.rounds {
		return err
	}
	if err != nil {
		quantity = nearestSteps(quantity, p.Step.Number())
		note = fmt.Sprintf("The order had %s, and it is sold in steps of %s.", w.quantity, p.Step.Number())
	}
	had := amountOf(job.cart, w.id)
	amount, stock := had.Add(quantity), p.Stock.Number()
	switch err := admitAmount(p, had, amount); {
	case err != nil:
		return err
	case !stock.IsPositive():
		return server.Errorf(codeUnavailable, "It is out of stock.")
	case amount.GreaterThan(stock):
		return server.Errorf(codeUnavailable, "The store has only %s %s, and the cart would hold %s.", stock, word(p.Unit), amount)
	case job.cart == nil:
		if job.cart, err = job.startCart(ctx, job.lockedCart); err != nil {
			return err
		}
	}
	if l := lineOf(job.cart, w.id); l != nil {
		w.price = cmp.Or(w.price, showLine(*l).priceOfUnit())
	}
	after, err := job.setLine(ctx, job.lockedCart, job.cart, p, amount)
	if err != nil {
		job.sent = mayHaveChanged(err)
		return err
	}
	job.cart = after
	now := amountOf(after, w.id)
	if !now.GreaterThan(had) {
		return server.Errorf(codeNotApplied, "The shop took the request, and the cart holds no more of it than before.")
	}
	if !now.Equal(amount) {
		note = fmt.Sprintf("The shop was asked for %s in all, and the cart holds %s.", amount, now)
	}
	line := showLine(*lineOf(after, w.id))
	job.view.Added = append(job.view.Added, addedView{ProductID: line.ProductID, Name: line.Name, Quantity: sums.Trimmed(now.Sub(had)), Unit: line.Unit, Note: note})
	job.comparePrice(w.price, line)
	return nil
}

func (job *additions) comparePrice(was upstream.Decimal, line lineView) {
	now := line.priceOfUnit()
	if was.IsAbsent() || now.IsAbsent() || was.Number().Equal(now.Number()) {
		return
	}
	job.view.PriceChanges = append(job.view.PriceChanges, priceChangeView{ProductID: line.ProductID, Name: line.Name, Was: was, Now: now, Unit: line.Unit})
}

// stop returns the error of work that ended at the first of the lines that are left.
func (job *additions) stop(err error, left []wantedLine) error {
	if first := left[0].notAdded(err); job.sent {
		job.view.Unclear = &first
	} else {
		job.view.NotAdded = append(job.view.NotAdded, first)
	}
	for _, w := range left[1:] {
		job.view.NotAdded = append(job.view.NotAdded, w.notAdded(server.Errorf(codeNotTried, "The work stopped before it.")))
	}
	e := server.AsError(err)
	if now, ok := e.Details.(cartView); ok {
		job.view.Cart = &now
	}
	e.Message += fmt.Sprintf(" Lines that went in before that: %d. Do not add those again; the details list every line.", len(job.view.Added))
	e.Details = job.view
	return e
}

func (w wantedLine) notAdded(err error) notAddedView {
	e := server.AsError(err)
	view := notAddedView{ProductID: server.Text(w.id), Name: w.name, Quantity: w.quantity, Code: e.Code, Reason: e.Message}
	if said, ok := errors.AsType[*upstream.Error](err); ok && said.ServiceMessage != "" {
		view.Reason += fmt.Sprintf(" The shop said: %q", said.ServiceMessage)
	}
	return view
}

// concernsOneLine reports whether an error leaves the cart as it was, and says nothing about the other lines.
func concernsOneLine(err error) bool {
	switch server.AsError(err).Code {
	case string(upstream.InvalidArgument), codeUnavailable, codeNotApplied:
		return true
	}
	e, ok := errors.AsType[*upstream.Error](err)
	refused := ok && e.Fate == upstream.Refused && e.Status == http.StatusBadRequest
	return isWrongID(err) || refused && e.Operation != "cart_create"
}

// mayHaveChanged reports whether a change that failed may have been made all the same.
func mayHaveChanged(err error) bool {
	e, ok := errors.AsType[*upstream.Error](err)
	return !ok || e.Fate != upstream.NotSent && e.Fate != upstream.Refused
}
