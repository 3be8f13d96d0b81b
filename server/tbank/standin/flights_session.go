package standin

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

// webLinks makes the travel site's sessions from the app's, in four hops.
type webLinks struct {
	linkTickets map[string]string // what each hop gave, to the hop that it is good for, once
	webSessions map[string]*webSession
}

type webSession struct {
	made  time.Time
	order *flightOrder // the one that was paid under it
}

const (
	linkPath   = "/api/common/v1/session/link/"
	linkClient = "portal-api-link"
	linkCookie = "api_prefix_1"
)

func (b *Bank) ticketFor(hop string) string {
	ticket := b.secret(hop)
	b.linkTickets[ticket] = hop
	return ticket
}

func (b *Bank) spend(ticket, hop string) bool {
	good := b.linkTickets[ticket] == hop
	delete(b.linkTickets, ticket)
	return good
}

func seeOther(address string, query url.Values) answer {
	return answer{status: http.StatusSeeOther}.withHeader("Location", address+"?"+query.Encode())
}

func (b *Bank) addWebLinks() {
	b.linkTickets, b.webSessions = map[string]string{}, map[string]*webSession{}
	b.get("/v1/travel_link_auth_token", b.client(refusal("INSUFFICIENT_PRIVILEGES", "Недостаточно прав"), func(Request) answer {
		return result(`{"token":` + quote(b.ticketFor("start")) + `}`)
	}))
	b.handle(http.MethodGet, hostWWW, linkPath+"authorize", func(r Request) answer {
		if !b.spend(r.Query.Get("link_token"), "start") || r.Query.Get("appName") != "travelaviabook" || !fromWebview(r) {
			return answer{status: http.StatusForbidden}
		}
		return seeOther("https://id.tbank.ru/auth/authorize", url.Values{
			"client_id": {linkClient}, "state": {b.secret("state")}, "auth_token": {b.ticketFor("login")},
			"code_challenge": {"made-up"}, "code_challenge_method": {"S256"}, "redirect_uri": {"https://" + hostWWW + linkPath + "check_auth/"},
		}).withHeader("Set-Cookie", linkCookie+"="+WebCookie+"; Path=/; Secure; HttpOnly")
	})
	b.handle(http.MethodGet, hostWWW, linkPath+"check_auth/", func(r Request) answer {
		level, id := "ANONYMOUS", b.secret(WebSession)
		if b.spend(r.Query.Get("code"), "finish") && r.cookie(linkCookie) == WebCookie && fromWebview(r) {
			level, b.webSessions[id] = "CLIENT", &webSession{made: b.now()}
		}
		return bare(`<!doctype html><html><script>window.parent.postMessage({"sessionId":%q,"accessLevel":%q,"messageCode":"authComplete"}, "*");</script></html>`, id, level).
			withHeader("Content-Type", "text/html")
	})
}

// linkLogin is the hop on the id host.
func (b *Bank) linkLogin(r Request) answer {
	if !b.spend(r.Query.Get("auth_token"), "login") || r.cookie("SSO_SESSION") != loginCookies["SSO_SESSION"] || b.ssoEnded {
		return bare(`<!doctype html><html><form><input type="tel"></form></html>`).withHeader("Content-Type", "text/html")
	}
	return seeOther(r.Query.Get("redirect_uri"), url.Values{"code": {b.ticketFor("finish")}, "state": {r.Query.Get("state")}, "session_state": {"s"}})
}

func fromWebview(r Request) bool {
	return strings.HasPrefix(r.Header.Get("User-Agent"), "Mozilla/5.0 ") && r.Header.Get("Authorization") == "" && !r.Query.Has("deviceId")
}

// webSessionOf returns the live session under which a payment is made or asked about, or nil.
func (b *Bank) webSessionOf(r Request) *webSession {
	if r.Header.Get("Authorization") != "" || len(r.Query) != 2 || len(r.http.Cookies()) > len(sharedCookies) {
		b.complain(r, "a flight is paid for under the web session and the common cookies alone")
	}
	session := b.webSessions[r.Query.Get("sessionId")]
	if session == nil || b.now().Sub(session.made) > clientLife || !hasSharedCookies(r) {
		return nil
	}
	return session
}
