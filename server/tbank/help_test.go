package tbank_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

func TestFlows(t *testing.T) {
	r, c := banktest.Start(t)
	all := c.OK("flows", "")
	has(t, all, "matches", "", "topics.0", "Login and session")
	assert.Check(t, all.Get("rules.0") != "")
	has(t, c.OK("flows", `{"topic":"Какой у меня БАЛАНС?"}`), "matches.#", "1", "matches.0.title", "Balances, operations and spending")
	has(t, c.OK("flows", `{"topic":"login, паспорт, dividends, ошибка, cvv and ucid limits"}`), "matches.#", "3", "matches.0.title", "Cards and payment details")
	has(t, c.OK("flows", `{"topic":"logi and"}`), "matches", "") // whole words only
	r.Sent()
}

func TestDiagnosticsAndReport(t *testing.T) {
	r, earlier := banktest.Start(t)
	earlier.OK("keepalive", "")
	earlier.Close()
	c := r.Serve(servertest.Options{})
	c.OK("list_accounts", "")
	c.OK("list_accounts", "")
	r.EndRefreshToken()
	c.OK("refresh_session", "")
	r.Answer("/v1/active_loans", 503, "{}")
	c.Call("get_data", `{"section":"loans"}`)
	c.Call("card_limits", `{"ucid":"1"}`)
	r.Answer("/v1/active_loans", 200, `{"resultCode":"INTERNAL_ERROR"}`)
	c.Call("get_data", `{"section":"loans"}`)
	r.Take()

	has(t, c.OK("diagnostics", `{"limit":4}`), "total_events", "2", "total_requests", "12", "requests.#", "4",
		"events.0.step", "refresh", "events.0.details.bank_said", "invalid_grant", "events.0.details.status", "400", "events.0.details.blame", "client",
		"events.1.step", "relogin", "events.1.details.result", "OK",
		"requests.0.blame", "backend", "requests.1.blame", "ok", "requests.3.blame", "app", "more", "Only the latest are shown: a larger limit shows more.")
	has(t, c.OK("debug_report", `{"runs":1,"top":1}`), "runs", "1", "calls", "7",
		"tools.0.tool", "get_data", "tools.0.errors", "2", "tools.0.outcomes", `[{"name":"SERVICE_ERROR","count":2}]`, "tools.1.errors", "0",
		"repeats", `[{"name":"list_accounts","count":1}]`, "opening_tools", `[{"name":"list_accounts","count":1}]`, "transitions.0.name", "card_limits > get_data")
	has(t, c.OK("debug_report", ""), "runs", "2", "opening_tools.#", "2")
	r.Sent()
}

func TestLogs(t *testing.T) {
	t.Parallel()
	r := banktest.New(t)
	off := r.Serve(servertest.Options{}, "TBANK_TRACE=0")
	off.OK("list_accounts", "")
	off.Fails("diagnostics", "", "LOG_OFF")
	off.Fails("debug_report", "", "LOG_OFF")
	assert.Check(t, !strings.Contains(outsideVault(t, r), ".jsonl"))
	assert.Check(t, is.Regexp(`^kalka: session file \S+tbank.json: \d+ bytes, mode 0\d00\n$`, off.Stderr()))

	trace := filepath.Join(r.Home, "trace.jsonl")
	c := r.Serve(servertest.Options{}, "TBANK_TRACE_FILE="+trace)
	c.OK("messenger_send", `{"conversation_id":"chat-support","text":"private words"}`)
	c.OK("get_data", `{"section":"requisites","arg":"+79990001122"}`)
	c.OK("payment_receipt", `{"payment_id":"770000123","save_to":"private.pdf"}`)
	c.OK("list_operations", `{"account_id":"5001234567"}`)
	events, err := os.ReadFile(trace)
	assert.NilError(t, err)
	calls, err := os.ReadFile(filepath.Join(r.Pack.StateDir(), "calls.jsonl"))
	assert.NilError(t, err)
	assert.Check(t, is.Contains(string(events), `"text":"13 chars"`))
	for _, private := range []string{"private", "9990001122", "770000123", "5001234567", "chat-support"} {
		assert.Check(t, !strings.Contains(string(events)+string(calls), private), private)
	}
}
