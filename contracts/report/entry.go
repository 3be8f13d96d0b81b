package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A level is how an entry bears on the result, in SARIF's words.
type level string

const (
	levelError   level = "error" // a verify passes if, and only if, no entry has it
	levelWarning level = "warning"
	levelNote    level = "note"
)

// What a report can say beside findings. They are no rules of drift, and cannot be ignored.
const (
	nothingChecked  contracts.Rule = "NOTHING_CHECKED"
	operationUnseen contracts.Rule = "OPERATION_UNSEEN"
	writeBlocked    contracts.Rule = "WRITE_BLOCKED"
	ignoreExpired   contracts.Rule = "IGNORE_EXPIRED"
)

// An entry is one thing that a report says. Its text is inert.
type entry struct {
	contracts.Finding
	level level
	// remark is the whole message of an entry that is not a finding.
	remark string
}

// entries returns all that a report says, for the formats that list things with a level and a place.
func entries(r *pack.Report, o Options) []entry {
	var list []entry
	add := func(f contracts.Finding, l level, remark string) {
		list = append(list, entry{inertFinding(f), l, inert(remark)})
	}
	manifest := filepath.Join(r.Pack.Ref(), "pack.json")
	about := func(rule contracts.Rule, operation string) contracts.Finding {
		return r.Pack.Advise(contracts.Findings{{Rule: rule, Severity: contracts.Info, Operation: operation}})[0]
	}
	if Judge(r, o) == NothingChecked {
		add(contracts.Finding{Rule: nothingChecked, File: manifest, Line: 1}, levelError, verdict(r, o))
	}
	for _, f := range r.Findings {
		if f.File == "" {
			f.File, f.Line = manifest, 1
		}
		add(f, levelOf(f, o), "")
	}
	for _, name := range r.Unseen {
		l, text := levelNote, name+" was not checked: "+whyUnseen(r, name)
		if o.RequireAll {
			l, text = levelError, text+" (--require-all)"
		}
		add(about(operationUnseen, name), l, text)
	}
	for _, name := range r.Blocked {
		add(about(writeBlocked, name), levelWarning, name+" is blocked until the drift that it depends on is mended")
	}
	for _, ig := range r.Expired {
		f := contracts.Finding{Rule: ignoreExpired, File: manifest, Line: lineWith(manifest, ig.Expires), Field: scopeOf(ig)}
		add(f, levelWarning, "an ignore has expired: "+expiry(ig))
	}
	return list
}

func levelOf(f contracts.Finding, o Options) level {
	switch {
	case f.Severity == contracts.Breaking, f.Severity == contracts.Warning && o.Strict:
		return levelError
	case f.Severity == contracts.Warning:
		return levelWarning
	}
	return levelNote
}

// headline is the entry in one line.
func (e entry) headline() string {
	if e.Rule == contracts.RouteAdded {
		return fmt.Sprintf("%s: %s has no contract", e.Rule, e.Route)
	}
	return cmp.Or(e.remark, e.String())
}

// message is the headline, and under it the route and the next step.
func (e entry) message() string {
	text := e.headline()
	if e.Route != "" && e.Rule != contracts.RouteAdded {
		text += "\nroute: " + e.Route
	}
	if e.Next != "" {
		text += "\nnext: " + e.Next
	}
	if e.Otherwise != "" {
		text += "\nor, " + meaningOf(e.Otherwise) + ": " + e.Otherwise
	}
	return text
}

func whyUnseen(r *pack.Report, operation string) string {
	return cmp.Or(r.Notes[operation], "the traffic has no call of it")
}

// scopeOf words what an ignore covers.
func scopeOf(ig contracts.Ignore) string {
	text := string(ig.Rule)
	if ig.Field != nil {
		text += " at " + ig.Field.String()
	}
	if ig.Route != (fixtures.Route{}) {
		text += " on " + ig.Route.String()
	}
	return inert(text)
}

func expiry(ig contracts.Ignore) string {
	return inert(fmt.Sprintf("%s ended on %s (%s)", scopeOf(ig), ig.Expires, ig.Reason))
}

// packName is the pack's name without the folders that lead to it.
func packName(r *pack.Report) string { return inert(filepath.Base(r.Pack.Ref())) }

// having returns the entries that keep accepts.
func having(list []entry, keep func(entry) bool) []entry {
	return slices.DeleteFunc(slices.Clone(list), func(e entry) bool { return !keep(e) })
}
