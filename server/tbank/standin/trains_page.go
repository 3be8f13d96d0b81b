package standin

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

const hostPage = "tpay.tbank.ru"

// PageCard is the card that the payment page offers. It draws on [Current].
const PageCard = "61002003"

type paymentPages struct {
	pageOrders   map[string]*railOrder   // by the id in the page's URL
	pageSessions map[string]*pageSession // by id
	pageCodes    map[string]string       // to the state that each was given for
}

type pageSession struct {
	order                *railOrder
	state, cookie        string
	signedIn, cardsAsked bool
	polls                int
	result               string
}

func (b *Bank) newPaymentPage(o *railOrder) string {
	id := fmt.Sprintf("%026d", len(b.pageOrders)+1)
	b.pageOrders[id] = o
	return id
}

// page adds a route of the payment page, which must see nothing of the app's session.
func (b *Bank) page(method, path string, h handler) {
	b.handle(method, hostPage, "/api/v2/tpayid/"+path, func(r Request) answer {
		if r.Header.Get("Authorization") != "" || r.RawQuery != "" || len(r.http.Cookies()) > 1 || strings.Contains(r.Header.Get("User-Agent"), "/TCSMB/") {
			b.complain(r, "the payment page takes its own cookie and the webview's User-Agent alone")
		}
		return h(r)
	})
}

func (b *Bank) addPaymentPage() {
	b.paymentPages = paymentPages{map[string]*railOrder{}, map[string]*pageSession{}, map[string]string{}}
	b.page(http.MethodPost, "session", b.pageStep)
	b.handle(http.MethodGet, "id.tbank.ru", "/auth/authorize", func(r Request) answer {
		if r.Query.Get("client_id") == linkClient {
			return b.linkLogin(r)
		}
		outcome := url.Values{"error": {"login_required"}}
		if r.Query.Get("client_id") == "tinkoff-pay-web" && r.cookie("SSO_SESSION") == loginCookies["SSO_SESSION"] && !b.ssoEnded {
			outcome = url.Values{"code": {b.secret("code")}, "state": {r.Query.Get("state")}}
			b.pageCodes[outcome.Get("code")] = outcome.Get("state")
		}
		return seeOther(r.Query.Get("redirect_uri"), outcome)
	})
	b.page(http.MethodPost, "token", func(r Request) answer {
		body := decode[map[string]string](r)
		state := b.pageCodes[body["code"]]
		delete(b.pageCodes, body["code"])
		for _, s := range b.pageSessions {
			if s.state == state && state == body["state"] {
				s.cookie = b.secret("page")
				return answer{}.withHeader("Set-Cookie", "tpay_token="+s.cookie+"; Domain=.tbank.ru; Path=/; Secure; HttpOnly")
			}
		}
		return railError(http.StatusBadRequest, "The code is spent")
	})
	b.page(http.MethodGet, "account", b.ofPage(func(s *pageSession) answer {
		if s.polls++; !s.cardsAsked || s.polls == 1 {
			return bare(`{"status":"NEW"}`)
		}
		return bare(`{"status":"ACCOUNT","cards":[{"cardId":%q,"maskedCardNumber":"220070******4242"}],`+
			`"accounts":[{"accountId":%q,"accountName":"Дебетовая карта","accountBalance":%s}],"brandInfo":{"brandName":"Т-Путешествия"}}`, PageCard, Current, b.balances[Current])
	}))
	b.page(http.MethodGet, "status", func(r Request) answer {
		o := b.pageOrders[r.Header.Get("T-Request-Id")]
		if o == nil || r.Header.Get("T-Session-Id") != "" || r.Header.Get("X-Request-Id") != r.Header.Get("T-Request-Id") {
			return railError(http.StatusBadRequest, "A header is wrong")
		}
		return bare(`{"status":"NEW","amount":%s,"returnUrl":"https://trains.tbank.ru/payment/success/%[2]s","failUrl":"https://trains.tbank.ru/payment/fail/%[2]s"}`, o.total(), o.id)
	})
	b.page(http.MethodGet, "pay", b.ofPage(func(s *pageSession) answer {
		if s.polls++; s.result == "" || s.polls == 1 {
			return bare(`{"status":"ACCOUNT"}`)
		}
		return bare(`{"status":"PAY","result":%q}`, s.result)
	}))
}

func (b *Bank) ofPage(h func(*pageSession) answer) handler {
	return func(r Request) answer {
		id := r.Header.Get("T-Session-Id")
		if s := b.pageSessions[id]; s != nil && s.signedIn && r.cookie("tpay_token") == s.cookie && r.Header.Get("X-Request-Id") == id {
			return h(s)
		}
		return answer{status: http.StatusUnauthorized}
	}
}

func (b *Bank) pageStep(r Request) answer {
	body := decode[struct {
		Type    string `json:"type"`
		Request string `json:"productRequestId"`
		Session string `json:"sessionId"`
		Card    string `json:"cardId"`
	}](r)
	if o := b.pageOrders[body.Request]; o != nil && body.Type == "INIT_TPW" {
		id, s := b.secret("tpw"), &pageSession{order: o, state: b.travelID()}
		b.pageSessions[id] = s
		return bare(`{"sessionId":%q,"state":%q}`, id, s.state)
	}
	s := b.pageSessions[body.Session]
	switch {
	case s == nil || s.cookie == "" || r.cookie("tpay_token") != s.cookie:
		return answer{status: http.StatusUnauthorized}
	case body.Type == "TOKEN_TPW":
		s.signedIn = true
	case body.Type == "ACCOUNT_TPW" && s.signedIn:
		s.cardsAsked = true
	case body.Type == "PAY_TPW" && s.cardsAsked && body.Card == PageCard:
		s.polls, s.result = 0, "FAIL"
		if _, ok := b.debit(Charge{Account: Current, Total: s.order.total(), Kind: "train", To: s.order.id, Description: "Ж/д билеты"}); ok {
			s.order.status, s.result = "Succeed", "SUCCESS"
		}
	default:
		return railError(http.StatusBadRequest, "That step is out of turn")
	}
	return bare(`{"sessionId":%q}`, body.Session)
}
