package upstream

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// sourceReads returns the reads that can give a link's value: the one on its
// route or, for a version that names none, those that the write needs.
func sourceReads(p *pack.Pack, c *contracts.Contract, l fixtures.Link) []*contracts.Contract {
	reads := []*contracts.Contract{p.OnRoute(l.Route)}
	if l.Kind == fixtures.LinkVersion && l.Route == (fixtures.Route{}) {
		for _, name := range c.Needs {
			reads = append(reads, p.Contract(name))
		}
	}
	return slices.DeleteFunc(reads, func(read *contracts.Contract) bool {
		return read == nil || read == c || read.Effect != contracts.Read
	})
}

// version returns the version of what a call writes, from the newest read in its
// scope or else from a new one. It is nil if the call creates the object.
func (cl *call) version(ctx context.Context, group []fixtures.Link) (jsontext.Value, *Error) {
	name := cl.contract.Operation
	for _, l := range group {
		for _, source := range sourceReads(cl.pack, cl.contract, l) {
			r, ok := cl.freshRead(ctx, source)
			switch {
			case !ok:
				continue
			case cl.creates(source, r):
				return nil, nil
			case r.failure != nil:
				return nil, blockedBy(name, r.failure)
			}
			value := l.ValueIn(r.exchange)
			if value != nil && l.Form != "" {
				return contracts.Quote(l.Form.Apply(fixtures.Text(value))), nil
			}
			if value != nil {
				return value, nil
			}
		}
	}
	if arg := cl.contract.ArgAt(group[0].To); arg != nil {
		return nil, notSent(InvalidArgument, name, "the argument %s is missing, and no read gave it", arg)
	}
	if cl.pack.Home().IsStandIn() || cl.pack.IsSealed() {
		return contracts.Quote(madeUp), nil
	}
	return nil, notSent(ContractUnverified, name, "it takes a version in %s, and no read gave one: record the read that comes before it", group[0].To).
		then(cl.pack.TeachCommand(name))
}

// freshRead returns a read of source that is about the same things as the call,
// and that no write in the scope has followed. It is false if none can be made.
func (cl *call) freshRead(ctx context.Context, source *contracts.Contract) (read, bool) {
	s := scopeOf(ctx)
	if r, ok := s.lastRead(cl, source); ok && !r.outdated {
		return r, true
	}
	ctx = context.WithValue(ctx, scopeKey{}, s) // outside any scope, one for this read alone
	args, err := cl.client.argsFor(source, cl.contract, cl.args)
	if err != nil {
		return read{}, false
	}
	made, failure := cl.client.newCall(context.WithValue(ctx, sourceKey{}, true), source.Operation, args)
	if failure != nil {
		return read{failure: failure}, true
	}
	_, _ = made.run(context.WithValue(ctx, sourceKey{}, true), nil) // the scope has how it ended
	return s.lastRead(cl, source)
}

// sourceKey marks the context of a read that is made for another call's token,
// and so must not go looking for tokens of its own.
type sourceKey struct{}

// refreshTokens reads each of the call's tokens afresh, where a read or a page
// gives it. If that fails the saved one is sent, and the service has the last word.
func (cl *call) refreshTokens(ctx context.Context) {
	if ctx.Value(sourceKey{}) != nil {
		return
	}
	for _, group := range linkGroups(cl.variant) {
		for _, l := range group {
			if l.Kind != fixtures.LinkToken {
				break
			}
			if token := cl.readToken(ctx, l); token != "" {
				redact.Remember(token)
				cl.link(l, l.Form.Apply(token))
				break
			}
		}
	}
}

func (cl *call) readToken(ctx context.Context, l fixtures.Link) string {
	for _, source := range sourceReads(cl.pack, cl.contract, l) {
		if r, ok := cl.freshRead(ctx, source); ok && r.failure == nil {
			return fixtures.Text(l.ValueIn(r.exchange))
		}
	}
	if l.Route.Method != http.MethodGet || cl.pack.OnRoute(l.Route) != nil {
		return ""
	}
	if page := cl.fetchPage(ctx, l.Route); page != nil {
		return fixtures.Text(l.ValueIn(page))
	}
	return ""
}

// fetchPage gets a web page as the person's browser did, with the call's session.
// It returns nil if the page is not to be had, or if to get it could change something.
func (cl *call) fetchPage(ctx context.Context, route fixtures.Route) *har.Exchange {
	config, secrets, failure := cl.state()
	if failure != nil || cl.client.waitFor(route.Host) > 0 {
		return nil
	}
	u := cl.pageURL(route, config, secrets)
	if u == nil || !cl.pack.Manifest.Allows(u) {
		return nil
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), http.NoBody)
	if err != nil || cl.pack.EffectOf(har.NewExchange(req, nil, nil, nil, cl.made)) != contracts.Read {
		return nil
	}
	req.Header.Set("Accept", "text/html")
	req.Header.Set("User-Agent", "kalka")
	for name, value := range secrets.Hosts[vault.OriginKey(u)].Headers {
		if name == "user-agent" || name == "authorization" {
			req.Header.Set(name, value)
		}
	}
	builder{call: cl, secrets: secrets}.cookies(req)
	page, _, err := roundTrip(cl.client.withProxy(ctx, config), cl.client.transport.Do, req, nil, config)
	if err != nil {
		return nil
	}
	cl.keepSession(ctx, route, page, config, secrets)
	return page
}

// pageURL returns the page about the same things as the call or, failing that, the recorded one.
func (cl *call) pageURL(route fixtures.Route, config *pack.Config, secrets *vault.Secrets) *url.URL {
	u := cl.pack.Origin(route.Host, config)
	params := contracts.SameParams(route, cl.variant.Route)
	complete := true
	segments := route.Fill(func(name string) string {
		value := fixtures.Text(contracts.Argument(cl.args, params[name]))
		complete = complete && isSegment(value)
		return value
	})
	recorded, err := url.ParseRequestURI(fixtures.Text(jsontext.Value(secrets.Defaults[route.ExampleKey()])))
	switch {
	case err == nil && (!complete || len(params) == 0):
		u.Path, u.RawPath, u.RawQuery = recorded.Path, recorded.RawPath, recorded.RawQuery
	case complete:
		for _, segment := range segments {
			u.Path += "/" + segment
		}
	default:
		return nil
	}
	return u
}

// findsNewToken reports whether a read that was turned down can be made again
// with a token that a page or another read now gives.
func (cl *call) findsNewToken(ctx context.Context, end *try) bool {
	if cl.contract.Effect != contracts.Read || end.failure == nil || end.sent.secrets == nil {
		return false
	}
	if end.failure.Code != SessionExpired && !isTokenStatus(end.failure.Status) {
		return false
	}
	cl.refreshTokens(ctx)
	return slices.ContainsFunc(cl.variant.Links, func(l fixtures.Link) bool {
		return l.Kind == fixtures.LinkToken && end.sent.linkValue(l) != end.sent.keptValue(l)
	})
}
