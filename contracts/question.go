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
	lacks    *lackIndex // of accepted
	// document is the GraphQL document that was sent, if it is not the variant's.
	document, acceptedDocument string

	// What is worked out when it is first needed, and then serves every field.
	contrasts map[contrastKey]fixtures.Contrast
	dropped   map[string]bool // the names that acceptedDocument has, and document lacks
	newsText  string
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

// A lackIndex says which accepted questions did without a place. It is filled as a check needs it.
type lackIndex struct {
	sets    []map[string]bool // of each question's Lacks
	byPlace map[string]questionSplit
}

// A questionSplit has the numbers of the accepted questions whose answers always had a field, and
// of those whose answers lacked it. The others never showed the object that it is in.
type questionSplit struct{ having, without []int }

func (ix *lackIndex) split(accepted []Question, field fixtures.Path) questionSplit {
	if ix.byPlace == nil {
		ix.byPlace = map[string]questionSplit{}
		for _, q := range accepted {
			ix.sets = append(ix.sets, setOf(q.Lacks))
		}
	}
	place := field.String()
	split, known := ix.byPlace[place]
	if known {
		return split
	}
	var holders []string
	for i := 1; i < len(field); i++ {
		holders = append(holders, field[:i].String())
	}
	for i, lacks := range ix.sets {
		if lacks[place] {
			split.without = append(split.without, i)
		} else if !slices.ContainsFunc(holders, func(holder string) bool { return lacks[holder] }) {
			split.having = append(split.having, i)
		}
	}
	ix.byPlace[place] = split
	return split
}

func setOf(texts []string) map[string]bool {
	set := make(map[string]bool, len(texts))
	for _, text := range texts {
		set[text] = true
	}
	return set
}

type contrastKey struct {
	accepted int
	reversed bool // the accepted question is set against the asked one
}

func (q *inquiry) contrast(key contrastKey) fixtures.Contrast {
	c, known := q.contrasts[key]
	if known {
		return c
	}
	if other := q.accepted[key.accepted].Asked; key.reversed {
		c = other.Against(q.asked)
	} else {
		c = q.asked.Against(other)
	}
	if q.contrasts == nil {
		q.contrasts = map[contrastKey]fixtures.Contrast{}
	}
	q.contrasts[key] = c
	return c
}

// explains says why the answers may lack a field that was accepted as always there.
// The reason must stand against every question that brought the field.
func (q *inquiry) explains(field fixtures.Path) fixtures.Reason {
	if q == nil || len(field) == 0 || field[len(field)-1].Into != fixtures.IntoField {
		return fixtures.Unexplained
	}
	if q.document != "" && q.drops(field.Name()) {
		return fixtures.NotAsked
	}
	having := q.lacks.split(q.accepted, field).having
	if len(having) == 0 {
		for i := range q.accepted {
			having = append(having, i)
		}
	}
	reason := fixtures.NotAsked
	for _, i := range having {
		reason = min(reason, q.contrast(contrastKey{accepted: i}).Explains(field))
	}
	return reason
}

// expandsOtherwise reports whether a field is asked for by name now and was not before, or the other way round.
func (q *inquiry) expandsOtherwise(field fixtures.Path) bool {
	return q != nil && !slices.ContainsFunc(q.accepted, func(known Question) bool {
		return q.asked.Expands(field) == known.Asked.Expands(field)
	})
}

// drops reports whether the accepted GraphQL document has a name, and the one that was sent does not.
func (q *inquiry) drops(name string) bool {
	if q.dropped == nil {
		q.dropped = setOf(namesIn(q.acceptedDocument))
		for _, kept := range namesIn(q.document) {
			delete(q.dropped, kept)
		}
	}
	return q.dropped[name]
}

func namesIn(document string) []string {
	return strings.FieldsFunc(document, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// demands reports whether a field that is optional over all questions is to be
// expected for this one: it was only ever missing where another question explains that.
func (q *inquiry) demands(field fixtures.Path) bool {
	if q == nil || len(q.accepted) == 1 {
		return false
	}
	split := q.lacks.split(q.accepted, field)
	if len(split.having) == 0 || len(split.without) == 0 || q.explains(field) >= fixtures.OtherView {
		return false
	}
	return !slices.ContainsFunc(split.without, func(i int) bool {
		return q.contrast(contrastKey{accepted: i, reversed: true}).Explains(field) < fixtures.OtherView
	})
}

// isNew reports whether the question was never accepted.
func (q *inquiry) isNew() bool {
	return q != nil && !slices.ContainsFunc(q.accepted, func(known Question) bool { return slices.Equal(known.Asked, q.asked) })
}

// news words what sets the question apart from the first that was accepted.
func (q *inquiry) news() string {
	if q.newsText == "" {
		q.newsText = q.wordNews()
	}
	return q.newsText
}

func (q *inquiry) wordNews() string {
	const listed = 4
	only := func(a, b fixtures.Question) string {
		// The name of a field in kalka's own body may be data, so only the query is named.
		terms := slices.DeleteFunc(slices.Clone(a), func(term string) bool {
			hasValue := func(other string) bool { return strings.HasPrefix(other, term+"=") }
			return strings.HasPrefix(term, fixtures.PartBody) || slices.Contains(b, term) || slices.ContainsFunc(a, hasValue)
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
