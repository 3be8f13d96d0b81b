package pack

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/session"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/settings"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A SavedSession says what SaveSession found, and holds none of it.
type SavedSession struct {
	LoggedIn    bool
	Credentials int
	Settings    []string // the keys that were set
	// LoggedOut says that nothing was saved, since the person logged out after the traffic began.
	LoggedOut bool
}

// SaveSession puts the credentials of traffic gathered with
// [TrafficOptions.Session] into the vault, in place of what it had for the same
// origins, with its defaults, and the settings that the traffic shows into the config. Traffic with
// no login, such as an export that a browser has sanitised, replaces neither a
// session nor the settings that go with it.
func (p *Pack) SaveSession(ctx context.Context, t *Traffic) (SavedSession, error) {
	if t.session == nil {
		return SavedSession{}, nil
	}
	var saved SavedSession
	ran, err := t.UnlessLoggedOut(ctx, func() (err error) {
		saved, err = p.saveSession(ctx, t)
		return err
	})
	saved.LoggedOut = !ran && err == nil
	return saved, err
}

func (p *Pack) saveSession(ctx context.Context, t *Traffic) (SavedSession, error) {
	t.mu.Lock()
	t.catchUp()
	found, credentials := t.session.Secrets()
	values := t.session.Settings()
	t.mu.Unlock()
	defaults := p.addLinkValues(t, found)
	had, err := p.Vault().Read()
	if err != nil {
		return SavedSession{}, err
	}
	saved := SavedSession{LoggedIn: p.LoggedIn(found) && !session.Sanitised(found, p.Manifest.Capture.LoggedIn), Credentials: credentials + len(found.Values)}
	keep := !saved.LoggedIn && p.LoggedIn(had)
	if keep && !p.Manifest.Login { // where kalka logs in, traffic never shows the login, and still shows the device
		return saved, p.saveDefaults(ctx, defaults)
	}
	if saved.Settings = slices.Sorted(maps.Keys(values)); len(values) > 0 {
		if err := p.Configure(ctx, values); err != nil {
			return saved, err
		}
	}
	if keep || found.Empty() {
		return saved, p.saveDefaults(ctx, defaults)
	}
	return saved, p.Vault().Update(ctx, func(s *vault.Secrets) error {
		p.BindOrigins(s)
		session.Replace(s, found)
		session.AddDefaults(s, defaults)
		return nil
	})
}

// addLinkValues adds to found the tokens that traffic sends in its bodies, and
// returns its defaults. A built-in pack declares its requests, and has neither.
func (p *Pack) addLinkValues(t *Traffic, found *vault.Secrets) map[string]string {
	if p.Builtin() {
		return nil
	}
	values := t.snapshot().Values
	found.Values = values.Tokens()
	return values.Defaults()
}

func (p *Pack) saveDefaults(ctx context.Context, defaults map[string]string) error {
	if len(defaults) == 0 {
		return nil
	}
	return p.Vault().Update(ctx, func(s *vault.Secrets) error {
		session.AddDefaults(s, defaults)
		return nil
	})
}

// LoggedIn reports whether secrets hold a login: one of the credentials that
// the pack names for it or, if it names none, any credential at all.
func (p *Pack) LoggedIn(s *vault.Secrets) bool {
	return session.LoggedIn(s, p.Manifest.Capture.LoggedIn)
}

// CookiesSetBy returns the cookies that an answer sets, less any for a domain
// that its host may not speak for.
func CookiesSetBy(e *har.Exchange) []vault.Cookie { return session.CookiesSetBy(e) }

func (p *Pack) newPicker() *session.Picker {
	return session.NewPicker(func(host string) bool {
		return !p.Manifest.AddHosts && p.Manifest.Allows(&url.URL{Host: host})
	})
}

// pickSession shows an exchange to a picker, by the rules of its operation.
func (p *Pack) pickSession(picker *session.Picker, e *har.Exchange) {
	recipe := p.ProfileFor(contracts.HostOf(e.URL)).Session
	found := p.bindingsOf(p.Calls(e)[0])
	if len(found) > 0 {
		recipe = found[0].variant.Resolved.Session
	}
	for _, b := range found {
		p.pickSettings(picker, b, e)
	}
	picker.Add(e, recipe)
}

// pickSettings notes the settings that a successful call of an operation shows.
func (p *Pack) pickSettings(picker *session.Picker, b binding, e *har.Exchange) {
	for key, sources := range p.Manifest.Capture.Settings {
		for _, source := range sources {
			if source.Operation != b.contract.Operation || e.Status/100 != 2 {
				continue
			}
			value := source.valueIn(b.variant.Route, e)
			_, invalid := settings.Parse(settings.Setting(p.Manifest.Settings[key]), value)
			if value != "" && invalid == nil {
				picker.AddSetting(key, value, e.Time)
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
