package contracts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// A requestChecker compares what the official client sent with what a variant sends.
type requestChecker struct {
	severity Severity // of something that the official client always does
	mend     Mend
	excused  []string // paths that the variant knowingly does not fill in
	findings Findings

	// before counts the requests that a derived variant has seen. It is 0 for one that
	// was declared or moves money, in which every difference counts.
	before int
	after  int // the requests in the traffic
	// folded says that the body repeats itself, so that an optional field may be one of another level.
	folded bool
	// The operation's answers, which show what fields the service knows.
	answeredBefore, answeredNow *fixtures.Shape
}

func checkRequest(c *Contract, v *Variant, sent *fixtures.Outcome, operation *fixtures.GraphQL) Findings {
	profile := v.Resolved
	if profile == nil {
		profile = &Profile{}
	}
	rc := &requestChecker{severity: Info, after: sent.Samples(), folded: sent.Body.Recurses(), excused: slices.Concat(v.Session, v.Omit, profile.Session)}
	if c.Effect.Gated() {
		rc.severity = Breaking
	}
	if !v.FollowsTraffic() {
		rc.mend = MendRequest
	} else if c.Effect != Money {
		rc.before, rc.answeredBefore, rc.answeredNow = v.Samples, v.Answer, sent.Answer
	}
	if v.Call.Is(fixtures.JSONRPC) {
		rc.excused = append(rc.excused, "body.id") // any will do
	}
	rc.excuse(fixtures.PartQuery, profile.Query)
	rc.fields(sends(v.Query, c.Args), sent.Query, fixtures.Path{{Name: fixtures.PartQuery}})
	rc.body(c, v, sent)
	if operation != nil && v.GraphQL != "" && operation.Document != "" && callOf(operation.Document) != callOf(v.GraphQL) {
		rc.report(RequestFieldChanged, rc.severity, fixtures.Path{{Name: fixtures.PartBody}, {Name: "query"}}, callOf(v.GraphQL), callOf(operation.Document))
	}

	// Clients add headers for tracing and experiments all the time.
	if rc.severity == Breaking {
		rc.severity = Warning
		rc.excuse(fixtures.PartHeader, Overlay(profile.Headers, v.Headers))
		rc.excused = append(rc.excused, "header.authorization")
		rc.fields(&Type{Kind: TypeObject}, sent.Header, fixtures.Path{{Name: fixtures.PartHeader}})
	}
	return rc.findings
}

var graphQLSpace = lazyregexp.New(`[\s,]*[(){}:][\s,]*|[\s,]+`)

// callOf returns what a GraphQL document asks for, without the fields that it
// wants back: its variables, and its first field with the arguments.
func callOf(document string) string {
	document = graphQLSpace.ReplaceAllStringFunc(document, func(space string) string { return cmp.Or(strings.Trim(space, ", \t\r\n"), " ") })
	braces, parens := 0, 0
	for i, r := range document {
		switch {
		case r == '(':
			parens++
		case r == ')':
			parens--
		case (r == '{' || r == '}') && parens == 0:
			if braces++; braces == 2 {
				return document[:i] + "}"
			}
		}
	}
	return document
}

// sends returns the type of what a valid template sends; an absent one sends no fields.
func sends(template jsontext.Value, args *Type) *Type {
	if t, _ := wireType(template, args); t != nil {
		return t
	}
	return &Type{Kind: TypeObject}
}

func (rc *requestChecker) excuse(part string, template jsontext.Value) {
	for name := range fixtures.Members(template) {
		if part == fixtures.PartHeader {
			name = strings.ToLower(name)
		}
		rc.excused = append(rc.excused, fixtures.Path{{Name: part}, {Name: name}}.String())
	}
}

func (rc *requestChecker) report(rule Rule, severity Severity, at fixtures.Path, expected, got string) {
	if !slices.Contains(rc.excused, at.String()) && !isSameHeader(rc.excused, at) {
		rc.findings = append(rc.findings, Finding{
			Rule: rule, Severity: severity, Field: at.String(), Expected: expected, Got: got, Mend: rc.mend,
		})
	}
}

