package browser

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"

	"github.com/kalka-mcp/kalka/capture/browser/internal/relay"
)

// Options say which browser to start, and how.
type Options struct {
	// Path is the browser's program, as [Find] takes it. It may be empty.
	Path string
	// Profile is a folder for this package alone, which keeps the login. It is
	// created owner-only. A folder that holds anything else is refused.
	Profile string
	// Headless starts the browser with no window.
	Headless bool
	// ExtraRoots are trusted in this profile, beside the system's roots.
	ExtraRoots []*x509.Certificate
	// Upstream, if set, is a loopback server, plain or TLS, that gets the requests
	// in place of the service, each with its own path and Host. Nothing then
	// leaves the machine. [OpenProxied] leaves this to its proxy.
	Upstream *url.URL
}

func (o Options) check() error {
	if o.Profile == "" {
		return errors.New("no profile folder was given for the browser")
	}
	if u := o.Upstream; u != nil && (!isWeb(u) || !relay.IsLoopback(u.Hostname())) {
		return errors.New("the upstream must be an http or https URL on loopback, such as http://127.0.0.1:8080")
	}
	return nil
}

// route leads the covered hosts to the upstream, if there is one.
func (o Options) route(covers func(host string) bool) relay.Route {
	return relay.Route{StandIn: o.Upstream, Covers: covers, Roots: o.ExtraRoots}
}

func isWeb(u *url.URL) bool {
	return u != nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// checkPage checks the address of a page to open; what names it in the error.
func checkPage(what, address string) error {
	if u, err := url.Parse(address); err != nil || !isWeb(u) {
		return fmt.Errorf("the %s must be a full http or https URL", what)
	}
	return nil
}
