package contracts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A caseScope is the case that a differ is in, where an object has several.
type caseScope struct {
	name   string // as in [Finding.Case]; empty outside any
	tag    fixtures.Tag
	object *fixtures.Shape // the accepted objects of all the cases
	depth  int             // of that object
}

// cases compares objects case by case, and reports whether they have any to tell apart.
func (d *differ) cases(was, now *fixtures.Shape, at fixtures.Path) bool {
	known, seen := was.Tags(), now.Tags()
	if known == nil || now.HasManyCases() || len(known) == 1 && slices.Equal(known, seen) {
		return false
	}
	if d.isSorted(at.String()) && len(seen) > 0 {
		return true // the cases around it share it
	}
	d.sorted[at.String()] = len(seen) > 0
	if seen == nil {
		seen = []fixtures.Tag{{}}
	}
	outer := d.within
	for _, tag := range seen {
		one := now.Case(tag)
		if d.mixed() && was.Case(tag) == nil && d.whole.At(at).Case(tag) != nil {
			d.members(d.whole.At(at).Case(tag), one, at) // a case of another shape
			continue
		}
		accepted, isNew := caseFor(was, tag, one)
		if isNew {
			d.newCase(was, one, tag, at)
			continue
		}
		if accepted != was {
			d.within = caseScope{name: caseName(at, tag), tag: tag, object: was, depth: len(at)}
			d.shown = append(d.shown, d.within.name)
		}
		d.members(accepted, one, at)
		d.within = outer
	}
	return true
}

func (d *differ) isSorted(place string) bool {
	sorted, known := d.sorted[place]
	if !known && d.outer != nil {
		return d.outer.isSorted(place)
	}
	return sorted
}

// pooledAs returns the accepted objects of every case at a place, if the new values
// that they are checked against are not told apart by case. Otherwise it returns was.
func (d *differ) pooledAs(was, now *fixtures.Shape, at fixtures.Path) *fixtures.Shape {
	if d.within.name == "" || !now.IsPooled() || was.IsPooled() {
		return was
	}
	return cmp.Or(d.within.object.At(at[d.within.depth:]), was)
}

// caseFor returns the accepted objects that those of a tag are compared with.
func caseFor(was *fixtures.Shape, tag fixtures.Tag, now *fixtures.Shape) (accepted *fixtures.Shape, isNew bool) {
	if same := was.Case(tag); same != nil {
		return same, false
	}
	if rest := was.Case(fixtures.Tag{}); rest.Field(tag.Field).CountType(fixtures.String) > 0 {
		return rest, false // its value may be one that was not kept
	}
	// A tag that is gone, or is no longer a string, is drift like any other.
	isNew = slices.ContainsFunc(was.Tags(), func(known fixtures.Tag) bool {
		return now.Field(known.Field).CountType(fixtures.String) > 0 && (tag.Field == known.Field || tag == fixtures.Tag{})
	})
	return was, isNew
}

func caseName(at fixtures.Path, tag fixtures.Tag) string {
	if tag == (fixtures.Tag{}) {
		return at.String() + " with no tag"
	}
	return at.Field(tag.Field).String() + "=" + tag.Value
}

// newCase reports objects whose tag the accepted ones never had.
func (d *differ) newCase(was, now *fixtures.Shape, tag fixtures.Tag, at fixtures.Path) {
	trial := d.try(was, now, at)
	if !tag.Sure() && len(trial.findings.Only(Breaking, Warning)) == 0 {
		d.add(trial)
		return // a new value, and no new kind of object
	}
	d.findings = append(d.findings, changesInTwin(was, now, at, trial.findings)...)
	var known []string
	for _, t := range was.Tags() {
		if t != (fixtures.Tag{}) {
			known = append(known, t.String())
		}
	}
	got := tag.String()
	if tag == (fixtures.Tag{}) {
		got = "another value"
	}
	const listed = 5
	if len(known) > listed {
		known = append(known[:listed], "another known case")
	}
	d.excuse(at)
	f := d.report(CaseAdded, Warning, at, strings.Join(known, " or "), got)
	f.Case, f.Whole = caseName(at, tag), d.isWhole(at)
}

// try returns how objects would differ from the accepted ones if they had no tag.
func (d *differ) try(was, now *fixtures.Shape, at fixtures.Path) difference {
	trial := *d
	trial.difference, trial.outer = difference{}, d
	trial.visited, trial.sorted = map[[2]*fixtures.Shape]bool{}, map[string]bool{}
	trial.members(was, now, at)
	return trial.difference
}

// contentNames name the fields whose type follows the tag beside them.
var contentNames = strings.Fields("value values data content payload default body result")

// changesInTwin returns the renames and retypes in objects of a new tag that are
// otherwise just like the accepted ones. Such a tag only tells one account or one
// app from the next, and must not hide drift.
func changesInTwin(was, now *fixtures.Shape, at fixtures.Path, differences Findings) Findings {
	const enough = 5 // fields in common
	common := slices.DeleteFunc(was.Names(), func(name string) bool { return now.Field(name) == nil })
	var changes Findings
	for _, f := range differences.Only(Breaking) {
		field, _ := fixtures.ParsePath(f.Field) // a path's own text
		// Small objects are alike by chance, so in them only the id counts.
		counts := len(field) == len(at)+1 && (len(common) >= enough || field.Name() == "id")
		retyped := f.Rule == FieldTypeChanged && !slices.Contains(contentNames, field.Name())
		switch {
		case counts && (retyped || namedAlike(field, f.Likely)):
			changes = append(changes, f)
		case f.Rule == FieldRemoved:
			return nil
		}
	}
	if len(common) < enough && len(now.Names()) != len(was.Names()) {
		return nil
	}
	return changes
}

