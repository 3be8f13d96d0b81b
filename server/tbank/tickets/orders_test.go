package tickets_test

import (
	"bytes"
	"fmt"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"rsc.io/qr"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestFilmFromSearchToRefund(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		r := banktest.New(t)
		c := r.Serve(servertest.Options{Era: era, Person: servertest.Accept})
		before := r.Balance(standin.Current)
		at := showing(c, "movie", c.OK("cinema_search", `{"city":"Москва","query":"ветер"}`).Get("events.0.event_id"))
		says(t, c.OK("cinema_seats", "{"+at+"}").Get("rows.6.numbers"), "10 11")
		booked := c.OK("cinema_book", "{"+at+`,"seats":"7:10, 7:11"}`)
		has(t, booked, "total", rub("1220.00"), "cashback_percent.0", "5", "tickets.1", `{"row":"7","number":"11","price_rub":"610","of_which_fee_rub":"55"}`)
		says(t, c.Fails("ticket_qr", order(booked, ""), "NO_TICKET").Text, "unpaid")
		id := booked.Get("order_id")

		r.Take()
		paid := c.OK("ticket_pay", payment(booked))
		has(t, paid, "status", "paid", "total", rub("1220.00"), "order_id", id, "payment_id", r.Charges()[0].PaymentID)
		sent := r.Sent(readOrder, accounts, readOrder, accounts, charge)[4]
		assert.Equal(t, sent.Body, `{"amount":{"amount":1220,"type":"simple","currencyCode":"643"},"paymentMethod":{"type":"agreement","agreement":"5001234567"},`+
			`"flow":{"orderId":"`+id+`","type":"marketplace","nfsPaymentToken":"nfs-1-standin"}}`)
		assert.Equal(t, sent.Header.Get("Pg-Api-System"), "t-entertainment-mb")
		assert.Equal(t, sent.Header.Get("X-Api-Signature"), "")
		says(t, c.Forms()[0].Message, "Оплатить билеты?", "Тёплый ветер", "«Маяк»", "7:10, 7:11", "220,00")
		c.Fails("ticket_pay", payment(booked), "DUPLICATE_PAYMENT")

		ticket := c.OK("ticket_qr", order(booked, ""))
		has(t, ticket, "qr", "STANDIN-"+id, "reservation_code", "K00001", "venue", "Кинотеатр «Маяк»")
		shows(t, ticket, "STANDIN-"+id)

		r.Take()
		cancelled := c.OK("ticket_cancel", order(booked, ""))
		has(t, cancelled, "cancelled", "true", "status", "PARTIALLY_CANCELED")
		says(t, cancelled.Get("lost"), "service fee")
		says(t, c.Forms()[1].Message, "Отменить билеты?", "7:10, 7:11", "нельзя отозвать", "Сервисный сбор")
		sent = r.Sent(readOrder, readOrder, post+"/order/cancel/movie", readOrder)[2]
		assert.Equal(t, ownQuery(sent), "orderId="+id+"&paymentId="+paid.Get("payment_id"))
		assert.Equal(t, sent.Body+sent.Header.Get("Content-Type"), "application/json")
		assert.Equal(t, before.Sub(r.Balance(standin.Current)).String(), "110")
		assert.Check(t, is.Len(r.Charges(), 1))
		assert.Check(t, is.Len(c.OK("ticket_qr", order(booked, "")).Images, 0))
		c.Fails("ticket_cancel", order(booked, ""), "ORDER_CANCELLED")
	})
}

// shows checks that a result's one image is the QR code of a text, module for module, in a quiet zone.
func shows(t *testing.T, result *servertest.Result, text string) {
	t.Helper()
	assert.Assert(t, is.Len(result.Images, 1))
	assert.Equal(t, result.Images[0].MIMEType, "image/png")
	picture, err := png.Decode(bytes.NewReader(result.Images[0].Data))
	assert.NilError(t, err)
	want, err := qr.Encode(text, qr.M)
	assert.NilError(t, err)
	const quiet, scale = 4, 8
	side := want.Size + 2*quiet
	assert.Equal(t, picture.Bounds().Dx(), side*scale)
	for i := range side * side {
		red, _, _, _ := picture.At(i%side*scale, i/side*scale).RGBA()
		assert.Equal(t, red == 0, want.Black(i%side-quiet, i/side-quiet))
	}
}

