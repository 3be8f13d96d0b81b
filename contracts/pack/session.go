package pack

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A SavedSession says what SaveSession found, and holds none of it.
type SavedSession struct {
	LoggedIn    bool
	Credentials int
	Settings    []string // the keys that were set
}

// SaveSession puts the credentials of traffic gathered with
// [TrafficOptions.Session] into the vault, in place of what it had for the same
// hosts, and the settings that the traffic shows into the config. Traffic with
// no login, such as an export that a browser has sanitised, replaces neither a
// session nor the settings that go with it.
func (p *Pack) SaveSession(ctx context.Context, t *Traffic) (SavedSession, error) {
	if t.session == nil {
		return SavedSession{}, nil
	}
	t.mu.Lock()
	found, credentials := t.session.secrets()
	values := map[string]string{}
	for key, picked := range t.session.settings {
		values[key] = picked.value
	}
	t.mu.Unlock()
	had, err := p.Vault().Read()
	if err != nil {
		return SavedSession{}, err
	}
	// A sanitised export can still hold a custom header with a token. Its lack of cookies gives it away.
	sanitised := len(found.Cookies) == 0 && slices.ContainsFunc(p.Manifest.Capture.LoggedIn, func(mark string) bool {
		return strings.HasPrefix(mark, partCookie+".")
	})
	saved := SavedSession{LoggedIn: p.LoggedIn(found) && !sanitised, Credentials: credentials}
	keep := !saved.LoggedIn && p.LoggedIn(had)
	if keep && !p.Manifest.Login { // where kalka logs in, traffic never shows the login, and still shows the device
		return saved, nil
	}
	if saved.Settings = slices.Sorted(maps.Keys(values)); len(values) > 0 {
		if err := p.Configure(ctx, values); err != nil {
			return saved, err
		}
	}
	if keep || found.Empty() {
		return saved, nil
	}
	return saved, p.Vault().Update(ctx, func(s *vault.Secrets) error {
		maps.Copy(s.Hosts, found.Hosts)
		s.Cookies = slices.DeleteFunc(s.Cookies, func(old vault.Cookie) bool {
			return slices.ContainsFunc(found.Cookies, func(c vault.Cookie) bool { return c.Domain == old.Domain })
		})
		s.Cookies = append(s.Cookies, found.Cookies...)
		return nil
	})
}

// LoggedIn reports whether secrets hold a login: one of the credentials that
// the pack names for it or, if it names none, any credential at all.
func (p *Pack) LoggedIn(s *vault.Secrets) bool {
	marks := p.Manifest.Capture.LoggedIn
	shows := func(part, name string) bool {
		if len(marks) == 0 {
			return part == partCookie || redact.IsSecretName(name)
		}
		return slices.Contains(marks, part+"."+name)
	}
	for _, host := range s.Hosts {
		for part, values := range map[string]map[string]string{fixtures.PartHeader: host.Headers, fixtures.PartQuery: host.Query} {
			for name := range values {
				if shows(part, name) {
					return true
				}
			}
		}
	}
	for name := range s.Values {
		if shows("vault", name) {
			return true
		}
	}
	return slices.ContainsFunc(s.Cookies, func(c vault.Cookie) bool { return shows(partCookie, c.Name) })
}

// addSettings notes the settings that a successful call of an operation shows.
func (sp *sessionPicker) addSettings(b binding, e *har.Exchange) {
	for key, sources := range sp.pack.Manifest.Capture.Settings {
		for _, source := range sources {
			if source.Operation != b.contract.Operation || e.Status/100 != 2 {
				continue
			}
			value := source.valueIn(b.variant.Route, e)
			_, invalid := sp.pack.Manifest.Settings[key].parse(value)
			if old := sp.settings[key]; value != "" && invalid == nil && (old == nil || !e.Time.Before(old.time)) {
				sp.settings[key] = &pick{value: value, time: e.Time}
			}
		}
	}
}

func (s SettingSource) valueIn(route fixtures.Route, e *har.Exchange) string {
	if param, inPath := strings.CutPrefix(s.From, "path."); inPath {
		return route.Values(e.URL)[param]
	}
	at, _ := fixtures.ParsePath(s.From) // loading has checked it
	for v := range at.SelectIn(e) {
		return fixtures.Text(v)
	}
	return ""
}
