package browser_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/target"
	"golang.org/x/net/websocket"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/har"
)

func stream(w http.ResponseWriter, contentType, text string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprint(w, text)
	_ = http.NewResponseController(w).Flush()
}

func TestDirectRecordsBodiesWithoutDisturbingThem(t *testing.T) {
	t.Parallel()
	shop := browsertest.NewShop(t)
	// These two never end, so the page gets their first part only if nothing waits for the rest.
	for path, contentType := range map[string]string{"/b/events": "text/event-stream", "/b/endless": "application/json"} {
		shop.Handle("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			stream(w, contentType, "data: first\n\n")
			<-r.Context().Done()
		})
	}
	huge, hugeKind := har.MaxBodySize+1<<20, har.Unseen
	if testing.Short() { // which leaves the cap to a full run
		huge, hugeKind = 1<<20, har.Text
	}
	shop.Handle("GET /b/huge", func(w http.ResponseWriter, _ *http.Request) {
		stream(w, "text/plain", "")
		_, _ = w.Write(bytes.Repeat([]byte("a"), huge))
	})
	large := `["` + strings.Repeat("я", 1<<19) + `"]`
	shop.Handle("GET /b/large", func(w http.ResponseWriter, _ *http.Request) { stream(w, "application/json", large) })
	shop.Handle("GET /b/unread", func(w http.ResponseWriter, _ *http.Request) { stream(w, "application/json", `{"read":false}`) })
	shop.Handle("GET /b/cp1251", func(w http.ResponseWriter, _ *http.Request) {
		stream(w, "application/json; charset=windows-1251", "[\"\xc4\xe0\"]")
	})
	shop.Handle("GET /b/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		stream(w, "text/plain", "part")
		panic(http.ErrAbortHandler)
	})
	shop.Handle("GET /b/hop", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "hop=1")
		http.Redirect(w, r, apiURL+"/b/landed", http.StatusFound)
	})
	shop.Handle("POST /b/upload", func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, n > 3<<20)
	})
	shop.Handle("GET /b/socket", websocket.Handler(func(c *websocket.Conn) { fmt.Fprint(c, "hello") }).ServeHTTP)
	page, result := script(shop, "bodies", `
		const text = (url, init) => fetch(url, init).then((r) => r.text()).catch(() => "failed");
		const message = (source) => new Promise((resolve) => (source.onmessage = (e) => resolve(e.data)));
		globalThis.unread = await fetch("/b/unread");
		for (const path of ["cp1251", "100%"]) await text("/b/" + path);
		await text("/b/hop", { credentials: "include" });
		const form = new FormData();
		form.append("note", "hi");
		form.append("photo", new File([new Uint8Array(3 << 20)], "me.jpg"));
		return [
			await message(new EventSource("/b/events")),
			(await (await fetch("/b/endless")).body.getReader().read()).value.length,
			await message(new WebSocket("wss://shop.test/b/socket")),
			await text("/b/cut"),
			await text("/b/upload", { method: "POST", body: form }),
			await text("/b/stream", { method: "POST", body: new Blob(["{}"]).stream(), duplex: "half" }) !== "failed",
			(await text("/b/large")).length,
			(await text("/b/huge")).length,
		];`)
	r := plan{}.open(t, shop.Options(t), page)

	assert.Equal(t, receive(t, result), fmt.Sprintf("first,13,hello,failed,true,true,%d,%d", 1<<19+4, huge))
	assert.Check(t, string(r.first(t, "/b/large").Response.Body.Data) == large)
	assert.Check(t, is.Equal(string(r.first(t, "/b/unread").Response.Body.Data), `{"read":false}`))
	assert.Check(t, is.Equal(string(r.first(t, "/b/cp1251").Response.Body.Data), `["Да"]`))
	assert.Check(t, is.Equal(r.first(t, "/b/stream").Request.Body.Kind, har.Unseen))
	assert.Check(t, is.DeepEqual(r.first(t, "/b/upload").Request.Body.Fields, []har.Field{{Name: "note", Value: "hi"}, {Name: "photo", File: true}}))
	assert.Check(t, is.Equal(r.first(t, "/b/hop").Response.Header.Get("Set-Cookie"), "hop=1"))
	assert.Check(t, is.Equal(r.first(t, "/b/landed").Response.Header.Get("Set-Cookie"), ""))
	assert.Check(t, is.Equal(r.first(t, "/b/100%").Method, http.MethodGet))
	assert.Check(t, is.Equal(r.first(t, "/b/huge").Response.Body.Kind, hugeKind))
	assert.NilError(t, r.Close())
	for _, path := range []string{"/b/events", "/b/endless"} {
		assert.Check(t, is.Equal(r.first(t, path).Response.Body.Kind, har.Unseen), path)
	}
	// The server's reset may overtake its headers, and then there is no answer at all.
	cut := r.first(t, "/b/cut")
	assert.Check(t, cut.Status == 0 || cut.Response.Body.Kind == har.Unseen, "recorded as %q", cut.Response.Body.Kind)
}

