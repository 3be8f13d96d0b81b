package contracts

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A resultChecker checks an answer against the fields that a result declares.
// Nothing here is put down to chance: one sample that cannot be decoded is enough.
type resultChecker struct {
	was, now *fixtures.Shape // was is nil if the variant has no accepted shape
	root     *Use
	outside  func(source fixtures.Path) []string
	findings Findings

	newcomers *newcomers
}

func (rc *resultChecker) report(u *Use, rule Rule, at fixtures.Path, mend Mend, expected, got string) *Finding {
	rc.findings = append(rc.findings, Finding{
		Rule: rule, Severity: Breaking, Field: at.String(), Expected: expected, Got: got, Mend: mend, Used: u.Field.String(),
	})
	return &rc.findings[len(rc.findings)-1]
}

// use checks u, given the shape at its parent's source. checked says whether
// that shape has itself been checked against a type.
func (rc *resultChecker) use(u *Use, s *fixtures.Shape, checked bool) {
	if u.Unbound {
		return
	}
	at := u.parentSource()
	for _, step := range u.Steps {
		if !checked && !rc.holder(u, s, at, step) {
			return
		}
		holder := s
		s, at, checked = s.Step(step), u.Source[:len(at)+1], false
		if step.Into == fixtures.IntoField && !rc.presence(u, holder, s, at) {
			return
		}
	}
	if s == nil {
		return // the items of an empty list
	}
	if len(u.Steps) > 0 || u.Type.Kind != TypeObject {
		rc.nulls(u, s, at)
		rc.kinds(u, s)
		checked = true
	}
	if u.Type.Kind == TypeMap && !s.IsMap() {
		for _, name := range s.Names() { // keys that read as names
			elem := *u.Children[0]
			elem.Steps = elem.Steps[1:]
			rc.use(&elem, s.Field(name), false)
		}
	}
	for _, child := range u.Children {
		rc.use(child, s, checked)
	}
}

// holder checks a place on the way to u, and reports whether the way goes on.
func (rc *resultChecker) holder(u *Use, s *fixtures.Shape, at fixtures.Path, step fixtures.Step) bool {
	want := fixtures.Object
	switch step.Into {
	case fixtures.IntoItems:
		want = fixtures.Array
	case fixtures.IntoJSON:
		want = fixtures.Embedded
	}
	rc.nulls(u, s, at)
	for k := range s.Kinds() {
		if k != want && k != fixtures.Null {
			f := rc.report(u, FieldTypeChanged, at, MendBind, want.String(), describeType(s, k.Type()))
			f.Likely = rc.likely(u)
			break
		}
	}
	return s.Count(want) > 0
}

// presence checks that a field is there, and reports whether it ever is.
func (rc *resultChecker) presence(u *Use, holder, s *fixtures.Shape, at fixtures.Path) bool {
	objects := holder.Count(fixtures.Object)
	switch {
	case objects == 0:
	case s == nil && (!u.Type.Optional || rc.wasAlways(at)):
		f := rc.report(u, FieldRemoved, at, MendBind, rc.expected(u, at), "absent in "+samples(objects))
		f.Likely = rc.likely(u)
		if u.Type.Optional {
			f.Severity = Warning
		}
	case s.Absent() > 0 && !u.Type.Optional:
		rc.report(u, FieldNowOptional, at, MendResult, rc.expected(u, at), "absent in "+share(s.Absent(), s.Absent()+s.Present()))
	}
	return s != nil
}

// wasAlways reports whether the accepted shape has a field, and never lacked it.
func (rc *resultChecker) wasAlways(at fixtures.Path) bool {
	was := rc.was.At(at)
	return was != nil && was.Absent() == 0
}

func (rc *resultChecker) nulls(u *Use, s *fixtures.Shape, at fixtures.Path) {
	if n := s.Count(fixtures.Null); n > 0 && !u.Type.Optional && (u.Type.Kind != TypeRaw || len(at) < len(u.Source)) {
		rc.report(u, FieldNowNullable, at, MendResult, rc.expected(u, at), "null in "+share(n, s.Present()))
	}
}

