package tickets_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestMain(m *testing.M) { banktest.Main(m) }

var (
	has      = banktest.Has
	ownQuery = banktest.OwnQuery
)

const (
	get       = "GET lifestyle.t-bank-app.ru/api"
	post      = "POST lifestyle.t-bank-app.ru/api"
	readOrder = get + "/order"
	readFeed  = get + "/orders/list"
	accounts  = "GET api.t-bank-app.ru/v1/accounts_light"
	payPath   = "/pg-api/v1/payment-gate/payments"
	charge    = "POST api.t-bank-app.ru" + payPath
	invalid   = "INVALID_ARGUMENT"
)

func ok(payload string) string { return `{"status":"Ok","payload":` + payload + `}` }

func rub(amount string) string { return `{"amount":"` + amount + `","currency":"RUB"}` }

// inDays returns a date in Moscow.
func inDays(n int) string { return time.Now().In(bank.Moscow).AddDate(0, 0, n).Format(time.DateOnly) }

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		assert.Check(t, is.Contains(text, part))
	}
}

// withPerson starts a server whose client can ask.
func withPerson(t *testing.T, era servertest.Era, p servertest.Person) (*banktest.Rig, *servertest.Client) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is slow, and gives the server one call at a time")
	}
	t.Parallel()
	r := banktest.New(t)
	return r, r.Serve(servertest.Options{Era: era, Person: p})
}

// showing returns the members of an arguments object that name a showing of an event.
func showing(c *servertest.Client, kind, event string) string {
	tool, args := "concert_schedule", fmt.Sprintf(`{"event_id":%q,"kind":%q}`, event, kind)
	if kind == "movie" {
		tool, args = "cinema_schedule", fmt.Sprintf(`{"event_id":%q,"city":"Москва","date":%q}`, event, inDays(2))
	}
	found := c.OK(tool, args)
	return fmt.Sprintf(`"kind":%q,"event_id":%q,"slot_id":%q,"object_id":%q`, kind, event, found.Get("showings.0.slots.0.slot_id"), found.Get("showings.0.object_id"))
}

// payment returns the arguments that pay for a booking.
func payment(booked *servertest.Result) string {
	return fmt.Sprintf(`{"order_id":%q,"amount":%s,"nfs_payment_token":%q}`, booked.Get("order_id"), booked.Get("total.amount"), booked.Get("nfs_payment_token"))
}

func order(booked *servertest.Result, more string) string {
	return fmt.Sprintf(`{"order_id":%q%s}`, booked.Get("order_id"), more)
}

func bookFilm(c *servertest.Client, seats string) *servertest.Result {
	return c.OK("cinema_book", fmt.Sprintf(`{%s,"seats":%q}`, showing(c, "movie", standin.Film), seats))
}

func bookFreeSeating(c *servertest.Client, kind, event string) *servertest.Result {
	at := showing(c, kind, event)
	return c.OK("cinema_book", fmt.Sprintf(`{%s,"seats":%q}`, at, c.OK("cinema_seats", "{"+at+"}").Get("options.0.seat")))
}

// only returns the requests to a route among those that have arrived.
func only(r *banktest.Rig, route string) []standin.Request {
	return slices.DeleteFunc(r.Take(), func(sent standin.Request) bool { return sent.Route() != route })
}

// loseAnswers lets the bank act on each request to a path, and then drops the connection.
func loseAnswers(r *banktest.Rig, path string) {
	r.Intercept(func(w http.ResponseWriter, req *http.Request, bank http.Handler) {
		if req.URL.Path == path {
			bank.ServeHTTP(httptest.NewRecorder(), req)
			panic(http.ErrAbortHandler)
		}
		bank.ServeHTTP(w, req)
	})
}
