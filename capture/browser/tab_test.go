package browser_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
)

func TestTab(t *testing.T) {
	t.Parallel()
	shop := browsertest.NewShop(t)
	// The page does what it can to get in the way.
	shop.Handle("GET /awkward", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "connect-src 'none'")
		fmt.Fprint(w, `<!doctype html><script>fetch = atob = () => { throw "replaced" }; alert("hello")</script>`)
	})
	shop.Handle("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Seen", r.Host+r.URL.RequestURI()+" "+r.Header.Get("X-Store")+" "+r.Header.Get("Origin"))
		_, _ = w.Write(body)
	})
	shop.Handle("/redirect", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "moved=1")
		http.Redirect(w, r, browsertest.PayPath, http.StatusTemporaryRedirect)
	})
	shop.Handle("/blocked", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Del("Access-Control-Allow-Origin")
		http.Error(w, "are you a robot?", http.StatusForbidden)
	})
	shop.Handle("/endless", func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			stream(w, "text/plain", strings.Repeat("a", 1000))
		}
	})
	shop.Handle("/cut", func(w http.ResponseWriter, _ *http.Request) {
		stream(w, "application/json", `[1,`)
		panic(http.ErrAbortHandler)
	})
	entered, left := make(chan struct{}), make(chan struct{})
	shop.Handle("/slow", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		entered <- struct{}{}
		<-r.Context().Done()
		left <- struct{}{}
	})
	const maxBody = 5000
	tab := newTab(t, browser.TabOptions{Options: shop.Options(t), Page: shopURL + "/awkward", Hosts: []string{"*.shop.test"}, MaxBody: maxBody,
		Cookies: []*http.Cookie{{Name: "given", Value: "wide", Domain: ".shop.test", Path: "/given", Secure: true}, {Name: "own", Value: "narrow", Path: "/given"}}})

	t.Run("given cookies", func(t *testing.T) {
		shop.Handle("/given", func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.CookiesNamed("given"), r.CookiesNamed("own"))
		})
		assert.Check(t, is.Equal(mustSend(t, tab.Do, "GET", shopURL+"/given", "").body, "[given=wide] [own=narrow]"))
		assert.Check(t, is.Equal(mustSend(t, tab.Do, "GET", apiURL+"/given", "").body, "[given=wide] []"))
		attached := newTab(t, browser.TabOptions{Page: shopURL, Attach: t.TempDir(), Cookies: []*http.Cookie{{Name: "given"}}})
		_, err := send(t, attached.Do, "GET", shopURL+"/given", "")
		assert.ErrorContains(t, err, "cannot be given to an attached browser")
	})

	t.Run("cookies", func(t *testing.T) {
		assert.Equal(t, mustSend(t, tab.Do, "GET", shopURL+"/api/cart", "").status, http.StatusUnauthorized)
		assert.Check(t, is.Len(mustSend(t, tab.Do, "POST", shopURL+"/api/login", "{}").header["Set-Cookie"], 2))
		assert.Check(t, is.Contains(mustSend(t, tab.Do, "GET", apiURL+"/api/profile", "").body, browsertest.Email))
	})
	t.Run("compressed", func(t *testing.T) {
		got := mustSend(t, tab.Do, "GET", apiURL+"/api/products", "")
		assert.Check(t, is.Contains(got.body, "Молоко"))
		assert.Check(t, is.Equal(got.header.Get("Content-Encoding"), ""))
	})
	for name, do := range map[string]func(*http.Request) (*http.Response, error){"Do": tab.Do, "DoOnce": tab.DoOnce} {
		t.Run(name+" passes data as it is", func(t *testing.T) {
			body := "\x00\xff`${alert(1)}`\"</script>"
			got := mustSend(t, do, "PUT", apiURL+"/echo?q=%60x%60#fragment", body, "X-Store", "Тверская")
			assert.Check(t, is.Equal(got.body, body))
			assert.Check(t, is.Equal(got.header.Get("X-Seen"), "api.shop.test/echo?q=%60x%60 Тверская "+shopURL))
		})
		t.Run(name+" reports a redirect", func(t *testing.T) {
			got := mustSend(t, do, "POST", apiURL+"/redirect", "{}")
			assert.Check(t, is.Equal(got.status, http.StatusTemporaryRedirect))
			assert.Check(t, is.Equal(got.header.Get("Location"), browsertest.PayPath))
			assert.Check(t, is.Equal(got.header.Get("Set-Cookie"), "moved=1"))
			assert.Check(t, is.Len(shop.Payments(), 0))
		})
		for _, method := range []string{"GET", "POST"} {
			t.Run(name+" "+method+" shows a refusal that lacks CORS headers", func(t *testing.T) {
				got := mustSend(t, do, method, apiURL+"/blocked", "")
				assert.Equal(t, fmt.Sprint(got.status, " ", got.body), "403 are you a robot?\n")
			})
			t.Run(name+" "+method+" caps the body", func(t *testing.T) {
				got, err := send(t, do, method, shopURL+"/endless", "")
				assert.ErrorType(t, err, &http.MaxBytesError{})
				assert.Equal(t, len(got.body), maxBody+1)
			})
			t.Run(name+" "+method+" fails on a body cut short", func(t *testing.T) {
				_, err := send(t, do, method, shopURL+"/cut?token=secret", "")
				assert.ErrorContains(t, err, "no whole answer")
				assert.Check(t, !isNotSent(err) && !strings.Contains(err.Error(), "secret"))
			})
			t.Run(name+" "+method+" stops with its context", func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				go func() {
					<-entered
					cancel()
				}()
				_, err := send(t, func(r *http.Request) (*http.Response, error) { return do(r.WithContext(ctx)) }, method, shopURL+"/slow", "")
				assert.ErrorIs(t, err, context.Canceled)
				assert.Check(t, !isNotSent(err))
				receive(t, left)
			})
		}
	}
	t.Run("concurrent calls", func(t *testing.T) {
		var calls sync.WaitGroup
		for i := range 24 {
			do := tab.Do
			if i%8 == 0 {
				do = tab.DoOnce
			}
			calls.Go(func() {
				got, err := send(t, do, "POST", apiURL+"/echo", strconv.Itoa(i))
				assert.Check(t, err)
				assert.Check(t, is.Equal(got.body, strconv.Itoa(i)))
			})
		}
		calls.Wait()
	})
	t.Run("another host is not reached", func(t *testing.T) {
		_, err := send(t, tab.Do, "GET", "https://elsewhere.test/elsewhere", "")
		assert.ErrorContains(t, err, "elsewhere.test")
		for _, method := range []string{"GET", "POST"} {
			_, err = send(t, tab.DoOnce, method, "https://elsewhere.test/elsewhere", "")
			assert.Check(t, isNotSent(err), err)
		}
		assert.Equal(t, shop.Arrivals("GET /elsewhere")+shop.Arrivals("POST /elsewhere"), 0)
	})
	t.Run("recovers, still logged in", func(t *testing.T) {
		for name, mishap := range map[string]func(){
			"page moved":   func() { assert.Check(t, tab.Navigate(t.Context(), apiURL+"/")) },
			"page closed":  func() { tab.ClosePage(t.Context()) },
			"page crashed": tab.CrashPage,
			"browser quit": func() {
				_ = devtools.Do(t.Context(), tab.DevTools().Browser(), cdpbrowser.Close, cdp.Empty{})
				receive(t, tab.DevTools().Done())
			},
		} {
			mishap()
			assert.Equal(t, mustSend(t, tab.Do, "GET", shopURL+"/api/cart", "").status, http.StatusOK, name)
		}
	})
	t.Run("a page that leads away needs the person", func(t *testing.T) {
		var loggedIn atomic.Bool
		shop.Handle("GET /account", func(w http.ResponseWriter, r *http.Request) {
			if !loggedIn.Load() {
				http.Redirect(w, r, "https://"+browsertest.FrameHost+"/?state=secret", http.StatusFound)
			}
		})
		other := newTab(t, browser.TabOptions{Options: tab.Options(), Page: shopURL + "/account", Hosts: browsertest.Hosts()})
		_, err := send(t, other.DoOnce, "POST", shopURL+"/api/cart/items", "{}")
		assert.Check(t, errors.Is(err, browser.ErrNeedsPerson) && isNotSent(err), err)
		assert.Check(t, is.Error(err, "the page on shop.test led to https://pay-frame.test: a login or a bot check needs the person"))
		assert.Check(t, is.ErrorContains(other.Show(t.Context()), "headless"))
		loggedIn.Store(true)
		assert.Equal(t, mustSend(t, other.Do, "GET", shopURL+"/api/cart", "").status, http.StatusOK)
	})
	t.Run("closed", func(t *testing.T) {
		assert.NilError(t, tab.Close())
		_, err := send(t, tab.DoOnce, "POST", shopURL+"/echo", "")
		assert.Check(t, is.Error(err, "the tab is closed"))
		assert.Check(t, isNotSent(err))
	})
}

