package capture

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har"
)

func gzipped(text string) string {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	fmt.Fprint(z, text)
	_ = z.Close()
	return out.String()
}

func TestMoneyNeverArrives(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	const pay = `{"query":"mutation Pay { pay }"}`
	unsized := func(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) }
	requests := []*http.Request{
		r.request("POST", "https://"+shop+"/pay", strings.NewReader(`{"sum":1}`)),
		r.request("POST", "https://SHOP.Example.com/PAY/", nil),
		r.request("POST", "https://"+shop+"./%70ay", nil),
		r.request("POST", "https://"+shop+":8443/pay", nil),
		r.request("HEAD", "https://"+shop+"/pay", nil),
		r.request("POST", "http://"+shop+"/pay", nil),
		r.request("GET", "https://"+shop+"/pay", nil, "Connection", "Upgrade", "Upgrade", "websocket"),
		r.request("POST", "https://"+shop+"/charge", nil, "X-HTTP-Method-Override", "PUT"),
		r.request("POST", "https://"+shop+"/graphql", strings.NewReader(pay), "Expect", "100-continue"),
		r.request("POST", "https://"+shop+"/graphql", strings.NewReader(gzipped(pay)), "Content-Encoding", "gzip"),
		r.request("POST", "https://"+shop+"/graphql", unsized(strings.Repeat(" ", 2*bulkSize)+pay)),
		r.request("POST", "https://"+shop+"/graphql", unsized(pay), "Content-Type", "application/octet-stream"),
	}
	for _, req := range requests {
		a := r.send(req)
		assert.Equal(t, a.StatusCode, http.StatusForbidden, "%s", req.URL)
		assert.Equal(t, a.Header.Get("Kalka-Held"), "money")
	}
	assert.Equal(t, len(r.dials.all()), 0)
	assert.Equal(t, len(r.holds.all()), len(requests))

	assert.Equal(t, r.do("OPTIONS", "https://"+shop+"/pay", "", "Access-Control-Request-Method", "POST").StatusCode, http.StatusOK)
	assert.Equal(t, r.do("POST", "https://"+shop+"/graphql", `{"query":"query Cart { a }"}`).StatusCode, http.StatusOK)
	assert.DeepEqual(t, r.arrivals.all(), []string{"OPTIONS " + shop + "/pay", "POST " + shop + "/graphql"})

	recorded := r.exchanges()
	assert.Equal(t, len(recorded), len(requests)+2)
	assert.Assert(t, recorded[0].Withheld && recorded[0].Status == 0)
	assert.Equal(t, string(recorded[0].Request.Body.Data), `{"sum":1}`)
}

func TestRehearsal(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{rehearse: true})
	assert.Equal(t, r.do("GET", "https://"+shop+"/items", "").StatusCode, http.StatusOK)
	assert.Equal(t, r.do("POST", "https://"+shop+"/cart", "{}").StatusCode, http.StatusOK)
	assert.Equal(t, r.do("POST", "https://"+login+"/password", "{}").StatusCode, http.StatusOK)
	assert.Check(t, is.Contains(r.do("POST", "https://"+api+"/order", "{}").text, "allow number 1"))
	assert.Equal(t, r.dial().connect(other+":443"), http.StatusForbidden)
	assert.Equal(t, r.do("GET", "http://"+other+"/", "").StatusCode, http.StatusForbidden)
	assert.Equal(t, r.do("GET", "https://"+shop+"/live", "", "Connection", "Upgrade", "Upgrade", "websocket").StatusCode, http.StatusForbidden)
	assert.DeepEqual(t, r.holds.all(), []Hold{
		{1, HeldWrite, "POST " + api + "/order"}, {2, HeldHost, other}, {2, HeldHost, other}, {3, HeldHost, shop},
	})

	for id := 1; id <= 2; id++ {
		_, err := r.guard.Allow(id)
		assert.NilError(t, err)
	}
	r.do("POST", "https://"+api+"/order", "{}")
	r.do("GET", "https://"+other+"/tunnelled", "")
	r.do("GET", "http://"+other+"/plain", "")
	assert.DeepEqual(t, r.arrivals.all(), []string{
		"GET " + shop + "/items", "POST " + shop + "/cart", "POST " + login + "/password",
		"POST " + api + "/order", "GET " + other + "/tunnelled", "GET " + other + "/plain",
	})

	var recorded []string
	for _, e := range r.exchanges() {
		recorded = append(recorded, fmt.Sprint(e.URL.Path, " ", e.Status, " ", e.Withheld))
	}
	assert.DeepEqual(t, recorded, []string{"/items 200 false", "/cart 200 false", "/order 0 true", "/live 0 true", "/order 200 false"})
}

