package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// boxOffice holds the orders of tickets, the oldest first.
type boxOffice struct{ ticketOrders []*ticketOrder }

type ticketOrder struct {
	showing
	orderID, token string
	seats          []hallSeat
	created        time.Time
	// account and paymentID are set by a payment.
	account, paymentID string
	cancelled          bool
}

// A hallSeat has no row if it is free seating.
type hallSeat struct {
	id, sector         string
	row, number, price int
	taken              bool
}

// fee is a tenth of the price.
func (s hallSeat) fee() int { return s.price / 10 }

func (s hallSeat) position(key string) string {
	if s.row == 0 {
		return ""
	}
	return fmt.Sprintf(`,%q:{"row":%d,"number":%d}`, key, s.row, s.number)
}

func (o *ticketOrder) sums() (price, fee int) {
	for _, s := range o.seats {
		price, fee = price+s.price, fee+s.fee()
	}
	return price, fee
}

func (o *ticketOrder) status() string {
	switch {
	case o.cancelled && o.paymentID != "":
		return "PARTIALLY_CANCELED"
	case o.cancelled:
		return "CANCELED"
	}
	return "CREATED"
}

// canCancel is false for an exhibition, whose tickets are not taken back.
func (o *ticketOrder) canCancel() bool { return !o.cancelled && o.kind != "exhibition" }

// reservedFor is how long an unpaid order keeps its seats.
const reservedFor = 15 * time.Minute

func (b *Bank) reservesSeats(o *ticketOrder) bool {
	return !o.cancelled && (o.paymentID != "" || b.now().Sub(o.created) < reservedFor)
}

func (b *Bank) addTickets() {
	scheme := func(path string, payload func([]hallSeat) string) {
		b.native(http.MethodGet, hostLife, "/api/scheme/"+path+"/{kind}", func(r Request) answer {
			s, ok := b.findShowing(r, r.Query.Get("eventId"), r.Query.Get("slotId"), r.Query.Get("objectId"))
			if !ok {
				return lifeRefusal("201", "Сеанс не найден")
			}
			return lifeResult(payload(b.hallSeats(s)))
		})
	}
	scheme("sectors", listHallSeats)
	scheme("hall", listHallSectors)
	b.native(http.MethodPost, hostLife, "/api/order/create/{kind}", b.bookTickets)
	b.native(http.MethodPost, hostAPI, "/pg-api/v1/payment-gate/payments", b.payTickets)
	b.share(http.MethodGet, hostLife, "/api/order", b.showTicketOrder)
	b.share(http.MethodPost, hostLife, "/api/order/cancel", b.cancelTickets)
	b.share(http.MethodPost, hostLife, "/api/order/cancel/movie", b.cancelTickets)
	b.feeds = append(b.feeds, b.ticketFeed)
}

func (b *Bank) findShowing(r Request, event, slot, object string) (showing, bool) {
	found := b.showings(func(s showing) bool {
		return s.kind == r.http.PathValue("kind") && s.id == event && s.at.id == object && s.slot() == slot
	})
	if found == nil {
		return showing{}, false
	}
	return found[0], true
}

func (b *Bank) findTicketOrder(id string) *ticketOrder {
	if i := slices.IndexFunc(b.ticketOrders, func(o *ticketOrder) bool { return o.orderID == id }); i >= 0 {
		return b.ticketOrders[i]
	}
	return nil
}

// hallSeats gives a cinema rows alone, a museum free seating alone, and other venues both.
func (b *Bank) hallSeats(s showing) (seats []hallSeat) {
	opaque := func(sector string, price, n int) string {
		return fmt.Sprintf("%s|%d§~§%d|default", sector, price, 5000+n)
	}
	if s.kind != "movie" {
		seats = append(seats, hallSeat{id: opaque("Входной", s.price, 0), sector: "Входной", price: s.price})
	}
	rows := map[string]int{"movie": 7, "concert": 2, "spectacle": 3}[s.kind]
	for i := range rows * 12 {
		seat := hallSeat{row: i/12 + 1, number: i%12 + 1, price: s.price, taken: i%17 == 4 || i%17 == 5}
		if seat.id = fmt.Sprintf("%d:%d", seat.row, seat.number); s.kind != "movie" {
			seat.sector, seat.price = "Партер, центр", 2*s.price
			seat.id = opaque(seat.sector, seat.price, i+1)
		} else if seat.row > 5 {
			seat.price += 105
		}
		seat.taken = seat.taken || slices.ContainsFunc(b.ticketOrders, func(o *ticketOrder) bool {
			return o.starts.Equal(s.starts) && o.id == s.id && o.at == s.at && b.reservesSeats(o) && slices.ContainsFunc(o.seats, func(taken hallSeat) bool { return taken.id == seat.id })
		})
		seats = append(seats, seat)
	}
	return seats
}

