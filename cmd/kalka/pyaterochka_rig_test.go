package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/creack/pty"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server/pyaterochka/setuptest"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// A shopper is a user with an account at the stand-in for Pyaterochka.
type shopper struct {
	*user
	shop *standin.Shop
	url  string
	// seen gathers all that kalka has shown them.
	seen []func() string
	// paidFromPage counts the payments that came from a browser.
	paidFromPage atomic.Int32
	serving      sync.RWMutex
}

// awaitShop waits until the shop has dealt with each request that has arrived.
func (s *shopper) awaitShop() {
	s.serving.Lock()
	defer s.serving.Unlock()
}

func newShopper(t *testing.T, o standin.Options) *shopper {
	s := &shopper{user: newUser(t), shop: standin.New(o)}
	s.listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/pay-by-") && r.Method == http.MethodPost && r.Header.Get("Origin") != "" {
			s.paidFromPage.Add(1)
		}
		s.serving.RLock()
		defer s.serving.RUnlock()
		s.shop.ServeHTTP(w, r)
	}))
	return s
}

func (s *shopper) listen(h http.Handler) {
	srv := httptest.NewServer(h)
	s.t.Cleanup(srv.Close)
	s.url = srv.URL
}

// taughtShopper starts from a copy of a home that has taken the walks.
func taughtShopper(t *testing.T, home string) *shopper {
	s := newShopper(t, standin.Options{Strict: true})
	assert.NilError(t, os.CopyFS(s.home, os.DirFS(home)))
	return s
}

func (s *shopper) client(o servertest.Options) *servertest.Client {
	c := s.serve(o, "pyaterochka", "--upstream", s.url)
	results := func() string { // a form goes to the person alone, and shows them their address
		text := c.Stdout()
		for _, f := range c.Forms() {
			text = strings.ReplaceAll(text, string(contracts.Quote(f.Message)), "")
		}
		return text
	}
	s.seen = append(s.seen, results, c.Stderr)
	return c
}

// walk takes a walk. The stand-in's site plays the person in the browser, and its
// answers file the person at the terminal.
func (s *shopper) walk(name string) {
	s.t.Helper()
	browsertest.Chromium(s.t)
	s.shop.Drive(name)
	defer s.shop.Drive("")
	answers := s.write("answers.json", s.shop.Answers())
	s.seen = append(s.seen, s.ok("capture", "--pack", "pyaterochka", "--walk", name, "--upstream", s.url, "--headless", "--answers", answers).output)
}

// setUp runs kalka setup in Chromium and a real terminal, and returns the person afterwards.
func (s *shopper) setUp(args ...string) *setuptest.Person {
	s.t.Helper()
	browsertest.Chromium(s.t)
	s.shop.DriveRemotely()
	defer s.shop.Drive("")
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*patience)
	defer cancel()
	cmd := s.command(append([]string{"setup", "pyaterochka", "--upstream", s.url, "--headless"}, args...)...)
	keyboard, err := pty.Start(cmd)
	if errors.Is(err, pty.ErrUnsupported) {
		s.t.Skip("there is no pseudo-terminal here")
	}
	assert.NilError(s.t, err)
	defer keyboard.Close() //nolint:errcheck // the process has gone
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	person := &setuptest.Person{
		Shop: s.shop,
		Send: func(r standin.Request) { s.shop.InPage(ctx, r) },
		Type: func(line string) { _, _ = io.WriteString(keyboard, line+"\r") }, // Wait reports a process that has gone
	}
	_, _ = io.Copy(person, keyboard) // it ends with an error when the process does
	assert.NilError(s.t, cmd.Wait(), person.Screen)
	s.seen = append(s.seen, func() string { return person.Screen })
	return person
}

