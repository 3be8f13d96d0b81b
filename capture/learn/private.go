package learn

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

const (
	maxConstant = 512 // bytes
	maxShown    = 60  // characters of one value
	// A value shorter than these is the same as a private one too often by chance.
	minCredential, minPersonal = 6, 4
)

func isSecret(at fixtures.Path) bool {
	return slices.ContainsFunc(at, func(s fixtures.Step) bool { return redact.IsSecretName(s.Name) })
}

func isPrivate(at fixtures.Path) bool {
	return isSecret(at) || slices.ContainsFunc(at, func(s fixtures.Step) bool { return redact.IsPersonalName(s.Name) })
}

// scalars calls visit for each string and number in v, also inside JSON held by a string.
func scalars(at fixtures.Path, v jsontext.Value, visit func(at fixtures.Path, text string)) {
	switch v.Kind() {
	case '{', '[':
		for name, member := range fixtures.Members(v) {
			scalars(at.Field(name), member, visit)
		}
	case '"', '0':
		if inner := (fixtures.Path{{Into: fixtures.IntoJSON}}).First(v); inner != nil {
			scalars(at, inner, visit)
		} else {
			visit(at, fixtures.Text(v))
		}
	}
}

// A privacy knows the values that the traffic, the vault or the settings show
// to be private, so that they are recognised under any other name.
type privacy struct {
	credentials, personal map[string]bool
}

func (s *session) findPrivate() *privacy {
	p := &privacy{credentials: map[string]bool{}, personal: map[string]bool{}}
	for _, value := range s.secrets.Values {
		p.addCredential(value)
	}
	for key, setting := range s.pack.Manifest.Settings {
		if setting.Personal {
			p.personal[s.config.String(key)] = true
		}
	}
	for _, e := range s.traffic {
		p.addCookies(e.Exchange)
		for _, name := range []string{fixtures.PartQuery, fixtures.PartHeader, fixtures.PartBody, fixtures.PartAnswer} {
			scalars(nil, document(e.Exchange, name), func(at fixtures.Path, text string) {
				switch {
				case redact.IsSecretName(at.Name()):
					p.addCredential(text)
				case redact.IsPersonalName(at.Name()) && len(text) >= minPersonal:
					p.personal[text] = true
				}
			})
		}
	}
	return p
}

func (p *privacy) addCredential(text string) {
	for _, text := range []string{text, text[strings.LastIndexByte(text, ' ')+1:]} { // without "Bearer "
		if len(text) >= minCredential {
			p.credentials[text] = true
		}
	}
}

func (p *privacy) addCookies(e *har.Exchange) {
	// net/http would drop cookies that a browser keeps, such as one of JSON.
	pairs := strings.Split(strings.Join(e.Request.Header.Values("Cookie"), ";"), ";")
	for _, line := range e.Response.Header.Values("Set-Cookie") {
		pair, _, _ := strings.Cut(line, ";")
		pairs = append(pairs, pair)
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		value = strings.Trim(value, `" `)
		if redact.IsSecretName(name) || !plainWord.MatchString(value) { // not a theme or a delivery mode
			p.addCredential(value)
		}
	}
}

// holdsCredential reports whether a value is, or has in it, a credential.
func (p *privacy) holdsCredential(at fixtures.Path, v jsontext.Value) bool {
	found := false
	scalars(at, v, func(at fixtures.Path, text string) {
		found = found || text != "" && isSecret(at) || looksLikeToken(text)
		for credential := range p.credentials {
			found = found || strings.Contains(text, credential)
		}
	})
	return found
}

// looksLikeToken reports whether text is one long word that the filter would mask.
func looksLikeToken(text string) bool {
	text = strings.TrimPrefix(strings.TrimPrefix(text, "Bearer "), "Basic ")
	return len(text) >= 24 && !strings.ContainsAny(text, " @:") && redact.Text(text) != text
}

// show returns a value as the person at the terminal may see it.
func (p *privacy) show(at fixtures.Path, v jsontext.Value) string {
	switch {
	case p.holdsCredential(at, v):
		return "(hidden)"
	case fixtures.FormatOf(fixtures.Text(v)) == fixtures.URL: // a link is often a credential in itself
		return redact.Clean(redact.Text(fixtures.Text(v)), maxShown)
	case v.Kind() == '"':
		return `"` + redact.Clean(fixtures.Text(v), maxShown) + `"`
	}
	return redact.Clean(string(v), maxShown)
}

// refuse says why a value must not be written into a contract, or returns nil.
func (p *privacy) refuse(at fixtures.Path, v jsontext.Value) error {
	if p.holdsCredential(at, v) {
		return errors.New("it looks like a credential, and a constant is written to disk")
	}
	if len(v) > maxConstant {
		return errors.New("it is too long for a constant")
	}
	private := hasDataKey(v)
	scalars(at, v, func(at fixtures.Path, text string) {
		identifies := len(text) >= 12 && !strings.Contains(text, " ") && strings.ContainsAny(text, "0123456789") && redact.IsDataSegment(text) &&
			fixtures.FormatOf(text) != fixtures.URL
		private = private || text != "" && (isPrivate(at) || p.personal[text] || identifies || redact.Text(text) != text)
	})
	if private {
		return errors.New("it looks personal or identifying, and a constant is written to disk")
	}
	return nil
}

func hasDataKey(v jsontext.Value) bool {
	if inner := (fixtures.Path{{Into: fixtures.IntoJSON}}).First(v); inner != nil {
		v = inner
	}
	for name, member := range fixtures.Members(v) {
		if v.Kind() == '{' && redact.IsDataKey(name) || hasDataKey(member) {
			return true
		}
	}
	return false
}
