package standin

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
)

type slot struct {
	UUID      string    `json:"uuid"`
	From      time.Time `json:"starts_at"`
	To        time.Time `json:"ends_at"`
	Available bool      `json:"is_available"`
}

// slots returns tomorrow's, of which the last is full.
func slots() []slot {
	var list []slot
	from := time.Now().In(time.FixedZone("", 3*60*60)).Truncate(24 * time.Hour).Add(31 * time.Hour)
	for i := range 3 {
		list = append(list, slot{uuid.NewString(), from, from.Add(2 * time.Hour), i < 2})
		from = from.Add(3 * time.Hour)
	}
	return list
}

type deliveryKind struct {
	Code      string `json:"code"`
	Available bool   `json:"is_available"`
}

const bySlot = "INTERVAL"

var deliveryKinds = []deliveryKind{{"express", true}, {"auto", false}, {bySlot, true}}

func (s *Shop) intervals(r request) (any, *refusal) {
	if s.named(r) == nil {
		return nil, notFound
	}
	return struct {
		Kinds []deliveryKind `json:"delivery_types"`
		Slots []slot         `json:"intervals"`
	}{deliveryKinds, s.slots}, nil
}

func (s *Shop) update(r request, o *order) *refusal {
	var body struct {
		Address *struct {
			Flat     *string `json:"flat"`
			Entrance *string `json:"entrance"`
			Floor    *string `json:"floor"`
		} `json:"address"`
		Comment  *string `json:"comment"`
		Delivery *string `json:"delivery_type"`
		Slot     *string `json:"slot_uuid"`
	}
	if refused := r.decode(&body); refused != nil {
		return refused
	}
	if a := body.Address; a != nil && cmp.Or(a.Flat, a.Entrance, a.Floor) == nil {
		return &refusal{http.StatusBadRequest, "Пустой адрес"}
	}
	if kind := body.Delivery; kind != nil {
		free := body.Slot != nil && slices.ContainsFunc(s.slots, func(t slot) bool { return t.UUID == *body.Slot && t.Available })
		if !slices.Contains(deliveryKinds, deliveryKind{*kind, true}) || free != (*kind == bySlot) {
			return &refusal{http.StatusBadRequest, "Такая доставка недоступна"}
		}
		o.delivery, o.slot = kind, body.Slot
	}
	if a, was := body.Address, &o.address; a != nil {
		was.Flat, was.Entrance, was.Floor = cmp.Or(a.Flat, was.Flat), cmp.Or(a.Entrance, was.Entrance), cmp.Or(a.Floor, was.Floor)
	}
	o.comment = cmp.Or(body.Comment, o.comment)
	return nil
}

func (s *Shop) revise(r request) (any, *refusal) {
	_, refused := s.inCart(func(request, *order) *refusal { return nil })(r)
	return struct {
		Revised bool `json:"revised"`
	}{true}, refused
}

// The account's ways to pay, by id.
const (
	NewCard      = "1"
	SavedCard    = "7001"
	SavedSBP     = "7002"
	NewSBP       = "7003"
	SavedSberPay = "7004"
	NewSberPay   = "7005"
)

type method struct {
	ID     int    `json:"id"`
	Type   string `json:"type"`
	Name   string `json:"payment_name"`
	Linked bool   `json:"is_linked"`
}

var methods = []method{
	{7001, "card", "МИР " + plantedCard, true},
	{1, "card", "Новая карта", false},
	{7002, "sbp", "СБП, счёт " + plantedPhone, true},
	{7003, "sbp", "СБП", false},
	{7004, "sberpay", "SberPay, привязан", true},
	{7005, "sberpay", "SberPay", false},
}

// way is the end of the method's route.
func (m method) way() string {
	if m.Linked {
		return "linked-" + m.Type
	}
	return "unlinked-" + m.Type
}

func (s *Shop) paymentMethods(request) (any, *refusal) {
	return struct {
		Payments []method `json:"payments"`
	}{methods}, nil
}

type methodChoice struct {
	ID int `json:"payment_active_id"`
}

func (s *Shop) selectMethod(r request, o *order) *refusal {
	var body methodChoice
	if refused := r.decode(&body); refused != nil {
		return refused
	}
	if !slices.ContainsFunc(methods, func(m method) bool { return m.ID == body.ID }) {
		return &refusal{http.StatusBadRequest, "Нет такого способа оплаты"}
	}
	o.method = &body.ID
	return nil
}

func (s *Shop) pay(m method) handler {
	return func(r request) (any, *refusal) {
		var body methodChoice
		if refused := r.decode(&body); refused != nil {
			return nil, refused
		}
		o := s.named(r)
		if o == nil {
			return nil, notFound
		}
		if t := o.sums(); body.ID != m.ID || o.delivery == nil || t.goods.Sub(t.discount).LessThan(minimumOrder) {
			return nil, &refusal{http.StatusBadRequest, "Заказ не готов к оплате"}
		}
		var answer struct {
			Order    *orderJSON `json:"order,omitzero"`
			FormURL  string     `json:"form_url,omitzero"`
			Deeplink string     `json:"deeplink,omitzero"`
		}
		switch link := "https://pay.stand-in.example/form?order=" + o.id; {
		case m.Linked:
			s.charge(o)
			answer.Order = new(s.show(o))
		case m.Type == "card":
			s.place(o, statusPaying)
			answer.FormURL = link
		default:
			s.place(o, statusPaying)
			answer.Deeplink = link
		}
		return answer, nil
	}
}

func (s *Shop) charge(o *order) {
	s.place(o, statusConfirmed)
	s.charges = append(s.charges, o.fixed.final.StringFixed(2))
}

// PayLinks pays every link that has been issued, as the person would on its page.
func (s *Shop) PayLinks() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.orders {
		if o.status == statusPaying {
			s.charge(o)
		}
	}
}
