package capture

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// exchange makes the request half of an exchange from "METHOD host/path".
func exchange(line, body string, header ...string) *har.Exchange {
	method, address, _ := strings.Cut(line, " ")
	u, err := url.Parse("https://" + address)
	if err != nil {
		panic(err)
	}
	req := &http.Request{Method: method, URL: u, Header: http.Header{}}
	for pair := range slices.Chunk(header, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	return har.NewExchange(req, []byte(body), nil, nil, time.Time{})
}

func kindOf(h *Hold) HoldKind {
	if h == nil {
		return 0
	}
	return h.Kind
}

func TestGuardRequest(t *testing.T) {
	const (
		form      = "application/x-www-form-urlencoded"
		multipart = "--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\nPUT\r\n--b--\r\n"
		asks      = "Access-Control-Request-Method"
	)
	unseenForm := exchange("POST "+shop+"/charge", "")
	unseenForm.Request.Body.Kind = har.Unseen

	for _, c := range []struct {
		name             string
		e                *har.Exchange
		plain, rehearsal HoldKind
	}{
		{"read", exchange("GET "+shop+"/items", ""), 0, 0},
		{"harmless", exchange("POST "+shop+"/cart", "{}"), 0, 0},
		{"write", exchange("POST "+shop+"/order", "{}"), 0, HeldWrite},
		{"money", exchange("POST "+shop+"/pay", "{}"), HeldMoney, HeldMoney},
		{"money by GET", exchange("GET "+shop+"/pay", ""), HeldMoney, HeldMoney},
		{"HEAD runs the GET's handler", exchange("HEAD "+shop+"/like", ""), 0, HeldWrite},
		{"money on an open host", exchange("POST "+login+"/pay", ""), HeldMoney, HeldMoney},
		{"money out of scope", exchange("POST "+other+"/pay", ""), HeldMoney, HeldMoney},
		{"another spelling of the host", exchange("POST SHOP.example.com.:8443/order", ""), 0, HeldWrite},
		{"preflight of money", exchange("OPTIONS "+shop+"/pay", "", asks, "POST"), 0, 0},
		{"OPTIONS that is no preflight", exchange("OPTIONS "+shop+"/pay", ""), HeldMoney, HeldMoney},
		{"preflight with a body", exchange("OPTIONS "+shop+"/pay", "{}", asks, "POST"), HeldMoney, HeldMoney},
		{"preflight with an override", exchange("OPTIONS "+shop+"/pay?_method=POST", "", asks, "POST"), HeldMoney, HeldMoney},
		{"write on an open host", exchange("POST "+login+"/password", "{}"), 0, 0},
		{"read out of scope", exchange("GET "+other+"/", ""), 0, HeldHost},
		{"override header", exchange("POST "+shop+"/charge", "", "X-HTTP-Method-Override", "put"), HeldMoney, HeldMoney},
		{"second override header", exchange("GET "+shop+"/charge", "", "X-HTTP-Method", "GET", "X-HTTP-Method", "HEAD, PUT"), HeldMoney, HeldMoney},
		{"override of a read", exchange("GET "+shop+"/items", "", "X-Method-Override", "DELETE"), 0, HeldWrite},
		{"unknown override", exchange("GET "+shop+"/items?_method=PURGE", ""), 0, HeldWrite},
		{"override in the query", exchange("POST "+shop+"/charge?a=%zz&%5Fmethod=%50UT", ""), HeldMoney, HeldMoney},
		{"override in a form", exchange("POST "+shop+"/charge", "a=1&_method=PUT", "Content-Type", form), HeldMoney, HeldMoney},
		{"override in a multipart form", exchange("POST "+shop+"/charge", multipart, "Content-Type", "multipart/form-data; boundary=b"), HeldMoney, HeldMoney},
		{"override in JSON", exchange("POST "+shop+"/charge", `{"a":[1],"\u005fmethod":"PUT"}`), HeldMoney, HeldMoney},
		{"nested _method is data", exchange("POST "+shop+"/charge", `{"a":{"_method":"PUT"}}`), 0, HeldWrite},
		{"override that may be unseen", unseenForm, HeldMoney, HeldMoney},
		{"an override never softens", exchange("POST "+shop+"/order?_method=GET", ""), 0, HeldWrite},
		{"Classify panics", exchange("GET "+shop+"/panic", ""), HeldFault, HeldFault},
		{"Captures panics", exchange("GET panic.example.com/", ""), HeldFault, HeldFault},
		{"no such class", exchange("GET "+shop+"/nonsense", ""), HeldFault, HeldFault},
		{"no URL", &har.Exchange{}, HeldFault, HeldFault},
		{"no exchange", nil, HeldFault, HeldFault},
	} {
		t.Run(c.name, func(t *testing.T) {
			assert.Equal(t, kindOf(NewGuard(shopPolicy{}, GuardOptions{}).Request(c.e)), c.plain)
			assert.Equal(t, kindOf(NewGuard(shopPolicy{}, GuardOptions{Rehearse: true}).Request(c.e)), c.rehearsal)
		})
	}
}

func TestGuardTunnel(t *testing.T) {
	plain, rehearsal := NewGuard(shopPolicy{}, GuardOptions{}), NewGuard(shopPolicy{}, GuardOptions{Rehearse: true})
	assert.Assert(t, plain.Tunnel(other) == nil)
	assert.Assert(t, rehearsal.Tunnel("LOGIN.example.com.:443") == nil)
	assert.DeepEqual(t, rehearsal.Tunnel("Other.example.com:443"), &Hold{1, HeldHost, other})
	assert.DeepEqual(t, rehearsal.Tunnel(shop), &Hold{2, HeldHost, shop})
	assert.Equal(t, kindOf(plain.Tunnel("panic.example.com")), HeldFault)
	assert.Assert(t, plain.Records(shop+":8443") && !plain.Records(login) && !plain.Records(other) && !plain.Records("panic.example.com"))
	assert.Equal(t, kindOf(NewGuard(nil, GuardOptions{}).Tunnel(other)), HeldFault)
}

func TestGuardAllow(t *testing.T) {
	var told []Hold
	var g *Guard
	g = NewGuard(shopPolicy{}, GuardOptions{Rehearse: true, Held: func(h Hold) {
		_, err := g.Allow(0) // would deadlock under the guard's lock
		assert.ErrorContains(t, err, "nothing is held")
		told = append(told, h)
	}})
	allow := func(h *Hold) {
		t.Helper()
		got, err := g.Allow(h.ID)
		assert.NilError(t, err)
		assert.Equal(t, got, *h)
	}

	first := g.Request(exchange("POST "+shop+"/orders/1234567/note;jsessionid=s3cret?phone=79991234567", ""))
	assert.DeepEqual(t, first, &Hold{1, HeldWrite, "POST " + shop + "/orders/{order_id}/note"})
	assert.DeepEqual(t, g.Request(exchange("POST "+shop+"/orders/7654321/note", "")), first)
	assert.DeepEqual(t, told, []Hold{*first, *first})

	allow(first)
	assert.Assert(t, g.Request(exchange("POST "+shop+"/orders/5555555/note", "")) == nil)
	assert.Equal(t, kindOf(g.Request(exchange("PUT "+shop+"/orders/5555555/note", ""))), HeldWrite)
	assert.Equal(t, g.Request(exchange("POST "+shop+"/orders/5555555/note?_method=DELETE", "")).What, "DELETE "+shop+"/orders/{order_id}/note")

	pay := g.Request(exchange("POST "+shop+"/graphql", `{"query":"mutation Pay { a }"}`))
	_, err := g.Allow(pay.ID)
	assert.ErrorContains(t, err, "moves money")
	assert.DeepEqual(t, g.Request(exchange("POST "+shop+"/graphql", `{"query":"mutation Pay { a }"}`)), pay)

	allow(g.Tunnel(other))
	assert.Assert(t, g.Tunnel(other+":8443") == nil)
	assert.Assert(t, g.Request(exchange("POST "+other+"/track", "")) == nil)
	assert.Equal(t, kindOf(g.Request(exchange("POST "+other+"/pay", ""))), HeldMoney)

	allow(g.Tunnel(shop))
	assert.Equal(t, kindOf(g.Request(exchange("POST "+shop+"/order", ""))), HeldWrite)

	_, err = g.Allow(g.Request(exchange("GET "+shop+"/panic", "")).ID)
	assert.ErrorContains(t, err, "could not be checked")
	_, err = g.Allow(99)
	assert.ErrorContains(t, err, "nothing is held")
}

func TestAllowingOneOperationAllowsNoOtherOnItsRoute(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	for what, calls := range map[string][3]*har.Exchange{ // one to allow, the same with other values, and another operation
		"/graphql#Add": {
			exchange("POST "+shop+"/graphql", `{"query":"mutation Add { a(n: 1) }"}`),
			exchange("POST "+shop+"/graphql", `{"query":"mutation Add { a(n: 2) }"}`),
			exchange("POST "+shop+"/graphql", `[{"query":"mutation Add { a }"},{"query":"mutation Charge { b }"}]`),
		},
		"/ajax#add": {
			exchange("POST "+shop+"/ajax?action=add&n=1", ""),
			exchange("POST "+shop+"/ajax", "n=2&Action=add", "Content-Type", form),
			exchange("POST "+shop+"/ajax?action=add", "action=charge", "Content-Type", form),
		},
		"/rpc#cart.add": {
			exchange("POST "+shop+"/rpc", `{"id":1,"method":"cart.add"}`),
			exchange("POST "+shop+"/rpc", `{"id":2,"method":"cart.add","op":"buyer@example.org"}`),
			exchange("POST "+shop+"/rpc", `{"id":3,"method":"order.charge"}`),
		},
	} {
		g := NewGuard(shopPolicy{}, GuardOptions{Rehearse: true})
		assert.DeepEqual(t, g.Request(calls[0]), &Hold{1, HeldWrite, "POST " + shop + what})
		_, err := g.Allow(1)
		assert.NilError(t, err)
		assert.Check(t, g.Request(calls[1]) == nil, what)
		assert.Check(t, is.Equal(kindOf(g.Request(calls[2])), HeldWrite), what)
	}
}

func TestGuardHoldsWhatItCannotRemember(t *testing.T) {
	g := NewGuard(shopPolicy{}, GuardOptions{Rehearse: true})
	long := g.Request(exchange("POST "+shop+strings.Repeat("/word", maxSubject), ""))
	assert.Equal(t, long.ID, 0)
	assert.Assert(t, len([]rune(long.What)) <= maxWhat)
	for i := range maxHolds {
		assert.Equal(t, g.Tunnel(fmt.Sprintf("h%d.test", i)).ID, i+1)
	}
	assert.DeepEqual(t, g.Tunnel(other), &Hold{0, HeldHost, other})
}

func TestRefusal(t *testing.T) {
	h := &Hold{ID: 3, Kind: HeldWrite, What: `POST shop/<script>"`}

	status, header, body := h.Refusal(http.Header{"Origin": {"https://" + shop}, "Sec-Fetch-Mode": {"cors"}, "Accept": {"text/html"}})
	assert.Equal(t, status, http.StatusForbidden)
	assert.Equal(t, header.Get("Access-Control-Allow-Origin"), "https://"+shop)
	assert.Equal(t, header.Get("Access-Control-Allow-Credentials"), "true")
	assert.Equal(t, header.Get("Cache-Control"), "no-store")
	var n notice
	assert.NilError(t, json.Unmarshal(body, &n))
	assert.Equal(t, n, notice{"KALKA_HELD", "write", `kalka held back POST shop/<script>" because this run is a rehearsal. ` +
		"Nothing was sent. To let it through, allow number 3 in kalka's terminal and try again."})

	for _, navigation := range []http.Header{{"Sec-Fetch-Mode": {"navigate"}}, {"Accept": {"text/html,*/*"}}} {
		_, header, body = h.Refusal(navigation)
		assert.Equal(t, header.Get("Content-Type"), "text/html; charset=utf-8")
		assert.Assert(t, is.Contains(string(body), "shop/&lt;script&gt;"))
	}

	preflight := http.Header{"Origin": {"null"}, "Access-Control-Request-Method": {"PUT"}, "Access-Control-Request-Headers": {"x-app"}}
	status, header, _ = (&Hold{Kind: HeldHost}).Refusal(preflight)
	assert.Equal(t, status, http.StatusNoContent)
	assert.Equal(t, header.Get("Access-Control-Allow-Methods")+" "+header.Get("Access-Control-Allow-Headers"), "PUT x-app")
}

func TestHostSpellings(t *testing.T) {
	for host, want := range map[string][2]string{
		"Shop.Example.COM.":      {shop, shop},
		"shop.example.com.:8443": {shop, shop + ":8443"},
		"shop.example.com:":      {shop, shop},
		"[0:0::1]:443":           {"::1", "[::1]:443"},
		"[::1]":                  {"::1", "[::1]"},
		"[::ffff:127.0.0.1]:80":  {"127.0.0.1", "127.0.0.1:80"},
	} {
		assert.Equal(t, [2]string{hostName(host), authority(host)}, want)
	}
	assert.Equal(t, hostName("::1"), "::1")
}

// FuzzGuard checks that no query, override or body frees a money route, or makes
// a hold unsafe to print.
func FuzzGuard(f *testing.F) {
	f.Add("_method=GET;a", "HEAD,", `{"_method":"GET","_method":1}`, "/a%1b[2J/\u202e")
	f.Fuzz(func(t *testing.T, query, override, body, path string) {
		g := NewGuard(shopPolicy{}, GuardOptions{Rehearse: true})
		e := exchange("POST "+shop+"/pay", body, "X-HTTP-Method-Override", override)
		e.URL.RawQuery = query
		held := g.Request(e)
		assert.Assert(t, held != nil)
		route := *held // without the action or GraphQL name that the query and body may add
		if i := strings.IndexAny(route.What, "?#"); i >= 0 {
			route.What = route.What[:i]
		}
		assert.Equal(t, route, Hold{1, HeldMoney, "POST " + shop + "/pay"})

		e.URL.Path = "/" + path
		if h := g.Request(e); h != nil {
			assert.Assert(t, !strings.ContainsFunc(h.What, func(r rune) bool { return r < ' ' || r > '~' && r != '…' }), "%q", h.What)
		}
	})
}

func TestHoldIsNamedLikeItsRoute(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]string{
		"/files/Anna_passport.pdf":        "/files/{file_id}.pdf",
		"/orders/5555555:cancel":          "/orders/{order_id}:cancel",
		"/cart;jsessionid=anna/items/777": "/cart/items/{item_id}",
	} {
		e := exchange("PUT "+shop+path, "{}")
		held := NewGuard(shopPolicy{}, GuardOptions{Rehearse: true}).Request(e)
		assert.Equal(t, held.What, "PUT "+shop+want)
		assert.Equal(t, held.What, fixtures.Guess(e.URL).Route("PUT", "").String())
	}
}
