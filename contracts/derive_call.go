package contracts

import (
	"cmp"
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// acceptStyle takes in how the traffic calls the operation. A variant keeps its
// dialect, or its lack of one, since that decides which traffic is its own.
func (v *Variant) acceptStyle(seen *fixtures.CallStyle) {
	if seen == nil {
		return
	}
	if v.Call.Is("") {
		seen = &fixtures.CallStyle{Slashes: seen.Slashes, Static: seen.Static}
		if !seen.Slashes && !seen.Static {
			return
		}
	}
	v.Call = v.Call.Join(seen)
}

// leaveToDialect makes optional the arguments that the variant fills in by
// itself, and each object that this leaves with nothing to ask for.
func (v *Variant) leaveToDialect(t *Type, at fixtures.Path) (changed bool) {
	for _, f := range t.Fields {
		field := at.Field(f.Name)
		// These were only seen empty, and a call does as well without them.
		empty := !v.Call.Is("") && len(at) == 1 && f.Type.Kind == TypeRaw && (f.Name == "variables" || f.Name == "params")
		if v.Fills(field) || empty {
			f.Type.Optional, changed = true, true
		} else if v.leaveToDialect(f.Type, field) {
			changed = true
		}
	}
	required := slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Type.Optional })
	if changed && !required && len(at) > 0 && !v.Call.Is("") {
		t.Optional = true
	}
	return changed
}

// Fills reports whether a place in the request, such as body.method or a
// GraphQL document, names the operation, so that the variant fills it in.
func (v *Variant) Fills(at fixtures.Path) bool {
	if v.IsGraphQL() && len(at) == 2 {
		return at[1].Name == "operationName" || at[1].Name == "query" && v.GraphQL != ""
	}
	return v.Call.Fills(at)
}

// Calls splits an exchange as the variant's own traffic is split.
func (v *Variant) Calls(e *har.Exchange) []fixtures.Call {
	style := cmp.Or(v.Call, &fixtures.CallStyle{})
	switch {
	case style.Dialect == "":
		return []fixtures.Call{fixtures.Whole(e)}
	case style.Selector == nil:
		return fixtures.Split(e, "")
	}
	return fixtures.Split(e, fixtures.Selector(style.Selector.String()))
}

// servesNoOne reports whether nothing is known to rest on the checked operation.
// A person who declares the result of a static file has it checked in full.
func (ch *Checked) servesNoOne() bool {
	return ch.Contract.Effect == Read && ch.Contract.Result == nil
}
