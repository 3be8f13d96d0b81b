package contracts

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// A Checked is one fixture checked against one contract.
type Checked struct {
	Contract *Contract
	Variant  *Variant
	Fixture  *fixtures.Fixture
	Findings Findings
	// Unseen says why the traffic shows nothing of the operation, if so.
	Unseen string

	uses  *Use
	sent  *fixtures.Outcome // the fixture's requests
	lacks lackIndex
	// odd holds the findings that only some independent rows have, and none says that a list which is the whole answer was left out.
	odd  Findings
	none bool
	// teaches says that the answer shows something that the variant's baseline lacks.
	teaches bool

	excused []string
	shown   []string // the cases that the traffic showed
}

// Uses is [Contract.Uses] for the checked variant. A check of an answer has worked it out already.
func (ch *Checked) Uses() *Use {
	if ch.uses != nil {
		return ch.uses
	}
	root, _ := ch.Contract.Uses(ch.Variant) // Validate has reported any fault
	return root
}

// Check compares traffic with a contract. If no variant covers the fixture's
// route, it is taken to be where the active variant has moved. It changes neither
// argument, so traffic that is to be stored or shown goes through [Variant.Conformed].
func Check(c *Contract, f *fixtures.Fixture) *Checked { return (&Checker{contract: c}).Check(f) }

// A Checker checks many fixtures against one contract, and resolves its result only
// once. The contract must not change meanwhile. It is safe for concurrent use.
type Checker struct {
	contract *Contract
	uses     map[*Variant]*Use
}

// NewChecker returns a checker for c.
func NewChecker(c *Contract) *Checker {
	k := &Checker{contract: c, uses: map[*Variant]*Use{}}
	for _, v := range c.Variants {
		k.uses[v], _ = c.Uses(v) // Validate has reported any fault
	}
	return k
}

// Uses is [Contract.Uses] for a variant of the contract. The result must not be changed.
func (k *Checker) Uses(v *Variant) *Use { return k.uses[v] }

// Check is [Check] against the checker's contract.
func (k *Checker) Check(f *fixtures.Fixture) *Checked { return k.check(f, false) }

// CheckUsed is Check for a caller that has no use for findings of the severity Info.
// If a result is declared and sound, the fields that it does not use are not compared.
func (k *Checker) CheckUsed(f *fixtures.Fixture) *Checked { return k.check(f, true) }

func (k *Checker) check(f *fixtures.Fixture, onlyUsed bool) *Checked {
	c := k.contract
	ch := &Checked{Contract: c, Variant: c.VariantOn(f.Route), Fixture: f}
	if ch.Variant == nil {
		ch.Variant = c.Active()
		ch.Findings = Findings{{Rule: RouteMoved, Severity: Breaking, Expected: ch.Variant.Route.String(), Got: f.Route.String()}}
	}
	ch.uses = k.Uses(ch.Variant)
	ch.sent = f.Requests()
	if ch.sent != nil {
		ch.Findings = append(ch.Findings, checkRequest(c, ch.Variant, ch.sent, f.GraphQL)...)
	}
	ch.answer(onlyUsed)
	dropRivalGuesses(ch.Findings)
	if ch.Findings.Break() || f.Outcomes[fixtures.Withheld] != nil {
		ch.Unseen = ""
	}
	for i := range ch.Findings {
		if ch.Variant.Call.IsStatic() && ch.servesNoOne() {
			ch.Findings[i].Severity = Info
		}
		ch.Findings[i].Operation, ch.Findings[i].Route = c.Operation, ch.Variant.Route.String()
		ch.Variant.Ignores.Apply(&ch.Findings[i], time.Now())
	}
	ch.Findings = ch.Findings.Sort()
	return ch
}

// Conformed returns a copy of f whose answers are read as the variant reads them.
// The keys of what the variant knows to be a map are data, and are not in the copy.
func (v *Variant) Conformed(f *fixtures.Fixture) *fixtures.Fixture {
	conformed := (*fixtures.Fixture)(nil).Join(f)
	if ok := v.success(conformed); ok != nil {
		payload, _ := v.Envelope().UnwrapShape(ok.Answer)
		payload.Conform(v.Answer)
		known := make([]fixtures.Question, len(v.Questions))
		for i, q := range v.Questions {
			known[i] = q.Asked
		}
		ok.KeepFields(known)
	}
	return conformed
}

