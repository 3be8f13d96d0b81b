package contracts

import (
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A differ compares an accepted shape with a new one as if every field were used.
// It runs on every answer, so it words nothing until it has a finding, and the
// paths that it passes down share their memory.
type differ struct {
	was, now *fixtures.Shape // the roots, in which a removed field is looked for
	visited  map[[2]*fixtures.Shape]bool
	findings Findings
}

func diffShapes(was, now *fixtures.Shape) Findings {
	d := &differ{was: was, now: now, visited: map[[2]*fixtures.Shape]bool{}}
	d.value(was, now, make(fixtures.Path, 0, 16))
	return d.findings
}

func (d *differ) report(rule Rule, severity Severity, at fixtures.Path, expected, got string) *Finding {
	d.findings = append(d.findings, Finding{Rule: rule, Severity: severity, Field: at.String(), Expected: expected, Got: got})
	return &d.findings[len(d.findings)-1]
}

func (d *differ) value(was, now *fixtures.Shape, at fixtures.Path) {
	if was.Present() == was.Count(fixtures.Null) || now.Present() == 0 {
		return // known only as null, or not shown
	}
	expected := func() string { return was.Describe() + " in " + samples(was.Present()) }
	if nulls := now.Count(fixtures.Null); nulls > 0 && was.Count(fixtures.Null) == 0 {
		d.report(FieldNowNullable, judge(was.Present(), nulls, now.Present()), at, expected(), "null in "+share(nulls, now.Present()))
	}
	if got := newTypes(was, now); got != "" {
		d.report(FieldTypeChanged, Breaking, at, expected(), got)
	}
	if format, off := offFormat(was, now); off > 0 {
		strings := now.CountType(fixtures.String)
		d.report(FieldFormatChanged, judge(was.CountType(fixtures.String), off, strings), at,
			expected(), fmt.Sprintf("a string that is no %s in %s", format, share(off, strings)))
	}
	if was.Count(fixtures.Object) > 0 && now.Count(fixtures.Object) > 0 {
		d.object(was.Object(), now.Object(), at)
	}
	for _, into := range []fixtures.Into{fixtures.IntoItems, fixtures.IntoJSON} {
		step := fixtures.Step{Into: into}
		d.value(was.Step(step), now.Step(step), append(at, step))
	}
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
	fine := []fixtures.Kind{format}
	if format == fixtures.Decimal {
		fine = append(fine, fixtures.Digits)
	}
	if format != fixtures.Decimal || was.Count(fixtures.Blank) > 0 {
		fine = append(fine, fixtures.Blank)
	}
	for k := range now.Kinds() {
		if k.Type() == fixtures.String && !slices.Contains(fine, k) {
			off += now.Count(k)
		}
	}
	return format, off
}

func (d *differ) object(was, now *fixtures.Shape, at fixtures.Path) {
	pair := [2]*fixtures.Shape{was, now}
	if d.visited[pair] {
		return
	}
	d.visited[pair] = true
	entries := fixtures.Step{Into: fixtures.IntoEntries}
	d.value(was.Step(entries), now.Step(entries), append(at, entries))
	if was.IsMap() || now.IsMap() {
		return // there are no names to compare
	}
	for _, name := range was.Names() {
		d.field(was.Field(name), now.Field(name), now.Count(fixtures.Object), append(at, fixtures.Step{Name: name}))
	}
	for _, name := range now.Names() {
		if field := now.Field(name); was.Field(name) == nil {
			d.report(FieldAdded, Info, at.Field(name), "no such field",
				field.Describe()+" in "+share(field.Present(), field.Present()+field.Absent()))
		}
	}
}

func (d *differ) field(was, now *fixtures.Shape, objects int, at fixtures.Path) {
	expected := func() string { return was.Describe() + " in " + share(was.Present(), was.Present()+was.Absent()) }
	switch {
	case now == nil && was.Absent() == 0:
		f := d.report(FieldRemoved, Breaking, at, expected(), "absent in "+samples(objects))
		f.Likely = likelyPlace(candidatesFor(d.was, d.now, at, func(s *fixtures.Shape) bool { return newTypes(was, s) == "" }), true)
	case now == nil:
		// Which optional fields appear depends on the data, so this is never more than a hint.
		if beyondChance(objects, was.Present(), was.Present()+was.Absent()) {
			d.report(FieldRemoved, Info, at, expected(), "absent in "+samples(objects))
		}
	case now.Absent() > 0 && was.Absent() == 0:
		total := now.Absent() + now.Present()
		d.report(FieldNowOptional, judge(was.Present(), now.Absent(), total), at, expected(), "absent in "+share(now.Absent(), total))
	}
	d.value(was, now, at)
}