func TestAFailedCheckBlocks(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	assert.Equal(t, r.do("GET", "https://"+shop+"/panic", "").Header.Get("Kalka-Held"), "fault")
	assert.Equal(t, r.dial().connect("panic.example.com:443"), http.StatusForbidden)
	broken := gzipped(strings.Repeat(`{"a":1}`, 100))[:20]
	assert.Equal(t, r.do("POST", "https://"+shop+"/order", broken, "Content-Encoding", "gzip").Header.Get("Kalka-Held"), "fault")
	badChunk := "POST /order HTTP/1.1\r\nHost: " + shop + "\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\nnonsense\r\n"
	assert.Equal(t, r.secure(shop).ask(badChunk).Header.Get("Kalka-Held"), "fault")
	assert.Equal(t, len(r.dials.all()), 0)
}

func TestMisaddressedRequestsGoNowhere(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	for request, want := range map[string]int{
		"POST /pay HTTP/1.1\r\nHost: " + api:                     http.StatusForbidden,
		"POST /pay HTTP/1.0":                                     http.StatusForbidden,
		"POST https://" + api + "/pay HTTP/1.1\r\nHost: " + shop: http.StatusForbidden,
		"GET / HTTP/1.1\r\nHost: " + other:                       http.StatusBadRequest,
		"GET / HTTP/1.1\r\nHost: " + login:                       http.StatusBadRequest,
		"GET / HTTP/1.1\r\nHost: ｓhop.example.com":               http.StatusBadRequest,
		"POST /pay#x HTTP/1.1\r\nHost: " + shop:                  http.StatusBadRequest,
		"POST x:pay HTTP/1.1\r\nHost: " + shop:                   http.StatusBadRequest,
		"CONNECT " + other + ":443 HTTP/1.1\r\nHost: " + other:   http.StatusBadRequest,
	} {
		assert.Equal(t, r.secure(shop).ask(request+"\r\n\r\n").StatusCode, want, request)
	}
	for _, request := range []string{
		"GET / HTTP/1.1\r\nHost: " + r.addr,
		"GET https://" + shop + "/ HTTP/1.1\r\nHost: " + shop, // must not go out in the clear
		"CONNECT " + shop + " HTTP/1.1",
		"CONNECT ｓhop.example.com:443 HTTP/1.1",
	} {
		assert.Equal(t, r.dial().ask(request+"\r\n\r\n").StatusCode, http.StatusBadRequest, request)
	}
	assert.Equal(t, len(r.dials.all()), 0)
	for _, e := range r.exchanges() {
		assert.Assert(t, e.Withheld)
	}
}

func TestAWriteArrivesOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		if status, err := strconv.Atoi(req.URL.RawQuery); err == nil {
			w.WriteHeader(status)
		} else if req.URL.RawQuery == "drop" {
			rawAnswer(w, "")
		}
	}})
	var want []string
	once := func(method, path, body string, header ...string) answer {
		// These leave a connection to reuse on the client's line, and one in the pool.
		r.do("GET", "https://"+shop+"/warm", "")
		r.do("POST", "https://"+shop+"/warm", "{}")
		want = append(want, "GET "+shop+"/warm", "POST "+shop+"/warm", method+" "+shop+path)
		return r.do(method, "https://"+shop+path, body, header...)
	}
	for _, a := range []answer{
		once("POST", "/order?drop", "{}"),
		once("POST", "/order?drop", "{}", "Idempotency-Key", "1"),
		once("POST", "/order?drop", "", "Idempotency-Key", "1"),
		once("POST", "/cart?drop", "", "X-Idempotency-Key", "1"),
		once("GET", "/like?drop", ""),
		once("POST", "/order?408", "{}"),
		once("POST", "/order?421", "{}"),
		once("POST", "/cart?425", "{}"),
	} {
		assert.Equal(t, a.StatusCode, http.StatusBadGateway)
		assert.Check(t, is.Contains(a.text, "may have taken effect"))
	}
	assert.Equal(t, once("GET", "/items?408", "").StatusCode, http.StatusRequestTimeout)
	assert.DeepEqual(t, r.arrivals.all(), want)
	assert.Check(t, is.Contains(r.problems.all()[0], "POST "+shop+"/order may have taken effect"))

	var statuses []int
	for _, e := range r.exchanges() {
		if e.URL.Path != "/warm" {
			statuses = append(statuses, e.Status)
		}
	}
	assert.DeepEqual(t, statuses, []int{0, 0, 0, 0, 0, 408, 421, 425, 408})
}

