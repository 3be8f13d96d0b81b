package contracts

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// isCollection reports whether every value was a list or a map, and so could be empty.
func isCollection(s *fixtures.Shape) bool {
	objects := s.Count(fixtures.Object)
	collections := objects + s.Count(fixtures.Array)
	return collections > 0 && collections+s.Count(fixtures.Null) == s.Present() && (objects == 0 || len(s.Names()) == 0)
}

// onlySpelling reports whether all that is new in the types of now is [] for {} or
// {} for [], in a collection that is empty on one side or the other.
func onlySpelling(was, now *fixtures.Shape) bool {
	for _, t := range now.Types() {
		switch {
		case was.CountType(t) > 0:
		case t != fixtures.Array && t != fixtures.Object:
			return false
		case was.IsEmptyCollection():
		case !mayBeEmpty(was) || !isEmptyAs(now, t):
			return false
		}
	}
	return true
}

// mayBeEmpty also takes an object that is known to do without each of its fields.
func mayBeEmpty(s *fixtures.Shape) bool {
	required := func(name string) bool { return s.Field(name).Absent() == 0 }
	return s.Count(fixtures.Array) > 0 || s.Count(fixtures.Object) > 0 && !slices.ContainsFunc(s.Names(), required)
}

// isEmptyAs reports whether all the lists, or all the objects, at a place were empty.
func isEmptyAs(s *fixtures.Shape, t fixtures.Kind) bool {
	if t == fixtures.Array {
		return s.Step(fixtures.Step{Into: fixtures.IntoItems}) == nil
	}
	return len(s.Names()) == 0 && !s.IsMap()
}

// OmitsEmpty reports whether a service's traffic shows that it leaves out what is
// empty: some list comes and goes within one case, and none is ever [].
func OmitsEmpty(traffic []*fixtures.Fixture) bool {
	omits := false
	for _, f := range traffic {
		ok := f.Outcomes[fixtures.OK]
		if ok == nil {
			continue
		}
		if ok.EmptyLists {
			return false
		}
		for _, c := range ok.ByQuestion() {
			omits = omits || hasOptionalList(c.Answer)
		}
	}
	return omits
}

func hasOptionalList(s *fixtures.Shape) bool {
	if s.Absent() > 0 && s.Count(fixtures.Array) == s.Present() && !s.IsEmptyCollection() {
		return true
	}
	if tags := s.Tags(); len(tags) > 1 && s.Object() == s {
		return slices.ContainsFunc(tags, func(tag fixtures.Tag) bool { return hasOptionalList(s.Case(tag)) })
	}
	for _, child := range s.Children() {
		if hasOptionalList(child) {
			return true
		}
	}
	return false
}

// The words in the name of a field that leads to another page. It has one of the
// first kind, and none of neither.
var (
	pageWords     = strings.Fields("next prev previous cursor cursors continuation continue marker scroll after before")
	pageFillWords = strings.Fields("page paging pagination token link url uri href id key offset odata end start last first evaluated starting number")
	// pageHolders name the objects in which after and before mean pages.
	pageHolders = strings.Fields("page paging pagination cursor cursors meta links data")
)

// isPageToken reports whether a field leads to another page, and so is missing from the last.
func isPageToken(at fixtures.Path) bool {
	if len(at) == 0 || slices.ContainsFunc(at, fixtures.Step.Repeats) {
		return false
	}
	words := redact.Words(at.Name())
	other := func(word string) bool {
		return !slices.Contains(pageWords, word) && !slices.Contains(pageFillWords, word)
	}
	switch name := strings.Join(words, " "); {
	case slices.ContainsFunc(words, other):
		return false
	case name == "after", name == "before":
		return slices.Contains(pageHolders, strings.ToLower(at[:len(at)-1].Name()))
	case name == "page token", name == "pagination token", name == "paging token", name == "last evaluated key":
		return true
	}
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(pageWords, word) })
}