// success returns the outline of the answers that the variant counts as success.
func (v *Variant) success(f *fixtures.Fixture) *fixtures.Outcome {
	if v.Returns == ReturnsRedirect && f.Outcomes[fixtures.Redirect] != nil {
		return f.Outcomes[fixtures.Redirect]
	}
	return f.Outcomes[fixtures.OK]
}

func (ch *Checked) answer(onlyUsed bool) {
	c, v := ch.Contract, ch.Variant
	ok := v.success(ch.Fixture)
	switch {
	case v.Returns == ReturnsAny && c.Result == nil:
		// It promises nothing of the answer, so only a write's request or a real answer shows anything.
		answered := func(outcome string) bool {
			return cmp.Or(ch.Fixture.Outcomes[outcome], &fixtures.Outcome{}).Answer != nil
		}
		if !answered(fixtures.OK) && !answered(fixtures.Error) && (!c.Effect.Gated() || ch.Fixture.Requests() == nil) {
			ch.Unseen = "no answer of it has been saved with its body"
		}
		return
	case ok == nil:
		ch.failures()
		return
	case v.Returns != ReturnsJSON && v.Returns != ReturnsAny:
		return
	}
	ch.bodyKind(ok)
	if ok.Answer == nil {
		ch.Unseen = "its answer's body was empty or not saved"
		if !slices.ContainsFunc(ok.ByQuestion(), func(c *fixtures.Case) bool { return c.Asked.ExpectsJSON() }) {
			ch.Unseen = "it was only asked for something other than JSON"
		}
		return
	}
	ch.uses = ch.Uses()
	root := ch.uses
	if root == nil {
		ch.Findings = append(ch.Findings, ch.everyField(ok)...)
		return
	}
	_, payload := v.Envelope().UnwrapShape(ok.Answer)
	was, now := v.Answer, v.payloadOf(ok.Answer)
	if now.Recurses() { // which the accepted traffic may have been too shallow to show
		was = was.Conformed(now)
	}
	rc := &resultChecker{root: root, was: was, now: now, outside: func(source fixtures.Path) []string {
		return ok.Outside[inAnswer(payload, source).String()]
	}}
	if ch.none = c.isNone(now, payload); ch.none {
		return
	}
	rc.use(root, now, false)
	ch.excuseOddRows(rc)
	ch.checkBaseline(rc)
	ch.Findings = append(ch.Findings, rc.findings...)
	if onlyUsed && len(ch.Findings) == 0 {
		return
	}
	all := ch.everyField(ok)
	ch.excused = nil // a declared result has no slack
	used := map[string]bool{}
	for _, f := range rc.findings {
		used[f.Field] = true
	}
	for _, f := range all {
		if !used[f.Field] {
			f.Severity = Info
			ch.Findings = append(ch.Findings, f)
		}
	}
}

func (ch *Checked) bodyKind(ok *fixtures.Outcome) {
	for _, kind := range []har.Kind{har.HTML, har.Text, har.Bytes, har.Form, har.Multipart} {
		n := 0
		for _, c := range ok.ByQuestion() {
			if c.Asked.ExpectsJSON() || !ch.Variant.servesOtherMedia(c.Asked) {
				n += c.Kinds[kind]
			}
		}
		if n > 0 {
			f := Finding{Rule: BodyKindChanged, Severity: Breaking, Expected: "json", Got: string(kind) + " in " + share(n, ok.Samples())}
			if ok.Answer != nil {
				f.Severity = Warning
			} else if ch.Contract.Result != nil || ch.Contract.Effect.Gated() {
				f.Mend = MendRoute
			}
			ch.Findings = append(ch.Findings, f)
			return
		}
	}
}

// servesOtherMedia reports whether a question may be answered with something other
// than JSON. It may not if it is the very question to which JSON was accepted.
func (v *Variant) servesOtherMedia(asked fixtures.Question) bool {
	return !slices.ContainsFunc(v.Questions, func(q Question) bool { return q.Asked.Media() == asked.Media() })
}

// failures judges traffic in which nothing succeeded.
func (ch *Checked) failures() {
	f := ch.Fixture
	switch {
	case f.Outcomes[fixtures.BotCheck] != nil:
		ch.Unseen = "a bot check answered instead: pass it in a browser, and capture again"
	case f.Outcomes[fixtures.Expired] != nil:
		ch.Unseen = "the session was missing or had expired: log in, and capture again"
	case f.Outcomes[fixtures.Redirect] != nil:
		ch.Unseen = "it was redirected, which often means that the session had expired"
	case f.Outcomes[fixtures.Error] == nil || len(f.Outcomes) > 1:
		ch.Unseen = "it ended only as " + strings.Join(slices.Sorted(maps.Keys(f.Outcomes)), " or ")
	default:
		ch.errors(f.Outcomes[fixtures.Error])
	}
}

