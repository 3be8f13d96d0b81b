package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// sessionCalls are the rows on tokens, headers, cookies and sessions.
var sessionCalls = []callRow{
	{name: "rpc-method", run: callRenewsToken},
	{name: "build-id", run: func(c *callCase) {
		c.answers(`{"pageProps":{"product":{"title":"t","price":3}},"__N_SSP":true}`, "")
		c.connect().OK(c.tool("GET /_next/data/{x}/en/product/{x}.json"), `{"product_id":"tea","query":{"slug":"tea"}}`)
		assert.Equal(c.t, c.arrived()[0].String(), "GET /_next/data/Xk3_fQ9pLm2Zr7Tw-aB1c/en/product/tea.json?slug=tea")
	}},
	{name: "names-as-keys", run: func(c *callCase) {
		c.answers(`{"id":"music"}`, "")
		client := c.connect()
		client.OK(c.tool("GET /rest/db/status"), `{"query":{"folder":"music"}}`)
		assert.Equal(c.t, c.arrived()[0].Header.Get("X-CSRF-Token-CANARY7"), "CANARYabcDEF0123456789abcDEF")
		assert.Check(c.t, !trafficCanary.Match(client.Listing()))
	}},
	{name: "query-styles", run: func(c *callCase) {
		c.answers(`{"hits":[{"id":1}]}`, "")
		c.connect().OK(c.tool("GET /v1/search"), `{"query":{"fq":["a","b"],"filter[status]":"shut","filter[tags][]":["x","y"],"ids":"1,2"}}`)
		want := url.Values{"fq": {"a", "b"}, "filter[status]": {"shut"}, "filter[tags][]": {"x", "y"}, "ids": {"1,2"}}
		assert.DeepEqual(c.t, c.arrived()[0].URL.Query(), want)
	}},
	{name: "csrf-cookie-to-header", run: callFollowsCookie},
	{name: "etag-if-match", run: callSendsVersion},
	{name: "origin-referer", run: func(c *callCase) {
		c.answers("", `{"done":true}`)
		c.connect().OK(c.tool("POST /v1/orders"), `{"body":{"qty":2}}`)
		h := c.arrived()[0].Header
		assert.DeepEqual(c.t, []string{h.Get("Origin"), h.Get("Referer"), h.Get("Accept-Language")}, []string{c.origins[0], c.origins[0] + "/", "ru-RU"})
	}},
	{name: "media-types", run: func(c *callCase) {
		c.answers(`{"name":"n"}`, `{"name":"m","id":1}`)
		client := c.connect()
		client.OK(c.tool("PATCH /items/{x}"), `{"item_id":"7","body":{"name":"m"}}`)
		client.OK(c.tool("POST /articles"), `{"body":{"data":{"type":"article"}}}`)
		var got []string
		for _, a := range c.arrived() {
			got = append(got, a.Method+" "+a.Header.Get("Accept")+" "+a.Header.Get("Content-Type"))
		}
		assert.DeepEqual(c.t, got, []string{
			"GET application/vnd.shop.v2+json ",
			"PATCH application/vnd.shop.v2+json application/merge-patch+json",
			"POST application/json application/vnd.api+json",
		})
	}},
	{name: "form-charset", run: func(c *callCase) {
		c.answers("", `{"done":true}`)
		client := c.connect()
		client.OK(c.tool("POST /v1/notes"), `{"body":{"text":"да"}}`)
		a := c.arrived()[0]
		assert.Equal(c.t, a.Header.Get("Content-Type")+" "+a.body, "application/x-www-form-urlencoded; charset=windows-1251 text=%E4%E0")
		c.refused(client, c.tool("POST /v1/notes"), `{"body":{"text":"茶"}}`)
	}},
	{name: "odd-cookies", run: callKeepsCookies},
	{name: "two-ports", run: func(c *callCase) {
		c.answers(`{"a":1}`, "")
		client := c.connect()
		for route, token := range map[string]string{"GET /api/alpha": "8384-aaaaaaaa", "GET /api/beta": "9091-bbbbbbbb"} {
			client.OK(c.tool(route), `{}`)
			assert.Equal(c.t, c.arrived()[0].Header.Get("Authorization"), "Bearer CANARY-of-port-"+token)
		}
	}},
	{name: "one-read", run: func(c *callCase) {
		c.handle(func(w http.ResponseWriter, _ arrival) {
			w.Header().Set("Retry-After", "120")
			reply(w, http.StatusTooManyRequests, `{}`)
		})
		client := c.connect()
		assert.Check(c.t, cmp.Contains(client.Call(c.tool("GET /api/me"), `{}`).Text, "wait of 120 s"))
		assert.Equal(c.t, client.Call(c.tool("GET /api/me"), `{}`).Error.Code, string(upstream.ServiceError))
		assert.Equal(c.t, len(c.arrived()), 1)
	}},
}