func TestTrafficPassesUnchanged(t *testing.T) {
	t.Parallel()
	var seen list[string]
	sent, answered := gzipped(`{"in":1}`), gzipped(`{"out":2}`)
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		seen.add(fmt.Sprint(req.Header, req.Trailer, string(body) == sent))
		rawAnswer(w, "HTTP/1.1 201 Made It\r\nContent-Encoding: gzip\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\n"+
			"Connection: x-hop\r\nX-Hop: 1\r\nTrailer: X-Sum\r\nTransfer-Encoding: chunked\r\n\r\n"+
			fmt.Sprintf("%x\r\n%s\r\n0\r\nX-Sum: 7\r\n\r\n", len(answered), answered))
	}})
	const uri = "/a|b/%2f%7E/{c}^/../é?q=%zz&b=|;"
	a := r.secure(shop).ask("POST " + uri + " HTTP/1.1\r\nHost: " + shop + "\r\nCookie: a=1\r\nX-Two: 1\r\nX-Two: 2\r\n" +
		"Proxy-Connection: keep-alive\r\nProxy-Authorization: Basic eA==\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n" +
		"Content-Encoding: gzip\r\nTrailer: X-End\r\nTransfer-Encoding: chunked\r\n\r\n" +
		fmt.Sprintf("%x\r\n%s\r\n0\r\nX-End: 9\r\n\r\n", len(sent), sent))

	assert.DeepEqual(t, r.arrivals.all(), []string{"POST " + shop + uri})
	assert.DeepEqual(t, seen.all(), []string{"map[Content-Encoding:[gzip] Cookie:[a=1] X-Two:[1 2]] map[X-End:[9]] true"})
	assert.Equal(t, a.Status, "201 Made It")
	assert.Equal(t, a.text, answered)
	assert.Equal(t, fmt.Sprint(a.Header, a.Trailer), "map[Content-Encoding:[gzip] Set-Cookie:[a=1 b=2]] map[X-Sum:[7]]")

	e := r.exchanges()[0]
	assert.Equal(t, e.URL.Scheme+" "+e.URL.Host, "https "+shop)
	assert.Equal(t, string(e.Request.Body.Data)+string(e.Response.Body.Data), `{"in":1}{"out":2}`)
	assert.Equal(t, e.Request.Header.Get("Proxy-Authorization"), "")
	assert.DeepEqual(t, e.Response.Header["Set-Cookie"], []string{"a=1", "b=2"})
}

func TestEveryFramingKeepsTheConnectionUsable(t *testing.T) {
	t.Parallel()
	answers := map[string]string{
		"/sized":     "HTTP/1.1 200 OK\r\nConnection: close, content-length\r\nContent-Length: 2\r\n\r\nok",
		"/to-close":  "HTTP/1.0 200 OK\r\n\r\nok",
		"/hinted":    "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok",
		"/none":      "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n",
		"/unchanged": "HTTP/1.1 304 Not Modified\r\nConnection: close\r\nContent-Length: 9\r\n\r\n",
		"/cut":       "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n",
	}
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, req *http.Request) { rawAnswer(w, answers[req.URL.Path]) }})
	get := func(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: " + shop + "\r\n\r\n" }

	assert.Equal(t, r.dial().ask("GET http://"+shop+"/to-close HTTP/1.0\r\n\r\n").text, "ok")
	w := r.secure(shop)
	for _, path := range []string{"/sized", "/to-close", "/hinted"} {
		assert.Equal(t, w.ask(get(path)).text, "ok", path)
	}
	assert.Equal(t, w.ask(get("/pay")).StatusCode, http.StatusForbidden)
	assert.Equal(t, w.ask(get("/none")).StatusCode, http.StatusNoContent)
	assert.Equal(t, w.ask(get("/unchanged")).StatusCode, http.StatusNotModified)
	w.write("HEAD /sized HTTP/1.1\r\nHost: " + shop + "\r\n\r\n")
	expect(t, w.in, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n")

	w.write(get("/cut"))
	_, err := io.ReadAll(w.head().Body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	recorded := r.exchanges()
	assert.Equal(t, recorded[len(recorded)-1].Response.Body.Kind, har.Unseen)
}
