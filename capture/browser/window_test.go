package browser_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/har"
)

// trusting is the shop's policy with nothing called money.
type trusting struct{ browsertest.Policy }

func (trusting) Classify(*har.Exchange) capture.Class { return capture.Read }

// Without this, the other tests could pass with a shop that never pays.
func TestEveryWayPaysWhenNothingIsHeld(t *testing.T) {
	fullRunOnly(t)
	t.Parallel()
	shop := browsertest.NewShop(t)
	holdRoute(t, shop, "GET /finish")
	plan{policy: trusting{}}.open(t, shop.Options(t), browsertest.Run(browsertest.PayWays()...))
	want := slices.Sorted(slices.Values(browsertest.PayWays()))
	eventually(t, "every payment", func() bool { return len(shop.Payments()) >= len(want) })
	assert.DeepEqual(t, shop.Payments(), want)
}

func TestShoppingIsRecordedAndPayNeverArrives(t *testing.T) {
	t.Parallel()
	var proxied, direct []string
	t.Cleanup(func() { // which runs when both modes have ended
		if proxied != nil && direct != nil {
			assert.DeepEqual(t, direct, proxied)
		}
	})
	inBothModes(t, func(t *testing.T, p plan) {
		shop := browsertest.NewShop(t)
		// Under the configuration folder, a browser would keep its cache elsewhere in
		// the home, where TestMain would find the secrets.
		o := shop.Options(t)
		o.Profile = filepath.Join(os.Getenv("HOME"), ".config", t.Name())
		t.Cleanup(func() { assert.Check(t, os.RemoveAll(o.Profile)) })
		finish := holdRoute(t, shop, "GET /finish")
		ways := browsertest.PayWays()
		r := p.open(t, o, browsertest.Run(append([]string{"login", "browse"}, ways...)...))
		eventually(t, "every payment to be held", func() bool { return len(r.withheldWays()) >= len(ways) })
		finish()
		receive(t, r.Done())

		assert.Check(t, is.Len(shop.Payments(), 0))
		assert.DeepEqual(t, r.withheldWays(), slices.Sorted(slices.Values(ways)))
		login := r.first(t, "/api/login")
		assert.Check(t, is.Contains(string(login.Request.Body.Data), browsertest.Password))
		assert.Check(t, is.Contains(string(login.Response.Body.Data), browsertest.Token))
		assert.Check(t, is.Len(login.Response.Header["Set-Cookie"], 2))
		cart := r.first(t, "/api/cart/items")
		assert.Check(t, is.Contains(cart.Request.Header.Get("Cookie"), "sid="+browsertest.SessionCookie))
		assert.Check(t, is.Equal(cart.Request.Header.Get("Authorization"), "Bearer "+browsertest.Token))
		assert.Check(t, is.Contains(string(r.first(t, "/api/products").Response.Body.Data), "Молоко"))
		if p.proxied {
			proxied = describe(r.under("/api/"))
		} else {
			direct = describe(r.under("/api/"))
		}
		if info, err := os.Stat(o.Profile); runtime.GOOS != "windows" {
			assert.NilError(t, err)
			assert.Check(t, is.Equal(info.Mode().Perm(), os.FileMode(0o700)))
		}

		// The profile has kept the session cookie and the service worker, and no old tab.
		scripts := shop.Arrivals("GET /shop.js")
		r = p.open(t, o, browsertest.Run("browse", "service-worker"))
		receive(t, r.Done())
		assert.Check(t, is.Equal(r.first(t, "/api/cart").Status, http.StatusOK))
		assert.DeepEqual(t, r.withheldWays(), []string{"service-worker"})
		assert.Check(t, is.Equal(shop.Arrivals("GET /shop.js"), scripts+1))
		assert.Check(t, is.Equal(shop.Arrivals("POST /api/login"), 1))
		assert.Check(t, is.Len(shop.Payments(), 0))
	})
}

