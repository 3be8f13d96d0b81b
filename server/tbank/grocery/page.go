package grocery

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// A page is a store's checkout page, in a headless browser. The page's scripts set
// the web session up, and the client's calls leave from it with its cookies.
//
// The session is given to a new profile, which is deleted with the page: nothing of
// it stays on disk, and it never mixes with a login that the person made in a capture.
type page struct {
	*groceryapi.Client
	tab      *browser.Tab
	profiles string
	// turnedAway is set once the site has led to a login or a bot check.
	turnedAway bool
}

// findBrowser starts nothing.
func (t tools) findBrowser() (string, error) {
	config, err := t.Pack.Config()
	if err != nil {
		return "", err
	}
	path, err := browser.Find(config.String(pack.SettingBrowser))
	if err != nil {
		return "", server.Errorf("NO_BROWSER", "Nothing was ordered: the bank's checkout works only in a browser, and %s. The cart is kept, and can also be ordered in the app.", err.Error()).
			Then(t.Pack.Command("config", pack.SettingBrowser, "PATH"))
	}
	return path, nil
}

// openPage is for a caller that has the turn. The browser starts at the first call.
func (t tools) openPage(program string, appID upstream.ID) (*page, error) {
	cookies, err := t.WebCookies()
	if err != nil {
		return nil, err
	}
	p := &page{profiles: bank.CheckoutProfiles(t.Pack)}
	_ = os.RemoveAll(p.profiles) // what a killed process left; close tries again
	if err := os.MkdirAll(p.profiles, 0o700); err != nil {
		return nil, err
	}
	profile, err := os.MkdirTemp(p.profiles, "")
	if err != nil {
		return nil, err
	}
	p.tab = browser.NewTab(browser.TabOptions{
		Options: browser.Options{Path: program, Profile: profile, Headless: true, Upstream: t.Options.StandIn},
		Page:    fmt.Sprintf("https://www.tbank.ru/mybank/gorod/grocery/%s/cart/checkout-with-evo/", url.PathEscape(string(appID))),
		Hosts:   t.Pack.Manifest.Hosts, Cookies: cookies,
	})
	options := t.Options
	options.Transport = p
	client, err := upstream.New(t.Pack, options)
	if err != nil {
		p.close()
		return nil, err
	}
	p.Client = groceryapi.New(client)
	return p, nil
}

// close may be called on a nil page.
func (p *page) close() {
	if p != nil {
		// Neither may hide how a payment ended. The next checkout removes what is left.
		_, _ = p.tab.Close(), os.RemoveAll(p.profiles)
	}
}

// Do implements [upstream.Transport].
func (p *page) Do(req *http.Request) (*http.Response, error) { return p.send(req, p.tab.Do) }

// DoOnce implements [upstream.Transport].
func (p *page) DoOnce(req *http.Request) (*http.Response, error) { return p.send(req, p.tab.DoOnce) }

func (p *page) send(req *http.Request, by func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	resp, err := by(req)
	if err != nil {
		p.turnedAway = p.turnedAway || errors.Is(err, browser.ErrNeedsPerson)
		return nil, err
	}
	resp.Header.Del("Set-Cookie") // the browser has them, and the vault must not
	return resp, nil
}

// explain hands a login or a bot check over to the person.
func (p *page) explain(err error) error {
	if err != nil && (p.turnedAway || isCode(err, upstream.BotCheck)) {
		return server.Errorf(upstream.BotCheck, "Nothing was ordered: the bank's checkout page asks for a login or a bot check, which kalka does not answer. The cart is kept: the person can order it in the app.")
	}
	return err
}
