package contracts

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A Question is one way in which the operation has been seen to be asked.
type Question struct {
	Asked fixtures.Question `json:"asked"`
	// Lacks lists the places of the accepted answer that the answers to this question
	// did without, always or at times.
	Lacks []string `json:"lacks,omitempty"`
}

// acceptQuestions notes what each question in the traffic did without. v.Answer is up to date.
func (v *Variant) acceptQuestions(ok *fixtures.Outcome) {
	v.Questions = nil
	if v.Samples == 0 {
		return
	}
	cases := ok.ByQuestion()
	for _, c := range cases {
		if c.Answer == nil || len(cases) == 1 && len(c.Asked) == 0 {
			continue
		}
		q := Question{Asked: c.Asked}
		if len(cases) > 1 {
			payload, _ := v.Envelope().UnwrapShape(c.Answer)
			q.Lacks = lacking(v.Answer, payload, fixtures.Path{})
		}
		v.Questions = append(v.Questions, q)
	}
}

// lacking returns the places below whole that some sample in part lacks.
func lacking(whole, part *fixtures.Shape, at fixtures.Path) (lacks []string) {
	for step, child := range whole.Children() {
		shown := part.Step(step)
		if shown == nil || shown.Absent() > 0 {
			lacks = append(lacks, at.Then(step).String())
		}
		if shown != nil {
			lacks = append(lacks, lacking(child, shown, at.Then(step))...)
		}
	}
	return lacks
}

// An inquiry sets the question of some traffic beside those that were accepted.
// A nil inquiry explains nothing.
type inquiry struct {
	asked    fixtures.Question
	accepted []Question
	lacks    *lackSets // of accepted
	// document is the GraphQL document that was sent, if it is not the variant's.
	document, acceptedDocument string
}

// inquiry returns nil for a variant that does not know which questions it has seen.
func (ch *Checked) inquiry(asked fixtures.Question) *inquiry {
	v := ch.Variant
	if v.Samples == 0 {
		return nil
	}
	q := &inquiry{asked: asked, lacks: &ch.lacks, accepted: slices.Clone(v.Questions), acceptedDocument: v.GraphQL}
	if len(q.accepted) == 0 {
		q.accepted = []Question{{}}
	}
	if ch.Contract.Effect != Read {
		q.asked = asked.OfWrite()
		for i := range q.accepted {
			q.accepted[i].Asked = q.accepted[i].Asked.OfWrite()
		}
	}
	if sent := ch.Fixture.GraphQL; sent != nil && sent.Document != v.GraphQL {
		q.document = sent.Document
	}
	return q
}

// sort returns the accepted questions whose answers always had a field, and those
// whose answers lacked it. The others never showed the object that it is in.
func (q *inquiry) sort(field fixtures.Path) (having, without []fixtures.Question) {
	var holders []string
	for i := 1; i < len(field); i++ {
		holders = append(holders, field[:i].String())
	}
	place := field.String()
	for i, lacks := range q.lacks.of(q.accepted) {
		if lacks[place] {
			without = append(without, q.accepted[i].Asked)
		} else if !slices.ContainsFunc(holders, func(holder string) bool { return lacks[holder] }) {
			having = append(having, q.accepted[i].Asked)
		}
	}
	return having, without
}

// lackSets has the [Question.Lacks] of each accepted question as a set, once a check needs them.
type lackSets []map[string]bool

func (sets *lackSets) of(accepted []Question) lackSets {
	for _, q := range accepted[len(*sets):] {
		set := make(map[string]bool, len(q.Lacks))
		for _, place := range q.Lacks {
			set[place] = true
		}
		*sets = append(*sets, set)
	}
	return *sets
}

// explains says why the answers may lack a field that was accepted as always there.
// The reason must stand against every question that brought the field.
func (q *inquiry) explains(field fixtures.Path) fixtures.Reason {
	if q == nil || len(field) == 0 || field[len(field)-1].Into != fixtures.IntoField {
		return fixtures.Unexplained
	}
	if q.document != "" && selects(q.acceptedDocument, field.Name()) && !selects(q.document, field.Name()) {
		return fixtures.NotAsked
	}
	having, _ := q.sort(field)
	if len(having) == 0 {
		for _, known := range q.accepted {
			having = append(having, known.Asked)
		}
	}
	reason := fixtures.NotAsked
	for _, other := range having {
		reason = min(reason, q.asked.Explains(other, field))
	}
	return reason
}

// expandsOtherwise reports whether a field is asked for by name now and was not before, or the other way round.
func (q *inquiry) expandsOtherwise(field fixtures.Path) bool {
	return q != nil && !slices.ContainsFunc(q.accepted, func(known Question) bool {
		return q.asked.Expands(field) == known.Asked.Expands(field)
	})
}

// selects reports whether a GraphQL document has a name.
func selects(document, name string) bool {
	names := strings.FieldsFunc(document, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.Contains(names, name)
}

// demands reports whether a field that is optional over all questions is to be
// expected for this one: it was only ever missing where another question explains that.
func (q *inquiry) demands(field fixtures.Path) bool {
	if q == nil || len(q.accepted) == 1 {
		return false
	}
	having, without := q.sort(field)
	unexplained := func(other fixtures.Question) bool { return other.Explains(q.asked, field) < fixtures.OtherView }
	return len(having) > 0 && len(without) > 0 && !slices.ContainsFunc(without, unexplained) && q.explains(field) < fixtures.OtherView
}

// isNew reports whether the question was never accepted.
func (q *inquiry) isNew() bool {
	return q != nil && !slices.ContainsFunc(q.accepted, func(known Question) bool { return slices.Equal(known.Asked, q.asked) })
}

// news words what sets the question apart from the first that was accepted.
func (q *inquiry) news() string {
	const listed = 4
	only := func(a, b fixtures.Question) string {
		// The name of a field in kalka's own body may be data, so only the query is named.
		terms := slices.DeleteFunc(slices.Clone(a), func(term string) bool {
			hasValue := slices.ContainsFunc(a, func(other string) bool { return strings.HasPrefix(other, term+"=") })
			return slices.Contains(b, term) || hasValue || strings.HasPrefix(term, fixtures.PartBody)
		})
		return strings.Join(terms[:min(len(terms), listed)], ", ")
	}
	if added := only(q.asked, q.accepted[0].Asked); added != "" {
		return "a request with " + added
	}
	if dropped := only(q.accepted[0].Asked, q.asked); dropped != "" {
		return "a request without " + dropped
	}
	return "a request with another body"
}
