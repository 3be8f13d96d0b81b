package contracts

import (
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// differ returns one for the answers to a question.
func (ch *Checked) differ(ok *fixtures.Outcome, question *inquiry) differ {
	v := ch.Variant
	return differ{
		whole: v.Answer, question: question, omitsEmpty: v.OmitsEmpty && !ok.EmptyLists,
		graphQL: v.IsGraphQL(), jsonRPC: v.Call.Is(fixtures.JSONRPC),
	}
}

// payloadOf returns what answers hold inside their envelope, read as the variant reads it.
func (v *Variant) payloadOf(answer *fixtures.Shape) *fixtures.Shape {
	payload, _ := v.Envelope().UnwrapShape(answer)
	return payload.Conformed(v.Answer)
}

// compare returns how some answers differ from what was accepted.
func (ch *Checked) compare(d differ, answer *fixtures.Shape) difference {
	v := ch.Variant
	if len(v.Shapes) > 1 {
		return d.compareShapes(v.Shapes, v.payloadOf(answer))
	}
	return d.compareAligned(v.Answer, v.payloadOf(answer))
}

// everyField checks answers as if every field were used, a question at a time.
func (ch *Checked) everyField(ok *fixtures.Outcome) Findings {
	var all difference
	cases, newQuestion := ok.ByQuestion(), false
	for _, c := range cases {
		if c.Answer == nil {
			continue
		}
		question := ch.inquiry(c.Asked)
		found := ch.compare(ch.differ(ok, question), c.Answer)
		newQuestion = newQuestion || found.findings.Break() && question.isNew()
		all.add(found)
	}
	if len(cases) > 1 && len(all.findings) > 0 {
		// What one question's few answers all lack, the others may have, so the counts are those of all.
		byField := map[string]Findings{}
		for _, f := range ch.compare(ch.differ(ok, nil), ok.Answer).findings {
			byField[f.Field] = append(byField[f.Field], f)
		}
		for i, f := range all.findings {
			together := byField[f.Field]
			if j := slices.IndexFunc(together, f.sameChange); j >= 0 {
				all.findings[i] = together[j]
				if f.Severity != Breaking {
					all.findings[i].Severity = f.Severity
				}
			} else if f.Severity == Info && f.Rule == FieldRemoved {
				all.findings[i].Rule = ""
			}
		}
		all.findings = slices.DeleteFunc(all.findings, func(f Finding) bool { return f.Rule == "" })
	}
	ch.excused, ch.shown = all.excused, all.shown
	if ch.looksLikeVariation(all.findings.Only(Breaking), newQuestion) {
		for i := range all.findings {
			all.findings[i].Variation = true
		}
	}
	return all.findings
}

// sameChange reports whether two findings say the same of one field, but for how often.
func (f Finding) sameChange(other Finding) bool {
	partly := f.Rule == FieldRemoved && other.Rule == FieldNowOptional
	return f.Field == other.Field && f.Case == other.Case && (f.Rule == other.Rule || partly)
}

// looksLikeVariation reports whether breaking findings more likely show a second
// form of the answer than a change: nothing is renamed or retyped, and either the
// question is new or most of an object is different.
func (ch *Checked) looksLikeVariation(breaking Findings, newQuestion bool) bool {
	missing, fields := map[string]int{}, map[string]int{} // by object
	most := false
	for _, f := range breaking {
		at, _ := fixtures.ParsePath(f.Field) // a path's own text
		if f.Rule.Spoils() || len(at) == 0 || f.Likely != "" {
			return false
		}
		object := at[:len(at)-1]
		key := object.String()
		missing[key]++
		if missing[key] == 2 {
			fields[key] = len(ch.Variant.Answer.At(object).Names())
		}
		most = most || missing[key] > 1 && 2*missing[key] > fields[key]
	}
	return newQuestion || most
}

// Excused returns the places in the answer that differ from the accepted shape
// without being drift, such as a missing page token or an object of a new case.
func (ch *Checked) Excused() []string { return ch.excused }
