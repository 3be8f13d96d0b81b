package contracts

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// An Ignore turns the findings of one rule, on a route or a field, into mere
// information until a date. They then neither fail a verify nor block a write.
type Ignore struct {
	Rule  Rule           `json:"rule"`
	Route fixtures.Route `json:"route,omitzero"`
	// Field also covers what lies below it.
	Field   fixtures.Path `json:"field,omitzero"`
	Reason  string        `json:"reason"`
	Expires string        `json:"expires"` // its last day, in UTC, as 2026-01-31
}

// Ignores is a pack's list of them.
type Ignores []Ignore

// Validate reports an entry that is too wide, has no reason or never expires.
func (list Ignores) Validate() error {
	for i, ig := range list {
		var err error
		switch _, badDate := time.Parse(time.DateOnly, ig.Expires); {
		case !slices.ContainsFunc(Rules(), func(r RuleInfo) bool { return r.ID == ig.Rule }):
			err = fmt.Errorf("%q is not a rule: see kalka contracts verify --help", ig.Rule)
		case ig.Route == fixtures.Route{} && ig.Field == nil:
			err = errors.New(`give a "route", a "field" or both`)
		case strings.TrimSpace(ig.Reason) == "":
			err = errors.New(`give a "reason"`)
		case badDate != nil:
			err = errors.New(`give "expires", a date such as 2026-01-31`)
		}
		if err != nil {
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	return nil
}

func (ig Ignore) expired(now time.Time) bool { return now.UTC().Format(time.DateOnly) > ig.Expires }

// Expired returns the entries that no longer apply.
func (list Ignores) Expired(now time.Time) Ignores {
	return slices.DeleteFunc(slices.Clone(list), func(ig Ignore) bool { return !ig.expired(now) })
}

// Apply lowers a finding that an entry covers, and reports whether one does.
func (list Ignores) Apply(f *Finding, now time.Time) bool {
	for _, ig := range list {
		if ig.Rule == f.Rule && !ig.expired(now) && ig.covers(f) {
			f.Severity, f.Ignored = Info, fmt.Sprintf("%s, until %s", redact.Clean(ig.Reason, 200), ig.Expires)
			return true
		}
	}
	return false
}

func (ig Ignore) covers(f *Finding) bool {
	if route, _ := fixtures.ParseRoute(f.Route); ig.Route != (fixtures.Route{}) && route.Key() != ig.Route.Key() {
		return false
	}
	field, err := fixtures.ParsePath(f.Field)
	_, below := field.CutPrefix(ig.Field)
	return ig.Field == nil || err == nil && below
}
