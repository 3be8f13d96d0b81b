package pack

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/settings"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Manifest is a pack's pack.json.
type Manifest struct {
	Format int `json:"format"`
	// Hosts is the allow-list: names without ports, or patterns such as *.shop.example.
	Hosts []string `json:"hosts"`
	// AddHosts lets an import add the hosts that it meets.
	AddHosts bool `json:"add_hosts,omitzero"`
	// PlainHTTP lists the loopback hosts, with their ports, that are called without TLS.
	PlainHTTP []string            `json:"plain_http,omitempty"`
	Templates []fixtures.Template `json:"templates"`
	// Selectors says, by template, where a route's requests name their operation.
	Selectors map[string]fixtures.Selector `json:"selectors,omitempty" since:"2"`
	// Maps names fields whose keys are data, however much they read like names.
	Maps []string `json:"maps,omitempty"`
	// Keep lists the paths, such as query.mode, whose values are protocol constants.
	Keep        []fixtures.Path                `json:"keep,omitempty"`
	MoneyRoutes []contracts.Pattern            `json:"money_routes,omitempty"`
	Envelopes   map[string]*contracts.Envelope `json:"envelopes,omitempty"`
	Profiles    map[string]*contracts.Profile  `json:"profiles,omitempty"`
	// Refusals lists the answers which prove that a write had no effect.
	Refusals contracts.Refusals `json:"refusals,omitempty" since:"2"`
	// Ignore lists the findings that are known and, for a time, do not matter.
	Ignore contracts.Ignores `json:"ignore,omitempty"`
	// Settings declares the pack's own keys in config.json.
	Settings map[string]Setting `json:"settings,omitempty"`

	// Generations names the API's generations, the newest first. Traffic on a
	// variant of one makes it the account's, for every operation.
	Generations []string `json:"generations,omitempty"`
	// Bases names the URL prefixes, as host/path, that the endpoints setting can refer to.
	Bases map[string]string `json:"bases,omitempty"`

	Capture CapturePlan `json:"capture,omitzero"`
	Walks   []Walk      `json:"walks,omitempty"`
	Probes  []Probe     `json:"probes,omitempty"`
	// Login says that a session comes from kalka login, and VaultEnv names a
	// variable that moves its file. Only a built-in pack has them.
	Login    bool   `json:"login,omitzero"`
	VaultEnv string `json:"vault_env,omitzero"`
}

// defaultName is the name of the profile and the envelope that apply where no other does.
const defaultName = "default"

// Allows reports whether a URL's host is on the allow-list.
func (m *Manifest) Allows(u *url.URL) bool {
	return contracts.MatchAnyHost(m.Hosts, contracts.HostOf(u))
}

// IsLoopback reports whether a URL's host is this machine.
func IsLoopback(u *url.URL) bool {
	host := contracts.HostOf(u)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// ParseHost reads a host as a person may type it, even as a URL or with a port.
func ParseHost(text string) (string, error) {
	if ip := net.ParseIP(text); ip != nil {
		return ip.String(), nil
	}
	u, err := url.Parse(text)
	if !strings.Contains(text, "://") {
		u, err = url.Parse("//" + text)
	}
	if err != nil || u.Hostname() == "" || strings.Contains(strings.TrimPrefix(u.Hostname(), "*."), "*") {
		return "", fmt.Errorf("%q is not a host: write it like api.shop.example or *.shop.example", text)
	}
	return contracts.HostOf(u), nil
}

// resolve checks the manifest, and returns its profiles with all they inherit.
func (m *Manifest) resolve() (map[string]*contracts.Profile, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	profiles, err := m.inherit()
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		if err := profiles[name].Validate(); err != nil {
			return nil, fmt.Errorf("profile %q: %w", name, err)
		}
	}
	return profiles, nil
}

// validate checks all but the profiles, and spells each host in one way.
func (m *Manifest) validate() error {
	for i, text := range m.Hosts {
		host, err := ParseHost(text)
		if err != nil {
			return fmt.Errorf("hosts: %w", err)
		}
		m.Hosts[i] = host
	}
	for _, p := range m.Keep {
		if len(p) < 2 || !slices.Contains([]string{fixtures.PartQuery, fixtures.PartHeader, fixtures.PartBody, fixtures.PartAnswer}, p[0].Name) {
			return fmt.Errorf("keep: %q must start with query, header, body or answer, as in query.mode", p)
		}
	}
	for name, env := range m.Envelopes {
		if err := cmp.Or(env, &contracts.Envelope{}).Validate(); err != nil {
			return fmt.Errorf("envelope %q: %w", name, err)
		}
	}
	if err := m.Refusals.Validate(); err != nil {
		return fmt.Errorf("refusals: %w", err)
	}
	for key, s := range m.Settings {
		if err := settings.Validate(key, settings.Setting(s)); err != nil {
			return fmt.Errorf("setting %q: %w", key, err)
		}
	}
	if err := m.validateSelectors(); err != nil {
		return err
	}
	if err := m.Ignore.Validate(); err != nil {
		return fmt.Errorf("ignore: %w", err)
	}
	return m.validatePlan()
}

// inherit returns the profiles, each laid over the one that it extends.
func (m *Manifest) inherit() (map[string]*contracts.Profile, error) {
	resolved := map[string]*contracts.Profile{}
	profiles := map[string]*contracts.Profile{defaultName: {Rules: m.Envelopes[defaultName]}}
	for _, name := range slices.Sorted(maps.Keys(m.Profiles)) {
		p, err := m.resolveProfile(name, len(m.Profiles), resolved)
		if err != nil {
			return nil, fmt.Errorf("profile %q: %w", name, err)
		}
		profiles[name] = p
	}
	return profiles, nil
}

func (m *Manifest) resolveProfile(name string, depth int, resolved map[string]*contracts.Profile) (*contracts.Profile, error) {
	if p := resolved[name]; p != nil {
		return p, nil
	}
	p, base := m.Profiles[name], &contracts.Profile{}
	if p == nil || depth < 0 {
		return nil, fmt.Errorf("%q is not a profile, or extends itself", name)
	}
	if p.Extends != "" {
		var err error
		if base, err = m.resolveProfile(p.Extends, depth-1, resolved); err != nil {
			return nil, err
		}
	}
	p = p.Over(base)
	p.Rules = m.Envelopes[cmp.Or(p.Envelope, defaultName)]
	if p.Rules == nil && p.Envelope != "" {
		return nil, fmt.Errorf("there is no envelope %q: add it to envelopes", p.Envelope)
	}
	resolved[name] = p
	return p, nil
}

// ProfileOf returns the profile in force for a variant, or nil if it names one that the pack lacks.
func (p *Pack) ProfileOf(v *contracts.Variant) *contracts.Profile {
	if v.Profile == "" {
		return p.ProfileFor(v.Route.Hostname())
	}
	return p.profiles[v.Profile]
}

// ProfileFor returns the profile of requests to a host that name none.
func (p *Pack) ProfileFor(host string) *contracts.Profile {
	var names []string
	for name, profile := range p.profiles {
		if contracts.MatchAnyHost(profile.Hosts, host) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return p.profiles[defaultName]
	}
	return p.profiles[slices.Min(names)]
}
