package standin

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	tokenLife  = 7199 * time.Second
	clientLife = 659 * time.Second
	csrfCookie = "SSO_CONVERSATION_CSRF_a1"
)

// loginCookies are the same in every stand-in, so that two demos that share a
// home can each log in again silently.
var loginCookies = map[string]string{
	"__P__wuid": "5f0c2a9be1d44c7fa3b8d6e19c7a4402", "api_sso_id": "9d41b7e3c6a2485f8e0b3a7c51f6d928", "sso_used": "true",
	"SSO_SESSION": "sso.7be40c91d25a4f68b3e7a0c4d9f15e82", "SSO_SESSION_STATE": "c83f5a17e9b24d60a1f7", "sso_uaid": "2e6b90d4f7a1435c8b5e",
}

type logins struct {
	conversations map[string]*conversation // by cid
	codes         map[string]string        // to the device that each was given to
	session       session
	ssoEnded      bool
	secrets       []string
}

type conversation struct {
	device, csrf, token string
	steps               []string // those left
}

type session struct {
	access, refresh, id, device string
	minted                      time.Time
	refreshed                   bool // it came from the refresh grant
	unsettled                   int
}

func (b *Bank) addLogin() {
	b.conversations, b.codes = map[string]*conversation{}, map[string]string{}
	b.handle(http.MethodGet, hostID, "/auth/authorize", b.authorize)
	b.handle(http.MethodPost, hostID, "/auth/step", b.step)
	b.handle(http.MethodPost, hostID, "/auth/token/mobile", b.grant)
	b.native(http.MethodPost, hostAPI, "/v1/ping", b.ping)
	b.native(http.MethodGet, hostWWW, "/api/common/v1/session_status", func(r Request) answer {
		if r.Query.Get("wuid") == "" || r.Query.Get("appName") != "supreme" {
			return badRequest()
		}
		if b.clientSeconds() <= 0 {
			return result(`{"accessLevel":"ANONYMOUS","userId":"1111"}`)
		}
		return result(`{"accessLevel":"CLIENT","userId":"7700112"}`)
	})
	b.native(http.MethodGet, hostPush, "/bank/v3/notifications/unseen/count", always(bare(`{"count":3}`)))
}

// secret makes a value that no result, error or log may show.
func (b *Bank) secret(prefix string) string {
	b.secrets = append(b.secrets, prefix+rand.Text())
	return b.secrets[len(b.secrets)-1]
}

// Secrets returns every credential that the bank has given out or takes, but for the short PIN.
func (b *Bank) Secrets() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	cookies := slices.DeleteFunc(slices.Collect(maps.Values(loginCookies)), func(value string) bool { return value == "true" })
	return slices.Concat(b.secrets, cookies, []string{Password, OTP, Phone})
}

// EndRefreshToken makes the refresh token useless.
func (b *Bank) EndRefreshToken() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.session.refresh = ""
}

// EndSSO makes a silent login impossible, until the next one with a code.
func (b *Bank) EndSSO() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ssoEnded = true
}

func idError(code string) answer { return bare(`{"error":%q}`, code).withStatus(http.StatusBadRequest) }

func (b *Bank) authorize(r Request) answer {
	q := r.Query
	if q.Get("client_id") != "gorod-app" || q.Get("vendor") != "t_ios" || q.Get("redirect_uri") != "mobile://" ||
		q.Get("device_id") == "" || q.Get("state") == "" || q.Get("response_mode") != "json" || !jsontext.Value(q.Get("claims")).IsValid() {
		return idError("invalid_request")
	}
	cid, c := b.secret("cid"), &conversation{device: q.Get("device_id"), csrf: b.secret("csrf"), steps: append([]string{"phone"}, b.options.Steps...)}
	if r.cookie("SSO_SESSION") == loginCookies["SSO_SESSION"] && !b.ssoEnded {
		c.steps = []string{"fingerprint"}
	}
	b.conversations[cid] = c
	return bare(`{"cid":%q,"step":%q}`, cid, c.steps[0]).withHeader("Set-Cookie", csrfCookie+"="+c.csrf+"; Path=/auth; Secure; HttpOnly")
}