// The browser makes these requests for a page, where DevTools cannot pause them.
func TestDirectLeavesNoUnguardedSender(t *testing.T) {
	fullRunOnly(t)
	t.Parallel()
	shop := browsertest.NewShop(t)
	shop.Handle("GET /reporting", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Reporting-Endpoints", `default="/api/pay?by=report-to"`)
		w.Header().Add("Content-Security-Policy", "img-src 'none'; report-to default")
		w.Header().Add("Content-Security-Policy", "img-src 'none'; report-uri /api/pay?by=report-uri")
		fmt.Fprint(w, `<!doctype html><img src="/picture">`)
	})
	page, result := script(shop, "unseen", `
		const add = (tag, properties) => document.body.append(Object.assign(document.createElement(tag), properties));
		const works = (f) => Promise.resolve().then(f).then(() => true, () => false);
		const rules = (by) => [{ urls: [payURL(by)] }];
		add("script", { type: "speculationrules", text: JSON.stringify({ prefetch: rules("prefetch"), prerender: rules("prerender") }) });
		add("iframe", { src: "/reporting" });
		works(() => fetchLater(payURL("later"), { method: "POST", body: payment }));
		works(() => navigator.credentials.get({ identity: { providers: [{ configURL: payURL("identity"), clientId: "1" }] } }));
		works(() => new PaymentRequest([{ supportedMethods: payURL("method") }], { total: { label: "", amount: { currency: "RUB", value: "1" } } }).canMakePayment());
		await navigator.serviceWorker.register("/worker.js");
		const worker = await navigator.serviceWorker.ready;
		return [
			await works(() => worker.backgroundFetch.fetch("id", new Request(payURL("background"), { method: "POST", body: payment }))),
			await works(() => worker.sync.register("pay")),
			await pay(payURL("last")),
		];`)
	r := plan{}.open(t, shop.Options(t), page)
	assert.Equal(t, receive(t, result), "false,false,403")
	assert.NilError(t, r.Close())
	assert.Check(t, is.Len(shop.Payments(), 0))
}

// stalling is a policy that is still thinking about a payment when the test strikes.
type stalling struct {
	browsertest.Policy
	asked   chan struct{}
	release <-chan struct{}
}

func (s stalling) Classify(e *har.Exchange) capture.Class {
	if e.URL.Path == browsertest.PayPath {
		s.asked <- struct{}{}
		<-s.release
	}
	return s.Policy.Classify(e)
}

func TestAPausedPaymentDoesNotLeaveWhenDevToolsEnds(t *testing.T) {
	t.Parallel()
	shop := browsertest.NewShop(t)
	policy := stalling{asked: make(chan struct{}, 100), release: t.Context().Done()}
	page, _ := script(shop, "stall", `for (let i = 0; i < 20; i++) navigator.sendBeacon(payURL("paused"), payment)`)
	r := plan{policy: policy}.open(t, shop.Options(t), page)
	for range 20 {
		receive(t, policy.asked)
	}
	// The pipe breaks while its reader is busy, so the window is slow to learn of it.
	busy, conn := make(chan struct{}, 100), r.DevTools()
	conn.Listen(func(*cdproto.Message) {
		busy <- struct{}{}
		<-r.Exited()
	})
	go func() {
		_ = devtools.Do(t.Context(), conn.Browser(), target.CreateTarget, target.CreateTargetParams{URL: "about:blank"})
	}()
	receive(t, busy)
	conn.Close()
	receive(t, r.Done())
	assert.Check(t, is.Len(shop.Payments(), 0))
}

// loopbackPolicy captures a server by its own address.
type loopbackPolicy struct{ browsertest.Policy }

func (loopbackPolicy) Captures(host string) bool { return host == "127.0.0.1" }

// With no upstream the browser shakes hands with the server itself. The rehearsal
// keeps it from every other host.
func TestDirectKeepsTheBrowsersOwnTLSAndTrust(t *testing.T) {
	fullRunOnly(t)
	t.Parallel()
	shop := browsertest.NewShop(t)
	shop.Handle("GET /cached", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=600")
		fmt.Fprint(w, r.Proto)
	})
	_, result := script(shop, "own", `await (await fetch("/cached")).text(); return (await fetch("/cached")).text()`)
	o, page := shop.Options(t), shop.Upstream.String()+"/script/own"
	o.Upstream = nil
	p := plan{rehearse: true, policy: loopbackPolicy{}}
	r := p.open(t, o, page)
	assert.Check(t, is.Equal(receive(t, result), "HTTP/2.0"))
	r.first(t, "/told")
	assert.NilError(t, r.Close())
	assert.Check(t, is.Equal(len(r.under("/cached")), 1), "what the cache answered is no exchange")

	o.ExtraRoots = nil
	r = p.open(t, o, page)
	assert.Check(t, is.Equal(r.first(t, "/script/own").Status, 0))
	assert.Check(t, is.Equal(shop.Arrivals("GET /script/own"), 1))
}

func TestAPlainUpstreamGetsEachPathAndHost(t *testing.T) {
	fullRunOnly(t)
	defer browser.SignPreferences()()
	asked := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Host + r.URL.RequestURI() + " " + strconv.Quote(r.Header.Get("Cookie"))
		w.Header().Set("Set-Cookie", "visit=1; Secure")
		fmt.Fprint(w, `<!doctype html><link rel="icon" href="data:,"><script>close()</script>`)
	}))
	defer server.Close()
	o := browser.Options{Path: browsertest.Chromium(t), Profile: t.TempDir(), Headless: true}
	o.Upstream, _ = url.Parse(server.URL)
	// The second run shows that the settings page, too, can have session cookies kept.
	for _, want := range []string{`shop.test/a?b=c ""`, `shop.test/a?b=c "visit=1"`} {
		receive(t, plan{}.open(t, o, shopURL+"/a?b=c").Done())
		assert.Equal(t, receive(t, asked), want)
		assert.Check(t, is.Len(asked, 0))
	}
}
