package upstream

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
)

func TestAWriteNeedsItsReadInTheSameScopeForTheSameIDs(t *testing.T) {
	r := newRig(t)
	const unverified = "CONTRACT_UNVERIFIED not_sent"
	assert.Equal(t, ending(r.do(t.Context(), "cart_get", cart7)), "done")
	assert.Equal(t, ending(r.do(t.Context(), "cart_add", addOne)), unverified)

	ctx := Scope(t.Context(), contracts.Write)
	assert.Equal(t, ending(r.do(ctx, "cart_get", `{"cart_id":8}`)), "done")
	assert.Equal(t, ending(r.do(ctx, "cart_add", addOne)), unverified)
	assert.Equal(t, ending(r.do(ctx, "cart_get", cart7)), "done")
	assert.Equal(t, ending(r.do(Scope(ctx, contracts.Write), "cart_add", addOne)), unverified)
	assert.Equal(t, len(r.arrivals(addItem)), 0)
	assert.Equal(t, ending(r.do(ctx, "cart_add", addOne)), "done")

	r.on(getCart, reply(http.StatusServiceUnavailable, "{}"))
	assert.Equal(t, ending(r.do(ctx, "cart_get", cart7)), "SERVICE_ERROR answered")
	assert.Equal(t, ending(r.do(ctx, "cart_add", addOne)), unverified, "the newest read counts")
	assert.Equal(t, len(r.arrivals(addItem)), 1)
}

func TestAnIDCountsWhereverTheRequestHoldsIt(t *testing.T) {
	r := newRig(t)
	ctx := Scope(t.Context(), contracts.Write)
	for _, tc := range [][2]string{{`{}`, "CONTRACT_UNVERIFIED not_sent"}, {`{"cart_id":8}`, "CONTRACT_UNVERIFIED not_sent"}, {cart7, "done"}} {
		assert.Equal(t, ending(r.do(ctx, "find", `{"query":`+tc[0]+`}`)), "done")
		assert.Equal(t, ending(r.do(ctx, "empty", `{"body":`+cart7+`}`)), tc[1])
	}
}

func TestAScopeCannotBeWidened(t *testing.T) {
	r := newRig(t)
	ctx := Scope(Scope(t.Context(), contracts.Read), contracts.Money)
	assert.Equal(t, ending(r.do(ctx, "cart_act", `{"cart_id":7,"action":"clear"}`)), "NOT_ALLOWED not_sent")
	r.on("POST /login", reply(http.StatusOK, `{"token":"t"}`))
	assert.Equal(t, ending(r.do(ctx, "login", "")), "done", "a session call is never gated")
}

func TestDriftInAReadBlocksItsWritesUntilItIsSoundAgain(t *testing.T) {
	r := newRig(t)
	r.on(getCart, reply(http.StatusOK, strings.Replace(soundCart, `"sum"`, `"final_sum"`, 1)))
	failure := r.readThenAdd()
	assert.Equal(t, ending(failure), "CONTRACT_DRIFT not_sent")
	assert.DeepEqual(t, failure.Next, []string{"kalka contracts bind --pack shop cart_get total final_sum"})
	assert.ErrorContains(t, failure, "FIELD_REMOVED: cart_get: sum")
	assert.Equal(t, ending(r.do(t.Context(), "cart_act", `{"cart_id":7,"action":"clear"}`)), "done", "unrelated drift blocks nothing")
	assert.Equal(t, len(r.arrivals(addItem)), 0)

	r.on(getCart, nil)
	assert.Equal(t, ending(r.readThenAdd()), "done")
}

func TestWithNoResultAWarningFailsTheGateAndAcceptMendsIt(t *testing.T) {
	r := newRig(t)
	r.on("GET /news", reply(http.StatusOK, `[{"title":"a"},{}]`))
	subscribe := func() *Error {
		ctx := Scope(t.Context(), contracts.Write)
		assert.Equal(t, ending(r.do(ctx, "news", "")), "done")
		return r.do(ctx, "subscribe", "")
	}
	assert.DeepEqual(t, subscribe().Next, []string{"kalka contracts accept --pack shop news"})
	_, err := r.pack.Accept(t.Context(), "news")
	assert.NilError(t, err)
	assert.Equal(t, ending(subscribe()), "done")
}

func TestHowAWriteEnds(t *testing.T) {
	const unknown, refused = "OUTCOME_UNKNOWN unknown", "SERVICE_ERROR refused"
	for name, tc := range map[string]struct {
		answer http.HandlerFunc
		want   string
	}{
		"done":               {nil, "done"},
		"an error under 200": {reply(200, `{"status":"no"}`), refused},
		"a 400":              {reply(400, `{"message":"no"}`), refused},
		"a 401":              {reply(401, ``), "SESSION_EXPIRED refused"},
		"held":               {reply(200, `{"status":"held"}`), "NAMED_OUTCOME unknown"},
		"a declared 500":     {reply(500, `{"status":"no"}`), unknown},
		"a 408":              {reply(408, `{}`), unknown},
		"a page under 403":   {reply(403, `<html>captcha</html>`), unknown},
		"a page under 200":   {reply(200, `<html>hello</html>`), unknown},
		"no body":            {reply(200, ``), unknown},
		"cut short":          {reply(200, `{"status":"ok","pay`), unknown},
		"drifted":            {reply(200, `{"status":"ok","payload":{}}`), unknown},
		"dropped":            {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, unknown},
		"redirected":         {http.RedirectHandler("/carts/7/items", http.StatusTemporaryRedirect).ServeHTTP, unknown},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ctx := Scope(t.Context(), contracts.Write)
			assert.Equal(t, ending(r.do(ctx, "cart_get", cart7)), "done")
			assert.Equal(t, ending(r.do(ctx, "cart_add", addOne)), "done") // whose connection must not be used again
			r.on(addItem, tc.answer)
			assert.Equal(t, ending(r.do(ctx, "cart_add", addOne)), tc.want)
			assert.Equal(t, len(r.arrivals(addItem)), 2)

			r.on(addItem, nil)
			again := r.do(ctx, "cart_add", addOne)
			assert.Equal(t, again == nil, !strings.HasSuffix(tc.want, "unknown"), "only a known outcome lets the tool go on")
		})
	}
}

