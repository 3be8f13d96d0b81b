package probe

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// actionWords mark a GET that probably does something.
var actionWords = strings.Fields(`logout signout logoff signoff delete remove cancel confirm unsubscribe
	activate deactivate reset revoke clear add pay buy submit send resend refresh`)

// isAction reports whether a route is named like an action, in one word or, as in sign-out, in two.
func isAction(route fixtures.Route) bool {
	var last string
	for _, word := range redact.Words(strings.Join(route.Words(), " ") + " " + route.Tag) {
		if slices.Contains(actionWords, word) || slices.Contains(actionWords, last+word) {
			return true
		}
		last = word
	}
	return false
}

// suggest returns probes for a pack that lists none: each read of JSON that needs
// no argument, and each whose ids an earlier probe gives. Without links that is
// only a GET, with ids from the list on its parent path. It leaves out routes that
// are named like actions.
func suggest(ctx context.Context, p *pack.Pack, client *upstream.Client) []pack.Probe {
	reads := slices.DeleteFunc(slices.Clone(p.Contracts), func(c *contracts.Contract) bool {
		v := c.Active()
		sendable := v.Route.Method == http.MethodGet || v.Traced()
		return c.Effect != contracts.Read || !sendable || v.Answer == nil || c.Hidden || isAction(v.Route)
	})
	slices.SortStableFunc(reads, func(a, b *contracts.Contract) int {
		return len(a.Active().Route.Params()) - len(b.Active().Route.Params())
	})
	var probes []pack.Probe
	var probed []*contracts.Contract
	for before := -1; before < len(probes); {
		before = len(probes)
		for _, c := range reads {
			if slices.Contains(probed, c) {
				continue
			}
			args := probeArgs(c, client.RecordedArgs(c), probed)
			if isComplete(c.Args, args) && !lacksDefault(client.Hints(ctx, c.Operation)) {
				probes, probed = append(probes, pack.Probe{Operation: c.Operation, Args: args}), append(probed, c)
			}
		}
	}
	return probes
}

// probeArgs adds to a read's recorded arguments a reference for each id that an earlier probe gives.
func probeArgs(c *contracts.Contract, args jsontext.Value, probed []*contracts.Contract) jsontext.Value {
	v := c.Active()
	for _, l := range v.Links {
		arg, source := c.ArgAt(l.To), contracts.OnRoute(probed, l.Route)
		if l.Kind != fixtures.LinkID || source == nil || arg == nil || arg.Repeats() {
			continue
		}
		if arg.First(args) == nil && !isComplete(c.Args, args) {
			reference := "{" + source.Operation + ":" + source.Active().InResult(l.From).String() + "}"
			args = contracts.WithArgument(args, arg, contracts.Quote(reference))
		}
	}
	for _, name := range v.Route.Params() {
		arg := fixtures.Path{{Name: name}}
		if reference := idSource(v.Route, name, probed); reference != "" && arg.First(args) == nil {
			args = contracts.WithArgument(args, arg, contracts.Quote(reference))
		}
	}
	return args
}

// isComplete reports whether args has each field that t requires.
func isComplete(t *contracts.Type, args jsontext.Value) bool {
	if t == nil {
		return true
	}
	if args == nil {
		return t.Optional
	}
	return !slices.ContainsFunc(t.Fields, func(f contracts.Field) bool {
		return !isComplete(f.Type, fixtures.Path{{Name: f.Name}}.First(args))
	})
}

func lacksDefault(hints []upstream.Hint) bool {
	return slices.ContainsFunc(hints, func(h upstream.Hint) bool { return h.Required })
}

// idSource returns a reference to where an earlier probe lists values for a
// path parameter, or "".
func idSource(route fixtures.Route, param string, probed []*contracts.Contract) string {
	parent, _, inPath := strings.Cut(route.Path, "/{"+param+"}")
	if !inPath {
		return ""
	}
	route.Path = cmp.Or(parent, "/")
	for _, c := range probed {
		list := c.Active().Route
		if list.Path = cmp.Or(strings.TrimSuffix(list.Path, "/"), "/"); list.Key() == route.Key() {
			if at := idField(c.ResultType(), param); at != nil {
				return "{" + c.Operation + ":" + at.String() + "}"
			}
		}
	}
	return ""
}

// idField finds the id of the items of the first list in a result.
func idField(t *contracts.Type, param string) fixtures.Path {
	if t.Kind == contracts.TypeList {
		for _, want := range []string{strings.ReplaceAll(param, "_", ""), "id", "uuid", "slug", "sku", "code", "login"} {
			for _, f := range t.Elem.Fields {
				if strings.Join(redact.Words(f.Name), "") == want && f.Type.IsScalar() {
					return fixtures.Path{{Into: fixtures.IntoItems}, {Name: f.Name}}
				}
			}
		}
	}
	for _, f := range t.Fields {
		if rest := idField(f.Type, param); rest != nil {
			return fixtures.Path{{Name: f.Name}}.Then(rest...)
		}
	}
	return nil
}
