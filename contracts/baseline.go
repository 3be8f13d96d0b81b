package contracts

import (
	"math"
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A built-in contract is written from reports, so most of its fields are optional,
// and it has no shape to compare an answer with. A baseline is that shape, learned
// from one account's own sound answers. Against it, an optional field that has
// always been there must not vanish, be renamed or change its type.

// TeachesBaseline reports whether the answer is sound, and shows something of the
// result's fields that the variant's baseline does not have yet.
func (ch *Checked) TeachesBaseline() bool {
	return ch.teaches && len(ch.Findings.Only(Breaking, Warning)) == 0
}

// A baselineChecker compares an answer with a baseline, which is its was.
type baselineChecker struct {
	resultChecker
	sometimes []string
	accepted  *fixtures.Shape
	// familiar holds the pairs in which hasNewField has found none.
	familiar [][2]*fixtures.Shape
}

// checkBaseline adds to the findings of the declared result.
func (ch *Checked) checkBaseline(declared *resultChecker) {
	if ch.Variant.Baseline == nil {
		return
	}
	was := ch.Variant.Baseline(ch.Variant.Answer)
	if ch.teaches = was == nil; ch.teaches {
		return
	}
	rc := &baselineChecker{
		resultChecker: resultChecker{root: declared.root, was: was, now: declared.now},
		sometimes:     ch.Contract.Sometimes,
		accepted:      ch.Variant.Answer,
	}
	uses := rc.root.All()
	rc.readMaps(uses)
	for _, u := range uses {
		if !u.Unbound {
			rc.againstBaseline(u)
			rc.guessAgain(u, declared.findings)
			ch.teaches = ch.teaches || rc.showsMore(u)
		}
	}
	for _, f := range rc.findings {
		same := func(other Finding) bool { return other.Field == f.Field }
		if slices.ContainsFunc(ch.odd, same) {
			continue
		}
		if i := slices.IndexFunc(declared.findings, same); i < 0 {
			declared.findings = append(declared.findings, f)
		} else if declared.findings[i].Severity != Breaking {
			declared.findings[i] = f
		}
	}
}

// readMaps reads each declared map as one, even if its keys look like names.
func (rc *baselineChecker) readMaps(uses []*Use) {
	for _, u := range uses {
		if !u.Unbound && u.Type.Kind == TypeMap {
			rc.was, rc.now, rc.accepted = rc.was.WithMapAt(u.Source), rc.now.WithMapAt(u.Source), rc.accepted.WithMapAt(u.Source)
		}
	}
}

// againstBaseline follows the way from u's parent to its source.
func (rc *baselineChecker) againstBaseline(u *Use) {
	at := u.parentSource()
	was, now := rc.was.At(at), rc.now.At(at)
	for _, step := range u.Steps {
		was, now, at = was.Step(step), now.Step(step), u.Source[:len(at)+1]
		if !hasType(was) {
			return
		}
		if !hasType(now) {
			rc.vanished(u, at)
			return
		}
		if now.Absent() > 0 {
			rc.partlyRenamed(u, at)
		}
	}
	if u.Type.Kind == TypeRaw || newTypes(was, now) == "" {
		return
	}
	for _, jsonType := range now.Types() {
		if hasValues(was) && was.CountType(jsonType) == 0 && hasValuesOf(now, jsonType) {
			rc.report(u, FieldTypeChanged, u.Source, MendAccept, rc.expected(u, u.Source), describeType(now, jsonType))
			return
		}
	}
}

// hasType reports whether s has any value other than null.
func hasType(s *fixtures.Shape) bool { return s.Present() > s.Count(fixtures.Null) }

// hasValuesOf reports whether s has values of a JSON type. Services write an empty
// string for a number that they lack, so that shows no type.
func hasValuesOf(s *fixtures.Shape, jsonType fixtures.Kind) bool {
	n := s.CountType(jsonType)
	if jsonType == fixtures.String {
		n -= s.Count(fixtures.Blank)
	}
	return n > 0
}

func hasValues(s *fixtures.Shape) bool {
	return slices.ContainsFunc(s.Types(), func(jsonType fixtures.Kind) bool { return hasValuesOf(s, jsonType) })
}

// vanished judges a place that had values, and now has none.
func (rc *baselineChecker) vanished(u *Use, at fixtures.Path) {
	objects := rc.now.At(at[:len(at)-1]).Count(fixtures.Object)
	if !u.Type.Optional || at[len(at)-1].Into != fixtures.IntoField || objects == 0 {
		return // the declared result has judged it, or there is nothing that could hold it
	}
	missed := rc.isMissed(u, at, objects)
	if nulls := rc.now.At(at).Count(fixtures.Null); nulls > 0 {
		if missed {
			rc.report(u, FieldNowNullable, at, MendAccept, rc.expected(u, at), "null in "+samples(nulls))
		}
		return
	}
	switch likely := rc.newSource(u, at, missed); {
	case likely != "":
		rc.report(u, FieldRemoved, at, MendBind, rc.expected(u, at), "absent in "+samples(objects)).Likely = likely
	case missed:
		rc.report(u, FieldRemoved, at, MendAccept, rc.expected(u, at), "absent in "+samples(objects))
	}
}

// A field that a few odd rows have lacked is still expected, if no more than
// rareShare of them did, and so many could now lack it only by less than leastChance.
const (
	rareShare   = 0.2
	leastChance = 0.001
)

// isMissed reports whether it is drift in itself that none of some objects has a value at a place.
func (rc *baselineChecker) isMissed(u *Use, at fixtures.Path, objects int) bool {
	if slices.Contains(rc.sometimes, u.Field.String()) {
		return false
	}
	lacking := func(s *fixtures.Shape) int { return s.Absent() + s.Count(fixtures.Null) }
	was := rc.was.At(at)
	if lacking(was) == 0 {
		return true
	}
	accepted, acceptedHolder := rc.accepted.At(at), rc.accepted.At(at[:len(at)-1])
	if lacking(accepted) > 0 || accepted == nil && acceptedHolder.Count(fixtures.Object) > 0 {
		return false
	}
	part := float64(lacking(was)) / float64(was.Absent()+was.Present())
	return part <= rareShare && math.Pow(part, float64(objects)) < leastChance
}

// partlyRenamed reports a field that was always there, and has another name in
// some rows. Learning such an answer would hide the rest of the change for good.
func (rc *baselineChecker) partlyRenamed(u *Use, at fixtures.Path) {
	now := rc.now.At(at)
	if !u.Type.Optional || rc.was.At(at).Absent() > 0 || slices.Contains(rc.sometimes, u.Field.String()) {
		return
	}
	if other := rc.newName(at, false); other != nil && rc.now.At(other).Present() == now.Absent() {
		got := "absent in " + share(now.Absent(), now.Absent()+now.Present()) + ", and as many have the new field " + other.String()
		rc.report(u, FieldNowOptional, at, MendAccept, rc.expected(u, at), got)
	}
}

// showsMore reports whether a place on the way to u is, or holds, something that
// the baseline has not seen. New neighbours count, so that they are not later
// taken for a field's new name.
func (rc *baselineChecker) showsMore(u *Use) bool {
	was, now := rc.was.At(u.parentSource()), rc.now.At(u.parentSource())
	for _, step := range u.Steps {
		if step.Into == fixtures.IntoField && rc.hasNewField(was, now) {
			return true
		}
		before, after := was.Step(step), now.Step(step)
		missing := after.Absent() > 0 || after == nil && step.Into == fixtures.IntoField && now.Count(fixtures.Object) > 0
		if missing && before != nil && before.Absent() == 0 {
			return true
		}
		for k := range after.Kinds() {
			if before.Count(k) == 0 && before.CountType(k.Type()) == 0 {
				return true
			}
		}
		was, now = before, after
	}
	return false
}

// hasNewField reports whether now has a field that was lacks. Many uses lead through one object.
func (rc *baselineChecker) hasNewField(was, now *fixtures.Shape) bool {
	pair := [2]*fixtures.Shape{was, now}
	if slices.Contains(rc.familiar, pair) {
		return false
	}
	if now.HasFieldBeyond(was) {
		return true
	}
	rc.familiar = append(rc.familiar, pair)
	return false
}
