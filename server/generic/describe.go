package generic

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/internal/writeback"
)

const (
	maxSummary = 300
	maxNamed   = 12  // fields of one object that a description names
	maxOutline = 500 // bytes of the outline of a result
	maxSources = 4   // arguments whose sources a description names
	// An object of up to maxWrapper fields is looked through, as it may only wrap what matters.
	maxWrapper = 3
)

// plumbing holds the path words that say nothing of what a route is about.
var plumbing = []string{"api", "apis", "rest", "public", "internal", "ajax", "json"}

// toolset returns the first meaningful word of a route's path.
func toolset(route fixtures.Route) string {
	for segment := range strings.SplitSeq(route.Path, "/") {
		if strings.Contains(segment, "{") || fixtures.IsVersion(segment) {
			continue
		}
		if word := strings.Join(redact.Words(strings.TrimSuffix(segment, ".json")), "_"); word != "" && !slices.Contains(plumbing, word) {
			return word
		}
	}
	return "root"
}

// A listing is what is known of an operation, from which its tool is described.
type listing struct {
	contract *contracts.Contract
	hints    []upstream.Hint
	// target is nil unless the tool takes the edits of a traced contract.
	target *writeback.Target
	// recorded returns the shape of the recorded values of an argument, or nil.
	recorded func(arg fixtures.Path) *fixtures.Shape
}

var removingVerbs = strings.Fields("delete remove clear cancel destroy drop erase purge reset revoke discard")

// destructive reports whether a write may take something away, and not only add.
func (l listing) destructive() bool {
	route := l.contract.Active().Route
	removes := slices.ContainsFunc(redact.Words(route.Path+" "+route.Tag), func(word string) bool { return slices.Contains(removingVerbs, word) })
	replaces := slices.Contains([]string{http.MethodDelete, http.MethodPut, http.MethodPatch}, route.Method)
	return removes || replaces || l.target != nil
}

func (l listing) description() string {
	c, v := l.contract, l.contract.Active()
	text := fmt.Sprintf("%s %s on %s", v.Route.Method, v.Route.Path, v.Route.Host)
	if v.IsGraphQL() {
		text += ", GraphQL operation " + v.Route.Tag
	} else if v.Call != nil && v.Route.Tag != "" {
		text += ", call " + v.Route.Tag
	}
	text += "."
	if summary := redact.Clean(c.Summary, maxSummary); summary != "" {
		text += " " + strings.TrimSuffix(summary, ".") + "."
	}
	if len(c.Needs) > 0 {
		text += " Checks " + strings.Join(c.Needs, " and ") + " first."
	} else if c.Effect.Gated() && traced(c) {
		text += " It has no live check: no read comes first that could notice a change in the service."
	}
	if l.takesChanges() {
		text += " To edit what " + l.target.Read + " returns, give only the new values, in changes."
	}
	text += l.sources()
	if returns := returned(c); returns != "" {
		text += " Returns " + returns + "."
	}
	return redact.Clean(text, 6*maxSummary)
}

func (l listing) takesChanges() bool { return l.target != nil && l.target.TakesChanges() }

// sources says which tools give the ids that the caller must supply.
func (l listing) sources() string {
	var text string
	named := 0
	for _, h := range l.hints {
		if h.Source == "" || h.Filled || l.isEchoed(h) || named == maxSources {
			continue
		}
		text += fmt.Sprintf(" %s is %s.", h.Arg, source(h))
		named++
	}
	return text
}

// isEchoed reports whether an argument is deep in the edited object, and comes from that object.
func (l listing) isEchoed(h upstream.Hint) bool {
	return l.target != nil && h.Source == l.target.Read && len(h.Arg) > len(l.target.Body)+1
}

func source(h upstream.Hint) string {
	if len(h.Field) == 0 {
		return "the result of " + h.Source
	}
	return fmt.Sprintf("%s from %s", h.Field, h.Source)
}

func returned(c *contracts.Contract) string {
	if t := c.ResultType(); t != nil && traced(c) {
		return nestedOutline(t)
	} else if t != nil {
		return outline(t)
	}
	switch c.Active().Returns {
	case contracts.ReturnsBytes:
		return "text or a file"
	case contracts.ReturnsEmpty:
		return "nothing"
	case contracts.ReturnsRedirect:
		return "a redirect, which is not followed"
	default:
		return ""
	}
}

// outline names the top of a type, such as "a list of {id, tags[]}".
func outline(t *contracts.Type) string {
	switch t.Kind {
	case contracts.TypeList, contracts.TypeMap:
		return fmt.Sprintf("a %s of %s", t.Kind, outline(t.Elem))
	case contracts.TypeRaw:
		return "JSON"
	case contracts.TypeObject:
		var names []string
		for _, f := range t.Fields[:min(len(t.Fields), maxNamed)] {
			if f.Type.Kind == contracts.TypeList {
				f.Name += "[]"
			}
			names = append(names, f.Name)
		}
		if len(t.Fields) > maxNamed {
			names = append(names, "…")
		}
		return "{" + strings.Join(names, ", ") + "}"
	default:
		return string(t.Kind)
	}
}

// nestedOutline names what is inside a type's wrappers too, as deep as there is
// room for, such as "{data: {orders: [{id, total}]}}".
func nestedOutline(t *contracts.Type) string {
	if t.IsScalar() || t.Kind == contracts.TypeRaw {
		return outline(t)
	}
	text := sketch(t, 1)
	if deeper := sketch(t, 2); len(deeper) <= maxOutline {
		return deeper
	}
	return redact.Clean(text, 2*maxOutline)
}

// sketch opens so many levels of objects, not counting wrappers.
func sketch(t *contracts.Type, levels int) string {
	switch t.Kind {
	case contracts.TypeList:
		return "[" + sketch(t.Elem, levels) + "]"
	case contracts.TypeMap:
		return "{KEY: " + sketch(t.Elem, levels) + "}"
	case contracts.TypeObject:
	default:
		return "…"
	}
	fields := slices.DeleteFunc(slices.Clone(t.Fields), func(f contracts.Field) bool { return strings.HasPrefix(f.Name, "__") })
	if len(fields) > maxWrapper {
		levels--
	}
	more := len(fields) > maxNamed
	if more {
		slices.SortStableFunc(fields, func(a, b contracts.Field) int { return interest(b) - interest(a) })
		fields = fields[:maxNamed]
	}
	var names []string
	for _, f := range fields {
		switch {
		case levels > 0 && hasFields(f.Type):
			f.Name += ": " + sketch(f.Type, levels)
		case f.Type.Kind == contracts.TypeList:
			f.Name += "[]"
		}
		names = append(names, f.Name)
	}
	if more {
		names = append(names, "…")
	}
	return "{" + strings.Join(names, ", ") + "}"
}

func hasFields(t *contracts.Type) bool {
	return len(t.Fields) > 0 || t.Elem != nil && hasFields(t.Elem)
}

// namingFields are what a thing is known by.
var namingFields = strings.Fields("id name title label status state type path")

// interest ranks the fields of an object that has too many to name.
func interest(f contracts.Field) int {
	switch {
	case slices.Contains(namingFields, f.Name):
		return 2
	case redact.IsIDName(f.Name) || hasFields(f.Type):
		return 1
	}
	return 0
}
