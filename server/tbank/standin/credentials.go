package standin

import (
	"net/http"
	"slices"
	"strings"
)

// The hosts.
const (
	hostAPI       = "api.t-bank-app.ru"
	hostID        = "id.t-bank-app.ru"
	hostWWW       = "www.tbank.ru"
	hostTM        = "tm.t-bank-app.ru"
	hostInvest    = "api-invest.t-bank-app.ru"
	hostInvestGW  = "api-invest-gw.t-bank-app.ru"
	hostCX        = "cx-evolution-api.t-bank-app.ru"
	hostAuto      = "myauto.t-bank-app.ru"
	hostPush      = "push-history-api.t-bank-app.ru"
	hostLife      = "lifestyle.t-bank-app.ru"
	hostCommon    = "api-common-gw.t-bank-app.ru"
	hostShortcuts = "shortcuts.t-bank-app.ru"
	hostHome      = "my-home.tinkoff.ru"
	hostInsure    = "api.tinsurance.ru"
)

var (
	xAppHosts     = []string{hostInvestGW, hostCX, hostAuto}
	sharedCookies = []string{"__P__wuid", "api_sso_id", "sso_used"}
	constantKeys  = []string{"appName", "appVersion", "platform", "ccc", "cpswc", "origin", "connectionType", "inache"}
)

// audit looks for what a host should never be sent.
func (b *Bank) audit(r Request) {
	if r.Host != hostID && r.Host != "id.tbank.ru" {
		for _, c := range r.http.Cookies() {
			if (strings.HasPrefix(c.Name, "SSO_") || c.Name == "sso_uaid") && !isRailCookie(r, c.Name) {
				b.complain(r, "the cookie %s is for the id host alone", c.Name)
			}
		}
		if r.Query.Has("vendor") || r.Query.Has("client_version") {
			b.complain(r, "vendor and client_version are for the id host alone")
		}
	}
	if r.Header.Get("X-App-Name") == "mobile" && !slices.Contains(xAppHosts, r.Host) {
		b.complain(r, "this host takes no X-App headers")
	}
	if (r.Host == hostTM || r.Host == hostID) && (r.Query.Has("sessionid") || r.Query.Has("deviceId")) {
		b.complain(r, "this host takes no base query")
	}
	if r.Host == hostTM && r.Header.Get("Authorization") != "" {
		b.complain(r, "the messenger takes no Bearer")
	}
	if r.Query.Has("wuid") && (r.Host != hostWWW || !strings.HasPrefix(r.Path, "/api/common/")) {
		b.complain(r, "wuid is for /api/common/ on www alone")
	}
}

// native adds a route that wants the base query and the standard credentials.
func (b *Bank) native(method, host, path string, h handler) {
	b.handle(method, host, path, func(r Request) answer {
		if refused, ok := b.admit(r); !ok {
			return refused
		}
		return h(r)
	})
}

// get is native for a GET on the main host.
func (b *Bank) get(path string, h handler) { b.native(http.MethodGet, hostAPI, path, h) }

func (b *Bank) admit(r Request) (refused answer, ok bool) {
	missing := func(key string) bool { return r.Query.Get(key) == "" }
	if slices.ContainsFunc(constantKeys, missing) || slices.Contains(xAppHosts, r.Host) && !hasXApp(r) {
		return badRequest().withStatus(http.StatusBadRequest), false
	}
	key, camel := "sessionid", r.Host == hostInsure || strings.HasPrefix(r.Path, "/api/prefill/")
	if camel || r.Host == hostWWW && r.Header.Get("X-Travel-Context") != "" {
		key = "sessionId"
	}
	switch {
	case b.bearerIsLive(r) && r.Query.Get(key) == b.session.id && hasSharedCookies(r) &&
		r.Query.Get("deviceId") == b.session.device && r.Query.Get("oldDeviceId") == b.session.device:
		return answer{}, true
	case r.Host == hostLife:
		return lifeRefusal("NOT_AUTHORIZED", "Требуется авторизация"), false
	case !camel && (r.Host == hostAPI || r.Host == hostWWW):
		return refusal("SESSION_EXPIRED", "Сессия истекла"), false
	}
	return answer{status: http.StatusUnauthorized}, false
}

func (b *Bank) bearerIsLive(r Request) bool {
	return b.isLive(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

func hasXApp(r Request) bool {
	return r.Header.Get("X-App-Name") == "mobile" && r.Header.Get("X-Platform") == "ios" && r.Header.Get("X-App-Version") == r.Query.Get("appVersion")
}

func hasSharedCookies(r Request) bool {
	return !slices.ContainsFunc(sharedCookies, func(name string) bool { return r.cookie(name) != loginCookies[name] })
}

// client answers a session that has dropped to ANONYMOUS with a misleading refusal.
func (b *Bank) client(refused answer, h handler) handler {
	return func(r Request) answer {
		if b.clientSeconds() <= 0 {
			return refused
		}
		return h(r)
	}
}

// always is a handler with one answer.
func always(a answer) handler { return func(Request) answer { return a } }
