package contracts

import (
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// Rows of another kind lack some fields and bring others, which is no rename. So
// against a baseline, a new field is taken for an old one only on good grounds.

const (
	// alikeFields is the overlap from which two objects are of one form.
	alikeFields = 0.75
	// alikeStart is how many first letters make two names alike, as in status and state.
	alikeStart = 4
)

// newSource returns where u can be read now that a place on the way to it is
// gone, or "". missed says that the place's absence is drift in any case.
func (rc *baselineChecker) newSource(u *Use, at fixtures.Path, missed bool) string {
	if other := rc.newName(at, missed); other != nil {
		return other.Then(u.Source[len(at):]...).String()
	}
	// A field that has moved keeps the words of its path.
	likely := rc.likely(u)
	words := redact.Words(likely)
	if slices.ContainsFunc(redact.Words(u.Source.String()), func(word string) bool { return !slices.Contains(words, word) }) {
		return ""
	}
	return likely
}

// newName returns the new neighbour that stands for a field, or nil. It has a like
// name, or values of the same form and no rival.
func (rc *baselineChecker) newName(at fixtures.Path, missed bool) fixtures.Path {
	was, fresh := rc.was.At(at), rc.newNeighbours(at)
	var byName, byForm []fixtures.Path
	for _, other := range fresh {
		now := rc.now.At(other)
		if !slices.ContainsFunc(now.Types(), func(jsonType fixtures.Kind) bool { return was.CountType(jsonType) > 0 }) {
			continue
		}
		if spelledAlike(at.Name(), other.Name()) {
			byName = append(byName, other)
		}
		if sameForm(was, now) {
			byForm = append(byForm, other)
		}
	}
	switch {
	case len(byName) == 1:
		return byName[0]
	case len(byForm) != 1:
		return nil
	case missed, len(fresh) == 1, was.Count(fixtures.Object) > 0:
		return byForm[0]
	}
	return nil
}

// newNeighbours returns the fields beside a place that the baseline lacks and the result does not read.
func (rc *baselineChecker) newNeighbours(at fixtures.Path) (fresh []fixtures.Path) {
	holder := at[:len(at)-1]
	for _, name := range rc.now.At(holder).Names() {
		other := holder.Then(fixtures.Step{Name: name})
		reads := func(u *Use) bool {
			_, through := u.Source.CutPrefix(other)
			return through && !u.Unbound
		}
		if rc.was.At(other) == nil && !slices.ContainsFunc(rc.root.All(), reads) {
			fresh = append(fresh, other)
		}
	}
	return fresh
}

func spelledAlike(a, b string) bool {
	sameStart := min(len(a), len(b)) >= alikeStart && a[:alikeStart] == b[:alikeStart]
	return sameStart || likeness(a, b) >= alikeNames
}

// sameForm compares two shapes that have a JSON type in common.
func sameForm(was, now *fixtures.Shape) bool {
	if len(was.Names()) > 0 {
		return was.Overlap(now) >= alikeFields
	}
	return was.StringFormat() == now.StringFormat()
}

// guessAgain corrects where the declared result's findings say that u has gone.
// With no accepted shape, they take every unread field for a new one.
func (rc *baselineChecker) guessAgain(u *Use, findings Findings) {
	for i, f := range findings {
		if f.Used != u.Field.String() || f.Mend != MendBind || rc.accepted != nil {
			continue
		}
		guess, err := fixtures.ParsePath(f.Likely)
		if f.Likely != "" && (err != nil || rc.was.At(guess) == nil) {
			continue
		}
		// A neighbour may be known because it was sent beside the old name for a while.
		if f.Likely == "" || !slices.Equal(guess[:len(guess)-1], u.Source[:len(u.Source)-1]) {
			findings[i].Likely = rc.likely(u)
		}
	}
}
