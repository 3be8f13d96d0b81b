package probe

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// actionWords mark a GET that probably does something.
var actionWords = strings.Fields(`logout signout logoff signoff delete remove cancel confirm unsubscribe
	activate deactivate reset revoke clear add pay buy submit send resend refresh`)

// isAction reports whether a route is named like an action, in one word or, as in sign-out, in two.
func isAction(route fixtures.Route) bool {
	var last string
	for _, word := range redact.Words(strings.Join(route.Words(), " ")) {
		if slices.Contains(actionWords, word) || slices.Contains(actionWords, last+word) {
			return true
		}
		last = word
	}
	return false
}

// suggest returns probes for a pack that lists none: each GET read of JSON that
// needs no argument, and each whose ids can be taken from the list on its parent
// path. It leaves out routes that are named like actions.
func suggest(p *pack.Pack) []pack.Probe {
	reads := slices.DeleteFunc(slices.Clone(p.Contracts), func(c *contracts.Contract) bool {
		v := c.Active()
		return c.Effect != contracts.Read || v.Route.Method != http.MethodGet || v.Answer == nil || isAction(v.Route)
	})
	slices.SortStableFunc(reads, func(a, b *contracts.Contract) int {
		return len(a.Active().Route.Params()) - len(b.Active().Route.Params())
	})
	var probes []pack.Probe
	var probed []*contracts.Contract
	for _, c := range reads {
		args, complete := contracts.NewComposite('{'), true
		for _, arg := range cmp.Or(c.Args, &contracts.Type{}).Fields {
			if reference := idSource(c.Active().Route, arg.Name, probed); reference != "" {
				args.Add(arg.Name, contracts.Quote(reference))
			} else {
				complete = complete && arg.Type.Optional
			}
		}
		if complete {
			probes, probed = append(probes, pack.Probe{Operation: c.Operation, Args: args.Value()}), append(probed, c)
		}
	}
	return probes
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
