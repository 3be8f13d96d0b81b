package pyaterochka

import (
	"cmp"
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

// A method is one of the account's ways to pay.
type method struct {
	id     upstream.ID
	typ    string // as the shop spells it
	name   string // masked
	kind   string // card, sbp or sberpay; "" if it is none of them
	linked bool
}

// newCardID is reported to stand for a card that is not yet in the account.
const newCardID = "1"

// operation returns the operation that pays by m, or "".
func (m method) operation() string {
	switch {
	case m.kind == "":
		return ""
	case m.linked:
		return "pay_linked_" + m.kind
	}
	return "pay_unlinked_" + m.kind
}

// toMethod tells the kind by its type's words. Only "card" is reported; the
// others, and ADD_ for one that is not linked, are assumed.
func (v *visit) toMethod(from api.PaymentMethodsResultMethod) method {
	m := method{id: from.ID, typ: from.Type, name: maskName(from.Name.Or(""))}
	words := redact.Words(from.Type)
	has := func(some ...string) bool {
		return slices.ContainsFunc(some, func(w string) bool { return slices.Contains(words, w) })
	}
	switch {
	case has("sberpay") || has("sber") && has("pay"):
		m.kind = "sberpay"
	case has("sbp"):
		m.kind = "sbp"
	case has("card", "bankcard") && !has("gift", "loyalty", "bonus"):
		m.kind = "card"
	}
	isNew := m.kind == "card" && from.ID == newCardID || has("add", "new", "unlinked")
	linked, told := from.Linked.Get()
	m.linked = !isNew && (linked || !told)
	if !told && m.linked && m.kind != "" && m.kind != "card" && v.absent(m.operation()) {
		m.linked = false
	}
	return m
}

var longNumber = lazyregexp.New(`\d(?:[\d*•xX ().-]*\d)?`)

// maskName keeps of a card, an account or a phone in a method's name only the last four digits.
func maskName(name string) string {
	name = longNumber.ReplaceAllStringFunc(redact.Clean(name, 200), func(number string) string {
		masked, digits := redact.MaskNumber(number)
		if digits <= 4 {
			return number
		}
		return masked
	})
	return redact.Clean(redact.Text(name), 80)
}

func (v *visit) methods(ctx context.Context) ([]method, error) {
	list, err := v.api.PaymentMethods(ctx)
	if err != nil {
		return nil, err
	}
	var all []method
	for _, m := range list.Methods {
		all = append(all, v.toMethod(m))
	}
	return all, nil
}

// pick returns the one method with an id, or nil. An id that several share names none.
func pick(all []method, id upstream.ID) *method {
	found := slices.DeleteFunc(slices.Clone(all), func(m method) bool { return m.id != id })
	if len(found) != 1 {
		return nil
	}
	return &found[0]
}

// payable returns why nothing can be paid by a method, or nil.
func (v *visit) payable(ctx context.Context, m method) error {
	if m.operation() == "" {
		return server.Errorf(codeUnavailable, "kalka pays by card, SBP and SberPay, and this method is of the type %q.", word(m.typ))
	}
	return v.blocked(ctx, m.operation())
}

type methodView struct {
	ID         server.Text `json:"payment_method_id"`
	Kind       server.Text `json:"kind"`
	Name       server.Text `json:"name,omitzero"`
	Linked     bool        `json:"linked"`
	Remembered bool        `json:"remembered,omitzero"`
	Blocked    *obstacle   `json:"blocked,omitzero"`
}

func (v *visit) showMethod(ctx context.Context, m method) methodView {
	return methodView{
		server.Text(m.id), server.Text(cmp.Or(m.kind, m.typ)), server.Text(m.name), m.linked,
		string(m.id) == v.config.String(settingMethod), obstacleOf(v.payable(ctx, m)),
	}
}

type methodsView struct {
	Methods []methodView `json:"payment_methods"`
}

func (v *visit) listMethods(ctx context.Context, _ struct{}) (view methodsView, err error) {
	all, err := v.methods(ctx)
	for _, m := range all {
		view.Methods = append(view.Methods, v.showMethod(ctx, m))
	}
	return view, err
}

type selectMethodArgs struct {
	ID       upstream.ID `json:"payment_method_id" about:"From list_payment_methods" pattern:"[0-9A-Za-z_-]{1,64}" max:"64"`
	Remember bool        `json:"remember_for_future_orders,omitzero" about:"Only for a linked method"`
}

func (v *visit) selectMethod(ctx context.Context, a selectMethodArgs) (view methodView, err error) {
	locked, err := v.lockCart(ctx)
	if err != nil {
		return view, err
	}
	defer locked.close()
	all, err := v.methods(ctx)
	if err != nil {
		return view, err
	}
	m := pick(all, a.ID)
	switch {
	case m == nil:
		return view, server.Errorf(upstream.InvalidArgument, "That id names no single one of the account's methods. See list_payment_methods.")
	case a.Remember && !m.linked:
		return view, server.Errorf(upstream.InvalidArgument, "Only a linked method can be remembered.")
	}
	c, err := v.editableCart(ctx)
	if err != nil {
		return view, err
	}
	if _, err := v.applyMethod(ctx, locked, c, *m); err != nil {
		return view, err
	}
	if err := locked.choose(c.ID, func(made *choices) { made.MethodID = m.id }); err != nil {
		return view, err
	}
	view = v.showMethod(ctx, *m)
	if a.Remember {
		view.Remembered, err = true, v.pack.ConfigureByTool(ctx, map[string]string{settingMethod: string(m.id)})
	}
	return view, err
}

// applyMethod tells the shop of a choice, and returns the cart as it then is. On
// an account with no such call, the choice is kept here, and sent with the payment.
func (v *visit) applyMethod(ctx context.Context, locked *lockedCart, c *cart, m method) (*cart, error) {
	if v.absent("payment_method_select") || c.PaymentMethodID.Or("") == m.id {
		return c, nil
	}
	c, err := v.change(ctx, locked, c.ID, func() error {
		_, err := v.api.PaymentMethodSelect(ctx, api.PaymentMethodSelectArgs{CartID: c.ID, MethodID: m.id, MethodType: upstream.Some(m.typ), Version: c.version()})
		return err
	})
	if err == nil && c.PaymentMethodID.Or(m.id) != m.id {
		err = server.Errorf(codeNotApplied, "The shop took the payment method, but the cart shows another.")
	}
	return c, err
}

type forgottenView struct {
	Cleared bool `json:"cleared"` // false if none was remembered
}

func (v *visit) forgetMethod(ctx context.Context, _ struct{}) (forgottenView, error) {
	return forgottenView{v.config.String(settingMethod) != ""}, v.pack.ConfigureByTool(ctx, map[string]string{settingMethod: ""})
}