// Body returns the kind of body that the variant sends, and its template.
func (v *Variant) Body() (har.Kind, jsontext.Value) {
	switch {
	case v.JSON != nil:
		return har.JSON, v.JSON
	case v.Form != nil:
		return har.Form, v.Form
	case v.Multipart != nil:
		return har.Multipart, v.Multipart
	}
	return fixtures.NoBody, nil
}

func (rc *requestChecker) body(c *Contract, v *Variant, sent *fixtures.Outcome) {
	at := fixtures.Path{{Name: fixtures.PartBody}}
	ours, template := v.Body()
	t, theirs := sends(template, c.Args), sent.BodyKinds.Most()
	switch {
	case theirs == har.Unseen, v.Evidence.Request == Assumed && template == nil:
	case theirs == fixtures.NoBody && t.Optional:
	case sent.BodyKinds[ours] == 0 && ours == fixtures.NoBody:
		rc.report(RequestFieldAdded, rc.unlessChance(), at, "no body", "a "+string(theirs)+" body in "+samples(sent.BodyKinds[theirs]))
	case sent.BodyKinds[ours] == 0:
		rc.report(RequestFieldChanged, rc.severity, at, "a "+string(ours)+" body", string(theirs)+" in "+samples(sent.BodyKinds[theirs]))
	case ours == har.JSON:
		rc.value(t, sent.Body, at)
	case ours != fixtures.NoBody:
		rc.fields(t, sent.Body, at)
	}
}

// fields compares a query or a form, in which every value is text.
func (rc *requestChecker) fields(t *Type, sent *fixtures.Shape, at fixtures.Path) {
	rc.object(t, sent, at, func(t *Type, field *fixtures.Shape, at fixtures.Path) {
		if inner := field.Step(fixtures.Step{Into: fixtures.IntoJSON}); inner != nil && !t.IsScalar() {
			rc.value(t, inner, at.Then(fixtures.Step{Into: fixtures.IntoJSON}))
		}
	})
}

func (rc *requestChecker) value(t *Type, sent *fixtures.Shape, at fixtures.Path) {
	switch types := sent.Types(); {
	case t.Kind == TypeRaw || len(types) == 0:
	case rc.before > 0 && sent.IsEmptyCollection() && (t.Kind == TypeList || t.Kind == TypeMap):
	case rc.before > 0 && rc.folded && t.Optional:
	case sent.CountType(t.jsonType()) == 0:
		rc.report(RequestFieldChanged, rc.severity, at, t.jsonType().String(), describeType(sent, types[0]))
	case t.IsScalar() && t.Kind != TypeID && t.jsonType() == fixtures.String:
		if !slices.ContainsFunc(slices.Collect(sent.Kinds()), func(k fixtures.Kind) bool { return t.decodes(k) || k == fixtures.Blank }) {
			rc.report(RequestFieldChanged, rc.severity, at, t.word(), "a string of another format in "+samples(sent.Present()))
		}
	case t.Kind == TypeObject:
		rc.object(t, sent, at, rc.value)
	default:
		for _, child := range childrenOf(t) {
			rc.value(child.t, sent.Step(child.step), at.Then(child.step))
		}
	}
}

func (rc *requestChecker) object(t *Type, sent *fixtures.Shape, at fixtures.Path, each func(*Type, *fixtures.Shape, fixtures.Path)) {
	objects := sent.Count(fixtures.Object)
	if t.Kind != TypeObject || objects == 0 || sent.IsMap() {
		return
	}
	added := t.lacks(sent.Names())
	renamed := rc.renames(t, sent, added)
	severityOf := func(name string) Severity {
		if renamed[name] {
			return rc.severity
		}
		return rc.unlessChance()
	}
	for _, f := range t.Fields {
		if field := sent.Field(f.Name); field != nil {
			each(f.Type, field, at.Field(f.Name))
		} else if !f.Type.Optional {
			rc.report(RequestFieldChanged, severityOf(f.Name), at.Field(f.Name), "to be sent, as "+f.Type.word(), "absent in "+samples(objects))
		}
	}
	for _, name := range added {
		if field := sent.Field(name); !unwritable(name) {
			severity := severityOf(name)
			if field.Absent() > 0 {
				severity = Info
			}
			rc.report(RequestFieldAdded, severity, at.Field(name), "not to be sent",
				field.Describe()+" in "+share(field.Present(), field.Present()+field.Absent()))
		}
	}
}
