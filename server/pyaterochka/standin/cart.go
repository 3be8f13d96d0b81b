package standin

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// inCart makes a handler that changes the cart, and answers with it.
func (s *Shop) inCart(change func(request, *order) *refusal) handler {
	return func(r request) (any, *refusal) {
		o := s.named(r)
		switch {
		case o == nil:
			return nil, notFound
		case o.status != statusCart:
			return nil, &refusal{http.StatusBadRequest, "Заказ уже оформлен"}
		}
		if refused := change(r, o); refused != nil {
			return nil, refused
		}
		o.revision++
		return s.show(o), nil
	}
}

func (s *Shop) createCart(r request) (any, *refusal) {
	var body struct {
		Address      address `json:"address"`
		Store        string  `json:"sap_code"`
		StoreAddress string  `json:"shop_address"`
		Active       bool    `json:"is_active"`
		Type         string  `json:"type"`
	}
	if refused := r.decode(&body); refused != nil {
		return nil, refused
	}
	if s.cart() != nil || body.Address.Street == "" || body.Address.Lat.Kind() != '0' || body.Address.Lon.Kind() != '0' || body.Type != "delivery" {
		return nil, &refusal{http.StatusBadRequest, "Нельзя создать корзину"}
	}
	return s.show(s.newOrder(body.Address, body.Store)), nil
}

var cannotAdd = &refusal{http.StatusBadRequest, "Нельзя добавить товар"}

// amount reads a quantity, which must be a JSON number in the product's step.
func (p *product) amount(qty jsontext.Value) (decimal.Decimal, bool) {
	n, err := decimal.NewFromString(string(qty))
	return n, err == nil && n.IsPositive() && n.Mod(p.step).IsZero()
}

func (o *order) lineOf(plu string) int {
	return slices.IndexFunc(o.lines, func(l line) bool { return strconv.Itoa(l.product.plu) == plu })
}

func (s *Shop) addLine(r request, o *order) *refusal {
	var body struct {
		PLU jsontext.Value `json:"plu"`
		Qty jsontext.Value `json:"qty"`
		UOM string         `json:"uom"`
	}
	if refused := r.decode(&body); refused != nil {
		return refused
	}
	plu := strings.Trim(string(body.PLU), `"`)
	p := s.product(plu)
	if p == nil || p.uom != body.UOM || o.lineOf(plu) >= 0 {
		return cannotAdd
	}
	qty, ok := p.amount(body.Qty)
	if !ok {
		return cannotAdd
	}
	o.lines = append(o.lines, line{p, qty})
	return nil
}

func (s *Shop) setLine(r request, o *order) *refusal {
	var body struct {
		Qty jsontext.Value `json:"qty"`
	}
	if refused := r.decode(&body); refused != nil {
		return refused
	}
	i := o.lineOf(r.PathValue("plu"))
	if i < 0 {
		return cannotAdd
	}
	qty, ok := o.lines[i].product.amount(body.Qty)
	if !ok {
		return cannotAdd
	}
	o.lines[i].qty = qty
	return nil
}

func (s *Shop) deleteLine(r request, o *order) *refusal {
	i := o.lineOf(r.PathValue("plu"))
	if i < 0 {
		return notFound
	}
	o.lines = slices.Delete(o.lines, i, i+1)
	return nil
}

func (s *Shop) clear(_ request, o *order) *refusal {
	o.lines = nil
	return nil
}

// Put sets the amount of a product in the cart, as the account's other clients
// can at any time. An amount of 0 removes it.
func (s *Shop) Put(plu, amount string) {
	s.elsewhere(func(o *order) {
		if i := o.lineOf(plu); i >= 0 {
			o.lines = slices.Delete(o.lines, i, i+1)
		}
		if qty := dec(amount); qty.IsPositive() {
			o.lines = append(o.lines, line{s.product(plu), qty})
		}
	})
}

// Move sends the cart to another house, from a store, as another client can.
func (s *Shop) Move(house, store string) {
	s.elsewhere(func(o *order) { o.address.House, o.store = house, store })
}

// elsewhere changes the cart, if there is one.
func (s *Shop) elsewhere(change func(*order)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.cart(); o != nil {
		change(o)
		o.revision++
	}
}
