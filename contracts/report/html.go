package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string

	pageTemplate = sync.OnceValue(func() *template.Template {
		funcs := template.FuncMap{
			"text": inert, "meaning": meaningOf, "field": fieldInCase, "count": Count, "place": fileAndLine, "tone": toneOf, "change": changeOf, "scope": scopeOf,
			"segments": func(path string) []string { return strings.SplitAfter(inert(path), "/") }, // a narrow page wraps between them
		}
		return template.Must(template.New("page").Funcs(funcs).Parse(pageHTML))
	})
)

// A page is what the HTML shows.
type page struct {
	*pack.Report
	Name, Tone, Title, Verdict     string
	Style                          template.CSS
	StyleHash                      string
	Breaking, Warnings             int
	SkippedText                    string
	Commands, Alternatives, Causes []string
	Hosts                          []pageHost
	// The routes of the operations that are listed at the top.
	Drifted, BlockedRoutes, UnseenRoutes []*pageRoute
}

type pageHost struct {
	Name   string
	Routes []*pageRoute
}

// A pageRoute is an operation or, with no Contract, a route that has none.
type pageRoute struct {
	ID       string
	Route    fixtures.Route
	Contract *contracts.Contract
	Tone     string
	Status   string
	Blocked  bool
	Note     string // why it is unseen
	Traffic  string // how its exchanges ended
	Findings contracts.Findings
	Variants []pageVariant
}

type pageVariant struct {
	Variant *contracts.Variant // nil for a route with no contract
	Trees   []*node
}

// writeHTML writes one page that needs nothing else. Its policy lets nothing load
// or run, and no style apply but its own.
func writeHTML(w io.Writer, r *pack.Report, o Options) error {
	style := strings.ReplaceAll(pageCSS, "\r\n", "\n") // a browser hashes it so, however it was checked out
	hash := sha256.Sum256([]byte(style))
	p := page{
		Report: r, Name: packName(r), Style: template.CSS(style), StyleHash: base64.StdEncoding.EncodeToString(hash[:]),
		Breaking: len(r.Findings.Only(contracts.Breaking)), Warnings: len(r.Findings.Only(contracts.Warning)), Tone: "breaking",
	}
	p.Alternatives = each(Alternatives(r.Findings), inertStep)
	p.SkippedText = skipped(r)
	p.Commands, p.Causes = each(Commands(r.Findings), inertStep), each(causesOf(r.Findings), inert)
	p.Title, p.Verdict, _ = strings.Cut(verdict(r, o), ": ")
	if Judge(r, o) == Passed {
		p.Tone = "ok"
	}
	for i, route := range routesOf(r) {
		route.ID = fmt.Sprint("route-", i+1)
		if name := cmp.Or(route.Route.Host, "No known route"); len(p.Hosts) == 0 || p.Hosts[len(p.Hosts)-1].Name != name {
			p.Hosts = append(p.Hosts, pageHost{Name: name})
		}
		host := &p.Hosts[len(p.Hosts)-1]
		host.Routes = append(host.Routes, route)
		if route.Drifted() {
			p.Drifted = append(p.Drifted, route)
		}
		if route.Blocked {
			p.BlockedRoutes = append(p.BlockedRoutes, route)
		}
		if route.Note != "" {
			p.UnseenRoutes = append(p.UnseenRoutes, route)
		}
	}
	return pageTemplate().Execute(w, p)
}

