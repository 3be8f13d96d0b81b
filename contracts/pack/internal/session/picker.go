// Package session finds a person's session in their traffic, and tells whether
// it holds a login. It works in memory: the vault stores what it finds.
package session

import (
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

// A Picker gathers the newest credentials that traffic shows, by scheme, host and port.
type Picker struct {
	listed   func(host string) bool
	picked   map[pickKey]*pick
	headers  map[string]headerName
	jar      jar
	settings map[string]*pick
	api      map[string][]string // the ports of each host that gave JSON or took a write
}

type pickKey struct{ host, origin, part, name string }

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
	return &Picker{
		listed: listed, picked: map[pickKey]*pick{}, settings: map[string]*pick{}, api: map[string][]string{},
		headers: map[string]headerName{},
		jar:     jar{sent: map[jarKey]*sighting{}, set: map[jarKey]*sighting{}},
	}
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
	host, port := contracts.HostOf(e.URL), vault.PortOf(e.URL)
	posted := e.Method == http.MethodPost && e.Request.Body.Kind == har.Form && e.Request.Header.Get("Cookie") != ""
	if (fixtures.Document(e.Response.Body) != nil || e.Withheld || posted) && !slices.Contains(sp.api[host], port) {
		sp.api[host] = append(sp.api[host], port)
	}
	sp.jar.addSet(e)
	if e.Status == http.StatusUnauthorized { // what was turned down is no session
		return
	}
	sp.jar.addSent(e)
	origin := vault.OriginKey(e.URL)
	for name, values := range e.Request.Header {
		header := sp.headerNamed(name)
		if recipe != nil || header.mayBeSession {
			sp.offer(pickKey{host: host, origin: origin, part: fixtures.PartHeader, name: header.lower}, values[0], e.Time, recipe)
		}
	}
	for _, f := range har.ParseFields(e.URL.RawQuery) {
		if recipe != nil || redact.IsSecretName(f.Name) {
			sp.offer(pickKey{host: host, origin: origin, part: fixtures.PartQuery, name: f.Name}, f.Value, e.Time, recipe)
		}
	}
}

// A headerName is what the name of a request header says, which is worked out once.
type headerName struct {
	lower        string
	mayBeSession bool
}

func (sp *Picker) headerNamed(name string) headerName {
	header, known := sp.headers[name]
	if known {
		return header
	}
	lower := strings.ToLower(name)
	header = headerName{lower: lower, mayBeSession: lower == "user-agent" || !fixtures.IsRoutineHeader(lower) && !contracts.IsPerRequest(lower)}
	if len(sp.headers) < maxPicked {
		sp.headers[name] = header
	}
	return header
}

func (sp *Picker) offer(key pickKey, value string, at time.Time, recipe []string) {
	if recipe != nil && !slices.Contains(recipe, fixtures.Path{{Name: key.part}, {Name: key.name}}.String()) {
		return
	}
	switch p := sp.picked[key]; {
	case p == nil && len(sp.picked) < maxPicked:
		wanted := recipe != nil || key.name == "user-agent" || redact.IsSecretName(key.name)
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
	for _, c := range sp.jar.cookies(sp.api) {
		if sp.reachesAPI(c.Domain, !c.HostOnly) {
			s.Cookies = append(s.Cookies, c)
			credentials++
		}
	}
	for key, p := range sp.picked {
		// Any other header is sent again only if it never changed, as a client's version does not.
		if !p.wanted && p.varies || !sp.reachesAPI(key.host, false) {
			continue
		}
		if redact.IsSecretName(key.name) {
			credentials++
		}
		host, ok := s.Hosts[key.origin]
		if !ok {
			host = vault.Host{Headers: map[string]string{}, Query: map[string]string{}}
			s.Hosts[key.origin] = host
		}
		if key.part == fixtures.PartHeader {
			host.Headers[key.name] = p.value
		} else {
			host.Query[key.name] = p.value
		}
	}
	return s, credentials
}

// reachesAPI keeps out of the vault the credentials of hosts that only served
// pages or assets, unless the pack lists its hosts itself.
func (sp *Picker) reachesAPI(domain string, subdomains bool) bool {
	if sp.listed(domain) {
		return true
	}
	for key := range sp.jar.sent {
		if subdomains && strings.HasSuffix(key.domain, "."+domain) && sp.listed(key.domain) {
			return true
		}
	}
	for host := range sp.api {
		if host == domain || subdomains && strings.HasSuffix(host, "."+domain) {
			return true
		}
	}
	return false
}
