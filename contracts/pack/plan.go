package pack

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A CapturePlan says how a service is captured safely.
type CapturePlan struct {
	// Start is the page that the browser opens, and that a tab sends requests from.
	Start string `json:"start,omitzero"`
	// OpenHosts lists the login and asset hosts. They are never decrypted, and
	// are the only others that a rehearsal may reach.
	OpenHosts []string `json:"open_hosts,omitempty"`
	// Harmless names the writes that a rehearsal forwards, and HarmlessRoutes
	// those that are no operation of the pack.
	Harmless       []string            `json:"harmless,omitempty"`
	HarmlessRoutes []contracts.Pattern `json:"harmless_routes,omitempty"`
	// LoggedIn names the credentials, as cookie.NAME, header.NAME or vault.NAME, of which
	// any one shows that traffic has a login.
	LoggedIn []string `json:"logged_in,omitempty"`
	// Settings says where in traffic a setting is found. The newest value counts.
	Settings map[string][]SettingSource `json:"settings,omitempty"`
}

// A SettingSource is a place in the exchanges of one operation.
type SettingSource struct {
	Operation string `json:"operation"`
	// From is path.NAME for a parameter of the route, or a path that starts with
	// query, header, body or answer.
	From string `json:"from"`
}

// A Walk is a list of things for a person to do in the browser.
type Walk struct {
	Name  string     `json:"name"`
	About string     `json:"about,omitzero"`
	Steps []WalkStep `json:"steps"`
	// Forward names further writes that a rehearsal of this walk lets through.
	Forward []string `json:"forward,omitempty"`
	// Command, in a built-in pack, is the command that guides a person through the
	// walk, such as "setup". Advice names it in place of kalka capture.
	Command string `json:"command,omitzero" since:"2"`
}

// A WalkStep is one thing to do, with the operations that it should reveal.
type WalkStep struct {
	Do      string   `json:"do"`
	Reveals []string `json:"reveals,omitempty"`
}

// A Probe is a read that a live check makes. Its arguments are literals, or
// strings that are wholly one of
//
//	{$env.NAME}             an environment variable
//	{$config.KEY}           a setting
//	{$query}                the query given to kalka probe
//	{$days_ago.30}          that time, in Unix milliseconds
//	{OPERATION:items[].id}  the first such value in an earlier probe's result
//
// and a default may follow a bar: {$query|milk}.
type Probe struct {
	Operation string         `json:"operation"`
	Args      jsontext.Value `json:"args,omitzero"`
	// Optional marks a read of something that an account need not have. Only drift fails it.
	Optional bool `json:"optional,omitzero" since:"2"`
}

// Walk returns the walk of that name, or nil.
func (m *Manifest) Walk(name string) *Walk {
	if i := slices.IndexFunc(m.Walks, func(w Walk) bool { return w.Name == name }); i >= 0 {
		return &m.Walks[i]
	}
	return nil
}

// WalkFor returns the first walk that reveals an operation, or nil.
func (m *Manifest) WalkFor(operation string) *Walk {
	for i, w := range m.Walks {
		if slices.ContainsFunc(w.Steps, func(s WalkStep) bool { return slices.Contains(s.Reveals, operation) }) {
			return &m.Walks[i]
		}
	}
	return nil
}

// StartURL returns the page that a browser opens: the pack's own or, failing
// that, the root of the first of the given hosts, or of the pack's.
func (p *Pack) StartURL(hosts ...string) string {
	m := p.Manifest
	if m.Capture.Start != "" {
		return m.Capture.Start
	}
	for _, c := range p.Contracts {
		if v := c.Active(); v.Known() {
			hosts = append(slices.Clip(hosts), v.Route.Host)
		}
	}
	switch hosts = slices.Concat(hosts, m.Hosts); {
	case len(hosts) == 0:
		return "about:blank"
	case slices.Contains(m.PlainHTTP, hosts[0]):
		return "http://" + hosts[0] + "/"
	}
	return "https://" + strings.TrimPrefix(hosts[0], "*.") + "/"
}

// TeachCommand returns the command that teaches kalka an operation from the user's own traffic.
func (p *Pack) TeachCommand(operation string) string {
	w := p.Manifest.WalkFor(operation)
	if w == nil {
		return p.Command("capture", "--learn", "--rehearse")
	}
	if words := strings.Fields(w.Command); len(words) > 0 && p.Builtin() {
		return p.Command(words[0], words[1:]...)
	}
	return p.Command("capture", "--learn", "--rehearse", "--walk", w.Name)
}

// SessionCommand returns the command that saves a new session.
func (p *Pack) SessionCommand() string {
	switch {
	case p.Manifest.Login:
		return p.Command("login")
	case p.Manifest.Capture.Start != "":
		return p.Command("capture")
	}
	return p.Command("import-har", "--save-session", "FILE")
}

func (m *Manifest) validatePlan() error {
	if start := m.Capture.Start; start != "" {
		if u, err := url.Parse(start); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
			return errors.New("capture.start: write a URL such as https://shop.example/")
		}
	}
	for i, text := range m.Capture.OpenHosts {
		host, err := ParseHost(text)
		if err != nil {
			return fmt.Errorf("capture.open_hosts: %w", err)
		}
		m.Capture.OpenHosts[i] = host
	}
	for key, sources := range m.Capture.Settings {
		if _, ok := m.Settings[key]; !ok {
			return fmt.Errorf("capture.settings: %q is not among the pack's settings", key)
		}
		for _, source := range sources {
			if _, err := fixtures.ParsePath(source.From); err != nil {
				return fmt.Errorf("capture.settings: %w", err)
			}
		}
	}
	return nil
}
