package standin

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/shopspring/decimal"
)

// What is kept of each ticket that is returned, in roubles.
const railServiceFee, railCarrierFee = 150, 230

// TicketFile is every ticket's PDF.
const TicketFile = "%PDF-1.4\n% A ticket from the stand-in bank.\n%%EOF\n"

func ticketFile() answer {
	return answer{body: TicketFile}.withHeader("Content-Type", "application/pdf")
}

func (t *railTicket) status() string {
	if t.returned {
		return "Returned"
	}
	return "ElectronicRegistrationPresent"
}

func (t *railTicket) back() decimal.Decimal {
	return t.price.Sub(decimal.NewFromInt(railServiceFee + railCarrierFee))
}

func (b *Bank) addRailOrders() {
	// The mux cannot have /api/orders/{id}/status beside /api/orders/refund/{operation}.
	b.rail(http.MethodGet, "/api/orders/{id}/{status}", "orderApiOrderStatus", b.ofOrder(func(r Request, o *railOrder) answer {
		if r.http.PathValue("status") != "status" {
			return railError(http.StatusNotFound, "No such route")
		}
		return bare(`{"status":%q,"paymentDueInSeconds":840}`, o.status)
	}))
	b.rail(http.MethodPost, "/api/orders/pay", "orderApiPayOrder", b.ofOrder(func(_ Request, o *railOrder) answer {
		return bare(`{"paymentUrl":"https://%s/%s/pay"}`, hostPage, b.newPaymentPage(o))
	}))
	b.rail(http.MethodPost, "/api/orders/{id}/blank-status", "orderApiBlankStatus", b.ofOrder(func(r Request, o *railOrder) answer {
		if r.Body != "" || r.Form == nil {
			return railError(http.StatusUnsupportedMediaType, "An empty form is needed")
		}
		var blanks []string
		for _, t := range o.tickets {
			blanks = append(blanks, fmt.Sprintf(`{"ticketId":%q,"erStatus":%q,"isRefundPossible":%t}`, t.id, t.status(), o.status == "Succeed" && !t.returned))
		}
		return answer{body: list(blanks)}
	}))
	b.rail(http.MethodPost, "/api/orders/refund/calculate", "orderApiCalculateRefund", b.ofOrder(func(r Request, o *railOrder) answer {
		var infos []string
		for _, t := range o.returnable(decode[struct {
			IDs []string `json:"TicketIds"`
		}](r).IDs) {
			infos = append(infos, fmt.Sprintf(`{"TicketId":%q,"refundAmount":%s,"providerFee":%d,"serviceFee":%d}`, t.id, t.back(), railCarrierFee, railServiceFee))
		}
		return bare(`{"ticketRefundInfos":%s}`, list(infos))
	}))
	b.rail(http.MethodPost, "/api/orders/refund", "orderApiRefund", b.ofOrder(b.refundTickets))
	b.rail(http.MethodGet, "/api/orders/refund/{operation}", "orderApiRefundStatus", func(r Request) answer {
		id := r.http.PathValue("operation")
		if b.railRefunds[id]++; b.railRefunds[id] == 1 {
			return bare(`{"refundStatus":"InProgress","refundedTicketsIds":[]}`)
		}
		return bare(`{"refundStatus":"Succeed","refundedTicketsIds":[%q]}`, b.travelID())
	})
	b.rail(http.MethodGet, "/api/orders/documents/blank", "orderApiGetBlank", b.ofOrder(func(_ Request, o *railOrder) answer {
		if o.status != "Succeed" {
			return railError(http.StatusNotFound, "No tickets yet")
		}
		return ticketFile()
	}))
}

func (o *railOrder) returnable(ids []string) []*railTicket {
	return slices.DeleteFunc(slices.Clone(o.tickets), func(t *railTicket) bool {
		return o.status != "Succeed" || t.returned || !slices.Contains(ids, t.id)
	})
}

func (b *Bank) refundTickets(r Request, o *railOrder) answer {
	tickets := o.returnable(decode[struct {
		IDs []string `json:"ticketIds"`
	}](r).IDs)
	if len(tickets) == 0 {
		return railError(http.StatusBadRequest, "No ticket to return")
	}
	for _, t := range tickets {
		t.returned = true
		b.refund(Current, t.back(), "Возврат ж/д билета")
	}
	return bare(`{"operationId":%q}`, b.travelID())
}
