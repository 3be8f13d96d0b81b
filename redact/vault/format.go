package vault

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	firstFormat   = 1
	formatVersion = 2
	maxFileSize   = 16 << 20
)

// file is a vault on disk. Its types stand apart from the exported ones,
// which refuse to encode their values.
type file struct {
	Format   int                 `json:"format"`
	Values   map[string]string   `json:"values,omitempty"`
	Hosts    map[string]fileHost `json:"hosts,omitempty"`
	Cookies  []fileCookie        `json:"cookies,omitempty"`
	Defaults map[string]string   `json:"defaults,omitempty"`
}

type fileHost struct {
	Headers map[string]string `json:"headers,omitempty"`
	Query   map[string]string `json:"query,omitempty"`
}

type fileCookie struct {
	Name     string    `json:"name"`
	Value    string    `json:"value"`
	Domain   string    `json:"domain"`
	Path     string    `json:"path"`
	HostOnly bool      `json:"host_only,omitzero"`
	Expires  time.Time `json:"expires,omitzero"`
	Secure   bool      `json:"secure,omitzero"`
	Port     string    `json:"port,omitzero"`
}

// formatOf returns the oldest format that can hold s, so that an earlier release
// goes on reading a vault until it needs more.
func formatOf(s *Secrets) int {
	origins := slices.ContainsFunc(slices.Collect(maps.Keys(s.Hosts)), func(key string) bool { return strings.Contains(key, "://") })
	bound := slices.ContainsFunc(s.Cookies, func(c Cookie) bool { return c.Secure || c.Port != "" })
	if origins || bound || len(s.Defaults) > 0 {
		return formatVersion
	}
	return firstFormat
}

// lastExpiry is the last time that RFC 3339 can spell.
var lastExpiry = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)

func encode(s *Secrets) ([]byte, error) {
	f := file{Format: formatOf(s), Values: s.Values, Defaults: s.Defaults, Hosts: map[string]fileHost{}}
	for name, h := range s.Hosts {
		f.Hosts[name] = fileHost(h)
	}
	for _, c := range s.Cookies {
		if c.Expires = c.Expires.UTC(); c.Expires.After(lastExpiry) {
			c.Expires = lastExpiry
		}
		f.Cookies = append(f.Cookies, fileCookie(c))
	}
	data, err := json.Marshal(f, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		// The encoder's message would quote names.
		return nil, errors.New("an entry is not UTF-8 text or has an impossible date; store binary values as base64")
	}
	if len(data) >= maxFileSize {
		return nil, fmt.Errorf("the secrets take more than %d MiB", maxFileSize>>20)
	}
	return append(data, '\n'), nil
}

// decode parses the vault at path. Its errors quote nothing of data.
func decode(path string, data []byte) (*Secrets, error) {
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, damaged(path, describe(err))
	}
	if head.Format > formatVersion {
		return nil, fmt.Errorf("vault %s has format %d, and this kalka reads up to format %d: upgrade kalka", path, head.Format, formatVersion)
	}
	if head.Format < firstFormat {
		return nil, damaged(path, "no format version")
	}
	// An unknown member would be dropped by the next write.
	var f file
	if err := json.Unmarshal(data, &f, json.RejectUnknownMembers(true)); err != nil {
		return nil, damaged(path, describe(err))
	}
	s := &Secrets{Values: f.Values, Defaults: f.Defaults, Hosts: make(map[string]Host, len(f.Hosts))}
	for name, h := range f.Hosts {
		s.Hosts[name] = Host(h)
	}
	for _, c := range f.Cookies {
		s.Cookies = append(s.Cookies, Cookie(c))
	}
	return s, nil
}

func describe(err error) string {
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Sprintf("invalid JSON at byte %d", e.ByteOffset)
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Sprintf("unexpected content at byte %d", e.ByteOffset)
	}
	return "invalid JSON"
}

func damaged(path, cause string) error {
	return fmt.Errorf("vault %s is damaged (%s) and was left as it is: mend it, or move it away and save the session again", path, cause)
}
