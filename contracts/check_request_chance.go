package contracts

import (
	"math"
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A derived request is only what some requests happened to have in common. So a
// field that comes or goes is a warning, unless it is a rename or beyond chance.

const (
	// requestSignificance is looser than significance, since requests are few and each of them differs.
	requestSignificance = 0.02
	// manyRequests all sent in a new way are no chance, however few were seen before.
	manyRequests = 10
)

// unlessChance returns the severity of something that every new request does, and no earlier one did.
func (rc *requestChecker) unlessChance() Severity {
	if rc.severity != Breaking || rc.before == 0 || rc.after >= manyRequests {
		return rc.severity
	}
	if -logChoose(rc.before+rc.after, rc.after) < math.Log(requestSignificance) {
		return Breaking
	}
	return Warning
}

// renames returns the old and the new names of the fields of an object that have
// been renamed. added names those that t lacks.
func (rc *requestChecker) renames(t *Type, sent *fixtures.Shape, added []string) map[string]bool {
	if rc.before == 0 || len(added) == 0 {
		return nil
	}
	gone := slices.DeleteFunc(slices.Clone(t.Fields), func(f Field) bool { return sent.Field(f.Name) != nil })
	names := map[string]bool{}
	if min(len(gone), len(added)) > maxCompared { // so many do not come and go by chance
		for _, f := range gone {
			names[f.Name] = true
		}
		for _, name := range added {
			names[name] = true
		}
		return names
	}
	required := slices.DeleteFunc(slices.Clone(gone), func(f Field) bool { return f.Type.Optional })
	spellings := make([]spelling, len(added))
	for i, name := range added {
		spellings[i] = spell(name)
	}
	for _, f := range gone {
		old := spell(f.Name)
		for i, name := range added {
			// One for one, any name will do, unless the answers show that the service has both.
			oneForOne := !f.Type.Optional && len(required) == 1 && len(added) == 1
			swapped := oneForOne && !hasField(rc.answeredBefore, name) && !hasField(rc.answeredNow, f.Name)
			if (swapped || old.likeness(spellings[i]) >= alikeNames) && couldBe(f.Type, sent.Field(name)) {
				names[f.Name], names[name] = true, true
			}
		}
	}
	return names
}

// couldBe reports whether a field that is always sent could be one of type t under a new name.
func couldBe(t *Type, sent *fixtures.Shape) bool {
	scalars := t.IsScalar() && sent.Count(fixtures.Object)+sent.Count(fixtures.Array) == 0
	return sent.Absent() == 0 && (t.Kind == TypeRaw || scalars || sent.CountType(t.jsonType()) > 0)
}

// hasField reports whether a shape has a field of that name, at any depth.
func hasField(s *fixtures.Shape, name string) bool {
	for at := range s.All() {
		if at.Name() == name {
			return true
		}
	}
	return false
}