func TestTabRefusesBadInputBeforeStartingAnything(t *testing.T) {
	shop := browsertest.NewShop(t)
	good := browser.TabOptions{Options: browser.Options{Path: "no-such-browser", Profile: t.TempDir()}, Page: shopURL}
	for want, change := range map[string]func(*browser.TabOptions, *http.Request){
		"cannot be run":                    func(*browser.TabOptions, *http.Request) {},
		"page must be a full http":         func(o *browser.TabOptions, _ *http.Request) { o.Page = "javascript:alert(1)" },
		"no profile folder":                func(o *browser.TabOptions, _ *http.Request) { o.Profile = "" },
		"upstream must be":                 func(o *browser.TabOptions, r *http.Request) { o.Upstream = r.URL },
		"HOST:PORT on loopback":            func(o *browser.TabOptions, _ *http.Request) { o.Attach = "shop.test:9222" },
		"DevToolsActivePort":               func(o *browser.TabOptions, _ *http.Request) { o.Attach = t.TempDir() },
		"does not answer as DevTools does": func(o *browser.TabOptions, _ *http.Request) { o.Attach = shop.Upstream.Host },
		"real cookies":                     func(o *browser.TabOptions, _ *http.Request) { o.Attach, o.Upstream = o.Profile, shop.Upstream },
		"only to a full http":              func(_ *browser.TabOptions, r *http.Request) { r.URL.Scheme = "file" },
		"a GET with a body":                func(_ *browser.TabOptions, r *http.Request) { r.Method = http.MethodGet },
		"not allowed there":                func(_ *browser.TabOptions, r *http.Request) { r.Header.Set("X-Note", "a\r\nb: c") },
		"more than 32 MiB": func(_ *browser.TabOptions, r *http.Request) {
			r.Body = io.NopCloser(strings.NewReader(strings.Repeat("a", 32<<20+1)))
		},
	} {
		_, err := send(t, func(r *http.Request) (*http.Response, error) {
			o := good
			change(&o, r)
			return newTab(t, o).DoOnce(r)
		}, "POST", shopURL, "{}")
		assert.Check(t, is.ErrorContains(err, want))
		assert.Check(t, isNotSent(err), want)
	}
}
