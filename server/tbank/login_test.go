package tbank_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

var (
	device = []string{
		"TBANK_DEVICE_MODEL=Test1,2", "TBANK_DEVICE_OS_VERSION=2.1", "TBANK_DEVICE_SCREEN_WIDTH=800", "TBANK_DEVICE_SCREEN_HEIGHT=1600",
		"TBANK_DEVICE_LANGUAGE=en", "TBANK_DEVICE_TIMEZONE=Asia/Omsk",
	}
	phoneArgs    = `{"phone":"8 (900) 555-01-01"}`
	otpArgs      = fmt.Sprintf(`{"otp":%q}`, standin.OTP)
	passwordArgs = fmt.Sprintf(`{"password":%q}`, standin.Password)
	pinArgs      = fmt.Sprintf(`{"pin":%q}`, standin.PIN)
)

func keys(values url.Values) string { return strings.Join(slices.Sorted(maps.Keys(values)), " ") }

func TestLoginByTools(t *testing.T) {
	t.Parallel()
	r := banktest.LoggedOut(t, standin.Options{Steps: []string{"otp", "pin", "password", "complete"}, SettlePings: 2})
	c := r.Serve(servertest.Options{}, append(device, "TBANK_PASSWORD="+standin.Password, "TBANK_PIN="+standin.PIN)...)
	c.Fails("confirm_otp", otpArgs, "LOGIN_STEP_NOT_ASKED")
	c.Fails("login", `{"phone":"12345"}`, "INVALID_ARGUMENT")

	has(t, c.OK("login", phoneArgs), "logged_in", "false", "next_tool", "confirm_otp")
	sent := r.Sent(authorize, step)
	assert.Equal(t, keys(sent[0].Query), "ccc claims client_id client_version cpswc device_id display redirect_uri response_mode response_type state vendor")
	assert.Equal(t, sent[0].Query.Get("claims"),
		`{"id_token":{"given_name":{"essential":true},"phone_number":{"essential":true},"picture":{"essential":true},"api_sso_id":{"essential":true}}}`)
	assert.Equal(t, sent[0].Header.Get("User-Agent"), "okhttp/4.12.0")
	assert.Equal(t, keys(sent[1].Query)+"; "+keys(sent[1].Form), "ccc cid cpswc; fingerprint phone step")
	var fingerprint map[string]jsontext.Value
	assert.NilError(t, json.Unmarshal([]byte(sent[1].Form.Get("fingerprint")), &fingerprint))
	assert.Check(t, is.Len(fingerprint, 27))
	for key, want := range map[string]string{
		"deviceModel": `"iPhone"`, "userAgent": `"iPhone/iOS(2.1)/TCSMB"`, "screenResolution": `"800*1600"`, "lockedDevice": "1",
		"systemVersion": `"2.1"`, "screenWidth": "400", "screenHeight": "800", "screenDpi": "2", "language": `"en"`,
		"timeZoneName": `"Asia/Omsk"`, "tDeviceId": `"` + sent[0].Query.Get("device_id") + `"`,
	} {
		assert.Check(t, is.Equal(string(fingerprint[key]), want), key)
	}

	// Nothing that would waste the code, or send another, reaches the bank.
	c.Fails("login", phoneArgs, "NOT_ALLOWED")
	c.Fails("confirm_password", passwordArgs, "LOGIN_STEP_NOT_ASKED")
	c.Fails("confirm_otp", `{"otp":" "}`, "INVALID_ARGUMENT")
	r.Sent()

	assert.Equal(t, c.Fails("confirm_otp", `{"otp":"000000"}`, "SERVICE_ERROR").Error.ServiceCode, "invalid_request")
	next := c.OK("confirm_otp", otpArgs) // the server does not read TBANK_PIN
	has(t, next, "next_tool", "confirm_pin")
	assert.Check(t, is.Contains(next.Get("warning"), "kalka login tbank"))
	has(t, c.OK("confirm_pin", pinArgs), "next_tool", "confirm_password")
	assert.Check(t, r.Vault().Empty(), "a login under way is in memory alone")
	has(t, c.OK("confirm_password", passwordArgs), "logged_in", "true")
	sent = r.Sent(step, step, step, step, step, grant, ping, ping, ping)
	for i, want := range []string{"otp step token", "otp step token", "pin step token", "password step token", "step",
		"appName appVersion client_version code device_id grant_type origin platform redirect_uri vendor"} {
		assert.Check(t, is.Equal(keys(sent[i].Form), want))
	}
	assert.Equal(t, sent[5].RawQuery, "ccc=true&cpswc=true")
	has(t, c.OK("get_balances", ""), "own_money.0", rub("125430.50"))

	saved, err := os.ReadFile(r.Pack.Vault().Path())
	assert.NilError(t, err)
	for _, factor := range []string{standin.OTP, "pa55", `"` + standin.PIN, "9005550101"} {
		assert.Check(t, !strings.Contains(string(saved)+outsideVault(t, r)+c.Stdout()+c.Stderr(), factor), factor)
	}
}

