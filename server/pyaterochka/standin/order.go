package standin

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

const (
	statusCart       = 0
	statusConfirmed  = 2
	statusCollecting = 3
	statusCompleted  = 9
	statusCancelled  = 10
	statusPaying     = 100
)

// What an order costs beside its goods, and the least that these may come to.
var (
	minimumOrder = dec("500")
	deliveryCost = dec("99")
	packingCost  = dec("29")
)

type address struct {
	City     string         `json:"city"`
	Street   string         `json:"street"`
	House    string         `json:"house"`
	Lat      jsontext.Value `json:"lat"`
	Lon      jsontext.Value `json:"lon"`
	Flat     *string        `json:"flat"`
	Entrance *string        `json:"entrance"`
	Floor    *string        `json:"floor"`
}

var home = address{City: "Макетск", Street: plantedStreet, House: "17к4", Lat: jsontext.Value(plantedLat), Lon: jsontext.Value(plantedLon)}

// Address returns where the account has its orders delivered.
func Address() (city, street, house string) { return home.City, home.Street, home.House }

type line struct {
	product *product
	qty     decimal.Decimal
}

// An order is the cart until it is paid for.
type order struct {
	id, store     string
	number        int
	status        int
	created, paid time.Time
	revision      int
	address       address
	comment       *string
	delivery      *string
	slot          *string
	method        *int
	lines         []line
	fixed         *sums // once it is placed
}

type sums struct{ goods, discount, final decimal.Decimal }

func (o *order) sums() sums {
	if o.fixed != nil {
		return *o.fixed
	}
	var t sums
	for _, l := range o.lines {
		before, after := l.product.cost(l.qty)
		t.goods, t.discount = t.goods.Add(before), t.discount.Add(before.Sub(after))
	}
	if len(o.lines) > 0 {
		t.final = t.goods.Sub(t.discount).Add(deliveryCost).Add(packingCost)
	}
	return t
}

func (s *Shop) newOrder(to address, store string) *order {
	o := &order{id: s.nextID, store: store, created: time.Now().UTC(), revision: 41, address: to}
	s.orders = append(s.orders, o)
	s.nextID = s.newID()
	return o
}

func (s *Shop) place(o *order, status int) {
	for i, l := range o.lines {
		o.lines[i].product = new(*l.product) // an order keeps the prices that it was placed at
	}
	o.fixed, o.status, o.number = new(o.sums()), status, 7300100+slices.Index(s.orders, o)
	if status != statusPaying {
		o.paid = time.Now().UTC()
	}
}

// orderLastWeek makes a completed order. Since then the milk has become dearer,
// and the curd has sold out.
func (s *Shop) orderLastWeek() {
	o := s.newOrder(home, Store)
	for _, bought := range [][2]string{
		{Milk, "2"}, {"1000201", "1"}, {"1000401", "1.4"}, {SoldOut, "1"}, {"2000016", "1"},
		{"2000085", "1"}, {"2000041", "1"}, {"2000051", "1"}, {"2000060", "1"},
	} {
		then := *s.product(bought[0])
		then.stock = dec("50")
		o.lines = append(o.lines, line{&then, dec(bought[1])})
	}
	o.lines[0].product.regular = "84.99"
	s.place(o, statusCompleted)
	o.created = o.created.AddDate(0, 0, -7)
	o.paid = o.created
}

func (s *Shop) find(wanted func(*order) bool) *order {
	if i := slices.IndexFunc(s.orders, wanted); i >= 0 {
		return s.orders[i]
	}
	return nil
}

func (s *Shop) named(r request) *order {
	return s.find(func(o *order) bool { return o.id == r.PathValue("id") })
}

func (s *Shop) cart() *order { return s.find(func(o *order) bool { return o.status == statusCart }) }

func (o *order) active() bool { return o.status != statusCompleted && o.status != statusCancelled }

type orderJSON struct {
	ID       string     `json:"id"`
	Number   *int       `json:"human_id"`
	Status   int        `json:"status"`
	Active   bool       `json:"is_active"`
	Created  time.Time  `json:"created"`
	Paid     *time.Time `json:"payed_time"` //nolint:misspell // the shop's spelling
	Store    string     `json:"sap_code"`
	Address  address    `json:"address"`
	Comment  *string    `json:"comment"`
	Delivery *string    `json:"delivery_type"`
	Slot     *string    `json:"slot_uuid"`
	Revision int        `json:"revision,omitzero"`
	Method   **int      `json:"payment_id,omitzero"`
	User     struct {
		Card  string `json:"card"`
		Phone string `json:"phone"`
	} `json:"user"`
	Basket basketJSON `json:"basket,omitzero"`
}

