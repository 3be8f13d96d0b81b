package bank

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/redact/vault"
)

// A Jar holds the cookies of one visit to a web page of the bank's, in memory, so
// that they neither reach the login's nor replace them. It is not safe for concurrent use.
type Jar jar

type hostJarKey string

// For returns a context whose calls to these hosts send the jar's cookies, and put
// theirs in it. Calls to other hosts do not see it.
func (j *Jar) For(ctx context.Context, hosts ...string) context.Context {
	for _, host := range hosts {
		ctx = context.WithValue(ctx, hostJarKey(host), (*jar)(j))
	}
	return ctx
}

// jarOf returns the jar of a request's host or, failing that, of its whole context.
func jarOf(req *http.Request) (*jar, bool) {
	if j, ok := req.Context().Value(hostJarKey(req.URL.Hostname())).(*jar); ok {
		return j, true
	}
	j, ok := req.Context().Value(jarKey{}).(*jar)
	return j, ok
}

// Rehomed returns copies of cookies that go to one host, and to no other.
func Rehomed(cookies []vault.Cookie, host string) []vault.Cookie {
	var moved []vault.Cookie
	for _, c := range cookies {
		c.Domain, c.HostOnly, c.Path = host, true, "/"
		moved = append(moved, c)
	}
	return moved
}

// WebLogin returns a context in which the id host's name on the web, id.tbank.ru,
// is sent the login's cookies. What it sets is not kept.
func (s *Session) WebLogin(ctx context.Context) (context.Context, error) {
	const webHost = "id.tbank.ru"
	st, err := s.loggedIn()
	if err != nil {
		return nil, err
	}
	if !st.canRelogin() && !s.madeUp(st) {
		return nil, s.Reauth("The login kept no cookie with which to enter the payment page.")
	}
	cookies := st.CookiesFor(&url.URL{Scheme: "https", Host: "id.t-bank-app.ru", Path: "/auth/authorize"}, time.Now())
	return (&Jar{Cookies: Rehomed(cookies, webHost)}).For(ctx, webHost), nil
}

// WebVisit is [Session.WebLogin] for a visit that starts at a site of the bank's.
// That host gets a new jar, with the cookies that every host is sent.
func (s *Session) WebVisit(ctx context.Context, host string) (context.Context, error) {
	st, err := s.loggedIn()
	if err != nil {
		return nil, err
	}
	shared := slices.DeleteFunc(slices.Clone(st.Cookies), func(c vault.Cookie) bool { return !slices.Contains(sharedCookies, c.Name) })
	return s.WebLogin((&Jar{Cookies: Rehomed(shared, host)}).For(ctx, host))
}