// describe puts exchanges into words, sorted, without what differs by connection.
func describe(exchanges []*har.Exchange) []string {
	var all []string
	for _, e := range exchanges {
		var text strings.Builder
		fmt.Fprintf(&text, "%s %s: %d, withheld %v\n", e.Method, e.URL, e.Status, e.Withheld)
		for _, m := range []har.Message{e.Request, e.Response} {
			header := m.Header.Clone()
			for name := range header {
				// The browser may add these as it sends, which is after DevTools holds a request.
				late := strings.HasPrefix(name, "Sec-") || strings.HasPrefix(name, "Accept-") ||
					slices.Contains([]string{"Content-Length", "Cache-Control", "User-Agent"}, name)
				if name == "Date" || name == "Priority" || e.Withheld && late {
					delete(header, name)
				}
			}
			_ = header.Write(&text)
			fmt.Fprintf(&text, "%s %s %s %v\n", m.Body.Kind, m.Body.MediaType, m.Body.Data, m.Body.Fields)
		}
		all = append(all, text.String())
	}
	return slices.Sorted(slices.Values(all))
}

func TestRehearsalHoldsWritesHostsAndSockets(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, p plan) {
		shop := browsertest.NewShop(t)
		// Loopback is no way round, by TCP or by UDP.
		tcp, err := net.Listen("tcp", "127.0.0.1:0")
		assert.NilError(t, err)
		defer tcp.Close()
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		assert.NilError(t, err)
		defer func() { _ = udp.Close() }()
		reached := make(chan string, 2)
		go func() {
			if _, err := tcp.Accept(); err == nil {
				reached <- "tcp"
			}
		}()
		go func() {
			if _, _, err := udp.ReadFrom(make([]byte, 1500)); err == nil {
				reached <- "udp"
			}
		}()
		page, result := script(shop, "rehearsal", fmt.Sprintf(`
			const write = await fetch("/api/moved-pay", { method: "POST", body: payment });
			await fetch("https://tracker.test/", { mode: "no-cors" }).catch(() => {});
			await fetch("http://%s/", { mode: "no-cors" }).catch(() => {});
			const socket = await new Promise((resolve) => Object.assign(new WebSocket("wss://shop.test/socket"), {
				onopen: () => resolve("open"), onerror: () => resolve("refused") }));
			const peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:%s" }] });
			const candidate = new Promise((resolve) => (peer.onicecandidate = (e) => resolve(e.candidate)));
			peer.createDataChannel("d");
			await peer.setLocalDescription();
			return [write.status, (await write.json()).error, socket, String(await candidate)];`, tcp.Addr(), udp.LocalAddr()))
		p.rehearse = true
		r := p.open(t, shop.Options(t), page)

		assert.Equal(t, receive(t, result), "403,KALKA_HELD,refused,null")
		write := r.first(t, "/api/moved-pay")
		assert.Check(t, write.Withheld)
		assert.Check(t, is.Contains(string(write.Request.Body.Data), browsertest.Card))
		assert.NilError(t, r.Close())
		for _, hold := range []string{"write POST shop.test/api/moved-pay", "host tracker.test", "host 127.0.0.1", "host shop.test"} {
			assert.Check(t, r.held(hold), hold)
		}
		for _, e := range r.under("/") {
			assert.Check(t, is.Equal(e.URL.Host, browsertest.Host))
		}
		assert.Check(t, is.Equal(shop.Arrivals("POST /api/moved-pay")+shop.Arrivals("GET /socket"), 0))
		assert.Check(t, is.Len(reached, 0))
	})
}

func TestAHeadlessPageEndsTheRunByLeaving(t *testing.T) {
	t.Parallel()
	shop := browsertest.NewShop(t)
	page, _ := script(shop, "leave", `onpagehide = () => navigator.sendBeacon(payURL("leaving"), payment); location = "about:blank"`)
	r := plan{}.open(t, shop.Options(t), page)
	receive(t, r.Done())
	assert.Check(t, is.Equal(shop.Arrivals("GET /script/leave"), 1))
	assert.Check(t, is.Len(shop.Payments(), 0))
}
