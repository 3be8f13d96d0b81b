package pyaterochka

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

// The six ways to pay have one signature.
type (
	payArgs   = api.PayLinkedCardArgs
	payResult = api.PayLinkedCardResult
	anyResult interface {
		~struct {
			Link   upstream.Optional[string]       `json:"link,omitzero"`
			Answer upstream.Optional[upstream.Raw] `json:"answer,omitzero"`
		}
	}
)

// prepare returns the payment of a checkout, unsent. Once it is sent, said holds its answer.
func (v *visit) prepare(ctx context.Context, co checkout, said *payAnswer) (payment.Charge, error) {
	m := co.method
	a := payArgs{CartID: co.cart.ID, MethodID: m.id, MethodType: upstream.Some(m.typ), Version: co.cart.version(), Total: upstream.Some(co.cart.Total)}
	said.linked = m.linked
	switch m.operation() {
	case "pay_linked_card":
		return charge(ctx, v.api.PayLinkedCard, a, said)
	case "pay_unlinked_card":
		return charge(ctx, v.api.PayUnlinkedCard, api.PayUnlinkedCardArgs(a), said)
	case "pay_linked_sbp":
		return charge(ctx, v.api.PayLinkedSBP, api.PayLinkedSBPArgs(a), said)
	case "pay_unlinked_sbp":
		return charge(ctx, v.api.PayUnlinkedSBP, api.PayUnlinkedSBPArgs(a), said)
	case "pay_linked_sberpay":
		return charge(ctx, v.api.PayLinkedSberpay, api.PayLinkedSberpayArgs(a), said)
	case "pay_unlinked_sberpay":
		return charge(ctx, v.api.PayUnlinkedSberpay, api.PayUnlinkedSberpayArgs(a), said)
	}
	return payment.Charge{}, v.payable(ctx, *m)
}

func charge[A any, R anyResult](ctx context.Context, call func(context.Context, A) (*upstream.Prepared[R], error), args A, said *payAnswer) (payment.Charge, error) {
	prepared, err := call(ctx, args)
	if err != nil {
		return payment.Charge{}, err
	}
	return payment.NewCharge(prepared, func(result R, err error) payment.Outcome {
		said.read(payResult(result), err == nil)
		if err == nil && said.awaitsPerson() {
			return payment.Outcome{State: payment.Pending}
		}
		return payment.Outcome{State: payment.Unknown} // only an order proves it
	}), nil
}

// A payAnswer is what could be read from the answer to a payment.
type payAnswer struct {
	linked bool   // the method's
	link   string // from where the contract says that it is
	found  []link // any others, where the contract cannot say
}

// A link is an HTTPS URL somewhere in an answer. It is shown, and never fetched.
type link struct {
	URL string `json:"url"`
	at  fixtures.Path
}

func (a *payAnswer) read(r payResult, sound bool) {
	if text := r.Link.Or(""); sound && isLink(text) {
		a.link = text
	} else if !sound || r.Link.Unbound() {
		a.found = findLinks(r.Answer.Or(nil), nil, nil)
	}
}

// awaitsPerson reports whether a payment link was issued. In the answer for a
// linked method, a link that was merely found is as likely to be a receipt.
func (a *payAnswer) awaitsPerson() bool { return a.link != "" || !a.linked && a.found != nil }

var (
	linkCharacters = lazyregexp.New(`^https://[!#-;=?-~]+$`)
	pictureEnding  = lazyregexp.New(`(?i)\.(png|jpe?g|webp|gif|svg|avif)$`)
)

// isLink reports whether text is wholly one plain HTTPS URL.
func isLink(text string) bool {
	const longest = 4096
	u, err := url.Parse(text)
	return err == nil && len(text) <= longest && linkCharacters.MatchString(text) && u.Hostname() != "" && u.User == nil
}

// findLinks adds the first few links in a value, less pictures, to those found.
func findLinks(value upstream.Raw, at fixtures.Path, found []link) []link {
	const most, deepest = 5, 8
	switch kind := value.Kind(); {
	case len(found) == most || len(at) > deepest:
	case kind == '{' || kind == '[':
		for name, member := range fixtures.Members(value) {
			step := fixtures.Step{Name: name}
			if kind == '[' {
				step = fixtures.Step{Into: fixtures.IntoItems}
			}
			found = findLinks(member, at.Then(step), found)
		}
	case kind == '"':
		text := fixtures.Text(value)
		if u, _ := url.Parse(text); isLink(text) && !pictureEnding.MatchString(u.Path) && !slices.ContainsFunc(found, func(l link) bool { return l.URL == text }) {
			found = append(found, link{text, at})
		}
	}
	return found
}

