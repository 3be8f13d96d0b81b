package session

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A jar works out the cookies that a browser had at the end of some traffic,
// from those that it sent and those that were set.
type jar struct {
	sent map[jarKey]*sighting
	set  map[jarKey]*sighting
}

type jarKey struct{ domain, port, name, path string }

// A sighting is the newest value of a cookie. The Path of one that was sent is
// the folder that holds every URL that it went to.
type sighting struct {
	vault.Cookie
	time time.Time
	port string
}

func (j *jar) addSent(e *har.Exchange) {
	host, port, path := contracts.HostOf(e.URL), vault.PortOf(e.URL), e.URL.EscapedPath()
	for _, line := range e.Request.Header["Cookie"] {
		for pair := range strings.SplitSeq(line, ";") {
			name, value, ok := strings.Cut(strings.TrimSpace(pair), "=")
			key := jarKey{domain: host, port: port, name: name}
			old := j.sent[key]
			repeated := old != nil && old.Value == value
			switch {
			case !ok, !repeated && !isStorable(name+value):
			case old != nil:
				old.Path = commonFolder(old.Path, path)
				if !e.Time.Before(old.time) {
					old.Value, old.time = value, e.Time
				}
			case len(j.sent) < maxPicked:
				cookie := vault.Cookie{Name: name, Value: value, Domain: host, HostOnly: true, Path: path}
				j.sent[key] = &sighting{Cookie: cookie, time: e.Time, port: port}
			}
		}
	}
}

func (j *jar) addSet(e *har.Exchange) {
	port := vault.PortOf(e.URL)
	for _, c := range CookiesSetBy(e) {
		key := jarKey{domain: c.Domain, port: port, name: c.Name, path: c.Path}
		keepNewer(j.set, key, &sighting{Cookie: c, time: e.Time.Add(time.Nanosecond), port: port})
	}
}

// keepNewer stores a sighting, unless the map has a newer one or is full.
func keepNewer(m map[jarKey]*sighting, key jarKey, now *sighting) {
	old := m[key]
	if old == nil && len(m) < maxPicked || old != nil && !now.time.Before(old.time) {
		m[key] = now
	}
}

// commonFolder returns the longest cookie path that covers both a and b.
func commonFolder(a, b string) string {
	for a != "" && b != a && !strings.HasPrefix(b, a+"/") {
		a = a[:max(0, strings.LastIndexByte(a, '/'))]
	}
	return a
}

// cookies returns the jar's cookies, the oldest first. ports lists the ports of
// each host that served an API.
func (j *jar) cookies(ports map[string][]string) []vault.Cookie {
	byAge := func(a, b sighting) int {
		return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.Domain+a.Name+a.Path+a.port, b.Domain+b.Name+b.Path+b.port))
	}
	var all []sighting
	for _, s := range j.set {
		all = append(all, *s)
	}
	slices.SortFunc(all, byAge)
	byName := map[string][]sighting{}
	for _, s := range all {
		byName[s.Name] = append(byName[s.Name], s)
	}
	for _, s := range j.sent {
		all = append(all, asSet(*s, byName[s.Name]))
	}
	slices.SortFunc(all, byAge)
	var s vault.Secrets
	for _, c := range all {
		if j.isOwnedByPort(c, ports[c.Domain]) {
			c.Port = c.port
		}
		s.SetCookie(c.Cookie)
	}
	return s.Cookies
}

// asSet gives a cookie that was sent the domain and path that it was set with or,
// if the traffic does not show that, the whole of the one host that it went to.
func asSet(sent sighting, sameName []sighting) sighting {
	var best *sighting
	for _, set := range sameName {
		timeless := vault.Secrets{Cookies: []vault.Cookie{set.Cookie}}
		covers := len(timeless.CookiesFor(&url.URL{Scheme: "https", Host: sent.Domain, Path: sent.Path}, time.Time{})) > 0
		if covers && (best == nil || len(set.Path) <= len(best.Path)) {
			best = &set
		}
	}
	if best == nil {
		sent.Path = "/"
		return sent
	}
	c := best.Cookie
	if c.Value != sent.Value {
		c.Value, c.Expires = sent.Value, time.Time{}
	}
	sent.Cookie = c
	return sent
}

// isOwnedByPort reports whether a cookie belongs to one of several apps on a
// host. A browser shares cookies between ports, so that takes traffic in which
// another port got no such cookie, or another value that it did not set itself.
func (j *jar) isOwnedByPort(c sighting, ports []string) bool {
	if !slices.Contains(ports, c.port) {
		return false
	}
	own := j.sent[jarKey{domain: c.Domain, port: c.port, name: c.Name}]
	return slices.ContainsFunc(ports, func(port string) bool {
		other := j.sent[jarKey{domain: c.Domain, port: port, name: c.Name}]
		if own == nil {
			return port != c.port && other == nil
		}
		return other == nil && !j.isSetOn(port, c.Name) || other != nil && other.Value != own.Value && j.isSetOn(port, c.Name) == j.isSetOn(c.port, c.Name)
	})
}

func (j *jar) isSetOn(port, name string) bool {
	for key := range j.set {
		if key.port == port && key.name == name {
			return true
		}
	}
	return false
}
