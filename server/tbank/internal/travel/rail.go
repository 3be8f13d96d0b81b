package travel

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/trainapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

const (
	railHost, railAlias = "trains.t-bank-app.ru", "trains.tbank.ru"
	travelCookie        = "_T_travel_session_id"
	railLife            = time.Hour
	maxHops             = 5
)

var railCookies = []string{"sessionID", "SSO_ID", travelCookie, "SSO_ID_TOKEN", "SSO_VALIDATION"}

// Rail is the session of the rail site, which has cookies of its own. They are
// kept in memory. It is safe for concurrent use.
type Rail struct {
	session *bank.Session

	mu    sync.Mutex
	visit railVisit
}

type railVisit struct {
	cookies []vault.Cookie
	id      string // the value of travelCookie
	token   string // the access token that it came from, and dies with
	opened  time.Time
}

// NewRail returns a session that is opened when it is first used.
func NewRail(s *bank.Session) *Rail { return &Rail{session: s} }

// OnRail calls run with the rail site's cookies, and the travel session that each
// of its operations takes. If the site clearly turns them down, it gets new ones
// and calls run once more, so run must hold no write but as its last call.
func OnRail[R any](ctx context.Context, r *Rail, run func(ctx context.Context, session string) (R, error)) (R, error) {
	var stale string
	for {
		visit, err := r.enter(ctx, stale)
		if err != nil {
			var none R
			return none, err
		}
		result, err := run((&bank.Jar{Cookies: slices.Clone(visit.cookies)}).For(ctx, railHost), visit.id)
		e, _ := errors.AsType[*upstream.Error](err)
		if stale != "" || e == nil || e.Code != upstream.SessionExpired || e.Fate != upstream.Answered && e.Fate != upstream.Refused {
			return result, err
		}
		stale = visit.id
	}
}

func (r *Rail) enter(ctx context.Context, stale string) (railVisit, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.visit.id != "" && r.visit.id != stale && r.visit.token == r.token() && time.Since(r.visit.opened) < railLife {
		return r.visit, nil
	}
	var err error
	r.visit, err = bank.Do(ctx, r.session, bank.Bearer, r.open)
	return r.visit, err
}

// token is "" if the vault cannot be read, which opening the site then reports.
func (r *Rail) token() string {
	if secrets, err := r.session.Pack.Vault().Read(); err == nil {
		return secrets.Values["access_token"]
	}
	return ""
}

// open visits the site's front page, in a jar of its own, since the visit clears cookies of the login's.
func (r *Rail) open(ctx context.Context) (railVisit, error) {
	visit, jar := railVisit{token: r.token(), opened: time.Now()}, &bank.Jar{}
	query := url.Values{"iswebview": {"true"}, "os": {"ios"}, "language": {"ru"}, "appName": {"mobile"}, "appVersion": {r.session.AppVersion(ctx)}}
	at := &url.URL{Scheme: "https", Host: railHost, Path: "/", RawQuery: query.Encode()}
	ctx = jar.For(ctx, railHost, railAlias)
	for range maxHops {
		answer, declared, err := r.hop(ctx, at)
		if err != nil {
			return railVisit{}, err
		}
		if !declared || answer.Status/100 != 3 {
			break
		}
		if at, err = at.Parse(answer.Header.Get("Location")); err != nil {
			return railVisit{}, server.Errorf(upstream.ServiceError, "The rail site redirected to something that is no URL.")
		}
	}
	for _, name := range railCookies {
		for _, c := range slices.Backward(jar.Cookies) {
			if c.Name == name {
				visit.cookies = append(visit.cookies, c)
				if name == travelCookie {
					visit.id = c.Value
				}
				break
			}
		}
	}
	if visit.id == "" {
		return railVisit{}, server.Errorf(upstream.ServiceError, "The rail site gave no session. It led to %s, and kalka follows only the redirects that the pack declares, %d at most.",
			redact.Clean(at.Hostname(), 100), maxHops).
			Then("Call refresh_session, and try once more. If it happens again, the user can use the app, and report this message to kalka: no setting opens another redirect.")
	}
	visit.cookies = bank.Rehomed(visit.cookies, railHost)
	return visit, nil
}

// hop gets a page if the pack declares it.
func (r *Rail) hop(ctx context.Context, to *url.URL) (answer upstream.Response, declared bool, err error) {
	values := map[string]string{}
	for name, list := range to.Query() {
		values[name] = list[0]
	}
	query, page := upstream.Some(values), strings.TrimPrefix(to.Path, "/")
	switch {
	case to.Scheme != "https" || to.User != nil || strings.Contains(page, "/"):
		return answer, false, nil
	case to.Host == railHost && page == "":
		answer, err = trainapi.New(r.session.Upstream).RailOpen(ctx, trainapi.RailOpenArgs{Query: query})
	case to.Host == railHost:
		answer, err = trainapi.New(r.session.Upstream).RailHopPage(ctx, trainapi.RailHopPageArgs{Page: page, Query: query})
	case to.Host == railAlias && page == "":
		answer, err = trainapi.New(r.session.Upstream).RailHopAlias(ctx, trainapi.RailHopAliasArgs{Query: query})
	default:
		return answer, false, nil
	}
	return answer, true, err
}

// A Contact is where tickets are sent.
type Contact struct{ Phone, Email string }

// ContactOf reads the holder's contact inside [OnRail]. An empty one means that
// the site does not know who is there, and so counts as an expired session.
func ContactOf(ctx context.Context, s *bank.Session, session string) (Contact, error) {
	found, err := trainapi.New(s.Upstream).RailContact(ctx, trainapi.RailContactArgs{TravelSession: session})
	contact := Contact{found.Phone.Or(""), found.Email.Or("")}
	if err == nil && (contact.Phone == "" || contact.Email == "") {
		err = &upstream.Error{
			Code: upstream.SessionExpired, Operation: "rail_contact", Fate: upstream.Answered,
			Message: "Nothing was booked: the bank gave no phone or no e-mail for the tickets. Call refresh_session, or have the user add them in the app.",
		}
	}
	return contact, err
}