func TestTicketQR(t *testing.T) {
	r, c := banktest.Start(t)
	row := func(fields string) *servertest.Result {
		r.Answer("/api/orders/list", 200, ok(`{"list":[{"orderId":"1","fields":{"qr":"another"}},{"orderId":2,"fields":{`+fields+`}}]}`))
		return c.OK("ticket_qr", `{"order_id":"2"}`)
	}
	ticket := row(`"qr":"00123456789012345678901","barcodeType":"CODE_128","objectForeignName":"Hall","pdfUrl":"https://tickets.example/a?b=1&c=2"`)
	has(t, ticket, "venue", "Hall", "pdf_url", "https://tickets.example/a?b=1&c=2")
	shows(t, ticket, "00123456789012345678901")
	says(t, ticket.Get("note"), "another barcode_type")
	assert.Equal(t, ownQuery(r.Sent(readFeed)[0]), "")
	saved, err := os.ReadFile(ticket.Get("qr_file"))
	assert.NilError(t, err)
	assert.DeepEqual(t, saved, ticket.Images[0].Data)
	has(t, row(`"qr":"00123456789012345678901"`), "qr_file", ticket.Get("qr_file"), "qr_drawing", "")

	// With no download folder, the code is drawn in text.
	r.Set("download_dir", "")
	drawing := strings.Split(row(`"qr":"A-1"`).Get("qr_drawing"), "\n")
	want, err := qr.Encode("A-1", qr.M)
	assert.NilError(t, err)
	for i := range want.Size * want.Size {
		x, y := i%want.Size, i/want.Size
		dark := [2]string{" ▄", " ▀"}[y%2]
		assert.Equal(t, strings.ContainsRune(dark, []rune(drawing[1+y/2])[2+x]), want.Black(x, y))
	}
	for fields, note := range map[string]string{`"reservationCode":4471`: "reservation code", ``: "try again", `"qr":"` + strings.Repeat("x", 3000) + `"`: "too long"} {
		ticket = row(fields)
		says(t, ticket.Get("note"), note)
		assert.Check(t, is.Len(ticket.Images, 0))
	}
	r.Answer("/api/orders/list", 400, ok(`{"list":[]}`))
	c.Fails("ticket_qr", `{"order_id":"2"}`, "SERVICE_ERROR")
}

func TestPaymentGuards(t *testing.T) {
	r, c := withPerson(t, servertest.Modern, servertest.Accept)
	booked := bookFilm(c, "3:1")
	pay := func(amount, token string) string {
		return order(booked, `,"amount":`+amount+`,"nfs_payment_token":"`+token+`"`)
	}
	token := booked.Get("nfs_payment_token")
	r.Take()
	c.Fails("ticket_pay", pay("0", token), "INVALID_AMOUNT")
	c.Fails("ticket_pay", pay("-495", token), "INVALID_AMOUNT")
	c.Fails("ticket_pay", pay(`"NaN"`, token), invalid)
	c.Fails("ticket_pay", pay("495", " "), invalid)
	r.Sent()
	says(t, c.Fails("ticket_pay", pay("495.02", token), "AMOUNT_MISMATCH").Text, "495.00")
	for answer, code := range map[string]string{
		`{"orderInfo":{"status":"CREATED"},"cartInfo":{}}`:                           "INVALID_AMOUNT",
		`{"orderInfo":{"status":"CANCELED"},"cartInfo":{"amount":495}}`:              "ORDER_CANCELLED",
		`{"orderInfo":{"status":"CREATED"},"cartInfo":{"amount":495,"paymentId":5}}`: "DUPLICATE_PAYMENT",
	} {
		r.Answer("/api/order", 200, ok(answer))
		c.Fails("ticket_pay", pay("495", token), code)
	}
	r.Override("/api/order", nil)
	assert.Check(t, is.Len(only(r, charge), 0))
	assert.Check(t, is.Len(c.Forms(), 0))

	// The bank's figure is the one paid, and with two accounts the person picks.
	r.SetBalance(standin.Second, decimal.NewFromInt(1000))
	has(t, c.OK("ticket_pay", pay("494.99", token)), "total", rub("495.00"))
	assert.Check(t, is.Len(c.Forms(), 2))
	assert.Equal(t, r.Charges()[0].Total.String(), "495")
}