// kinds checks that each value can be decoded as u's type, and has a JSON type
// that the variant is known to send.
func (rc *resultChecker) kinds(u *Use, s *fixtures.Shape) {
	if u.Type.Kind == TypeRaw {
		return
	}
	if u.Type.Label {
		rc.label(u, s)
		return
	}
	was, expected := rc.was.At(u.Source), func() string { return rc.expected(u, u.Source) }
	for k := range s.Kinds() {
		if k == fixtures.Null {
			continue
		}
		known := was.CountType(k.Type()) > 0 || !hasType(was) && u.Type.usual(k.Type())
		switch decodes := u.Type.decodes(k); {
		case decodes && known:
			continue
		case decodes:
			rc.report(u, FieldTypeChanged, u.Source, MendAccept, expected(), describeType(s, k.Type()))
		case known && k.Type() == fixtures.String:
			rc.report(u, FieldFormatChanged, u.Source, MendResult, expected(),
				"a string that is no "+u.Type.word()+" in "+share(s.Count(k), s.Present()))
		default:
			f := rc.report(u, FieldTypeChanged, u.Source, MendResult, expected(), describeType(s, k.Type()))
			if f.Likely = rc.likely(u); f.Likely != "" {
				f.Mend = MendBind
			}
		}
		return
	}
	if format, off := offFormat(was, s); off > 0 && off == s.CountType(fixtures.String) {
		rc.report(u, FieldFormatChanged, u.Source, MendAccept, expected(), "a string that is no "+format.String()+" in "+samples(off))
	}
	if u.Type.Kind != TypeEnum {
		return
	}
	// A set that has grown since the value was seen may well hold it now.
	if members := rc.outside(u.Source); members != nil &&
		!slices.ContainsFunc(u.Type.Members, func(m string) bool { return !slices.Contains(members, m) }) {
		rc.report(u, ValueUnknown, u.Source, MendResult, "one of "+strings.Join(u.Type.Members, ", "), "another value")
	}
}

// label checks that each value is text, a number, or an object with a name.
func (rc *resultChecker) label(u *Use, s *fixtures.Shape) {
	for _, jsonType := range s.Types() {
		if jsonType != fixtures.String && jsonType != fixtures.Number && jsonType != fixtures.Object {
			rc.report(u, FieldTypeChanged, u.Source, MendBind, rc.expected(u, u.Source), describeType(s, jsonType))
			return
		}
	}
	name := s.Field(LabelName)
	if objects := s.Count(fixtures.Object); name.CountType(fixtures.String) < objects {
		f := rc.report(u, FieldTypeChanged, u.Source, MendBind, "text, or an object with a name", "another object in "+samples(objects-name.CountType(fixtures.String)))
		f.Likely = rc.likely(u)
	}
}

func (rc *resultChecker) expected(u *Use, at fixtures.Path) string {
	switch was := rc.was.At(at); {
	case len(was.Types()) > 0:
		return was.Describe() + " in " + share(was.Present(), was.Present()+was.Absent())
	case len(at) < len(u.Source):
		return "an object"
	}
	return u.Type.word()
}

func (rc *resultChecker) likely(u *Use) string {
	if len(u.Source) == 0 || u.Source[len(u.Source)-1].Repeats() {
		return ""
	}
	fits := func(s *fixtures.Shape) bool {
		return !slices.ContainsFunc(slices.Collect(s.Kinds()), func(k fixtures.Kind) bool { return k != fixtures.Null && !u.Type.decodes(k) })
	}
	if rc.newcomers == nil {
		rc.newcomers = &newcomers{was: rc.was, now: rc.now}
	}
	found := rc.newcomers.candidatesFor(u.Source, fits)
	found = slices.DeleteFunc(found, func(c candidate) bool {
		return slices.ContainsFunc(rc.root.All(), func(other *Use) bool { return !other.Unbound && slices.Equal(other.Source, c.at) })
	})
	if u.Type.Kind == TypeDecimal || u.Type.Kind == TypeNumber {
		return certainPlace(found, rc.was.At(u.Source) != nil)
	}
	return likelyPlace(found, rc.was != nil)
}

// decodes reports whether a value of kind k can be read as t.
func (t *Type) decodes(k fixtures.Kind) bool {
	switch t.Kind {
	case TypeID:
		return k == fixtures.Integer || k == fixtures.Number || k.Type() == fixtures.String && k != fixtures.Blank
	case TypeInt:
		return k == fixtures.Integer || k == fixtures.Digits
	case TypeNumber, TypeDecimal:
		return k.Type() == fixtures.Number || k == fixtures.Digits || k == fixtures.Decimal
	case TypeString, TypeEnum:
		return k.Type() == fixtures.String || k.Type() == fixtures.Number
	case TypeUUID, TypeDate, TypeDateTime, TypeURL:
		return k == formats[t.Kind]
	}
	return t.Kind == TypeRaw || k == t.jsonType()
}

// usual reports whether a JSON type needs no accepting where the answer's shape
// is not known. Only text that comes as a number does.
func (t *Type) usual(jsonType fixtures.Kind) bool {
	switch t.Kind {
	case TypeID, TypeInt, TypeNumber, TypeDecimal, TypeEnum:
		return jsonType == fixtures.String || jsonType == fixtures.Number
	}
	return jsonType == t.jsonType()
}

// jsonType returns the JSON type in which a value of type t is sent.
func (t *Type) jsonType() fixtures.Kind {
	switch t.Kind {
	case TypeInt, TypeNumber:
		return fixtures.Number
	case TypeBool:
		return fixtures.Boolean
	case TypeList:
		return fixtures.Array
	case TypeObject, TypeMap:
		return fixtures.Object
	}
	return fixtures.String
}
