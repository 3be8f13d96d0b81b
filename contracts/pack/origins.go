package pack

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// Origin returns the scheme and the host by which a route's host is called. That
// is HTTPS, but for this machine if the pack says so, and for a host that the
// person has allowed in the setting plain_http. config may be nil.
func (p *Pack) Origin(host string, config *Config) *url.URL {
	u := &url.URL{Scheme: "https", Host: host}
	local := IsLoopback(u) && slices.Contains(p.Manifest.PlainHTTP, host)
	if local || config != nil && slices.Contains(plainHosts(config), host) {
		u.Scheme = "http"
	}
	return u
}

func plainHosts(config *Config) []string {
	var hosts []string
	for _, text := range strings.FieldsFunc(strings.ToLower(config.String(SettingPlainHTTP)), func(r rune) bool { return r == ',' || r == ' ' }) {
		hosts = append(hosts, strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(text, "http://"), "/"), ":80"))
	}
	return hosts
}

// AllowPlainHTTPCommand returns the command that lets kalka call some more hosts without TLS.
func (p *Pack) AllowPlainHTTPCommand(hosts ...string) string {
	if config, err := p.Config(); err == nil {
		hosts = append(plainHosts(config), hosts...)
	}
	return p.Command("config", SettingPlainHTTP, strings.Join(slices.Compact(slices.Sorted(slices.Values(hosts))), ","))
}

// BindOrigins gives each of the pack's origins its share of what an earlier
// release saved under a host's name alone, with no scheme or port. If the pack
// knows several ports of the host, a credential goes only to the one port that
// was seen to take it: where two were, nobody can tell whose it is.
func (p *Pack) BindOrigins(s *vault.Secrets) {
	for _, name := range slices.Sorted(maps.Keys(s.Hosts)) {
		if !p.Builtin() && !strings.Contains(name, "://") && !hasOriginOf(s, name) {
			p.bindHost(s, name)
		}
	}
}

func hasOriginOf(s *vault.Secrets, hostname string) bool {
	for key := range s.Hosts {
		if u, err := url.Parse(key); err == nil && contracts.HostOf(u) == hostname {
			return true
		}
	}
	return false
}

func (p *Pack) bindHost(s *vault.Secrets, hostname string) {
	takers := p.takers(hostname)
	saved := s.Hosts[hostname]
	if len(takers) > 0 {
		delete(s.Hosts, hostname)
	}
	for host := range takers {
		key := vault.OriginKey(p.Origin(host, nil))
		if key == hostname {
			s.Hosts[key] = saved
			continue
		}
		share := func(part string, values map[string]string) map[string]string {
			values = maps.Clone(values)
			maps.DeleteFunc(values, func(name, _ string) bool {
				return len(takers) > 1 && redact.IsSecretName(name) && !isOnlyTaker(takers, host, part, name)
			})
			return values
		}
		s.Hosts[key] = vault.Host{Headers: share(fixtures.PartHeader, saved.Headers), Query: share(fixtures.PartQuery, saved.Query)}
	}
}

// takers returns each port of a host that the pack knows, as host:port, with the
// places that its contracts fill in from the session.
func (p *Pack) takers(hostname string) map[string][]string {
	takers := map[string][]string{}
	add := func(route fixtures.Route, session ...string) {
		if route.Hostname() == hostname {
			takers[route.Host] = append(takers[route.Host], session...)
		}
	}
	for _, t := range p.Manifest.Templates {
		if strings.Contains(t.String(), hostname) {
			add(t.Route("", ""))
		}
	}
	for _, c := range p.Contracts {
		add(c.Active().Route, c.Active().Session...)
	}
	return takers
}

func isOnlyTaker(takers map[string][]string, host, part, name string) bool {
	at := fixtures.Path{{Name: part}, {Name: name}}.String()
	for other, places := range takers {
		if slices.Contains(places, at) != (other == host) {
			return false
		}
	}
	return true
}
