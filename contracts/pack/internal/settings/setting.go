// Package settings declares, checks and stores the keys of a pack's config.json.
package settings

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// A Setting declares one key. The exported pack.Setting converts to it, and
// describes its fields.
type Setting struct {
	Type, About, Default, StandIn, Pattern string
	Tool, Personal                         bool
	Since                                  int
}

// The keys that every pack has.
const (
	Timeout   = "timeout"
	MaxBody   = "max_body"
	MaxResult = "max_result"
	Personal  = "results.personal"
	Transport = "transport"
	Browser   = "browser.path"
	Attach    = "browser.attach"
	Endpoints = "endpoints"
	Profiles  = "profiles"
	PlainHTTP = "plain_http"
	Proxy     = "proxy"
)

var common = map[string]Setting{
	Timeout:   {Type: "duration", Default: "30s", About: "How long one request may take, answer included."},
	MaxBody:   {Type: "int", Default: "16777216", Pattern: `[1-9]\d{2,}`, About: "The most bytes read of one answer (at least 100)."},
	MaxResult: {Type: "int", Default: "40000", Pattern: `[1-9]\d{2,}`, About: "The most bytes of JSON that a generic tool returns (at least 100)."},
	Personal:  {Type: "string", Default: "mask", Pattern: "mask|show", Since: 2, About: "Whether a generic tool's results mask or show personal values. Secrets are always masked."},
	Transport: {Type: "string", Default: "http", Pattern: "http|chrome", About: "How requests are sent: http for kalka's own connections, or chrome for a logged-in tab."},
	Browser:   {Type: "string", About: "The browser to run, if not the first that kalka finds."},
	Attach:    {Type: "string", About: "A running Chrome to send from: its debugging address on this machine, or its profile folder."},
	PlainHTTP: {Type: "string", Since: 2, Pattern: `[\w.:/\[\], -]*`, About: "Hosts to call without TLS, each with its port, between commas. Anyone on the network between can read the session."},
	Proxy:     {Type: "string", Since: 2, Personal: true, Pattern: `(https?|socks5h?)://[^\s/]+/?`, About: "A proxy for HTTPS requests, such as http://proxy.example:3128."},
	Endpoints: {Type: "json", About: "By operation, the method, base, path and json template to send instead of the pack's."},
	Profiles:  {Type: "json", About: "By profile, the query and headers to lay over the pack's."},
}

var (
	settingKey   = lazyregexp.New(`^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*$`)
	decimalValue = lazyregexp.New(`^-?\d{1,15}(\.\d{1,15})?$`)
)

// Validate checks a setting that a manifest declares.
func Validate(key string, s Setting) error {
	if _, taken := common[key]; taken || key == "format" || !settingKey.MatchString(key) {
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
		if _, err := Parse(s, text); err != nil {
			return err
		}
	}
	return nil
}

// patterns has each pattern that has been compiled. The settings are read, and so
// checked, several times for each call to a service.
var patterns = struct {
	sync.Mutex
	byText map[string]*regexp.Regexp
}{byText: map[string]*regexp.Regexp{}}

func compiled(pattern string) *regexp.Regexp {
	patterns.Lock()
	defer patterns.Unlock()
	if patterns.byText[pattern] == nil {
		patterns.byText[pattern] = regexp.MustCompile(`^(?:` + pattern + `)$`)
	}
	return patterns.byText[pattern]
}

// Parse returns the JSON under which a value is stored. Its error does not repeat the value.
func Parse(s Setting, text string) (jsontext.Value, error) {
	if s.Pattern != "" && !compiled(s.Pattern).MatchString(text) {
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

// Declared returns a pack's own settings with those that every pack has. With
// standIn, the made-up defaults take the place of the real ones.
func Declared(own map[string]Setting, standIn bool) map[string]Setting {
	all := make(map[string]Setting, len(common)+len(own))
	maps.Copy(all, common)
	for key, s := range own {
		if standIn && s.StandIn != "" {
			s.Default = s.StandIn
		}
		all[key] = s
	}
	return all
}