// routesOf returns the operations and the new routes, by host and path.
func routesOf(r *pack.Report) []*pageRoute {
	var routes []*pageRoute
	for _, c := range r.Pack.Contracts {
		routes = append(routes, operationOf(r, c))
	}
	unlisted := map[string]bool{}
	for _, f := range r.Findings {
		unlisted[f.Route] = unlisted[f.Route] || f.Rule == contracts.RouteAdded
	}
	for _, f := range r.Verdict.Added {
		if !unlisted[f.Route.String()] {
			continue // the pack ignores it, or two sources had it
		}
		unlisted[f.Route.String()] = false
		route := &pageRoute{Route: f.Route, Tone: "added", Status: "no contract", Traffic: trafficOf([]*fixtures.Fixture{f})}
		if ok := f.Outcomes[fixtures.OK]; ok != nil && ok.Answer != nil {
			route.Variants = []pageVariant{{Trees: []*node{newTree("answer").addShape(ok.Answer)}}}
		}
		routes = append(routes, route)
	}
	slices.SortStableFunc(routes, func(a, b *pageRoute) int {
		if (a.Route.Host == "") != (b.Route.Host == "") {
			return cmp.Compare(b.Route.Host, a.Route.Host) // the unknown come last
		}
		return fixtures.CompareRoutes(a.Route, b.Route)
	})
	return routes
}

func operationOf(r *pack.Report, c *contracts.Contract) *pageRoute {
	route := &pageRoute{Route: c.Active().Route, Contract: c, Blocked: slices.Contains(r.Blocked, c.Operation)}
	findings := slices.DeleteFunc(slices.Clone(r.Findings), func(f contracts.Finding) bool { return f.Operation != c.Operation })
	for _, f := range findings {
		route.Findings = append(route.Findings, inertFinding(f))
	}
	unseen := slices.Contains(r.Unseen, c.Operation)
	if unseen {
		route.Note = whyUnseen(r, c.Operation)
	}
	switch breaking, warnings := len(findings.Only(contracts.Breaking)), len(findings.Only(contracts.Warning)); {
	case breaking > 0:
		route.Tone, route.Status = "breaking", fmt.Sprint(breaking, " breaking")
	case warnings > 0:
		route.Tone, route.Status = "warning", Count(warnings, "warning")
	case unseen:
		route.Tone, route.Status = "unseen", "unseen"
	case len(findings) > 0:
		route.Tone, route.Status = "ok", "ok, "+Count(len(findings), "note")
	default:
		route.Tone, route.Status = "ok", "ok"
	}

	var seen []*fixtures.Fixture
	shown := map[string]bool{c.Active().Name: true}
	for _, ch := range r.Verdict.Checked {
		if ch.Contract.Operation == c.Operation {
			seen, shown[ch.Variant.Name] = append(seen, ch.Fixture), true
		}
	}
	route.Traffic = trafficOf(seen)
	for _, v := range c.Variants {
		if shown[v.Name] {
			route.Variants = append(route.Variants, pageVariant{v, treesOf(c, v, findings)})
		}
	}
	return route
}

// treesOf draws a variant's accepted shape with the findings marked on it. It
// takes nothing else from the traffic, where a live answer's keys may be data.
func treesOf(c *contracts.Contract, v *contracts.Variant, findings contracts.Findings) []*node {
	request, answer := newTree("request"), newTree("answer").addShape(v.Answer)
	uses, _ := c.Uses(v) // loading has checked it
	answer.addUses(uses)
	for _, f := range findings {
		switch {
		case f.Route != v.Route.String():
		case f.Rule.Part() == contracts.InRequest:
			request.mark(f)
		default:
			answer.mark(f)
		}
	}
	return slices.DeleteFunc([]*node{request, answer}, (*node).Empty)
}

// trafficOf words how some exchanges ended: "1 error, 12 ok".
func trafficOf(seen []*fixtures.Fixture) string {
	counts := map[string]int{}
	for _, f := range seen {
		for name, outcome := range f.Outcomes {
			counts[name] += outcome.Samples()
		}
	}
	return strings.Join(each(slices.Sorted(maps.Keys(counts)), func(name string) string { return fmt.Sprint(counts[name], " ", name) }), ", ")
}

// Drifted reports whether the route has a finding that is more than information.
func (r *pageRoute) Drifted() bool { return r.Tone == "breaking" || r.Tone == "warning" }

// Path is the route without its method and host.
func (r *pageRoute) Path() string {
	return strings.TrimPrefix(r.Route.String(), r.Route.Method+" "+r.Route.Host)
}