// wrappers name the fields in which services wrap the whole of an answer.
var wrappers = strings.Fields("data result payload response body json value arguments")

// isWhole reports whether the object at a place is what the answer is about, and not a detail of it.
func (d *differ) isWhole(at fixtures.Path) bool {
	for i, step := range at {
		switch {
		case step.Repeats():
			return false
		case slices.Contains(wrappers, step.Name), d.graphQL && i == 1:
		case len(d.was.At(at[:i]).Names()) > 1:
			return false
		}
	}
	return true
}

// newQuestion reports, once, that the answers are to a question that was never accepted.
func (d *differ) newQuestion() {
	added := Finding{
		Rule: CaseAdded, Severity: Warning, Field: fixtures.Path{}.String(), Whole: true,
		Expected: "a question that has been seen", Got: "a shorter answer to " + d.question.news(),
	}
	if !slices.Contains(d.findings, added) {
		d.findings = append(d.findings, added)
	}
}

// optionalElsewhere reports whether another case or shape is known to do without a
// field at times. partly says that the field is still there in some samples.
func (d *differ) optionalElsewhere(at fixtures.Path, partly bool) bool {
	if d.mixed() && partly && d.whole.At(at).Absent() > 0 {
		return true
	}
	return slices.ContainsFunc(d.within.object.Tags(), func(tag fixtures.Tag) bool {
		return d.within.object.Case(tag).At(at[d.within.depth:]).Absent() > 0
	})
}

// isOtherShape reports whether the objects at a place are those of another accepted
// shape: they have all that it always has, and nothing that only this one does.
func (d *differ) isOtherShape(was, now *fixtures.Shape, at fixtures.Path) bool {
	return slices.ContainsFunc(d.shapes, func(shape *fixtures.Shape) bool {
		other := shape.At(at)
		if one := shape.At(at[:d.within.depth]).Case(d.within.tag); one != nil && d.within.name != "" {
			other = one.At(at[d.within.depth:])
		}
		lacked := func(name string) bool { return now.Field(name) == nil && other.Field(name).Absent() == 0 }
		onlyOurs := func(name string) bool { return was.Field(name) != nil && other.Field(name) == nil }
		return other.Count(fixtures.Object) > 0 && !slices.ContainsFunc(other.Names(), lacked) && !slices.ContainsFunc(now.Names(), onlyOurs)
	})
}

// compareShapes compares answers with the shapes that a person has accepted side
// by side. They must fit each shape that they show signs of or, failing any, one.
func (d differ) compareShapes(shapes []*fixtures.Shape, now *fixtures.Shape) difference {
	d.shapes = shapes
	var all difference
	signs := false
	for i, shape := range shapes {
		if showsSigns(now, shape, slices.Delete(slices.Clone(shapes), i, i+1)) {
			signs = true
			all.add(d.compareAligned(shape, now))
		}
	}
	if !signs {
		all = d.nearest(shapes, now)
	}
	return all
}

// nearest returns how answers differ from the shape that they fit best.
func (d differ) nearest(shapes []*fixtures.Shape, now *fixtures.Shape) (least difference) {
	weigh := func(found Findings) []int {
		return []int{len(found.Only(Breaking)), len(found.Only(Warning)), len(found)}
	}
	for i, shape := range shapes {
		found := d.compareAligned(shape, now)
		if i == 0 || slices.Compare(weigh(found.findings), weigh(least.findings)) < 0 {
			least = found
		}
	}
	return least
}

// compareAligned is compare for shapes that may not be read alike yet.
func (d differ) compareAligned(was, now *fixtures.Shape) difference {
	if !now.Recurses() { // it would, if it were deep enough to repeat what the accepted shape does
		if len(d.shapes) > 1 {
			was = was.Conformed(d.whole)
		}
		return d.compare(was, now)
	}
	// The accepted traffic may have been too shallow to show the recursion.
	d.whole, now = fixtures.ReadAlike(d.whole, now)
	if len(d.shapes) <= 1 {
		return d.compare(d.whole, now)
	}
	shapes := make([]*fixtures.Shape, len(d.shapes))
	for i, shape := range d.shapes {
		shapes[i] = shape.Conformed(d.whole)
	}
	d.shapes = shapes
	return d.compare(was.Conformed(d.whole), now)
}

// showsSigns reports whether answers have a field that a shape always has, and the others never.
func showsSigns(now, shape *fixtures.Shape, others []*fixtures.Shape) bool {
	for at, field := range shape.All() {
		if len(at) == 0 || at[len(at)-1].Into != fixtures.IntoField || field.Absent() > 0 || now.At(at) == nil {
			continue
		}
		if !slices.ContainsFunc(others, func(other *fixtures.Shape) bool { return other.At(at) != nil }) {
			return true
		}
	}
	return false
}