func (ch *Checked) errors(failed *fixtures.Outcome) {
	v := ch.Variant
	statuses := slices.Sorted(maps.Keys(failed.Statuses))
	listed := "HTTP " + strings.Trim(strings.ReplaceAll(fmt.Sprint(statuses), " ", ", "), "[]")
	ch.Unseen = "it gave only errors (" + listed + ")"
	if failed.UnknownHash && v.GraphQL == "" { // with the document, the hash is not needed
		ch.Findings = append(ch.Findings, Finding{
			Rule: RequestFieldChanged, Severity: Warning, Mend: MendRoute,
			Expected: "the service to know the hash of its query", Got: "PersistedQueryNotFound",
		})
	}
	if ch.isUnknownCall(failed) {
		ch.Findings = append(ch.Findings, Finding{
			Rule: RouteGone, Severity: Breaking, Mend: MendRoute,
			Expected: "success", Got: "an error that the service has no such procedure or field in " + samples(failed.Samples()),
		})
		return
	}
	takesID := len(v.Route.Params()) > 0 || ch.Contract.namesSomething(failed)
	for _, status := range statuses {
		missing := status == http.StatusNotFound || status == http.StatusGone
		if missing && takesID {
			ch.Unseen += ", which a stale id would explain"
			return
		}
		if !missing && status != http.StatusMethodNotAllowed || slices.Contains(v.Errors, status) {
			return
		}
	}
	if v.Evidence.Request != Assumed {
		ch.Findings = append(ch.Findings, Finding{
			Rule: RouteGone, Severity: Breaking, Expected: "success", Got: listed + " in " + samples(failed.Samples()), Mend: MendRoute,
		})
	}
}

// isUnknownCall reports whether a call that used to succeed gets only its dialect's form of a 404.
func (ch *Checked) isUnknownCall(failed *fixtures.Outcome) bool {
	v := ch.Variant
	succeeded := v.Evidence.Request != Assumed && !slices.Contains(v.Errors, http.StatusNotFound)
	return succeeded && !v.Call.Is("") && failed.UnknownCalls >= max(1, failed.Samples())
}

// Clears reports whether the traffic shows an earlier finding's field to be
// sound. Traffic that merely does not show the field clears nothing.
func (ch *Checked) Clears(earlier Finding) bool { return len(ch.Cleared(Findings{earlier})) > 0 }

// Cleared returns those of some earlier findings that the traffic [Checked.Clears].
func (ch *Checked) Cleared(earlier Findings) Findings {
	if len(earlier) == 0 || ch.Contract.VariantOn(ch.Fixture.Route) == nil {
		return nil
	}
	unsound, shown := map[string]bool{}, map[string]bool{"": true}
	for _, f := range ch.Findings {
		unsound[f.Field] = unsound[f.Field] || f.Severity != Info
	}
	for _, name := range ch.shown {
		shown[name] = true
	}
	var cleared Findings
	route := ch.Variant.Route.String()
	for _, f := range earlier {
		if unsound[f.Field] || f.Route != route || !shown[f.Case] {
			continue
		}
		if sound := f.Rule.row().sound; sound != nil && sound(ch, f.Field) {
			cleared = append(cleared, f)
		}
	}
	return cleared
}

func (ch *Checked) showsSuccess(string) bool { return ch.Variant.success(ch.Fixture) != nil }

func (ch *Checked) showsRequest(field string) bool {
	sent := ch.sent
	if sent == nil { // as in a Checked that was made by hand
		sent = ch.Fixture.Requests()
	}
	return sent != nil && (sent.BodyKinds.Most() != har.Unseen || !strings.HasPrefix(field, fixtures.PartBody))
}

func (ch *Checked) showsField(field string) bool { return ch.answerAt(field) != nil }

func (ch *Checked) showsValue(field string) bool { return len(ch.answerAt(field).Types()) > 0 }

// answerAt returns the shape of the success answers at a finding's field. No field is the whole answer.
func (ch *Checked) answerAt(field string) *fixtures.Shape {
	ok := ch.Variant.success(ch.Fixture)
	at, err := fixtures.ParsePath(cmp.Or(field, "$"))
	if ok == nil || err != nil {
		return nil
	}
	return ch.Variant.payloadOf(ok.Answer).At(at)
}
