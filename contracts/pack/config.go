package pack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A Config is the user's settings for one pack, as they stood when read. Every
// value in it has been checked against its [Setting].
type Config struct {
	settings map[string]Setting
	values   map[string]string
}

// ConfigPath returns where the pack's settings are kept.
func (at place) ConfigPath() string { return filepath.Join(at.StateDir(), configFile) }

// Settings returns the keys that the pack's config may hold.
func (p *Pack) Settings() map[string]Setting {
	all := maps.Clone(commonSettings)
	for key, s := range p.Manifest.Settings {
		if p.home.standIn && s.StandIn != "" {
			s.Default = s.StandIn
		}
		all[key] = s
	}
	return all
}

// Config reads the pack's settings.
func (p *Pack) Config() (*Config, error) {
	c, err := p.readConfig()
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		if _, err := c.check(key, c.values[key]); err != nil {
			return nil, fmt.Errorf("%s: %w. To remove it, run: %s", p.ConfigPath(), err, p.Command("config", "--unset", key))
		}
	}
	if err := p.checkOverrides(map[string]string{settingProfiles: c.values[settingProfiles]}); err != nil {
		return nil, fmt.Errorf("%s: %w. To remove it, run: %s", p.ConfigPath(), err, p.Command("config", "--unset", settingProfiles))
	}
	return c, nil
}

func (p *Pack) readConfig() (*Config, error) {
	c := &Config{settings: p.Settings(), values: map[string]string{}}
	if p.IsSealed() {
		return c, nil
	}
	var doc jsontext.Value
	_, err := p.state().read(configFile, &doc)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c.flatten("", doc)
	delete(c.values, "format")
	return c, nil
}

func (c *Config) flatten(prefix string, doc jsontext.Value) {
	for name, v := range fixtures.Members(doc) {
		switch key := prefix + name; {
		case v.Kind() == 'n':
		case c.settings[key].Type == "json":
			c.values[key] = string(v)
		case v.Kind() == '{':
			c.flatten(key+".", v)
		default:
			c.values[key] = fixtures.Text(v)
		}
	}
}

func (c *Config) check(key, text string) (jsontext.Value, error) {
	s, ok := c.settings[key]
	if !ok {
		return nil, fmt.Errorf("%q is not a setting of this pack, which has %s", key, strings.Join(slices.Sorted(maps.Keys(c.settings)), ", "))
	}
	v, err := s.parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return v, nil
}

// Lookup returns a setting's value, or its default, and whether the user set it.
func (c *Config) Lookup(key string) (value string, set bool) {
	if value, set = c.values[key]; set {
		return value, true
	}
	return c.settings[key].Default, false
}

// String returns a setting's value or its default.
func (c *Config) String(key string) string {
	value, _ := c.Lookup(key)
	return value
}

// Bool returns a setting of that type.
func (c *Config) Bool(key string) bool { return strings.EqualFold(c.String(key), "true") }

// Int returns a setting of that type, or 0 if it has no value.
func (c *Config) Int(key string) int64 {
	n, _ := strconv.ParseInt(c.String(key), 10, 64)
	return n
}

// Duration returns a setting of that type, or 0 if it has no value.
func (c *Config) Duration(key string) time.Duration {
	d, _ := time.ParseDuration(c.String(key))
	return d
}

// Configure sets keys for a person, all or none. An empty value unsets its key.
func (p *Pack) Configure(ctx context.Context, values map[string]string) error {
	unlock, err := vault.Lock(ctx, p.ConfigPath()+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	c, err := p.readConfig()
	if err != nil {
		return err
	}
	for key, text := range values {
		if _, stored := c.values[key]; text == "" && (stored || c.settings[key].Type != "") {
			delete(c.values, key)
		} else if _, err := c.check(key, text); err != nil {
			return err
		} else {
			c.values[key] = text
		}
	}
	if err := p.checkOverrides(values); err != nil {
		return err
	}
	data, err := encode(c.nest(""))
	if err != nil {
		return err
	}
	return vault.WriteFile(p.ConfigPath(), data)
}

// ConfigureByTool is Configure for an MCP tool, which may set only the keys
// that the pack marks for it.
func (p *Pack) ConfigureByTool(ctx context.Context, values map[string]string) error {
	for key := range values {
		if !p.Manifest.Settings[key].Tool {
			return fmt.Errorf("only a person can change %s: %s", key, p.Command("config", key, "VALUE"))
		}
	}
	return p.Configure(ctx, values)
}

// nest turns dotted keys into objects. It keeps what it cannot check as text,
// so that mending one key loses no other.
func (c *Config) nest(prefix string) map[string]jsontext.Value {
	doc := map[string]jsontext.Value{}
	if prefix == "" {
		doc["format"] = strconv.AppendInt(nil, fixtures.Format, 10)
	}
	for key, text := range c.values {
		rest, ok := strings.CutPrefix(key, prefix)
		if !ok {
			continue
		}
		// Nothing here can fail to encode: it is all strings and valid JSON.
		if name, _, deeper := strings.Cut(rest, "."); deeper {
			doc[name], _ = json.Marshal(c.nest(prefix+name+"."), json.Deterministic(true))
		} else if doc[name], _ = c.check(key, text); doc[name] == nil {
			doc[name], _ = jsontext.AppendQuote(nil, text)
		}
	}
	return doc
}