const freeSeatingTickets = 250

func listHallSeats(seats []hallSeat) string {
	var sections, placed []string
	for _, s := range seats {
		status := "vacant"
		if s.taken {
			status = "occupied"
		}
		if row := fmt.Sprintf(`{"id":%q,"status":%q,"price":%d%s}`, s.id, status, s.price, s.position("pos")); s.row > 0 {
			placed = append(placed, row)
		} else {
			sections = append(sections, fmt.Sprintf(`{"hallName":%q,"seatsQuantity":%d,"seats":%s}`, s.sector, freeSeatingTickets, list(slices.Repeat([]string{row}, 5))))
		}
	}
	if placed != nil {
		sections = append(sections, `{"hallName":"Зал 1","seats":`+list(placed)+`}`)
	}
	return `{"list":` + list(sections) + `}`
}

func listHallSectors(seats []hallSeat) string {
	var sectors []string
	free := 0
	for i, s := range seats {
		if s.row == 0 {
			free = freeSeatingTickets
		} else if !s.taken {
			free++
		}
		if i+1 == len(seats) || seats[i+1].sector != s.sector {
			sectors = append(sectors, fmt.Sprintf(`{"sectorName":%q,"freeSeating":%t,"isTicketsAvailable":%t,"availableTickets":%d,"prices":{"fix":%d}}`, s.sector, s.row == 0, free > 0, free, s.price))
			free = 0
		}
	}
	return `{"info":{"hallName":"Зал 1","maxSeatsInOrder":10},"sectors":` + list(sectors) + `}`
}

func (b *Bank) bookTickets(r Request) answer {
	var body struct {
		EventID  string `json:"eventId"`
		SlotID   string `json:"slotId"`
		ObjectID string `json:"objectId"`
		Seats    []struct {
			ID   string `json:"id"`
			Type string `json:"type"`
		} `json:"seats"`
	}
	if json.Unmarshal([]byte(r.Body), &body, json.RejectUnknownMembers(true)) != nil || len(body.Seats) == 0 {
		return badAfishaRequest()
	}
	s, ok := b.findShowing(r, body.EventID, body.SlotID, body.ObjectID)
	if !ok {
		return lifeRefusal("201", "Сеанс не найден")
	}
	n, hall := len(b.ticketOrders)+1, b.hallSeats(s)
	o := &ticketOrder{showing: s, orderID: fmt.Sprintf("61%09d", n), token: fmt.Sprintf("nfs-%d-standin", n), created: b.now()}
	for _, wanted := range body.Seats {
		i := slices.IndexFunc(hall, func(seat hallSeat) bool { return seat.id == wanted.ID && !seat.taken })
		if i < 0 || (wanted.Type != "") != (s.kind == "movie") {
			return lifeRefusal("400", "Место недоступно")
		}
		o.seats, hall[i].taken = append(o.seats, hall[i]), hall[i].row > 0
	}
	b.ticketOrders = append(b.ticketOrders, o)
	price, _ := o.sums()
	return lifeResult(fmt.Sprintf(`{"order":{"orderId":%q,"nfsPaymentToken":%q,"price":%d,"eventName":%q,"objectName":%q,"dateTime":%q,"cashbackInfos":[{"value":5}]},"cart":%s}`,
		o.orderID, o.token, price, s.name, s.at.name, s.starts.Format(slotTime), o.cart()))
}

func (o *ticketOrder) cart() string {
	var rows []string
	for _, s := range o.seats {
		rows = append(rows, fmt.Sprintf(`{"price":%d,"serviceFee":%d,"fields":{"sectorName":%q%s}}`, s.price+s.fee(), s.fee(), s.sector, s.position("seatPos")))
	}
	return list(rows)
}

