package contracts

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// wholeAnswer is the path of the result itself.
const wholeAnswer = "$"

// LeftOut says which rows of an answer were too odd to use.
type LeftOut struct {
	Operation string `json:"operation"`
	Rows      int    `json:"rows"`
	// Findings says what is odd about them.
	Findings Findings `json:"findings"`
}

// isNone reports whether a list that may be left out has been: the payload is null,
// or there is only an envelope, with no object or list that could be the content.
func (c *Contract) isNone(now *fixtures.Shape, payload fixtures.Path) bool {
	if !slices.Contains(c.Sometimes, wholeAnswer) || now.Count(fixtures.Array) > 0 {
		return false
	}
	if payload != nil {
		return len(now.Types()) == 0
	}
	for _, member := range now.Children() {
		if member.Count(fixtures.Object)+member.Count(fixtures.Array)+member.CountType(fixtures.Number) > 0 {
			return false
		}
	}
	return now.Count(fixtures.Object) > 0
}

// rowLists returns the uses of the independent lists, the innermost first.
func (ch *Checked) rowLists() []*Use {
	if ch.Contract.Rows == nil {
		return nil
	}
	lists := slices.DeleteFunc(ch.Uses().All(), func(u *Use) bool { return u.Unbound || !slices.Contains(ch.Contract.Rows, u.Field.String()) })
	slices.Reverse(lists)
	return lists
}

// excuseOddRows makes a warning of each finding that only some independent rows have.
func (ch *Checked) excuseOddRows(rc *resultChecker) {
	for i, f := range rc.findings {
		at, err := fixtures.ParsePath(f.Field)
		if err != nil || f.Severity != Breaking || f.Mend == MendAccept { // a value that can be read spoils no row
			continue
		}
		if slices.ContainsFunc(ch.rowLists(), func(list *Use) bool {
			items := list.Source.Then(fixtures.Step{Into: fixtures.IntoItems})
			_, inside := at.CutPrefix(items)
			return inside && faults(f.Rule, rc.now, at) < rc.now.At(items).Present()
		}) {
			rc.findings[i].Severity = Warning
			ch.odd = append(ch.odd, rc.findings[i])
		}
	}
}

// faults returns at most how many values a finding is about.
func faults(rule Rule, now *fixtures.Shape, at fixtures.Path) int {
	s := now.At(at)
	switch {
	case s == nil:
		return now.At(at[:len(at)-1]).Count(fixtures.Object)
	case rule == FieldNowOptional:
		return s.Absent()
	case len(slices.Collect(s.Kinds())) > 1:
		return s.Present() - 1
	}
	return s.Present()
}

// Usable returns the document of a checked answer as it can be decoded: with an
// empty list for one that was left out, and without its odd rows. It returns nil
// if the document needs no change. If no row is left, the odd ones are drift after
// all, and it makes their findings breaking.
func (ch *Checked) Usable(body har.Body) (jsontext.Value, LeftOut) {
	left := LeftOut{Operation: ch.Contract.Operation}
	if ch.none {
		return jsontext.Value("[]"), left
	}
	if ch.odd == nil {
		return nil, left
	}
	doc := fixtures.Document(body)
	_, payload := ch.Variant.Envelope().Unwrap(doc)
	for _, list := range ch.rowLists() {
		sieve := rowSieve{list: list, was: ch.Variant.Answer}
		sifted := sieve.below(doc, payload.Then(list.Source...))
		// A row keeps its use when a list inside it is left empty.
		if sieve.kept > 0 || slices.ContainsFunc(list.Source, fixtures.Step.Repeats) {
			doc, left.Rows = sifted, left.Rows+sieve.dropped
		}
	}
	for i, f := range ch.Findings {
		if !slices.ContainsFunc(ch.odd, func(odd Finding) bool { return odd.Field == f.Field && odd.Rule == f.Rule }) {
			continue
		}
		if left.Findings = append(left.Findings, f); left.Rows == 0 {
			ch.Findings[i].Severity = Breaking
		}
	}
	if left.Rows == 0 {
		return nil, LeftOut{}
	}
	return doc, left
}

// A rowSieve drops the rows of one list that cannot be read as declared.
type rowSieve struct {
	list          *Use
	was           *fixtures.Shape
	kept, dropped int
}

// below returns v with the lists at a path sifted.
func (s *rowSieve) below(v jsontext.Value, at fixtures.Path) jsontext.Value {
	if v.Kind() != '[' && (v.Kind() != '{' || len(at) == 0) {
		return v
	}
	out := NewComposite(v.Kind())
	for name, member := range fixtures.Members(v) {
		switch {
		case len(at) == 0 && !s.fits(member):
			s.dropped++
			continue
		case len(at) == 0:
			s.kept++
		case at[0].Repeats() || at[0].Name == name:
			member = s.below(member, at[1:])
		}
		out.Add(name, member)
	}
	return out.Value()
}

func (s *rowSieve) fits(row jsontext.Value) bool {
	alone := &har.Exchange{Response: har.Message{Body: har.Body{Kind: har.JSON, Data: slices.Concat([]byte("["), row, []byte("]"))}}}
	shape := fixtures.OfAnswer(fixtures.Route{}, alone, fixtures.Notes{Outcome: fixtures.OK}).Outcomes[fixtures.OK].Answer
	rc := &resultChecker{root: s.list, was: s.was, outside: func(fixtures.Path) []string { return nil }}
	rc.use(s.list.Children[0], shape, true)
	return !slices.ContainsFunc(rc.findings, func(f Finding) bool { return f.Severity == Breaking && f.Mend != MendAccept })
}