type basketJSON struct {
	Items    []lineJSON `json:"items"`
	Count    int        `json:"items_count"`
	Store    string     `json:"sap_code"`
	Goods    string     `json:"total_sum"`
	Discount string     `json:"total_discount"`
	Delivery string     `json:"delivery_cost"`
	Minimum  string     `json:"min_order_sum"`
	Final    string     `json:"final_sum,omitzero"`
	ToPay    string     `json:"final_amount,omitzero"`
}

type lineJSON struct {
	PLU            int            `json:"product_plu"`
	Name           string         `json:"name"`
	UOM            string         `json:"uom"`
	Quantity       jsontext.Value `json:"quantity"`
	Step           string         `json:"step"`
	Regular        string         `json:"price_reg"`
	Promo          *string        `json:"price_promo"`
	Total          string         `json:"total"`
	Unavailability *string        `json:"unavailability"`
}

func (s *Shop) show(o *order) orderJSON {
	t := o.sums()
	j := orderJSON{
		ID: o.id, Status: o.status, Active: o.active(), Created: o.created, Store: o.store,
		Address: o.address, Comment: o.comment, Delivery: o.delivery, Slot: o.slot,
		Basket: basketJSON{
			Count: len(o.lines), Store: o.store, Goods: t.goods.StringFixed(2), Discount: t.discount.StringFixed(2),
			Delivery: deliveryCost.StringFixed(2), Minimum: minimumOrder.StringFixed(2), Final: t.final.StringFixed(2),
		},
	}
	j.User.Card, j.User.Phone = plantedLoyalty, plantedPhone
	if o.number != 0 {
		j.Number = &o.number
	}
	if !o.paid.IsZero() {
		j.Paid = &o.paid
	}
	if !s.opts.Plain {
		j.Revision, j.Method = o.revision, &o.method
	}
	if s.upgraded {
		j.Basket.Final, j.Basket.ToPay = "", j.Basket.Final
	}
	for _, l := range o.lines {
		p := l.product
		_, total := p.cost(l.qty)
		item := lineJSON{p.plu, p.name, p.uom, jsontext.Value(l.qty.String()), p.step.StringFixed(1), p.regular, orNull(p.discount), total.StringFixed(2), nil}
		if s.opts.Older { // clients have to read both strings and numbers
			item.Quantity = jsontext.Value(strconv.Quote(l.qty.StringFixed(2)))
		}
		if l.qty.GreaterThan(p.stock) {
			item.Unavailability = new("out_of_stock")
		}
		j.Basket.Items = append(j.Basket.Items, item)
	}
	if s.opts.BareCart && len(o.lines) == 0 {
		j.Basket = basketJSON{}
	}
	return j
}

// listOrders puts the orders in action before the cart, to catch a client that takes the first.
func (s *Shop) listOrders(r request) (any, *refusal) {
	return s.ordersPage(r, r.URL.Query().Get("in_action") == "true")
}

func (s *Shop) activeOrders(r request) (any, *refusal) { return s.ordersPage(r, true) }

func (s *Shop) pastOrders(r request) (any, *refusal) { return s.ordersPage(r, false) }

func (s *Shop) ordersPage(r request, inAction bool) (any, *refusal) {
	var items []orderJSON
	for _, o := range s.orders {
		if o.active() == inAction {
			items = append(items, s.show(o))
		}
	}
	if !inAction {
		slices.Reverse(items)
	}
	return struct {
		Items []orderJSON `json:"items"`
	}{paged(r, items)}, nil
}

func (s *Shop) getOrder(r request) (any, *refusal) {
	if o := s.named(r); o != nil {
		return s.show(o), nil
	}
	return nil, notFound
}

type reason struct {
	ID    int    `json:"id"`
	Title string `json:"title"`
}

var reasons = []reason{{31, "Передумал"}, {32, "Долго ждать"}, {33, "Ошибка в заказе"}}

func (s *Shop) cancelReasons(request) (any, *refusal) {
	return struct {
		Reasons []reason `json:"reasons"`
	}{reasons}, nil
}

func (s *Shop) cancel(r request) (any, *refusal) {
	var body struct {
		Text string `json:"reason_to_cancel"`
		ID   int    `json:"reason_id"`
	}
	if refused := r.decode(&body); refused != nil {
		return nil, refused
	}
	known := slices.ContainsFunc(reasons, func(r reason) bool { return s.opts.Older && r.Title == body.Text || !s.opts.Older && r.ID == body.ID })
	switch o := s.named(r); {
	case o == nil:
		return nil, notFound
	case !known || o.status == statusCart || !o.active():
		return nil, &refusal{http.StatusBadRequest, "Заказ нельзя отменить"}
	default:
		o.status = statusCancelled
		return s.show(o), nil
	}
}
