package tbank_test

import (
	"slices"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// callEach calls a tool with each of the arguments at the same time, and returns the results in their order.
func callEach(t *testing.T, c *servertest.Client, tool string, args ...string) []*servertest.Result {
	t.Helper()
	results, errs := make([]*servertest.Result, len(args)), make([]error, len(args))
	var calls sync.WaitGroup
	for i := range args {
		calls.Go(func() { results[i], errs[i] = c.Try(t.Context(), tool, args[i]) })
	}
	calls.Wait()
	for _, err := range errs {
		assert.NilError(t, err)
	}
	return results
}

// TestTravelCallsAtOnce gives one server each write twice over, beside one for another
// journey. The calls share its rail session, its payment pages and the terms it has shown.
func TestTravelCallsAtOnce(t *testing.T) {
	t.Parallel()
	r := banktest.New(t)
	c := r.Serve(servertest.Options{Person: servertest.Accept})
	twiceAndOnce := func(tool, path, twice, once string) (first, second *servertest.Result) {
		t.Helper()
		r.Take()
		got := callEach(t, c, tool, twice, twice, once)
		made := slices.DeleteFunc(slices.Clone(got), func(result *servertest.Result) bool { return result.Code() != "" })
		assert.Assert(t, len(made) == 2 && got[2].Code() == "", "%s:\n%s\n%s\n%s", tool, got[0].Text, got[1].Text, got[2].Text)
		if path != "" {
			sent := slices.DeleteFunc(r.Take(), func(q standin.Request) bool { return q.Path != path })
			assert.Equal(t, len(sent), 2, tool)
		}
		return made[0], made[1]
	}
	found := callEach(t, c, "train_search", `{`+railPair+`,"date":"2031-05-01"}`, `{`+railPair+`,"date":"2031-05-02"}`)
	seat := func(i int) string { return trainBooking(found[i].Get("trains.0.train_id"), "3/1", `"me"`) }
	one, other := twiceAndOnce("train_book", "", seat(0), seat(1))
	twiceAndOnce("train_pay", "", trainPayment(one.Get("order_id")), trainPayment(other.Get("order_id")))
	assert.Equal(t, len(r.Charges()), 2)

	refund := func(booked *servertest.Result, more string) string {
		return `{"order_id":"` + booked.Get("order_id") + `"` + more + `}`
	}
	for _, quoted := range callEach(t, c, "train_refund", refund(one, ""), refund(other, "")) {
		has(t, quoted, "status", "calculated")
	}
	twiceAndOnce("train_refund", "/api/orders/refund", refund(one, `,"confirm":true`), refund(other, `,"confirm":true`))

	flight := func(date string) string { return `{"offer_id":"` + flightOn(c, date, 1) + `"}` }
	one, other = twiceAndOnce("flight_book", travelPay, flight("2031-05-01"), flight("2031-05-02"))
	assert.Check(t, one.Get("booking_number") != other.Get("booking_number"))
	assert.Equal(t, len(r.Charges()), 4)
}
