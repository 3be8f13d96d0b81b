package browser

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
)

// A jar is a private context's copy of the cookies for one URL.
type jar struct {
	browser devtools.Session
	private cdp.BrowserContextID
	lent    map[cookieKey]*network.Cookie
}

// A cookieKey is what one cookie shares with the cookie that replaces it.
type cookieKey struct {
	name, domain, path string
	partition          network.CookiePartitionKey
}

// lend copies the cookies that the site's tab has for u, and reads no others.
func lend(ctx context.Context, from *site, u *url.URL, private cdp.BrowserContextID) (jar, error) {
	j := jar{browser: from.session.Conn.Browser(), private: private}
	got, err := devtools.Call(ctx, from.session, network.GetCookies, network.GetCookiesParams{URLs: []string{u.String()}})
	if err != nil {
		return j, err
	}
	var copies []*network.CookieParam
	for _, c := range got.Cookies {
		copies = append(copies, copyOf(c))
	}
	if err := j.set(ctx, private, copies); err != nil {
		return j, err
	}
	j.lent, err = j.read(ctx)
	return j, err
}

// giveBack repeats in the profile what the answer did to the copy, and only that:
// a cookie that the page has renewed meanwhile stays renewed.
func (j jar) giveBack(ctx context.Context) error {
	now, err := j.read(ctx)
	if err != nil {
		return err
	}
	var changes []*network.CookieParam
	for key, c := range now {
		if was := j.lent[key]; was == nil || was.Value != c.Value || was.Expires != c.Expires {
			changes = append(changes, copyOf(c))
		}
	}
	for key, c := range j.lent {
		if now[key] == nil {
			expired := copyOf(c)
			expired.Expires = 1
			changes = append(changes, expired)
		}
	}
	return j.set(ctx, "", changes)
}

func (j jar) read(ctx context.Context) (map[cookieKey]*network.Cookie, error) {
	got, err := devtools.Call(ctx, j.browser, storage.GetCookies, storage.GetCookiesParams{BrowserContextID: j.private})
	cookies := map[cookieKey]*network.Cookie{}
	for _, c := range got.Cookies {
		key := cookieKey{name: c.Name, domain: c.Domain, path: c.Path}
		if c.PartitionKey != nil {
			key.partition = *c.PartitionKey
		}
		cookies[key] = c
	}
	return cookies, err
}

func (j jar) set(ctx context.Context, in cdp.BrowserContextID, cookies []*network.CookieParam) error {
	if len(cookies) == 0 {
		return nil
	}
	return devtools.Do(ctx, j.browser, storage.SetCookies, storage.SetCookiesParams{Cookies: cookies, BrowserContextID: in})
}

// plant puts cookies in the profile, as if page had set them.
func plant(ctx context.Context, browser devtools.Session, page string, cookies []*http.Cookie) error {
	var params []*network.CookieParam
	for _, c := range cookies {
		params = append(params, &network.CookieParam{Name: c.Name, Value: c.Value, URL: page, Domain: c.Domain, Path: c.Path, Secure: c.Secure, HTTPOnly: c.HttpOnly})
	}
	if err := (jar{browser: browser}).set(ctx, "", params); err != nil {
		return fmt.Errorf("giving the browser its cookies: %w", err)
	}
	return nil
}

// copyOf keeps a cookie host-only if it was: its domain then has no leading dot.
func copyOf(c *network.Cookie) *network.CookieParam {
	param := &network.CookieParam{
		Name: c.Name, Value: c.Value, Domain: c.Domain, Path: c.Path,
		Secure: c.Secure, HTTPOnly: c.HTTPOnly, SameSite: c.SameSite, Priority: c.Priority,
		SourceScheme: c.SourceScheme, SourcePort: c.SourcePort, PartitionKey: c.PartitionKey,
	}
	if !c.Session {
		param.Expires = cdp.TimeSinceEpoch(c.Expires)
	}
	return param
}
