package openapi

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// Limits on one answer. References can make a small schema a vast tree, so it
// is written out level by level until one is reached; what lies deeper is not checked.
const (
	maxPlaces     = 2000
	maxDepth      = 32
	maxSeenPlaces = 200_000 // of a shape that was exported, and so was once written out
	maxSeenDepth  = 1000
)

// A shapeLine is one line of a shape that is being made.
type shapeLine struct {
	path     fixtures.Path
	term     *term
	optional bool
	parent   *shapeLine
	object   *record // if its members are written below it
}

// repeats returns the ancestor whose members are those of object.
func (p *shapeLine) repeats(object *record) *shapeLine {
	for up := p.parent; up != nil && object != nil; up = up.parent {
		if up.object == object {
			return up
		}
	}
	return nil
}

// shape returns the shape of an answer, and whether a limit cut it short.
func (r *resolver) shape(root *term) (s *fixtures.Shape, cut bool, err error) {
	lines := map[string]string{}
	places, depth := maxPlaces, maxDepth
	queue := []*shapeLine{{path: fixtures.Path{}, term: root}}
	for i, start := 0, r.work; i < len(queue); i++ {
		p := queue[i]
		if places == maxPlaces && r.work-start > maxValueWork && p.term != nil {
			p.term, cut = &term{schema: &schema{}}, true
		}
		o, err := r.outline(p.term)
		if err != nil {
			return nil, false, err
		}
		line, seen := lineOf(o, p.optional || o.writeOnly && p.isField())
		if seen && i == 0 {
			places, depth = maxSeenPlaces, maxSeenDepth
		}
		below := p.children(o, seen)
		if up := p.repeats(o.object); up != nil && o.is(fixtures.Object) {
			line += ", same as " + up.path.String()
		}
		r.spend(len(below) + len(p.path))
		if len(below) > 0 && i > 0 && (len(queue)+len(below) > places || len(p.path) >= depth) {
			cut, below = true, nil
		}
		if p.term != nil || i == 0 {
			lines[p.path.String()] = line
		} else {
			lines[p.path.String()] = "" // it only marks an object as a map
		}
		if !seen {
			if err := r.caseLines(lines, p.path, o, below); err != nil {
				return nil, false, err
			}
		}
		queue = append(queue, below...)
	}
	text, err := json.Marshal(lines, lenient)
	if err != nil {
		return nil, false, err
	}
	s = &fixtures.Shape{}
	return s, cut, decode(text, s)
}

func (p *shapeLine) isField() bool {
	return len(p.path) > 0 && p.path[len(p.path)-1].Into == fixtures.IntoField
}

// children returns the places below p. seen says that its outline came from traffic.
func (p *shapeLine) children(o *outline, seen bool) []*shapeLine {
	var below []*shapeLine
	add := func(step fixtures.Step, t *term, optional bool) {
		below = append(below, &shapeLine{path: p.path.Then(step), term: t, optional: optional, parent: p})
	}
	if o.items != nil && o.is(fixtures.Array) && (!seen || !o.items.isBlank()) {
		add(fixtures.Step{Into: fixtures.IntoItems}, o.items, false)
	}
	if o.inner != nil && o.is(fixtures.String) && seen {
		add(fixtures.Step{Into: fixtures.IntoJSON}, o.inner, false)
	}
	if !o.is(fixtures.Object) || p.repeats(o.object) != nil {
		return below
	}
	var entries *term
	named, dataKeys := 0, false
	if p.object = o.object; o.object != nil {
		entries = o.object.entries
		for _, name := range o.object.names() {
			// Traffic is recorded without a name that looks like data, so it would seem to be gone.
			if !seen && redact.IsDataKey(name) {
				dataKeys = true
				continue
			}
			named++
			add(fixtures.Step{Name: name}, o.object.field(name), !o.object.required[name])
		}
	}
	if dataKeys {
		entries = nil
	}
	if entries != nil || named == 0 && !seen {
		add(fixtures.Step{Into: fixtures.IntoEntries}, entries, false)
	}
	return below
}

// isBlank reports whether t is what the items of a list that was always empty are exported as.
func (t *term) isBlank() bool {
	s := t.schema
	return s != nil && s.Seen == "" && s.Ref == "" && s.Type == nil && len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) == 0
}

// names returns the fields that are described or required.
func (rec *record) names() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(sortedKeys(rec.fields), sortedKeys(rec.required)))))
}

func (rec *record) field(name string) *term {
	if t := rec.fields[name]; t != nil {
		return t
	}
	if rec.entries != nil {
		return rec.entries
	}
	return &term{schema: &schema{}}
}

// lineOf returns the counts of a place, and whether they are those of traffic.
// Such counts stand only while the schema beside them has not been edited.
func lineOf(o *outline, optional bool) (line string, seen bool) {
	kinds := slices.Clone(o.kinds)
	if kinds != nil && o.nullable {
		kinds = append(kinds, fixtures.Null)
	}
	if counted := parseCounts(o.seen); counted != nil && agrees(counted, kinds) && (counted.Absent() > 0) == optional {
		return countsOf(counted), true
	}
	if kinds == nil {
		kinds = jsonKinds
	}
	var parts []string
	for _, k := range sortedKinds(kinds) {
		if k == fixtures.File {
			k = fixtures.String
		}
		parts = append(parts, fmt.Sprint(k, " ", fixtures.Declared))
	}
	if optional {
		parts = append(parts, fmt.Sprint("absent ", fixtures.Declared))
	}
	return strings.Join(parts, ", "), false
}

func parseCounts(line string) *fixtures.Shape {
	if line == "" {
		return nil
	}
	s := &fixtures.Shape{}
	if text, err := json.Marshal(map[string]string{"$": line}, lenient); err != nil || decode(text, s) != nil {
		return nil
	}
	return s
}

// agrees reports whether counts are those that a schema of these kinds was written from.
func agrees(counted *fixtures.Shape, kinds []fixtures.Kind) bool {
	types := counted.Types()
	if kinds == nil || types == nil {
		return kinds == nil && types == nil
	}
	if counted.Count(fixtures.Null) > 0 {
		types = append(types, fixtures.Null)
	}
	var stated []fixtures.Kind
	for _, k := range kinds {
		if k.Type() == fixtures.String && k != fixtures.String && k != counted.StringFormat() {
			return false
		}
		stated = append(stated, k.Type())
	}
	return slices.Equal(sortedKinds(types), sortedKinds(stated))
}

// sameCounts reports whether two shapes have the same places with the same counts.
func sameCounts(a, b *fixtures.Shape) bool {
	lines := func(s *fixtures.Shape) map[string]string {
		all := map[string]string{}
		for at, below := range s.All() {
			all[at.String()] = countsOf(below)
		}
		return all
	}
	return maps.Equal(lines(a), lines(b))
}