func callRenewsToken(c *callCase) {
	token := "CANARYnew0123456789abcdefXYZ"
	c.handle(func(w http.ResponseWriter, a arrival) {
		switch {
		case a.Header.Get("X-Rpc-Session-Id") != token:
			w.Header().Set("X-Rpc-Session-Id", token)
			w.Header().Set("Content-Type", "text/html")
			reply(w, http.StatusConflict, "<h1>409: Conflict</h1><code>"+token+"</code>")
		case a.get("method") == "torrent-get":
			reply(w, http.StatusOK, `{"arguments":{"torrents":[{"id":1}]},"result":"success"}`)
			token += "2"
		default:
			reply(w, http.StatusOK, `{"arguments":{},"result":"success"}`)
		}
	})
	client := c.connect()
	read := client.OK(c.tool("POST /rpc#torrent-get"), `{"body":{"arguments":{"fields":["id"]}}}`)
	assert.Check(c.t, !trafficCanary.MatchString(read.Text))
	c.refused(client, c.tool("POST /rpc#torrent-get"), `{"body":{"method":"torrent-remove","arguments":{"fields":["id"]}}}`)
	client.OK(c.tool("POST /rpc#torrent-remove"), `{"body":{"arguments":{"ids":[1]}}}`)
	var methods []string
	for _, a := range c.arrived() {
		methods = append(methods, a.get("method"))
	}
	assert.DeepEqual(c.t, methods, []string{"torrent-get", "torrent-get", "torrent-remove", "torrent-remove"})
}

func callFollowsCookie(c *callCase) {
	reads := 0
	token := func() string { return fmt.Sprint("CANARYxsrf-7357-", reads) }
	c.handle(func(w http.ResponseWriter, a arrival) {
		switch {
		case a.Method == http.MethodGet:
			reads++
			w.Header().Set("Set-Cookie", "XSRF-TOKEN="+token()+"%3D; Path=/")
			reply(w, http.StatusOK, `{"total":1}`)
		case a.Header.Get("X-XSRF-TOKEN") == token()+"=":
			reply(w, http.StatusOK, `{"done":true}`)
		default:
			reply(w, http.StatusForbidden, `{}`)
		}
	})
	client := c.connect()
	for range 2 {
		client.OK(c.tool("POST /v1/cart/items"), `{"body":{"sku":"a"}}`)
	}
	assert.Equal(c.t, len(c.sent()), 2)
}

func callSendsVersion(c *callCase) {
	reads := 0
	tag := func() string { return fmt.Sprintf(`"v%d"`, reads) }
	c.handle(func(w http.ResponseWriter, a arrival) {
		switch sent := a.Header.Get("If-Match"); {
		case a.Method == http.MethodGet && sent == "":
			reads++
			w.Header().Set("ETag", tag())
			reply(w, http.StatusOK, `{"name":"n"}`)
		case a.Method == http.MethodPut && sent == tag():
			reply(w, http.StatusOK, `{"name":"m"}`)
		default:
			reply(w, http.StatusPreconditionFailed, `{}`)
		}
	})
	client := c.connect()
	for range 2 {
		client.OK(c.tool("PUT /v1/lists/{x}"), `{"list_id":"7","body":{"name":"m"}}`)
	}
	assert.Equal(c.t, len(c.arrived()), 4)
}

func callKeepsCookies(c *callCase) {
	odd := []string{`auth={"t":"CANARY 1"}`, "city=Москва", "user[id]=7"}
	c.handle(func(w http.ResponseWriter, a arrival) {
		if a.URL.Path == "/api/me" {
			for _, cookie := range odd {
				w.Header().Add("Set-Cookie", cookie+"; Path=/")
			}
		} else {
			w.Header().Set("Set-Cookie", "sid=CANARYother")
		}
		reply(w, http.StatusOK, `{"plan":"p"}`)
	})
	client := c.connect()
	for _, route := range []string{"GET /api/me", "GET /api/account/info", "GET /api/me"} {
		client.OK(c.tool(route), `{}`)
	}
	assert.Equal(c.t, c.arrived()[2].Header.Get("Cookie"), "sid=CANARYsid7357bbbb2222; "+strings.Join(odd, "; "))
}

// The other half of the row one-read, whose host must not be this machine.
func TestLiveChecksGoThroughTheProxy(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 2)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	u := newUser(t)
	u.ok("import-har", u.har("a.har", hartest.Entry{URL: "https://api.invalid/me", Answer: `{"plan":"p"}`}), "--pack", "p")
	u.ok("contracts", "accept", "--pack", "p")
	u.env = append(u.env, "HTTPS_PROXY="+proxy.URL, "NO_PROXY=none.invalid")
	u.exits(3, "contracts", "verify", "--pack", "p", "--live")
	assert.Equal(t, len(asked), 1)
	assert.Equal(t, <-asked, "CONNECT api.invalid:443")
}
