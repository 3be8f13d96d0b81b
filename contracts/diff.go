package contracts

import (
	"fmt"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A differ compares an accepted shape with a new one as if every field were used.
// It runs on every answer, so it words nothing until it has a finding, and the
// paths that it passes down share their memory.
type differ struct {
	was, now *fixtures.Shape // the roots
	// whole covers every accepted shape. It is was, unless there are several.
	whole  *fixtures.Shape
	shapes []*fixtures.Shape
	// question knows what the request explains.
	question *inquiry
	// omitsEmpty says that the service leaves out a collection that is empty.
	omitsEmpty bool
	graphQL    bool
	jsonRPC    bool

	newcomers *newcomers
	within    caseScope
	visited   map[[2]*fixtures.Shape]bool
	sorted    map[string]bool // the places whose cases have been compared
	// outer is the differ for which this one makes a trial. What it has visited and sorted counts here too.
	outer *differ
	difference
}

// A difference is what a differ has found.
type difference struct {
	findings Findings
	excused  []string // the places that differ from the accepted shape, and are no drift
	shown    []string // the known cases that were seen, as in [Finding.Case]
}

func (d *difference) add(other difference) {
	d.findings = append(d.findings, other.findings...)
	d.excused = append(d.excused, other.excused...)
	d.shown = append(d.shown, other.shown...)
}

// compare runs a copy of d on two roots.
func (d differ) compare(was, now *fixtures.Shape) difference {
	d.was, d.now, d.newcomers = was, now, &newcomers{was: was, now: now}
	d.visited, d.sorted = map[[2]*fixtures.Shape]bool{}, map[string]bool{}
	d.value(was, now, make(fixtures.Path, 0, 16))
	return d.difference
}

func (d *differ) report(rule Rule, severity Severity, at fixtures.Path, expected, got string) *Finding {
	d.findings = append(d.findings, Finding{
		Rule: rule, Severity: severity, Field: at.String(), Case: d.within.name, Expected: expected, Got: got,
	})
	return &d.findings[len(d.findings)-1]
}

func (d *differ) excuse(at fixtures.Path) { d.excused = append(d.excused, at.String()) }

// mixed reports whether the traffic may hold answers of another accepted shape too.
func (d *differ) mixed() bool { return len(d.shapes) > 1 }

func (d *differ) value(was, now *fixtures.Shape, at fixtures.Path) {
	if !hasType(was) || now.Present() == 0 {
		return // known only as null, or not shown
	}
	if d.jsonRPC && len(at) == 1 && at.Name() == "id" { // whatever the client chose to send
		d.excuse(at)
		return
	}
	if hasNewKind(was, now) {
		if d.mixed() && newTypes(was, now) != "" && d.whole.At(at) != nil {
			was = d.whole.At(at) // the value may be that of another shape
		}
		if now.Count(fixtures.Null) > 0 && was.Count(fixtures.Null) == 0 {
			d.nulls(was, now, at)
		}
		d.types(was, now, at)
		d.format(was, now, at)
	}
	if was.Count(fixtures.Object) > 0 && now.Count(fixtures.Object) > 0 {
		d.object(d.pooledAs(was, now, at).Object(), now.Object(), at)
	}
	for _, into := range []fixtures.Into{fixtures.IntoItems, fixtures.IntoJSON} {
		if step := (fixtures.Step{Into: into}); now.Step(step) != nil {
			d.value(was.Step(step), now.Step(step), append(at, step))
		}
	}
}

// hasNewKind reports whether now has a kind of value that was lacks. Without one,
// no null, type or format can be new.
func hasNewKind(was, now *fixtures.Shape) bool {
	for k := range now.Kinds() {
		if was.Count(k) == 0 {
			return true
		}
	}
	return false
}

func describeAll(was *fixtures.Shape) string { return was.Describe() + " in " + samples(was.Present()) }

func describeField(s *fixtures.Shape) string {
	return s.Describe() + " in " + share(s.Present(), s.Present()+s.Absent())
}

func (d *differ) nulls(was, now *fixtures.Shape, at fixtures.Path) {
	nulls, total := now.Count(fixtures.Null), now.Present()
	if d.whole.At(at).Count(fixtures.Null) > 0 && d.borrows(was.Present(), nulls, total) {
		return
	}
	if was.Absent() > 0 && was.Absent() < fixtures.Declared {
		return // null and absent are two ways to say that an optional field has no value, unless a spec tells them apart
	}
	reason := d.question.explains(at)
	if isCollection(was) || isPageToken(at) || reason >= fixtures.NotSent {
		d.excuse(at)
		return
	}
	severity := judge(was.Present(), nulls, total)
	if reason != fixtures.Unexplained {
		severity = Warning
	}
	d.report(FieldNowNullable, severity, at, describeAll(was), "null in "+share(nulls, total))
}

// borrows reports whether something that this case never did in before samples,
// and another case does, may be put down to chance or to that other.
func (d *differ) borrows(before, hits, after int) bool {
	return d.mixed() || d.within.name != "" && !beyondChance(before, hits, after)
}

func (d *differ) types(was, now *fixtures.Shape, at fixtures.Path) {
	got := newTypes(was, now)
	switch {
	case got == "":
	case onlySpelling(was, now), isReference(was, now) && d.question.expandsOtherwise(at):
		d.excuse(at)
	default:
		d.report(FieldTypeChanged, Breaking, at, describeAll(was), got)
	}
}

func (d *differ) format(was, now *fixtures.Shape, at fixtures.Path) {
	format, off := offFormat(was, now)
	if off == 0 {
		return
	}
	before, after := was.CountType(fixtures.String), now.CountType(fixtures.String)
	if _, offWhole := offFormat(d.whole.At(at), now); offWhole == 0 && d.borrows(before, off, after) {
		return
	}
	got := fmt.Sprintf("a string that is no %s in %s", format, share(off, after))
	d.report(FieldFormatChanged, judge(before, off, after), at, describeAll(was), got)
}

// newTypes describes the JSON types that now has and was lacks, or returns "".
func newTypes(was, now *fixtures.Shape) string {
	for k := range now.Kinds() {
		if k != fixtures.Null && was.Count(k) == 0 && was.CountType(k.Type()) == 0 {
			return describeType(now, k.Type())
		}
	}
	return ""
}

// isReference reports whether one shape is an object, and the other could be its id.
func isReference(a, b *fixtures.Shape) bool {
	isID := func(s *fixtures.Shape) bool { return s.CountType(fixtures.String)+s.Count(fixtures.Integer) > 0 }
	return a.Count(fixtures.Object) > 0 && isID(b) || b.Count(fixtures.Object) > 0 && isID(a)
}

func describeType(s *fixtures.Shape, t fixtures.Kind) string {
	name := t
	if t == fixtures.Number && s.Count(fixtures.Number) == 0 {
		name = fixtures.Integer
	}
	return fmt.Sprintf("%s in %s", name, share(s.CountType(t), s.Present()))
}

// offFormat returns the format that all of was's strings had, and how many of
// now's lack it. Digits are no format, and a blank breaks only a decimal.
func offFormat(was, now *fixtures.Shape) (format fixtures.Kind, off int) {
	format = was.StringFormat()
	if format == fixtures.String || format == fixtures.Digits {
		return format, 0
	}
	off = now.CountType(fixtures.String) - now.Count(format)
	if format == fixtures.Decimal {
		off -= now.Count(fixtures.Digits)
	}
	if format != fixtures.Decimal || was.Count(fixtures.Blank) > 0 {
		off -= now.Count(fixtures.Blank)
	}
	return format, off
}

func (d *differ) object(was, now *fixtures.Shape, at fixtures.Path) {
	pair := [2]*fixtures.Shape{was, now}
	for seer := d; seer != nil; seer = seer.outer {
		if seer.visited[pair] {
			return
		}
	}
	d.visited[pair] = true
	if !d.cases(was, now, at) {
		d.members(was, now, at)
	}
}

func (d *differ) members(was, now *fixtures.Shape, at fixtures.Path) {
	entries := fixtures.Step{Into: fixtures.IntoEntries}
	d.value(was.Step(entries), now.Step(entries), append(at, entries))
	if was.IsMap() || now.IsMap() {
		return // there are no names to compare
	}
	other := d.mixed() && d.isOtherShape(was, now, at)
	known := 0 // of now's fields
	for _, name := range was.Names() {
		value := now.Field(name)
		if value != nil {
			known++
		}
		if other && value == nil {
			continue
		}
		if value != nil && d.pooledAs(was, value, at).MayBeKey(name, value) {
			d.excuse(at.Field(name))
			continue
		}
		d.field(was.Field(name), value, now.Count(fixtures.Object), append(at, fixtures.Step{Name: name}))
	}
	if known == now.NumFields() {
		return
	}
	for _, name := range now.Names() {
		if was.Field(name) == nil && d.whole.At(at.Field(name)) == nil {
			d.report(FieldAdded, Info, at.Field(name), "no such field", describeField(now.Field(name)))
		}
	}
}

func (d *differ) field(was, now *fixtures.Shape, objects int, at fixtures.Path) {
	switch {
	case now == nil && (was.Absent() == 0 || d.question.demands(at)):
		d.absent(was, objects, objects, at)
	case now == nil:
		// Which optional fields appear depends on the data, so this is never more than a hint.
		if beyondChance(objects, was.Present(), was.Present()+was.Absent()) && d.question.explains(at) < fixtures.OtherView {
			d.report(FieldRemoved, Info, at, describeField(was), "absent in "+samples(objects))
		}
	case now.Absent() > 0 && was.Absent() == 0:
		d.absent(was, now.Absent(), now.Absent()+now.Present(), at)
	}
	d.value(was, now, at)
}

// absent judges a field that was expected, and that so many of all the objects lack.
func (d *differ) absent(was *fixtures.Shape, lacking, objects int, at fixtures.Path) {
	if d.optionalElsewhere(at, lacking < objects) && d.borrows(was.Present(), lacking, objects) {
		return
	}
	likely := ""
	if lacking == objects {
		likely = likelyPlace(d.newcomers.candidatesFor(at, func(s *fixtures.Shape) bool { return newTypes(was, s) == "" }), true)
	}
	reason := d.question.explains(at)
	if reason == fixtures.NotExpanded && was.Count(fixtures.Object)+was.Count(fixtures.Array) > 0 {
		reason = fixtures.OtherView
	}
	leftOut := reason == fixtures.NotSent || isPageToken(at) || d.omitsEmpty && isCollection(was) && likely == ""
	switch got := "absent in " + share(lacking, objects); {
	case reason == fixtures.NotAsked, leftOut && !namedAlike(at, likely):
		d.excuse(at)
	case reason == fixtures.OtherView && likely == "":
		d.excuse(at)
		d.newQuestion()
	case lacking == objects:
		d.report(FieldRemoved, Breaking, at, describeField(was), got).Likely = likely
	default:
		d.report(FieldNowOptional, judge(was.Present(), lacking, objects), at, describeField(was), got)
	}
}

// namedAlike reports whether the place that a field has likely gone to has a name like its own.
func namedAlike(field fixtures.Path, likely string) bool {
	to, err := fixtures.ParsePath(likely)
	return err == nil && likeness(field.Name(), to.Name()) >= alikeNames
}
