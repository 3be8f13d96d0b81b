package pack

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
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
}

// The settings that every pack has.
const (
	SettingTimeout   = "timeout"
	SettingMaxBody   = "max_body"
	SettingMaxResult = "max_result"
	SettingTransport = "transport"
	SettingBrowser   = "browser.path"
	SettingAttach    = "browser.attach"
	settingEndpoints = "endpoints"
	settingProfiles  = "profiles"
)

var commonSettings = map[string]Setting{
	SettingTimeout:   {Type: "duration", Default: "30s", About: "How long one request may take, answer included."},
	SettingMaxBody:   {Type: "int", Default: "16777216", Pattern: `[1-9]\d{2,}`, About: "The most bytes read of one answer (at least 100)."},
	SettingMaxResult: {Type: "int", Default: "40000", Pattern: `[1-9]\d{2,}`, About: "The most bytes of JSON that a generic tool returns (at least 100)."},
	SettingTransport: {Type: "string", Default: "http", Pattern: "http|chrome", About: "How requests are sent: http for kalka's own connections, or chrome for a logged-in tab."},
	SettingBrowser:   {Type: "string", About: "The browser to run, if not the first that kalka finds."},
	SettingAttach:    {Type: "string", About: "A running Chrome to send from: its debugging address on this machine, or its profile folder."},
	settingEndpoints: {Type: "json", About: "By operation, the method, base, path and json template to send instead of the pack's."},
	settingProfiles:  {Type: "json", About: "By profile, the query and headers to lay over the pack's."},
}

var (
	settingKey   = lazyregexp.New(`^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*$`)
	decimalValue = lazyregexp.New(`^-?\d{1,15}(\.\d{1,15})?$`)
)

func (s Setting) validate(key string) error {
	if _, common := commonSettings[key]; common || key == "format" || !settingKey.MatchString(key) {
		return errors.New("name it in lower case, with dots between its parts, and unlike the settings that every pack has")
	}
	if !slices.Contains([]string{"string", "bool", "int", "decimal", "duration", "json"}, s.Type) {
		return errors.New("its type is string, bool, int, decimal, duration or json")
	}
	if _, err := syntax.Parse(s.Pattern, syntax.Perl); err != nil {
		return err
	}
	for _, text := range []string{s.Default, s.StandIn} {
		if text == "" {
			continue
		}
		if _, err := s.parse(text); err != nil {
			return err
		}
	}
	return nil
}

// parse returns the JSON under which a value is stored. Its error does not repeat the value.
func (s Setting) parse(text string) (jsontext.Value, error) {
	if s.Pattern != "" && !regexp.MustCompile(`^(?:`+s.Pattern+`)$`).MatchString(text) {
		return nil, fmt.Errorf("it must match %s. %s", s.Pattern, s.About)
	}
	switch s.Type {
	case "bool":
		if text = strings.ToLower(text); text != "true" && text != "false" {
			return nil, errors.New("write true or false")
		}
		return jsontext.Value(text), nil
	case "int":
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, errors.New("write a whole number")
		}
		return strconv.AppendInt(nil, n, 10), nil
	case "json":
		if !jsontext.Value(text).IsValid() {
			return nil, errors.New("write valid JSON")
		}
		return jsontext.Value(text), nil
	case "decimal":
		if !decimalValue.MatchString(text) {
			return nil, errors.New("write a number with a point, such as 1500.50")
		}
	case "duration":
		if d, err := time.ParseDuration(text); err != nil || d <= 0 {
			return nil, errors.New("write a time above zero with its unit, such as 30s or 2m")
		}
	}
	return jsontext.AppendQuote(nil, text)
}
