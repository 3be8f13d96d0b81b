package upstream

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A visit holds the cookies and tokens that a service gave a client with no saved
// session. They last as long as the client: being handed a cookie is no login.
type visit struct {
	mu      sync.Mutex
	secrets vault.Secrets
}

// secrets returns a copy of the session that the client's requests carry.
func (c *Client) secrets(p *pack.Pack) (*vault.Secrets, error) {
	s, err := p.Vault().View()
	if err != nil || !s.Empty() {
		return s, err
	}
	c.visit.mu.Lock()
	defer c.visit.mu.Unlock()
	s.Cookies = slices.Clone(c.visit.secrets.Cookies)
	maps.Copy(s.Values, c.visit.secrets.Values)
	for key, host := range c.visit.secrets.Hosts {
		s.Hosts[key] = vault.Host{Headers: maps.Clone(host.Headers), Query: maps.Clone(host.Query)}
	}
	return s, nil
}

// state reads the settings and the session as they are now.
func (cl *call) state() (*pack.Config, *vault.Secrets, *Error) {
	name := cl.contract.Operation
	config, err := cl.pack.Config()
	if err != nil {
		return nil, nil, notSent(NotAllowed, name, "%v", err).because(err)
	}
	secrets, err := cl.client.secrets(cl.pack)
	if err != nil {
		return nil, nil, notSent(SessionExpired, name, "%v", err).because(err)
	}
	if strings.Contains(cl.variant.Route.Host, ":") || len(cl.pack.Manifest.PlainHTTP) > 0 {
		cl.pack.BindOrigins(secrets)
	}
	return config, secrets, nil
}

// A rotation is a new value for one of a session's tokens.
type rotation struct {
	on    fixtures.Route // that sends it
	link  fixtures.Link
	value string
}

// keepSession follows a session whose cookies and tokens change, by the answer
// to a request on a route.
func (cl *call) keepSession(ctx context.Context, route fixtures.Route, e *har.Exchange, config *pack.Config, had *vault.Secrets) {
	cookies := slices.DeleteFunc(cookiesSetBy(e, had), func(c vault.Cookie) bool { return slices.Contains(had.Cookies, c) })
	rotations := slices.DeleteFunc(cl.rotations(route, e, had), func(r rotation) bool {
		values, name := r.slot(cl.pack, config, had)
		return values[name] == r.value
	})
	if len(cookies)+len(rotations) == 0 {
		return
	}
	change := func(s *vault.Secrets) {
		for _, c := range cookies {
			s.SetCookie(c)
		}
		for _, r := range rotations {
			redact.Remember(r.value)
			if values, name := r.slot(cl.pack, config, s); !strings.HasSuffix(name, "*") {
				values[name] = r.value
			}
		}
	}
	saved, err := cl.pack.Vault().View()
	visitor := err == nil && saved.Empty() && cl.contract.Effect != contracts.Session
	switch {
	case !visitor && !cl.pack.IsSealed():
		// If this fails, the answer in hand still counts, and the next call reports an expired session.
		_ = cl.pack.Vault().Update(ctx, func(s *vault.Secrets) error {
			cl.pack.BindOrigins(s)
			cl.client.visit.endIn(s)
			change(s)
			return nil
		})
	case cl.variant.Traced() && !cl.pack.Home().IsStandIn():
		cl.client.visit.change(change)
	}
}

func (v *visit) change(change func(*vault.Secrets)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.secrets.Hosts == nil {
		v.secrets.Hosts, v.secrets.Values = map[string]vault.Host{}, map[string]string{}
	}
	change(&v.secrets)
}

// endIn moves the visit's cookies into a session that a login is starting.
func (v *visit) endIn(s *vault.Secrets) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if s.Empty() {
		s.Cookies = v.secrets.Cookies
	}
	v.secrets = vault.Secrets{}
}

// cookiesSetBy binds to its port each cookie from a host whose apps keep theirs apart.
func cookiesSetBy(e *har.Exchange, had *vault.Secrets) []vault.Cookie {
	cookies := pack.CookiesSetBy(e)
	for i, c := range cookies {
		apart := slices.ContainsFunc(had.Cookies, func(old vault.Cookie) bool { return old.Domain == c.Domain && old.Port != "" })
		shared := slices.ContainsFunc(had.Cookies, func(old vault.Cookie) bool {
			return old.Domain == c.Domain && old.Name == c.Name && old.Port == ""
		})
		if apart && !shared {
			cookies[i].Port = vault.PortOf(e.URL)
		}
	}
	return cookies
}

// rotations returns the tokens in an answer: those that a link of any operation
// leads to, and those in a header that has the name of a saved one.
func (cl *call) rotations(route fixtures.Route, e *har.Exchange, had *vault.Secrets) []rotation {
	var found []rotation
	if cl.pack.Builtin() {
		return nil // its service's own code renews the session
	}
	for name := range had.Hosts[vault.OriginKey(e.URL)].Headers {
		if value := e.Response.Header.Get(name); value != "" && redact.IsSecretName(name) && isLikeToken(value, e.Request.Header.Get(name)) {
			found = append(found, rotation{on: route, link: fixtures.Link{To: fixtures.Path{{Name: fixtures.PartHeader}, {Name: name}}}, value: value})
		}
	}
	for _, c := range cl.pack.TokenTakers(route) {
		v := c.Active()
		for _, l := range v.Links {
			if l.Kind != fixtures.LinkToken || !l.ComesFrom(route, v.Route) {
				continue
			}
			known := slices.ContainsFunc(found, func(r rotation) bool { return r.on.Host == v.Route.Host && slices.Equal(r.link.To, l.To) })
			if known {
				continue
			}
			if value := fixtures.Text(l.ValueIn(e)); value != "" {
				found = append(found, rotation{on: v.Route, link: l, value: l.Form.Apply(value)})
			}
		}
	}
	return found
}

// isLikeToken reports whether an answer's header can replace the request's:
// if one starts with a scheme such as Bearer, so does the other.
func isLikeToken(value, sent string) bool {
	scheme, _, hasScheme := strings.Cut(sent, " ")
	return !hasScheme || strings.HasPrefix(value, scheme+" ")
}

// slot returns the map in a session that holds the token, and its name there.
func (r rotation) slot(p *pack.Pack, config *pack.Config, s *vault.Secrets) (map[string]string, string) {
	part, name := r.link.To.Part(), r.link.To.Name()
	if part == fixtures.PartBody {
		return s.Values, r.link.TokenKey(r.on)
	}
	key := vault.OriginKey(p.Origin(r.on.Host, config))
	host, ok := s.Hosts[key]
	if !ok {
		host = vault.Host{Headers: map[string]string{}, Query: map[string]string{}}
		s.Hosts[key] = host
	}
	if part == fixtures.PartQuery {
		return host.Query, name
	}
	return host.Headers, wholeName(name, host.Headers)
}

// wholeName returns the saved name that a pattern such as x-csrf-token-* stands for, or the pattern.
func wholeName(pattern string, saved map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		if fixtures.MatchName(pattern, name) {
			return name
		}
	}
	return pattern
}
