package openapi

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

const maxRoute = 2000

var (
	errNoServer  = errors.New("the file does not say which host serves it: add --host HOST or --base-url URL")
	errOtherHost = errors.New("it is served by another host")

	variable = lazyregexp.New(`\{[^{}]*\}`)
)

// ParseBaseURL reads the URL to which a document's paths are appended.
func ParseBaseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || !isWeb(u) || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("write the base URL like https://api.shop.example/v1, with no login or query")
	}
	return u, nil
}

func isWeb(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && !strings.Contains(u.Host, "*")
}

// address returns a server's URL with the defaults of its variables, or nil if it is none.
func (s server) address() *url.URL {
	u, err := url.Parse(variable.ReplaceAllStringFunc(s.URL, func(name string) string {
		if v, ok := s.Variables[strings.Trim(name, "{}")]; ok {
			return fixtures.Text(v.Default)
		}
		return "\x00" // which no URL holds
	}))
	if err != nil {
		return nil
	}
	if u.Scheme == "" {
		u.Scheme = "https"
	}
	return u
}

// base chooses among an operation's servers.
func (im *importer) base(servers []server) (*url.URL, error) {
	var absolute []*url.URL
	var relative *url.URL
	for _, s := range servers {
		switch u := s.address(); {
		case u == nil:
		case isWeb(u):
			absolute = append(absolute, u)
			im.offered[contracts.HostOf(u)] = true
		case u.Host == "" && u.Opaque == "" && relative == nil:
			relative = u
		}
	}
	hosts := im.opts.Hosts
	base := &url.URL{Scheme: "https"}
	switch chosen := slices.IndexFunc(absolute, func(u *url.URL) bool { return im.wants(contracts.HostOf(u)) }); {
	case im.opts.BaseURL != nil:
		*base = *im.opts.BaseURL
	case chosen >= 0:
		return absolute[chosen], nil
	case absolute != nil && relative == nil:
		return nil, errOtherHost
	case len(hosts) != 1 || strings.HasPrefix(hosts[0], "*"):
		return nil, errNoServer
	case strings.Contains(hosts[0], ":"):
		base.Host = "[" + hosts[0] + "]"
	default:
		base.Host = hosts[0]
	}
	if base.Path == "" && relative != nil {
		base.Path = base.ResolveReference(relative).Path
	}
	return base, nil
}

func (im *importer) wants(host string) bool {
	return len(im.opts.Hosts) == 0 || contracts.MatchAnyHost(im.opts.Hosts, host)
}

// greedy matches the ways in which gateways and routers write a parameter that takes several segments.
var greedy = lazyregexp.New(`^\{([+*].+|.+([+*]|\.\.\.))\}$`)

// spanIn returns the last whole segment of a path that takes several, or "".
func (op *operation) spanIn(path string) string {
	for _, segment := range slices.Backward(strings.Split(path, "/")) {
		marked := func(p *parameter) bool { return p != nil && bool(p.Spans) && "{"+p.Name+"}" == segment }
		if greedy.MatchString(segment) || slices.ContainsFunc(op.Parameters, marked) {
			return segment
		}
	}
	return ""
}

// routeOf joins a base and a path. Unless they are kalka's own, it names the
// parameters so that they can be arguments.
func routeOf(method string, base *url.URL, path string, op *operation) (fixtures.Route, error) {
	w := op.Contract
	if !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "?#") {
		return fixtures.Route{}, errors.New("its path must start with a slash, and hold no ? or #")
	}
	if w == nil {
		var taken []string
		span := op.spanIn(path)
		path = variable.ReplaceAllStringFunc(path, func(name string) string {
			taken = append(taken, argName(name, func(name string) bool { return slices.Contains(taken, name) }))
			if name == span {
				return "{" + taken[len(taken)-1] + "...}"
			}
			return "{" + taken[len(taken)-1] + "}"
		})
		if plain, err := url.PathUnescape(path); err == nil && !strings.ContainsAny(plain, "?#") {
			path = plain
		}
	} else if w.Tag != "" {
		path += "#" + w.Tag
	}
	host := base.Host
	if port := base.Port(); port == "443" && base.Scheme == "https" || port == "80" && base.Scheme == "http" {
		host = strings.TrimSuffix(net.JoinHostPort(base.Hostname(), port), ":"+port)
	}
	text := fmt.Sprint(method, " ", host, strings.TrimRight(base.Path, "/"), path)
	if redact.Clean(text, maxRoute) != text {
		return fixtures.Route{}, fmt.Errorf("its route holds invisible characters, or more than %d in all", maxRoute)
	}
	return fixtures.ParseRoute(text)
}

// noteMove notes the route that an exported operation had on its own server.
func (im *importer) noteMove(method, path string, op *operation, now fixtures.Route) {
	if len(op.Servers) == 0 || op.Servers[0].address() == nil {
		return
	}
	if was, err := routeOf(method, op.Servers[0].address(), path, op); err == nil {
		im.moved[was] = now
	}
}

// rehomeLinks makes links follow the routes that they take values from.
func (im *importer) rehomeLinks() {
	for _, d := range im.drafts {
		for i, link := range d.Active().Links {
			if now, ok := im.moved[link.Route]; ok {
				d.Active().Links[i].Route = now
			}
		}
	}
}
