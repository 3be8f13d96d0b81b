package tbank_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// lastDays returns the arguments for a period that ends now, and more.
func lastDays(days int, more string) string {
	now := time.Now()
	return fmt.Sprintf(`{"start":%q,"end":%q%s}`, now.Add(-time.Duration(days)*day).Format(time.RFC3339), now.Format(time.RFC3339), more)
}

func TestMinimalTools(t *testing.T) {
	t.Parallel()
	r := banktest.New(t)
	c := r.Serve(servertest.Options{}, banktest.Minimal)
	assert.DeepEqual(t, c.Names(), []string{"get_balances", "list_accounts", "list_operations"})
	has(t, c.OK("list_accounts", ""), "accounts.#", "5")
	has(t, c.OK("get_balances", `{"account_id":"0055500012"}`), "own_money.0", usd("310.07"))
	has(t, c.OK("list_operations", lastDays(31, `,"account_id":"5001234567","limit":4`)),
		"matching_received", "6", "truncated", "true", "next_offset", "4", "coverage", "bank_completeness_unknown", "operations.0.amount", "-1249.90")
	last := c.OK("list_operations", lastDays(31, `,"offset":4`))
	has(t, last, "operations.#", "3", "truncated", "false")
	assert.Check(t, is.Contains(last.Text, `"next_offset":null`))
	has(t, c.OK("list_operations", lastDays(1, `,"account_id":"42"`)), "matching_received", "0")
	r.Sent(accounts, accounts, operations, operations, operations)

	for _, args := range []string{lastDays(32, ""), `{"days":3}`, `{"start":"2026-01-01T00:00:00","end":"2026-01-02T00:00:00"}`, lastDays(1, `,"limit":0`)} {
		c.Fails("list_operations", args, "INVALID_ARGUMENT")
	}
	r.Sent()

	r.Answer("/v1/accounts_light", 200, ok(`[{"id":"1","cards":[{"id":"300000001","value":"220070******4821"}]}]`))
	c.Fails("list_accounts", "", "CONTRACT_DRIFT")
	for _, ofCard := range []string{standin.Card, standin.CardUCID, "4821", "card_id"} {
		assert.Check(t, !strings.Contains(c.Stdout(), ofCard), ofCard)
	}
}

func TestMinimalReachesTwoRoutesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	r := banktest.New(t)
	r.Set("endpoints", `{"accounts":{"path":"/v1/active_loans"}}`)
	r.Set("profiles", `{"api":{"query":{"planted":"{$vault.refresh_token}"}}}`)
	r.Set("max_body", "100")
	overlay := filepath.Join(r.Pack.StateDir(), "overlay", "contracts")
	assert.NilError(t, os.MkdirAll(overlay, 0o700))
	const moved = `{"format":1,"operation":"operations","variants":[
		{"name":"mobile","route":"GET api.t-bank-app.ru/v1/services","evidence":{"request":"reported","answer":"reported"}}]}`
	assert.NilError(t, os.WriteFile(filepath.Join(overlay, "operations.json"), []byte(moved), 0o600))

	// The full server obeys all that, so the test has teeth.
	full := r.Serve(servertest.Options{})
	full.Call("list_accounts", "")
	full.Call("list_operations", "")
	assert.Check(t, r.Sent(onAPI+"/v1/active_loans", onAPI+"/v1/services")[0].Query.Has("planted"))
	full.Close()

	proxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request reached the proxy") }))
	defer proxy.Close()
	age(r, 3*time.Hour)
	snapshot := func() string {
		saved, err := os.ReadFile(r.Pack.Vault().Path())
		assert.NilError(t, err)
		return string(saved) + outsideVault(t, r)
	}
	before := snapshot()
	c := r.Serve(servertest.Options{}, banktest.Minimal, "HTTP_PROXY="+proxy.URL, "HTTPS_PROXY="+proxy.URL, "ALL_PROXY="+proxy.URL,
		"KALKA_BEARER=planted", "KALKA_VAULT_SESSION_ID=planted", "KALKA_QUERY_PLANTED=1", "TBANK_QUERY_PROFILE=planted", "TBANK_TRACE=1")
	c.OK("list_accounts", "")
	c.OK("get_balances", "")
	c.OK("list_operations", lastDays(7, ""))
	for _, sent := range r.Sent(accounts, accounts, operations) {
		assert.Check(t, !strings.Contains(fmt.Sprint(sent.RawQuery, sent.Header), "planted"))
	}

	for code, h := range map[string]http.HandlerFunc{
		"UNREACHABLE":   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"SERVICE_ERROR": http.RedirectHandler("/v1/active_loans", http.StatusFound).ServeHTTP,
		"CONTRACT_DRIFT": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Set-Cookie", "from=the-bank")
			fmt.Fprint(w, ok(`[{"renamed":1}]`))
		},
	} {
		r.Override("/v1/accounts_light", h)
		c.Fails("list_accounts", "", code)
		r.Sent(accounts)
	}
	r.Advance(3 * time.Hour)
	assert.Check(t, is.Contains(c.Fails("list_operations", lastDays(7, ""), "REAUTH_REQUIRED").Commands()[0], "--minimal"))
	c.Close()
	r.Sent(operations)
	assert.Equal(t, snapshot(), before)
}