func TestADriftedAnswerOfAWriteBlocksItInANewProcess(t *testing.T) {
	r := newRig(t)
	r.on(addItem, reply(http.StatusOK, `{"status":"ok","payload":{"sum":true}}`))
	assert.Equal(t, ending(r.readThenAdd()), "OUTCOME_UNKNOWN unknown")
	r.reconnect()
	assert.Equal(t, ending(r.readThenAdd()), "CONTRACT_DRIFT not_sent")
	assert.Equal(t, len(r.arrivals(addItem)), 1)
}

func TestAWriteWithNoConnectionIsNotSent(t *testing.T) {
	r := newRig(t)
	r.opts.Roots = nil
	r.reconnect()
	assert.Equal(t, ending(r.do(t.Context(), "cart_act", `{"cart_id":7,"action":"clear"}`)), "UNREACHABLE not_sent")
}

func TestArgumentsCannotSteerARequest(t *testing.T) {
	r := newRig(t)
	ctx := Scope(t.Context(), contracts.Money)
	for _, action := range []string{"pay", "PAY", "pay.json"} {
		assert.Equal(t, ending(r.do(ctx, "cart_act", `{"cart_id":7,"action":"`+action+`"}`)), "CONTRACT_UNVERIFIED not_sent")
	}
	for _, id := range []string{"..", ".", "7/pay", `7\\pay`, "7?x", "7#x", "%2e%2e", "7;x", `7\n`, ""} {
		assert.Equal(t, ending(r.do(ctx, "cart_get", `{"cart_id":"`+id+`"}`)), "INVALID_ARGUMENT not_sent", id)
	}
	for _, body := range []string{`{"query":"mutation Find{drop}"}`, `{"query":"query Find{a} mutation Drop{b}","operationName":"Drop"}`} {
		assert.Equal(t, r.do(ctx, "search", `{"body":`+body+`}`).Fate, NotSent)
	}
	assert.Equal(t, ending(r.do(ctx, "cart_act", `{"cart_id":7,"action":"items"}`)), "INVALID_ARGUMENT not_sent", "nor onto another write")
	assert.Equal(t, ending(r.do(ctx, "stray", "")), "NOT_ALLOWED not_sent")
	assert.Equal(t, len(r.arrived), 0)

	assert.Equal(t, ending(r.do(ctx, "search", `{"body":{"variables":{}}}`)), "done")
	assert.DeepEqual(t, r.arrivals("POST /graphql"), []string{`app=web|||{"operationName":"Find","query":"query Find{a}","variables":{}}`})
}

func TestMoneyIsPreparedAndSentAtMostOnce(t *testing.T) {
	type paid struct {
		Sum Decimal `json:"sum"`
	}
	const pay, body = "POST /carts/7/pay", "to=a%20b&details=%7B%22sum%22%3A10.50%7D"
	r := newRig(t)
	r.saveSecrets()
	ctx := Scope(t.Context(), contracts.Money)
	args := Raw(`{"cart_id":7,"sum":"10.50"}`)
	_, err := Prepare[paid](ctx, r.client, "pay", args)
	assert.Equal(t, ending(r.failure(err)), "CONTRACT_UNVERIFIED not_sent")
	assert.Equal(t, ending(r.do(ctx, "cart_get", cart7)), "done")
	assert.Equal(t, ending(r.do(ctx, "pay", string(args))), "NOT_ALLOWED not_sent")

	stale, err := Prepare[paid](ctx, r.client, "pay", args)
	assert.NilError(t, err)
	assert.Equal(t, stale.Request().URL.RawQuery+" "+string(stale.Request().Body), "app=web "+body)
	_, err = stale.SendMoney(Scope(t.Context(), contracts.Money))
	assert.Equal(t, ending(r.failure(err)), "CONTRACT_UNVERIFIED not_sent", "the gate is passed again")
	assert.Equal(t, len(r.arrivals(pay)), 0)

	prepared, err := Prepare[paid](ctx, r.client, "pay", args)
	assert.NilError(t, err)
	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() { _, _ = prepared.SendMoney(ctx) })
	}
	wg.Wait()
	assert.DeepEqual(t, r.arrivals(pay), []string{"app=web&sessionid=" + sessionID + "|Bearer " + token + "|sid=" + cookie + "|" + body})

	r.on(pay, reply(http.StatusConflict, `{"message":"already paid"}`))
	prepared, err = Prepare[paid](ctx, r.client, "pay", args)
	assert.NilError(t, err)
	_, err = prepared.SendMoney(ctx)
	assert.Equal(t, ending(r.failure(err)), "OUTCOME_UNKNOWN unknown")
}
