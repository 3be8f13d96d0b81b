package trains

import (
	"context"
	"maps"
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
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

const (
	// pageHost alone may be given a code of the login's.
	pageHost = "tpay.tbank.ru"
	pageLife = 15 * time.Minute
)

// A page is an order's payment page, signed in to.
type page struct {
	travel.Webview
	requestID, session upstream.ID
	cookies            []vault.Cookie
	opened             time.Time
}

// pages keeps the open pages by order, so that the charge that the person agrees
// to is made on the page that they were told of.
type pages struct {
	mu   sync.Mutex
	open map[upstream.ID]page
}

func (ps *pages) get(order upstream.ID) (page, bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	maps.DeleteFunc(ps.open, func(_ upstream.ID, p page) bool { return time.Since(p.opened) > pageLife })
	p, ok := ps.open[order]
	return p, ok
}

func (ps *pages) put(order upstream.ID, p page) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.open == nil {
		ps.open = map[upstream.ID]page{}
	}
	ps.open[order] = p
}

func (ps *pages) drop(order upstream.ID) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	delete(ps.open, order)
}

// An offer is what a page would charge, and to which cards.
type offer struct {
	page
	trainapi.TpayCardsResult
	amount upstream.Decimal
}

// offer opens an order's page, unless it is open, and reads it. ctx must send the jar's cookies to pageHost.
func (t tools) offer(ctx context.Context, jar *bank.Jar, order upstream.ID) (o offer, err error) {
	var open bool
	o.page, open = t.pages.get(order)
	if jar.Cookies = slices.Clone(o.cookies); !open {
		o.page, err = t.openPage(ctx, order)
	}
	if err == nil {
		err = t.readPage(ctx, &o)
	}
	if err != nil {
		t.pages.drop(order)
		e := server.AsError(err)                               // whatever became of a step so far, none of them charges
		if open && e.Code == string(upstream.SessionExpired) { // the page's own session, and not the login's
			return t.offer(ctx, jar, order)
		}
		if e.Fate, e.Message = upstream.NotSent, "Nothing was charged by this call. "+e.Message; e.Code == string(upstream.OutcomeUnknown) {
			e.Code, e.Message = string(upstream.ServiceError), "Nothing was charged by this call: the payment page could not be made. Call train_pay again."
		}
		return o, e
	}
	o.cookies = slices.Clone(jar.Cookies)
	t.pages.put(order, o.page)
	return o, nil
}

func (t tools) openPage(ctx context.Context, order upstream.ID) (p page, err error) {
	if p.Webview, err = travel.WebviewOf(t.Session); err != nil {
		return p, err
	}
	link, err := travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (trainapi.TrainPaymentLinkResult, error) {
		return trainapi.New(t.Upstream).TrainPaymentLink(ctx, trainapi.TrainPaymentLinkArgs{TravelSession: session, OrderID: order})
	})
	if err != nil {
		return p, err
	}
	u, err := url.Parse(link.PaymentURL)
	if err != nil || u.Scheme != "https" || u.Host != pageHost || u.User != nil {
		return p, server.Errorf(upstream.NotAllowed, "The bank's payment page is not on %s, so kalka will not sign in to it. The user can pay in the app.", pageHost)
	}
	id, _, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	p.requestID, p.opened = upstream.ID(id), time.Now()
	begun, err := trainapi.New(t.Upstream).TpayInit(ctx, trainapi.TpayInitArgs{Agent: p.Agent, Width: p.Width, Height: p.Height, RequestID: p.requestID})
	if err != nil {
		return p, err
	}
	p.session = begun.Session
	code, err := t.authorize(ctx, begun.State, link.PaymentURL)
	if err != nil {
		return p, err
	}
	if _, err := trainapi.New(t.Upstream).TpayToken(ctx, trainapi.TpayTokenArgs{Agent: p.Agent, Code: code, State: begun.State, PaymentURL: link.PaymentURL}); err != nil {
		return p, err
	}
	step := trainapi.TpaySignInArgs{Agent: p.Agent, Width: p.Width, Height: p.Height, Session: p.session}
	if _, err := trainapi.New(t.Upstream).TpaySignIn(ctx, step); err != nil {
		return p, err
	}
	_, err = trainapi.New(t.Upstream).TpayAskCards(ctx, trainapi.TpayAskCardsArgs(step))
	return p, err
}

// authorize reads a code from a redirect, which would spend it if it were followed.
func (t tools) authorize(ctx context.Context, state, paymentURL string) (string, error) {
	ctx, err := t.WebLogin(ctx)
	if err != nil {
		return "", err
	}
	answer, err := trainapi.New(t.Upstream).TpayAuthorize(ctx, trainapi.TpayAuthorizeArgs{State: state, PaymentURL: paymentURL})
	if err != nil {
		return "", err
	}
	to, err := url.Parse(answer.Header.Get("Location"))
	if err != nil || to.Query().Get("code") == "" {
		return "", t.Reauth("The bank would not sign in to the payment page without the person.")
	}
	redact.Remember(to.Query().Get("code"))
	return to.Query().Get("code"), nil
}

func (t tools) readPage(ctx context.Context, o *offer) error {
	ready, err := travel.Poll{What: "Waiting for the cards", Every: time.Second, UpTo: 20 * time.Second}.Run(ctx, t.Session, func() (done bool, err error) {
		o.TpayCardsResult, err = trainapi.New(t.Upstream).TpayCards(ctx, trainapi.TpayCardsArgs{Agent: o.Agent, Session: o.session})
		return err == nil && o.Status != "NEW", err
	})
	if err != nil {
		return err
	}
	if !ready {
		return server.Errorf(upstream.ServiceError, "The payment page did not get the cards ready in time, which does not mean that there are none. Try again.")
	}
	status, err := trainapi.New(t.Upstream).TpayStatus(ctx, trainapi.TpayStatusArgs{Agent: o.Agent, RequestID: o.requestID})
	if o.amount = status.Amount; err == nil && status.Status != "NEW" {
		return server.Errorf(notPayable, "The payment page shows the payment as %s, not as new. The user should look at the order in the app.", clean(status.Status))
	}
	return err
}