type paidView struct {
	// Outcome is paid, requires_external_payment, processing or cancelled.
	Outcome   string           `json:"outcome"`
	OrderID   server.Text      `json:"order_id"`
	AttemptID string           `json:"attempt_id"`
	Confirmed upstream.Decimal `json:"confirmed_total"`
	External  bool             `json:"requires_external_payment"`
	URL       string           `json:"payment_url,omitzero"`
	// Unverified says that kalka has not been taught where this answer holds its link.
	Unverified bool       `json:"payment_url_unverified,omitzero"`
	Others     []string   `json:"other_unverified_urls,omitempty"`
	Order      *orderView `json:"order,omitzero"`
	Warnings   []string   `json:"warnings,omitempty"`
}

// conclude reads the orders after a payment, whatever its answer, and says how it stands.
func (v *visit) conclude(ctx context.Context, attempt payment.Attempt, said payAnswer, sendErr error) (paidView, error) {
	if attempt.State == payment.Failed { // no answer of the shop's proves a refusal, so it never left
		e := server.AsError(v.advise(sendErr))
		e.Message += " The token is spent."
		return paidView{}, e
	}
	id := upstream.ID(attempt.Refs[refOrder])
	view := paidView{OrderID: server.Text(id), AttemptID: attempt.ID, Confirmed: roubles(attempt.Amount)}
	o := v.await(ctx, id, sendErr == nil && !said.awaitsPerson())
	turnedDown := sendErr != nil && server.AsError(sendErr).Status/100 == 4
	if o != nil {
		view.Order = &v.showOrders(ctx, *o)[0]
	}
	if sendErr != nil {
		view.Warnings = append(view.Warnings, "The answer to the payment was lost or unclear, so the orders were read instead.")
	}
	if settled := o.outcome(); settled != "" {
		view.Outcome = string(settled)
		return view, nil
	}
	v.showLinks(&view, attempt.Operation, said)
	switch {
	case said.awaitsPerson() && sendErr == nil:
		view.Outcome, view.External = "requires_external_payment", true
		view.Warnings = append(view.Warnings, "The order is not paid yet. The person finishes on that page, after checking its address and the sum.")
		return view, nil
	case o != nil && (sendErr == nil || turnedDown):
		view.Outcome = "processing"
		view.Warnings = append(view.Warnings, "The shop has the order, and does not show it paid yet. Do not pay again: call get_order_status in a while.")
		switch {
		case view.URL != "":
			view.Warnings = append(view.Warnings, "The link may be a receipt, or the bank's page for a second factor, which only the person opens.")
		case !said.linked && !turnedDown:
			view.Warnings = append(view.Warnings, "Its answer held no HTTPS link, so the person finishes paying on the site or in the app.")
		}
		return view, nil
	}
	e := server.AsError(v.advise(sendErr))
	if e == nil {
		e = server.Errorf(upstream.OutcomeUnknown, "The shop took the payment request.")
	}
	view.Outcome, e.Code, e.Fate = string(payment.Unknown), string(upstream.OutcomeUnknown), upstream.Unknown
	e.Message += fmt.Sprintf(" No order shows it paid yet, which does not mean that it is not. Attempt %s blocks another payment for this cart "+
		"until active_orders shows the order or the person settles it.", attempt.ID)
	e.Details = view
	return paidView{}, e.Then(v.pack.Command("attempts"))
}

func (v *visit) showLinks(view *paidView, operation string, said payAnswer) {
	if view.URL = said.link; len(said.found) == 0 {
		return
	}
	first := said.found[0]
	view.URL, view.Unverified = first.URL, true
	for _, other := range said.found[1:] {
		view.Others = append(view.Others, other.URL)
	}
	warning := "This link was found in an answer that kalka has not been taught, so it may not be the payment page."
	if !slices.ContainsFunc(first.at, func(s fixtures.Step) bool { return s.Into != fixtures.IntoField || redact.IsDataKey(s.Name) }) {
		warning += " If it is, this teaches it: " + v.pack.Command("contracts bind", operation, "link", first.at.String())
	}
	view.Warnings = append(view.Warnings, warning)
}

// await looks for an order. If patient, it looks again for a moment while that is not yet settled.
func (v *visit) await(ctx context.Context, id upstream.ID, patient bool) *order {
	o := v.locate(ctx, id)
	for _, pause := range []time.Duration{300 * time.Millisecond, time.Second} {
		if !patient || o.outcome() != "" {
			break
		}
		select {
		case <-ctx.Done():
			return o
		case <-time.After(pause):
			o = v.locate(ctx, id)
		}
	}
	return o
}
