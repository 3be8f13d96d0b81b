// Package session finds a person's session in their traffic, and tells whether
// it holds a login. It works in memory: the vault stores what it finds.
package session

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// maxPicked bounds the names remembered from one body of traffic.
const maxPicked = 10_000

// A Picker gathers the newest credentials that traffic shows, by host.
type Picker struct {
	listed   func(host string) bool
	picked   map[pickKey]*pick
	domains  map[pickKey]vault.Cookie // cookies as a server set them, under their own domain
	settings map[string]*pick
	api      map[string]bool // hosts that gave JSON
}

type pickKey struct{ host, part, name string }

const partCookie = "cookie"

type pick struct {
	value  string
	time   time.Time
	wanted bool // declared, or a credential by its name
	varies bool
}

// NewPicker returns an empty picker. listed reports whether a person has put a
// host on the pack's list, so that its credentials count even if it gave no JSON.
func NewPicker(listed func(host string) bool) *Picker {
	return &Picker{listed: listed, picked: map[pickKey]*pick{}, domains: map[pickKey]vault.Cookie{}, settings: map[string]*pick{}, api: map[string]bool{}}
}

// AddSetting notes a value that traffic showed for a setting. The newest counts.
func (sp *Picker) AddSetting(key, value string, at time.Time) {
	if old := sp.settings[key]; old == nil || !at.Before(old.time) {
		sp.settings[key] = &pick{value: value, time: at}
	}
}

// Settings returns the newest value of each setting.
func (sp *Picker) Settings() map[string]string {
	values := map[string]string{}
	for key, picked := range sp.settings {
		values[key] = picked.value
	}
	return values
}

// Add takes the credentials of one exchange. recipe, unless nil, lists the only
// headers and query parameters that belong to the session.
func (sp *Picker) Add(e *har.Exchange, recipe []string) {
	host := contracts.HostOf(e.URL)
	sp.api[host] = sp.api[host] || fixtures.Document(e.Response.Body) != nil || e.Withheld
	if e.Status != http.StatusUnauthorized { // what was turned down is no session
		for name, values := range e.Request.Header {
			name = strings.ToLower(name)
			if recipe != nil || name == "user-agent" || !fixtures.IsRoutineHeader(name) && !contracts.IsPerRequest(name) {
				sp.offer(pickKey{host, fixtures.PartHeader, name}, values[0], e.Time, recipe)
			}
		}
		for _, f := range har.ParseFields(e.URL.RawQuery) {
			if recipe != nil || redact.IsSecretName(f.Name) {
				sp.offer(pickKey{host, fixtures.PartQuery, f.Name}, f.Value, e.Time, recipe)
			}
		}
		for _, line := range e.Request.Header.Values("Cookie") {
			for pair := range strings.SplitSeq(line, ";") {
				if name, value, ok := strings.Cut(strings.TrimSpace(pair), "="); ok {
					sp.offer(pickKey{host, partCookie, name}, value, e.Time, nil)
				}
			}
		}
	}
	for _, c := range CookiesSetBy(e) {
		if len(sp.domains) < maxPicked {
			sp.domains[pickKey{c.Domain, partCookie, c.Name}] = c
			sp.offer(pickKey{c.Domain, partCookie, c.Name}, c.Value, e.Time.Add(time.Nanosecond), nil)
		}
	}
}

func (sp *Picker) offer(key pickKey, value string, at time.Time, recipe []string) {
	if recipe != nil && !slices.Contains(recipe, fixtures.Path{{Name: key.part}, {Name: key.name}}.String()) {
		return
	}
	switch p := sp.picked[key]; {
	case p == nil && len(sp.picked) < maxPicked:
		wanted := recipe != nil || key.part == partCookie || key.name == "user-agent" || redact.IsSecretName(key.name)
		sp.picked[key] = &pick{value: value, time: at, wanted: wanted}
	case p != nil:
		p.varies = p.varies || p.value != value
		if !at.Before(p.time) {
			p.value, p.time = value, at
		}
	}
}

// Secrets returns the session, and how many of its parts are credentials.
func (sp *Picker) Secrets() (s *vault.Secrets, credentials int) {
	s = &vault.Secrets{Hosts: map[string]vault.Host{}}
	for _, key := range slices.SortedFunc(maps.Keys(sp.picked), func(a, b pickKey) int {
		return cmp.Or(sp.picked[a].time.Compare(sp.picked[b].time), cmp.Compare(a.host+a.name, b.host+b.name))
	}) {
		p := sp.picked[key]
		cookie := sp.cookie(key, p.value)
		// Any other header is sent again only if it never changed, as a client's version does not.
		if !p.wanted && p.varies || !sp.reachesAPI(key, cookie) {
			continue
		}
		if key.part == partCookie || redact.IsSecretName(key.name) {
			credentials++
		}
		if key.part == partCookie {
			s.SetCookie(cookie)
			continue
		}
		host, ok := s.Hosts[key.host]
		if !ok {
			host = vault.Host{Headers: map[string]string{}, Query: map[string]string{}}
			s.Hosts[key.host] = host
		}
		if key.part == fixtures.PartHeader {
			host.Headers[key.name] = p.value
		} else {
			host.Query[key.name] = p.value
		}
	}
	return s, credentials
}

// cookie binds a cookie to the domain it was set for or, if the traffic does
// not show that, to the one host it was sent to.
func (sp *Picker) cookie(key pickKey, value string) vault.Cookie {
	for domain, ok := key.host, true; ok; _, domain, ok = strings.Cut(domain, ".") {
		if c, set := sp.domains[pickKey{domain, partCookie, key.name}]; set && (domain == key.host || !c.HostOnly) {
			if c.Value != value {
				c.Value, c.Expires = value, time.Time{}
			}
			return c
		}
	}
	return vault.Cookie{Name: key.name, Value: value, Domain: key.host, Path: "/", HostOnly: true}
}

// reachesAPI keeps out of the vault the credentials of hosts that only served
// pages or assets, unless the pack lists its hosts itself.
func (sp *Picker) reachesAPI(key pickKey, c vault.Cookie) bool {
	if sp.listed(key.host) {
		return true
	}
	for host, api := range sp.api {
		if api && (host == key.host || key.part == partCookie && !c.HostOnly && strings.HasSuffix(host, "."+c.Domain)) {
			return true
		}
	}
	return false
}