// showTicketOrder says paidFor whether or not the order is paid, as the bank does.
func (b *Bank) showTicketOrder(r Request) (answer, bool) {
	o := b.findTicketOrder(r.Query.Get("orderId"))
	if o == nil {
		return answer{}, false
	}
	price, fee := o.sums()
	paid := ""
	if o.paymentID != "" {
		paid = `,"paymentId":` + quote(o.paymentID)
	}
	return lifeResult(fmt.Sprintf(`{"orderInfo":{"orderId":%q,"status":%q,"isCancelAvailable":%t,"paidFor":true,"created":%q,"reserveDate":%q,"fields":{"hallName":"Зал 1"}},`+
		`"eventInfo":{"eventName":%q,"genres":[%q]},"objectInfo":{"objectName":%q,"geo":{"address":%q}},"cartInfo":{"amount":%d,"cartElement":%s%s}}`,
		o.orderID, o.status(), o.canCancel(), o.created.Format(slotTime), o.starts.Format(slotTime), o.name, o.genre, o.at.name, o.at.address, price+fee, o.cart(), paid)), true
}

// payTickets takes a wrong sum, or a second payment, and gives no ticket for it.
func (b *Bank) payTickets(r Request) answer {
	var body struct {
		Amount struct {
			Amount jsontext.Value `json:"amount"`
		} `json:"amount"`
		Method struct {
			Agreement string `json:"agreement"`
		} `json:"paymentMethod"`
		Flow struct {
			OrderID string `json:"orderId"`
			Token   string `json:"nfsPaymentToken"`
		} `json:"flow"`
	}
	problem := func(kind, title string) answer {
		return bare(`{"type":"payment-gate/%s","title":%q,"detail":%[2]q,"status":422}`, kind, title).withStatus(http.StatusUnprocessableEntity)
	}
	if json.Unmarshal([]byte(r.Body), &body) != nil || r.Header.Get("Pg-Api-System") != "t-entertainment-mb" {
		return badRequest().withStatus(http.StatusBadRequest)
	}
	o, account := b.findTicketOrder(body.Flow.OrderID), body.Method.Agreement
	amount, err := decimal.NewFromString(string(body.Amount.Amount))
	if err != nil || o == nil || body.Flow.Token != o.token || !b.reservesSeats(o) {
		return problem("bad-order", "Заказ не найден")
	}
	paymentID, ok := b.debit(Charge{Account: account, Total: amount, Kind: "ticket", To: o.orderID, Description: o.name})
	if !ok {
		return problem("balance-otb-is-spent", "Недостаточно средств")
	}
	if price, fee := o.sums(); o.paymentID == "" && amount.Equal(decimal.NewFromInt(int64(price+fee))) {
		o.account, o.paymentID = account, paymentID
	}
	return bare(`{"paymentId":%q,"stage":{"status":"SUCCESS"}}`, paymentID)
}

// cancelTickets refuses inside an envelope that says Ok, and keeps the fee.
func (b *Bank) cancelTickets(r Request) (answer, bool) {
	o := b.findTicketOrder(r.Query.Get("orderId"))
	switch {
	case o == nil:
		return answer{}, false
	case r.Body != "" || r.Header.Get("Content-Type") != "application/json" || strings.HasSuffix(r.Path, "/movie") != (o.kind == "movie"):
		return lifeResult(`{"status":"Failed","code":400}`), true
	case !o.canCancel():
		return lifeResult(`{"status":"Failed","code":1002}`), true
	}
	if o.cancelled = true; o.paymentID != "" {
		price, _ := o.sums()
		b.refund(o.account, decimal.NewFromInt(int64(price)), "Возврат: "+o.name)
	}
	return lifeResult(`{"status":"Success"}`), true
}

// ticketFeed lists paid orders alone. A theatre gives a code, and no QR.
func (b *Bank) ticketFeed() (rows []string) {
	for _, o := range b.ticketOrders {
		if o.paymentID == "" {
			continue
		}
		price, fee := o.sums()
		scanned := `,"barcodeType":"QR_CODE","qr":"STANDIN-` + o.orderID + `"`
		if o.kind == "spectacle" {
			scanned = ""
		}
		rows = append(rows, fmt.Sprintf(`{"orderId":%q,"objectType":%q,"status":%q,"amount":%d,"created":%q,"title":%q,"paymentId":%q,`+
			`"fields":{"eventName":%[6]q,"objectName":%[8]q,"hallName":"Зал 1","partnerName":"Касса","reservationCode":"K%s"%s}}`,
			o.orderID, o.at.objectType, o.status(), price+fee, o.created.Format(slotTime), o.name, o.paymentID, o.at.name, o.orderID[6:], scanned))
	}
	return rows
}
