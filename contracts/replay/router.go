package replay

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// anyHost stands for the host where requests are routed by path alone.
const anyHost = "any"

// A router finds the endpoints that a request may be for.
type router struct {
	all       []*endpoint
	hostnames map[string]bool
	templates map[string]*fixtures.Router // by method
	onRoute   map[string][]*endpoint      // by the key of an untagged route
}

func newRouter(all []*endpoint) *router {
	r := &router{all: all, hostnames: map[string]bool{}, templates: map[string]*fixtures.Router{}, onRoute: map[string][]*endpoint{}}
	byMethod := map[string][]fixtures.Template{}
	for _, ep := range all {
		own := ep.variant.Route
		r.hostnames[own.Hostname()] = true
		for _, host := range []string{own.Host, anyHost} {
			route := fixtures.Route{Method: own.Method, Host: host, Path: own.Path}
			byMethod[own.Method] = append(byMethod[own.Method], route.Template())
			r.onRoute[route.Key()] = append(r.onRoute[route.Key()], ep)
		}
	}
	for method, templates := range byMethod {
		r.templates[method] = fixtures.NewRouter(templates)
	}
	return r
}

// find returns the endpoints that a request fits, the likeliest first, or else the refusal.
func (r *router) find(e *har.Exchange) ([]*endpoint, *reply) {
	found := r.at(e.Method, *e.URL, e.URL.Host)
	// A pack's own host may be localhost, which is also how a person reaches the stand-in.
	if found == nil && (!r.hostnames[e.URL.Hostname()] || pack.IsLoopback(e.URL)) {
		found = r.at(e.Method, *e.URL, anyHost)
	}
	for _, fits := range []func(ep *endpoint) bool{
		func(ep *endpoint) bool { return len(ep.variant.Match) > 0 && ep.variant.Matches(e) },
		func(ep *endpoint) bool { return len(ep.variant.Match) == 0 && ep.isCalledBy(e) },
		func(ep *endpoint) bool {
			return len(ep.variant.Match) == 0 && ep.variant.Route.Tag == "" && ep.variant.Call.Is("")
		},
	} {
		if fitting := slices.DeleteFunc(slices.Clone(found), func(ep *endpoint) bool { return !fits(ep) }); len(fitting) > 0 {
			slices.SortStableFunc(fitting, mostDangerousFirst)
			return fitting, nil
		}
	}
	if ways := waysToMatch(found); ways != "" {
		return nil, refusal(http.StatusBadRequest, codeBadRequest, "the request is none of the operations on its route: %s", ways)
	}
	if found == nil {
		found = r.all
	}
	likely := nearestRoute(found, e, fixtures.Split(e, "")[0].Tag)
	return nil, refusal(http.StatusNotFound, codeUnknownRoute, "the pack has no such route: the nearest is %s (%s)", likely.variant.Route, likely.operation())
}

func (r *router) at(method string, u url.URL, host string) []*endpoint {
	u.Host = host
	template, ok := r.templates[method].Match(&u)
	if !ok {
		return nil
	}
	return r.onRoute[template.Route(method, "").Key()]
}

// mostDangerousFirst reads an ambiguous request as the pack does.
func mostDangerousFirst(a, b *endpoint) int {
	switch {
	case a.contract.Effect.Above(b.contract.Effect):
		return -1
	case b.contract.Effect.Above(a.contract.Effect):
		return 1
	}
	return 0
}

// waysToMatch lists the constants that tell a route's operations apart, if any do.
func waysToMatch(found []*endpoint) string {
	var ways []string
	for _, ep := range found {
		var constants []string
		for _, path := range slices.Sorted(maps.Keys(ep.variant.Match)) {
			constants = append(constants, path+"="+ep.variant.Match[path])
		}
		if constants != nil {
			ways = append(ways, ep.operation()+" has "+strings.Join(constants, " and "))
		}
	}
	return strings.Join(ways, "; ")
}

func nearestRoute(among []*endpoint, e *har.Exchange, tag string) *endpoint {
	// With "{}" for what looks like an id, a long one costs no more than a short one.
	asked := fixtures.Guess(e.URL).Route("", "").Words()
	return nearest(among, func(ep *endpoint) (string, string) {
		route := ep.variant.Route
		words := route.Words()
		for i, word := range words {
			if word == "{}" && len(words) == len(asked) {
				words[i] = asked[i]
			}
		}
		// The path says more than the method, which counts as one letter.
		method := "="
		if route.Method != e.Method {
			method = "!"
		}
		return method + strings.Join(words, "/") + "#" + route.Tag, "=" + strings.Join(asked, "/") + "#" + tag
	})
}

// nearest returns the first of the items whose pair of texts differs least.
func nearest[T any](items []T, pair func(T) (have, want string)) T {
	var best T
	least := -1
	for _, item := range items {
		if d := distance(pair(item)); least < 0 || d < least {
			best, least = item, d
		}
	}
	return best
}

// distance counts the bytes to add, remove or change between the starts of two texts.
func distance(a, b string) int {
	const start = 256
	a, b = a[:min(len(a), start)], b[:min(len(b), start)]
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