func TestBlankTokenDoesNotReplaceTheLast(t *testing.T) {
	r, c := banktest.Start(t)
	c.OK("login", phoneArgs)
	r.Answer("/auth/step", 200, `{"step":"password","token":""}`)
	c.OK("confirm_otp", otpArgs)
	c.OK("confirm_password", passwordArgs)
	sent := r.Sent(authorize, step, step, step)
	assert.Check(t, sent[3].Form.Get("token") != "")
	assert.Equal(t, sent[3].Form.Get("token"), sent[2].Form.Get("token"))
}

func TestLoginStopsAtAnUnknownStep(t *testing.T) {
	t.Parallel()
	r := banktest.LoggedOut(t, standin.Options{Steps: []string{"otp", "selfie"}})
	c := r.Serve(servertest.Options{}, device...)
	c.OK("login", phoneArgs)
	assert.Check(t, is.Contains(c.Fails("confirm_otp", otpArgs, "LOGIN_STEP_UNKNOWN").Error.Message, "selfie"))
	c.Fails("confirm_password", passwordArgs, "LOGIN_STEP_NOT_ASKED")
	r.Sent(authorize, step, step)
}

func TestNoCodeIsSentForALoginThatCannotFinish(t *testing.T) {
	t.Parallel()
	r := banktest.LoggedOut(t, standin.Options{})
	refused := r.Serve(servertest.Options{}).Fails("login", phoneArgs, "DEVICE_UNKNOWN")
	assert.Check(t, is.Contains(refused.Commands()[0], "kalka login tbank"))

	assert.NilError(t, os.WriteFile(filepath.Dir(r.Pack.Vault().Path()), nil, 0o600)) // in place of the vault's folder
	assert.Check(t, r.Serve(servertest.Options{}, device...).Call("login", phoneArgs).Error != nil)
	r.Sent()
}

func TestAbandonedLoginKeepsTheSession(t *testing.T) {
	r, c := banktest.Start(t)
	before := r.Vault().Values
	c.OK("login", phoneArgs)
	sent := r.Sent(authorize, step)[0]
	assert.Equal(t, sent.Header.Get("Cookie"), "", "a login starts blank")
	assert.Equal(t, sent.Query.Get("device_id"), before["device_id"])
	assert.DeepEqual(t, r.Vault().Values, before)
	c.OK("list_accounts", "")
}

func TestLoginWithAnAuthenticator(t *testing.T) {
	t.Parallel()
	r := banktest.LoggedOut(t, standin.Options{Steps: []string{"totp"}})
	c := r.Serve(servertest.Options{}, device...)
	has(t, c.OK("login", phoneArgs), "next_step", "totp", "next_tool", "confirm_otp", "warning", "")
	r.Take()
	has(t, c.OK("confirm_otp", otpArgs), "logged_in", "true")
	assert.Equal(t, keys(r.Take()[0].Form), "step token totpCode")
}

func TestACodeIsTriedThreeTimesAtMost(t *testing.T) {
	r, c := banktest.Start(t)
	c.OK("login", phoneArgs)
	for _, want := range []string{"typed again", "typed again", "has ended"} {
		assert.Check(t, is.Contains(c.Fails("confirm_otp", `{"otp":"000000"}`, "SERVICE_ERROR").Text, want))
	}
	c.Fails("confirm_otp", otpArgs, "LOGIN_STEP_NOT_ASKED")
	r.Sent(authorize, step, step, step, step)
}

func TestAnyFailedRefreshFallsBackToTheSilentLogin(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]http.HandlerFunc{
		"another code": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"error":"server_error"}`) },
		"a 502":        func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"no answer":    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			r, c := banktest.Start(t)
			r.Intercept(func(w http.ResponseWriter, req *http.Request, bank http.Handler) {
				if req.URL.Path == "/auth/token/mobile" && req.URL.RawQuery == "" {
					bank = fail
				}
				bank.ServeHTTP(w, req)
			})
			c.OK("refresh_session", "")
			c.OK("list_accounts", "")

			r.Intercept(func(w http.ResponseWriter, req *http.Request, _ http.Handler) { fail(w, req) })
			failed := c.Call("refresh_session", "")
			assert.Check(t, failed.Error != nil && failed.Code() != "OUTCOME_UNKNOWN", failed.Text)
		})
	}
}