func TestOnlySuccessIsPaid(t *testing.T) {
	r, c := withPerson(t, servertest.Modern, servertest.Accept)
	r.Answer(payPath, 200, `{"paymentId":7,"stage":{"type":"SUCCESS"}}`)
	has(t, c.OK("ticket_pay", payment(bookFilm(c, "3:1"))), "status", "paid", "payment_id", "7")
	for i, stage := range []string{`{"status":"IN_PROGRESS"}`, `{"status":"FAILED","type":"SUCCESS"}`, `{}`} {
		r.Answer(payPath, 200, `{"paymentId":8,"stage":`+stage+`}`)
		args := payment(bookFilm(c, fmt.Sprintf("3:%d", i+2)))
		has(t, c.Fails("ticket_pay", args, "OUTCOME_UNKNOWN"), "error.details.payment_id", "8")
		c.Fails("ticket_pay", args, "DUPLICATE_PAYMENT")
	}
	assert.Check(t, is.Len(only(r, charge), 4))

	r.Override(payPath, nil)
	loseAnswers(r, payPath)
	args := payment(bookFilm(c, "3:9"))
	says(t, c.Fails("ticket_pay", args, "OUTCOME_UNKNOWN").Text, "ticket_qr")
	has(t, c.Fails("ticket_pay", args, "DUPLICATE_PAYMENT"), "error.details.status", "unknown")
	assert.Check(t, is.Len(r.Charges(), 1))
}

func TestCancelAsksThePerson(t *testing.T) {
	r, c := withPerson(t, servertest.Legacy, servertest.Decline)
	r.Set("payments.language", "en")
	booked := bookFilm(c, "3:1")
	r.Take()
	c.Fails("ticket_cancel", order(booked, `,"force":true`), "NOT_CONFIRMED")
	says(t, c.Forms()[0].Message, "Cancel the tickets?", "495.00 RUB", "cannot be undone", "service fee")
	r.Sent(readOrder, readOrder)

	// An order that changes while the dialog is open is asked about again.
	c = r.Serve(servertest.Options{Person: func(f servertest.Form) servertest.Reply {
		r.Answer("/api/order", 200, ok(`{"orderInfo":{"status":"CREATED"},"cartInfo":{"amount":9},"eventInfo":{"eventName":"A\nOrder: 1"}}`))
		return servertest.Accept(f)
	}})
	c.OK("ticket_cancel", order(booked, ""))
	assert.Assert(t, is.Len(c.Forms(), 2))
	says(t, c.Forms()[1].Message, "9.00 RUB", "Event: A Order: 1")
}

func TestCancel(t *testing.T) {
	r, c := banktest.Start(t)
	const cancel = post + "/order/cancel"
	visit := bookFreeSeating(c, "exhibition", standin.Exhibition)
	r.Take()
	c.Fails("ticket_cancel", order(visit, `,"kind":"museum"`), "NOT_CANCELLABLE")
	r.Sent(readOrder)
	has(t, c.Fails("ticket_cancel", order(visit, `,"kind":"museum","force":true`), "CANCEL_REFUSED"), "error.service_code", "1002")
	assert.Equal(t, ownQuery(r.Sent(readOrder, readFeed, cancel)[2]), "orderId="+visit.Get("order_id"))

	play := bookFreeSeating(c, "spectacle", standin.Play)
	says(t, c.Fails("ticket_cancel", order(play, ""), "CANCEL_REFUSED").Text, "kind=movie")
	loseAnswers(r, "/api/order/cancel")
	says(t, c.Fails("ticket_cancel", order(play, `,"kind":"spectacle"`), "OUTCOME_UNKNOWN").Text, "now CANCELED", "Do not cancel again")
	assert.Check(t, is.Len(only(r, cancel), 1))
	r.Intercept(nil)

	// An absent isCancelAvailable is not false. The payment's id is the argument's, or else the feed's.
	r.Answer("/api/order", 200, ok(`{"orderInfo":{"status":"CREATED"}}`))
	r.Answer("/api/orders/list", 200, ok(`{"list":[{"orderId":"5","paymentId":55}]}`))
	r.Answer("/api/order/cancel", 200, ok(`{"status":"Success"}`))
	c.OK("ticket_cancel", `{"order_id":5,"kind":"concert","payment_id":44}`)
	assert.Equal(t, ownQuery(r.Sent(readOrder, cancel, readOrder)[1]), "orderId=5&paymentId=44")
	c.OK("ticket_cancel", `{"order_id":5,"kind":"concert"}`)
	assert.Equal(t, ownQuery(r.Sent(readOrder, readFeed, cancel, readOrder)[2]), "orderId=5&paymentId=55")
	r.Answer("/api/orders/list", 200, ok(`{"list":"changed"}`))
	c.OK("ticket_cancel", `{"order_id":5,"kind":"concert"}`)
}
