package grocery

import (
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// A script replaces the tab. It gives each route its answers in turn, and the
// last one for ever. An answer is a status and a body, or "" for a network fault.
type script map[string][]string

func (s script) Do(req *http.Request) (*http.Response, error) {
	route := path.Base(req.URL.Path)
	code, body, _ := strings.Cut(s[route][0], " ")
	if len(s[route]) > 1 {
		s[route] = s[route][1:]
	}
	status, err := strconv.Atoi(code)
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, err
}

func (s script) DoOnce(req *http.Request) (*http.Response, error) { return s.Do(req) }

// page panics at a route that the script lacks.
func (s script) page(t *testing.T) *page {
	p, err := pack.Open("tbank", pack.HomeAt(t.TempDir()).StandIn())
	assert.NilError(t, err)
	client, err := upstream.New(p, upstream.Options{Transport: s})
	assert.NilError(t, err)
	return &page{Client: groceryapi.New(client)}
}

func TestOffer(t *testing.T) {
	ok := func(payload string) string { return `200 {"status":"Ok","payload":` + payload + `}` }
	var (
		both    = ok(`{"cart":{"sum":1630.0,"goods":[{"id":"1","count":1.0},{"id":"2","count":0.57}]}}`)
		one     = ok(`{"cart":{"sum":700,"goods":[{"id":"1","count":1.0}]}}`)
		priced  = ok(`{"cartPrice":1600.20,"delivery":{"selected":{"pointId":"9001"}}}`)
		refused = `200 {"status":"Error","payload":{"code":"211"}}`
	)
	for name, tc := range map[string]struct {
		cart, deliveries []string
		want             string // the sum, or the error's code
		waited           time.Duration
		dropped          int
	}{
		"repriced":              {[]string{both}, []string{priced}, "1600.2", 0, 0},
		"the page is slow":      {[]string{"401", "401", both}, []string{priced}, "1600.2", time.Second, 0},
		"the page never starts": {[]string{"401"}, nil, "SESSION_EXPIRED", 19500 * time.Millisecond, 0},
		"not synced":            {[]string{ok(`{"cart":{"goods":[]}}`)}, nil, "CART_NOT_SYNCED", 0, 0},
		"over stock":            {[]string{ok(`{"cart":{"goods":[{"id":"1","count":2,"countAvailable":1.5}]}}`)}, nil, quantityConflict, 0, 0},
		"a line vanishes":       {[]string{both, one}, []string{ok(`{}`)}, "700", 0, 1},
		"zero":                  {[]string{both}, []string{ok(`{"cartPrice":0}`)}, "INVALID_AMOUNT", 0, 0},
		"negative":              {[]string{both}, []string{ok(`{"cartPrice":-1}`)}, "INVALID_AMOUNT", 0, 0},
		"no sum":                {[]string{ok(`{"cart":{"goods":[{"id":"1","count":1}]}}`)}, []string{ok(`{}`)}, "INVALID_AMOUNT", 0, 0},
		"another outlet":        {[]string{both}, []string{ok(`{"cartPrice":1,"delivery":{"selected":{"pointId":"2"}}}`)}, contextMismatch, 0, 0},
		"errors under 200":      {[]string{both}, []string{refused, `200 {"errorCode":"X","errorMessage":"y"}`, priced}, "1600.2", 8 * time.Second, 0},
		"5xx, then no answer":   {[]string{both}, []string{"503", "", priced}, "1600.2", 8 * time.Second, 0},
		"three tries":           {[]string{both}, []string{refused, refused, refused, priced}, "SERVICE_ERROR", 8 * time.Second, 0},
		"4xx":                   {[]string{both}, []string{"400 {}", priced}, "SERVICE_ERROR", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := script{"cart": tc.cart, "deliveries": tc.deliveries}.page(t)
			synctest.Test(t, func(t *testing.T) { // its clock is made up
				started := time.Now()
				o, err := p.offer(t.Context(), outlet{"578", "9001"}, cart{lines: []line{{ID: "1"}, {ID: "2"}}})
				got := o.sum.String()
				if err != nil {
					got = server.AsError(err).Code
				}
				assert.Check(t, is.Equal(got, tc.want), "%v", err)
				assert.Check(t, is.Equal(time.Since(started), tc.waited))
				assert.Check(t, is.Len(o.dropped, tc.dropped))
				if tc.dropped > 0 {
					assert.Check(t, is.Equal(o.request(locale.Russian, upstream.Decimal{}).Warnings[0].Label.EN, "Dropped by the store"))
				}
			})
		})
	}
}

func TestNoErrorProvesThatNoOrderWasPlaced(t *testing.T) {
	const fault = `{"status":"Error","payload":{"code":"100"}}`
	for answer, want := range map[string]string{
		"200 " + fault: "OUTCOME_UNKNOWN 100",
		"400 " + fault: "OUTCOME_UNKNOWN 100",
		`200 {"status":"Ok","payload":{"order":{}}}`:                  "OUTCOME_UNKNOWN ",
		`200 {"status":"Error","payload":{"code":"SESSION_EXPIRED"}}`: "OUTCOME_UNKNOWN SESSION_EXPIRED",
	} {
		p := script{
			"cart":       {`200 {"status":"Ok","payload":{"cart":{"goods":[{"id":"1","count":1}]}}}`},
			"deliveries": {`200 {"status":"Ok","payload":{"cartPrice":100}}`},
			"create":     {answer},
		}.page(t)
		ctx := upstream.Scope(t.Context(), contracts.Money)
		o, err := p.offer(ctx, outlet{"578", "9001"}, cart{})
		assert.NilError(t, err)
		_, _, err = p.order(ctx, o, "", pay.Account{ID: "1"})
		e := server.AsError(err)
		assert.Check(t, is.Equal(e.Code+" "+e.ServiceCode, want), answer)
	}
}

func TestKey(t *testing.T) {
	a, b := line{ID: "1"}, line{ID: "2"}
	key := func(app upstream.ID, lines ...line) string {
		return offer{outlet: outlet{AppID: app}, lines: lines}.key()
	}
	assert.Equal(t, key("578", a, b), key("578", b, a))
	assert.Check(t, key("578", a, b) != key("204", a, b) && key("578", a, b) != key("578", a))
}
