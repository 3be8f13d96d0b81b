package pack

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/settings"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A Setting declares one key of a pack's config.json.
type Setting struct {
	// Type is string, bool, int, decimal, duration or json.
	Type    string `json:"type"`
	About   string `json:"about"`
	Default string `json:"default,omitzero"`
	// StandIn is the made-up default in the stand-in home.
	StandIn string `json:"stand_in,omitzero"`
	// Pattern, for a string or a number, is a regular expression that the whole value must match.
	Pattern string `json:"pattern,omitzero"`
	// Tool lets an MCP tool set it. A limit never has this.
	Tool bool `json:"tool,omitzero"`
	// Personal keeps its value out of listings.
	Personal bool `json:"personal,omitzero"`
	// Since is the format of config.json that first had the key, if not the first.
	Since int `json:"since,omitzero" since:"2"`
}

// The settings that every pack has.
const (
	SettingTimeout   = settings.Timeout
	SettingMaxBody   = settings.MaxBody
	SettingMaxResult = settings.MaxResult
	SettingPersonal  = settings.Personal
	SettingTransport = settings.Transport
	SettingBrowser   = settings.Browser
	SettingAttach    = settings.Attach
	SettingPlainHTTP = settings.PlainHTTP
	SettingProxy     = settings.Proxy
	settingEndpoints = settings.Endpoints
	settingProfiles  = settings.Profiles
)

// A Config is the user's settings for one pack, as they stood when read. Every
// value in it has been checked against its [Setting].
type Config struct {
	file *settings.File
}

// ConfigPath returns where the pack's settings are kept.
func (at location) ConfigPath() string { return filepath.Join(at.StateDir(), settings.FileName) }

// Settings returns the keys that the pack's config may hold.
func (p *Pack) Settings() map[string]Setting {
	declared := p.declared()
	all := make(map[string]Setting, len(declared))
	for key, s := range declared {
		all[key] = Setting(s)
	}
	return all
}

func (p *Pack) declared() map[string]settings.Setting {
	own := make(map[string]settings.Setting, len(p.Manifest.Settings))
	for key, s := range p.Manifest.Settings {
		own[key] = settings.Setting(s)
	}
	return settings.Declared(own, p.home.standIn)
}

// Config reads the pack's settings.
func (p *Pack) Config() (*Config, error) {
	file, err := p.readConfig()
	if err != nil {
		return nil, err
	}
	key, err := file.Check()
	if err == nil {
		key = settingProfiles
		profiles, _ := file.Lookup(key)
		err = p.checkOverrides(map[string]string{key: profiles})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w. To remove it, run: %s", p.ConfigPath(), err, p.Command("config", "--unset", key))
	}
	return &Config{file: file}, nil
}

func (p *Pack) readConfig() (*settings.File, error) {
	if p.IsSealed() {
		return settings.New(p.declared()), nil
	}
	return settings.Read(p.state(), p.declared())
}

// Lookup returns a setting's value, or its default, and whether the user set it.
func (c *Config) Lookup(key string) (value string, set bool) {
	return c.file.Lookup(key)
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
	file, err := p.readConfig()
	if err != nil {
		return err
	}
	for key, text := range values {
		if err := file.Set(key, text); err != nil {
			return err
		}
	}
	if err := p.checkOverrides(values); err != nil {
		return err
	}
	data, err := file.Encode()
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