func (b *Bank) step(r Request) answer {
	cid, step := r.Query.Get("cid"), r.Form.Get("step")
	c := b.conversations[cid]
	if c == nil || r.cookie(csrfCookie) != c.csrf || step != c.steps[0] {
		delete(b.conversations, cid) // the code is wasted
		return idError("invalid_request")
	}
	if !c.accepts(r, step) {
		// An error can name a step too, and bring a new token.
		c.token = b.secret("step")
		return bare(`{"error":"invalid_request","cid":%q,"action":"step","step":%q,"token":%q}`, cid, step, c.token)
	}
	if c.steps = c.steps[1:]; len(c.steps) > 0 {
		if step != "phone" { // the first token must be kept for later steps
			return bare(`{"action":"step","step":%q,"cid":%q}`, c.steps[0], cid)
		}
		c.token = b.secret("step")
		return bare(`{"action":"step","step":%q,"cid":%q,"token":%q,"step_back_allowed":true}`, c.steps[0], cid, c.token)
	}
	delete(b.conversations, cid)
	code := b.secret("code")
	b.codes[code], b.ssoEnded = c.device, false
	done := bare(`{"code":%q,"session_state":"s"}`, code)
	for name, value := range loginCookies {
		done = done.withHeader("Set-Cookie", name+"="+value+"; Domain=.t-bank-app.ru; Path=/; Secure; HttpOnly")
	}
	return done
}

func (c *conversation) accepts(r Request, step string) bool {
	fingerprint := jsontext.Value(r.Form.Get("fingerprint"))
	described := fingerprint.IsValid() && fingerprint.Kind() == '{'
	switch step {
	case "phone":
		return r.Form.Get("phone") == Phone && described && wellFormed(fingerprint)
	case "fingerprint":
		return described
	case "totp":
		return r.Form.Get("totpCode") == OTP && r.Form.Get("token") == c.token
	case "complete":
		return len(r.Form) == 1
	}
	want, known := map[string]string{"otp": OTP, "password": Password, "pin": PIN}[step]
	return known && r.Form.Get(step) == want && r.Form.Get("token") == c.token
}

// wellFormed reports whether a fingerprint has the formats of the one that is known to log in.
func wellFormed(fingerprint jsontext.Value) bool {
	var f struct {
		Width      int    `json:"screenWidth"`
		Height     int    `json:"screenHeight"`
		Scale      int    `json:"screenDpi"`
		Resolution string `json:"screenResolution"`
		Model      string `json:"deviceModel"`
		Agent      string `json:"userAgent"`
		RandomID   string `json:"randomId"`
	}
	if json.Unmarshal(fingerprint, &f) != nil || f.Scale == 0 {
		return false
	}
	var width, height int
	_, err := fmt.Sscanf(f.Resolution, "%d*%d", &width, &height)
	inPoints := err == nil && width/f.Scale == f.Width && height/f.Scale == f.Height
	return inPoints && f.Model == "iPhone" && strings.HasSuffix(f.Agent, "/TCSMB") && len(f.RandomID) == 32
}

func (b *Bank) grant(r Request) answer {
	if user, password, _ := r.http.BasicAuth(); user != "gorod-app" || password != "" || r.Header.Get("X-SSO-No-Adapter") != "true" {
		return idError("invalid_client")
	}
	next := session{device: r.Form.Get("device_id"), minted: b.now()}
	switch r.Form.Get("grant_type") {
	case "authorization_code":
		code := r.Form.Get("code")
		if device, ok := b.codes[code]; !ok || device != next.device {
			return idError("invalid_grant")
		}
		delete(b.codes, code)
		next.unsettled = b.options.SettlePings
	case "refresh_token":
		if len(r.Form) != 10 || r.RawQuery != "" || !hasSharedCookies(r) {
			return idError("invalid_request")
		}
		if b.session.refresh == "" || r.Form.Get("refresh_token") != b.session.refresh || next.device != b.session.device {
			return idError("invalid_grant")
		}
		next.refreshed = true
	default:
		return idError("unsupported_grant_type")
	}
	// The session id has a dot in it, as the real one does.
	next.access, next.refresh, next.id = b.secret("t."), b.secret("r."), b.secret(rand.Text()[:9]+".m1-")
	b.session = next
	return bare(`{"access_token":%q,"refresh_token":%q,"token_type":"Bearer","expires_in":7199,"mobile":{"sessionid":%q}}`, next.access, next.refresh, next.id)
}

func (b *Bank) isLive(accessToken string) bool {
	return accessToken != "" && accessToken == b.session.access && b.now().Sub(b.session.minted) < tokenLife
}

// clientSeconds returns how long the session will keep the level CLIENT.
func (b *Bank) clientSeconds() int {
	return int((clientLife - b.now().Sub(b.session.minted)).Seconds())
}

func (b *Bank) ping(r Request) answer {
	switch {
	case r.Body != "":
		return badRequest()
	case b.session.unsettled > 0:
		b.session.unsettled--
		return refusal("INSUFFICIENT_PRIVILEGES", "Недостаточно прав")
	}
	pong := result(`{"accessLevel":"ANONYMOUS","userId":1111}`)
	if left := b.clientSeconds(); left > 0 {
		pong = result(bare(`{"accessLevel":"CLIENT","portalSessionExpiresInSeconds":%d,"userId":7700112}`, left).body)
	}
	if r.Header.Get("Accept") != "application/json" {
		return pong.withHeader("Content-Type", "text/html")
	}
	return pong
}