// follow runs a command that kalka printed.
func (s *shopper) follow(command string) {
	s.t.Helper()
	if command == "kalka setup pyaterochka --stand-in" {
		s.setUp("--lang", "en", "--client", "goose") // which shows forms, and whose settings kalka leaves alone
		return
	}
	s.seen = append(s.seen, s.paste(strings.Replace(command, "AMOUNT", "3000", 1)).output)
}

// insist calls a tool until it works, running only the commands that it prints.
func (s *shopper) insist(c *servertest.Client, tool, args string) *servertest.Result {
	s.t.Helper()
	for range 4 {
		r := c.Call(tool, args)
		commands := r.Commands()
		for i := 0; r.Get(fmt.Sprint("missing_requirements.0.next.", i)) != ""; i++ {
			commands = append(commands, r.Get(fmt.Sprint("missing_requirements.0.next.", i)))
		}
		if len(commands) == 0 {
			assert.Equal(s.t, r.Code(), "", r.Text)
			return r
		}
		for _, command := range commands {
			s.follow(command)
		}
	}
	return c.OK(tool, args)
}

// A caller makes a call that must succeed.
type caller func(tool, args string) *servertest.Result

// shopFor goes from search to a ready preview, and returns the arguments that confirm it.
func shopFor(t *testing.T, call caller) string {
	t.Helper()
	coffee := call("search_products", `{"query":"кофе"}`).Get("products.0.product_id")
	call("add_to_cart", `{"product_id":"`+coffee+`","quantity":2}`)
	slot := call("list_delivery_intervals", "").Get("intervals.1.interval_id")
	call("select_delivery_interval", `{"kind":"INTERVAL","interval_id":"`+slot+`"}`)
	call("set_order_details", `{"flat":"8а","entrance":2,"floor":5,"comment":"Ключ под ковриком"}`)
	call("list_payment_methods", "")
	call("select_payment_method", `{"payment_method_id":`+standin.SavedCard+`}`)
	preview := call("checkout_preview", "")
	assert.Equal(t, preview.Get("total")+" "+preview.Get("delivery.interval.interval_id"), coffeeTotal+" "+slot)
	assert.Equal(t, preview.Get("ready_for_submit"), "true", preview.Get("missing_requirements"))
	return confirming(preview)
}

const coffeeTotal = "1227.98"

func confirming(preview *servertest.Result) string {
	return fmt.Sprintf(`{"total":%q,"confirmation_token":%q}`, preview.Get("total"), preview.Get("confirmation_token"))
}

// orderAndCancel takes the whole flow.
func orderAndCancel(t *testing.T, call caller) {
	t.Helper()
	paid := call("confirm_order", shopFor(t, call))
	assert.Equal(t, paid.Get("outcome"), "paid")
	order := `{"order_id":"` + paid.Get("order_id") + `"}`
	status := call("get_order_status", order)
	assert.Equal(t, status.Get("status")+" "+status.Get("total"), "confirmed "+coffeeTotal)
	call("list_cancel_reasons", order)
	assert.Equal(t, call("cancel_order", order).Get("outcome"), "cancelled")
	assert.Equal(t, call("order_history", "").Get("orders.0.order_id"), paid.Get("order_id"))
}

// assertDiscreet looks for the planted secrets in every result, log, message and file.
// The config is meant to hold the coordinates, and nothing else of them.
func (s *shopper) assertDiscreet() {
	s.t.Helper()
	var quoted []string
	for _, secret := range standin.Secrets() {
		quoted = append(quoted, regexp.QuoteMeta(secret))
	}
	secrets := regexp.MustCompile(strings.Join(quoted, "|"))
	for _, text := range s.seen {
		assert.Check(s.t, !secrets.MatchString(text()), "kalka showed %s", regexp.MustCompile(`.{0,80}(`+secrets.String()+`)`).FindString(text()))
	}
	for _, key := range []string{"location.lat", "location.lon"} {
		s.ok("config", "pyaterochka", "--stand-in", "--unset", key)
	}
	assertNoneOnDisk(s.t, filepath.Join(s.home, "stand-in"), secrets)
}
