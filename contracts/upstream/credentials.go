package upstream

import (
	"cmp"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// madeUp is every credential of a stand-in home that has no session of its own.
const madeUp = "stand-in"

func (b builder) madeUp() bool { return b.pack.Home().IsStandIn() && b.secrets.Empty() }

// entry returns a named credential, or "".
func (b builder) entry(name string) string {
	switch {
	case b.secrets == nil:
		return ""
	case b.madeUp():
		return madeUp
	}
	return cmp.Or(b.fromEnvironment("vault", name), b.secrets.Values[name])
}

// saved returns the credentials for one part of the request: the query or the headers.
func (b builder) saved(part string) map[string]string {
	values := map[string]string{}
	if b.secrets == nil {
		return values
	}
	host := b.host()
	all := host.Query
	if part == fixtures.PartHeader {
		if all = host.Headers; b.variant.Resolved.Session == nil {
			maps.Copy(values, all) // the official client sent each of them to this host
			maps.DeleteFunc(values, func(name, _ string) bool { return b.variant.Traced() && !b.takes(name) })
		}
	}
	for _, name := range b.sessionNames(part) {
		if strings.HasSuffix(name, "*") || b.variant.Traced() && strings.HasPrefix(name, "if-") {
			continue
		}
		value := cmp.Or(b.fromEnvironment(part, name), all[name])
		switch {
		case !b.madeUp():
		case strings.HasSuffix(name, "authorization"):
			value = "Bearer " + madeUp
		case redact.IsSecretName(name):
			value = madeUp
		}
		if value != "" {
			values[name] = value
		}
	}
	b.addLinked(part, values)
	return values
}

// host returns the credentials of the request's own scheme, host and port.
func (b builder) host() vault.Host {
	u := b.origin()
	host, ok := b.secrets.Hosts[vault.OriginKey(u)]
	if !ok && b.pack.Builtin() && u.Scheme == "https" {
		return b.secrets.Hosts[u.Hostname()] // one service, on whatever port its endpoints setting names
	}
	return host
}

// sessionNames returns the names in one part of the request that a session fills in.
func (b builder) sessionNames(part string) []string {
	var names []string
	for _, text := range slices.Concat(b.variant.Resolved.Session, b.variant.Session) {
		if p, _ := fixtures.ParsePath(text); p[0].Name == part { // Validate has checked it
			names = append(names, p.Name())
		}
	}
	// A sanitised capture shows neither of these. With one host there is no doubt where they go.
	if part == fixtures.PartHeader && b.usesEnvironment() && !slices.ContainsFunc(b.pack.Contracts, func(c *contracts.Contract) bool {
		return c.Active().Known() && c.Active().Route.Host != b.variant.Route.Host
	}) {
		names = append(names, "authorization", "cookie")
	}
	return names
}

func (b builder) usesEnvironment() bool {
	return b.client.opts.Environment && !b.pack.Home().IsStandIn()
}

// fromEnvironment reads, for the header x-api-key, KALKA_HEADER_X_API_KEY.
func (b builder) fromEnvironment(part, name string) string {
	if !b.usesEnvironment() {
		return ""
	}
	value := os.Getenv(strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace("kalka_" + part + "_" + name)))
	if token := strings.TrimSpace(os.Getenv("KALKA_BEARER")); value == "" && token != "" && part == fixtures.PartHeader && name == "authorization" {
		redact.Remember(token)
		value = "Bearer " + token
	}
	redact.Remember(value)
	return strings.TrimSpace(value)
}

func (b builder) cookies(req *http.Request) {
	if b.secrets == nil {
		return
	}
	pairs := req.Header.Values("Cookie")
	for _, c := range b.secrets.CookiesFor(req.URL, b.made) {
		if names := b.variant.Resolved.Cookies; names == nil || slices.ContainsFunc(names, func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, "*")
			return c.Name == pattern || wild && strings.HasPrefix(c.Name, prefix)
		}) {
			pairs = append(pairs, c.Name+"="+c.Value)
		}
	}
	if len(pairs) > 0 {
		req.Header.Set("Cookie", strings.Join(pairs, "; "))
	}
}
