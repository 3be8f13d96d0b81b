package tbank_test

import (
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// age makes the saved token look this old.
func age(r *banktest.Rig, d time.Duration) {
	r.EditVault(func(s *vault.Secrets) { s.Values["minted_at"] = time.Now().Add(-d).Format(time.RFC3339) })
}

func TestSessionTools(t *testing.T) {
	r, c := banktest.Start(t)
	const status = "GET www.tbank.ru/api/common/v1/session_status"
	has(t, c.OK("push_unread_count", ""), "result.count", "3")
	r.Sent("GET push-history-api.t-bank-app.ru/bank/v3/notifications/unseen/count")

	has(t, c.OK("session_status", ""), "result.accessLevel", "CLIENT")
	q := r.Sent(ping, status)[1].Query
	assert.Equal(t, q.Get("appName")+" "+q.Get("appVersion")+" "+q.Get("origin"), "supreme webview-2.47.31-6136d0cf web,ib5,platform")
	assert.Equal(t, q.Get("wuid"), q.Get("deviceId"))

	// After 11 minutes the level is raised only for what needs it.
	r.Advance(11 * time.Minute)
	has(t, c.OK("keepalive", ""), "level", "ANONYMOUS")
	c.OK("list_accounts", "")
	has(t, c.OK("session_status", ""), "result.accessLevel", "CLIENT")
	r.Sent(ping, accounts, ping, grant, ping, status)

	age(r, 3*time.Hour)
	has(t, c.OK("keepalive", ""), "level", "CLIENT")
	assert.Equal(t, r.Sent(ping)[0].Body, "")

	before := r.Vault().Values
	has(t, c.OK("refresh_session", ""), "renewed", "true")
	sent := r.Sent(grant)[0]
	assert.Equal(t, keys(sent.Form), "appName appVersion client_version device_id fingerprint grant_type origin platform refresh_token vendor")
	assert.Equal(t, sent.Header.Get("Cookie"), before["cookie"])
	assert.Check(t, r.Vault().Values["refresh_token"] != before["refresh_token"])

	r.Answer("/v1/templates", 200, `{"resultCode":"INSUFFICIENT_PRIVILEGES"}`)
	assert.Check(t, is.Contains(c.Fails("get_data", `{"section":"templates"}`, "SERVICE_ERROR").Text, "below the level CLIENT"))
}

func TestRenewal(t *testing.T) {
	r, c := banktest.Start(t)
	call := func(routes ...string) []standin.Request {
		t.Helper()
		c.OK("list_accounts", "")
		return r.Sent(routes...)
	}
	age(r, 5500*time.Second)
	call(accounts)
	age(r, 6001*time.Second)
	call(grant, accounts)
	r.EditVault(func(s *vault.Secrets) { delete(s.Values, "minted_at") })
	call(grant, accounts)
	r.EditVault(func(s *vault.Secrets) { s.Values["expires_in"] = "900" })
	age(r, 301*time.Second)
	call(grant, accounts)

	r.Advance(2 * time.Hour) // only the bank knows
	call(accounts, grant, accounts)

	age(r, 6001*time.Second) // due, but good for a while yet
	r.Answer("/auth/token/mobile", 503, "{}")
	call(grant, authorize, step, grant, accounts)
	r.Override("/auth/token/mobile", nil)

	r.EndRefreshToken()
	r.EditVault(func(s *vault.Secrets) { s.Values["messenger_token"] = "an-old-messenger-token" })
	sent := call(grant, authorize, step, grant, ping, accounts)
	assert.Check(t, is.Contains(sent[1].Header.Get("Cookie"), "SSO_SESSION="))
	assert.Equal(t, keys(sent[2].Form), "fingerprint step")
	assert.Equal(t, r.Vault().Values["messenger_token"], "")

	// When all fails the person is told, and no SMS is asked for.
	r.EndRefreshToken()
	r.EndSSO()
	assert.Check(t, is.Contains(c.Fails("refresh_session", "", "REAUTH_REQUIRED").Commands()[0], "kalka login tbank"))
	r.Sent(grant, authorize)
	r.EditVault(func(s *vault.Secrets) { s.Cookies = nil })
	c.Fails("refresh_session", "", "REAUTH_REQUIRED")
	r.Sent(grant)
	r.EditVault(func(s *vault.Secrets) { delete(s.Values, "access_token") })
	c.Fails("list_accounts", "", "REAUTH_REQUIRED")
	c.Fails("keepalive", "", "REAUTH_REQUIRED")
	r.Sent()
}

func TestSilentLoginSendsTheStepComplete(t *testing.T) {
	r, c := banktest.Start(t)
	r.EditVault(func(s *vault.Secrets) { delete(s.Values, "refresh_token") })
	r.Override("/auth/step", func(w http.ResponseWriter, req *http.Request) {
		if req.FormValue("step") == "complete" {
			_, _ = io.WriteString(w, `{"code":"code-after-complete"}`)
		} else {
			_, _ = io.WriteString(w, `{"action":"step","step":"complete"}`)
		}
	})
	r.Answer("/auth/token/mobile", 200, `{"access_token":"silent-access","refresh_token":"silent-refresh","mobile":{"sessionid":"silent.session"}}`)
	c.OK("refresh_session", "")
	assert.Equal(t, r.Sent(authorize, step, step, grant, ping)[3].Form.Get("code"), "code-after-complete")
	assert.Equal(t, r.Vault().Values["refresh_token"], "silent-refresh")
}

func TestKeepaliveAsksForNoLoginWhenARenewalWillDo(t *testing.T) {
	r, c := banktest.Start(t)
	r.Advance(3 * time.Hour)
	failed := c.Fails("keepalive", "", "SESSION_EXPIRED")
	assert.Check(t, strings.Contains(failed.Text, "session_status") && !strings.Contains(failed.Text, "kalka login"), failed.Text)
	c.OK("session_status", "")
}

func TestDriftNeverCostsTheSession(t *testing.T) {
	r, c := banktest.Start(t)
	r.Answer("/auth/token/mobile", 200, `{"accessToken":"moved-access-token","refresh_token":"rotated-refresh-token","expires_in":{},"mobile":{"sessionid":"new.session-id"}}`)
	age(r, 3*time.Hour)
	failed := c.Fails("list_accounts", "", "CONTRACT_DRIFT")
	assert.Equal(t, r.Vault().Values["refresh_token"], "rotated-refresh-token")
	assert.Check(t, !strings.Contains(failed.Text+string(failed.JSON)+outsideVault(t, r), "rotated-"))

	// The findings now stand against renewal and ping, and block neither, nor a login.
	r.Override("/auth/token/mobile", nil)
	r.Answer("/v1/ping", 200, ok(`{"accessLevel":"CLIENT","portalSessionExpiresInSeconds":[]}`))
	c.OK("session_status", "")
	r.Override("/v1/ping", nil)
	c.OK("refresh_session", "")
	c.OK("keepalive", "")
	c.OK("login", phoneArgs)
	c.OK("confirm_otp", otpArgs)
	has(t, c.OK("confirm_password", passwordArgs), "logged_in", "true")
}

func TestLogoutDuringARenewalIsNotUndone(t *testing.T) {
	r, c := banktest.Start(t)
	r.Override("/auth/token/mobile", func(w http.ResponseWriter, req *http.Request) {
		assert.Check(t, r.Pack.Vault().Delete(req.Context()))
		_, _ = io.WriteString(w, `{"access_token":"late-access","refresh_token":"late-refresh","mobile":{"sessionid":"late.session"}}`)
	})
	c.Fails("refresh_session", "", "REAUTH_REQUIRED")
	_, err := os.Stat(r.Pack.Vault().Path())
	assert.Check(t, os.IsNotExist(err))
}

// callAtOnce has ten callers, shared between the servers, each make some calls that must succeed.
func callAtOnce(t *testing.T, servers []*servertest.Client, calls int, tools ...string) {
	var callers sync.WaitGroup
	for caller := range 10 {
		callers.Go(func() {
			for i := range calls {
				result, err := servers[caller%len(servers)].Try(t.Context(), tools[(caller/2+i)%len(tools)], "{}")
				if assert.Check(t, err) {
					assert.Check(t, is.Equal(result.Code(), ""), result.Text)
				}
			}
		})
	}
	callers.Wait()
}

func TestTwoProcessesRenewOnce(t *testing.T) {
	for name, expire := range map[string]func(*banktest.Rig){
		"told by the bank":  func(r *banktest.Rig) { r.Advance(2 * time.Hour) },
		"told by its age":   func(r *banktest.Rig) { age(r, 2*time.Hour) },
		"told by its level": func(r *banktest.Rig) { r.Advance(11 * time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			r, first := banktest.Start(t)
			servers := []*servertest.Client{first, r.Serve(servertest.Options{})}
			callAtOnce(t, servers, 5, "list_accounts", "invest_accounts")
			expire(r)
			callAtOnce(t, servers, 15, "list_accounts", "invest_accounts")
			renewals := slices.DeleteFunc(r.Take(), func(sent standin.Request) bool { return sent.Host != "id.t-bank-app.ru" })
			assert.Equal(t, len(renewals), 1)
		})
	}
}

func TestOverrides(t *testing.T) {
	r, c := banktest.Start(t)
	r.Set("profiles", `{"native":{"query":{"appVersion":"7.39.1","inache":"airpilotlogt"}},
		"api":{"headers":{"Accept":"text/html,*/*"}},"cx":{"query":{"appVersion":"8.0.2","oldDeviceId":"{$vault.device_id}","extra":"1"}}}`)
	has(t, c.OK("keepalive", ""), "level", "CLIENT") // its JSON is now labelled text/html
	c.OK("bank_documents", "")
	c.OK("messenger_conversations", "")
	c.OK("refresh_session", "")
	sent := r.Take()
	describe := func(r standin.Request) string {
		return strings.Join([]string{r.Query.Get("appVersion"), r.Query.Get("inache"), r.Query.Get("extra"), r.Header.Get("Accept"), r.Header.Get("User-Agent"), r.Header.Get("X-App-Version")}, "|")
	}
	assert.Equal(t, describe(sent[0]), "7.39.1|airpilotlogt||text/html,*/*|iPhone/iOS(1.0)/TCSMB/7.39.1(7391000)|")
	assert.Equal(t, describe(sent[1]), "8.0.2|airpilotlogt|1|application/json|iPhone/iOS(1.0)/TCSMB/8.0.2(8002000)|8.0.2")
	assert.Check(t, is.Contains(sent[3].Header.Get("Tmsg-User-Agent"), "android:7.39.1;"))
	assert.Equal(t, sent[4].Form.Get("appVersion"), "7.39.1")

	err := r.Pack.Configure(t.Context(), map[string]string{"endpoints": `{"accounts":{"base":"bank.example","path":"/v1/accounts_light"}}`})
	assert.ErrorContains(t, err, "not one of the pack's hosts")
}
