package learn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// A request is one operation's requests, taken apart to be marked.
type request struct {
	*session
	c       *contracts.Contract
	old     *contracts.Variant // on the new route, with the old templates
	oldPath fixtures.Route
	args    []argument
	spare   []argument // those that no leaf seems to be
	samples []*sample
	route   fixtures.Route

	path                []*node
	query, header, body *node
}

func (s *session) newRequest(c *contracts.Contract, old *contracts.Variant, route fixtures.Route, samples []*sample) (*request, error) {
	r := &request{session: s, c: c, old: s.onRoute(old, route), oldPath: old.Route, args: argumentsOf(c), samples: samples, route: route}
	switch kind := r.bodyKind(); kind {
	case har.Empty, har.JSON, har.Form, har.Multipart:
	case har.Unseen:
		return nil, skip("its request's body was not saved, or is larger than %d MB", maxBody>>20)
	default:
		return nil, skip("its request's body is %s, and a template can only be JSON or a form", kind)
	}
	sp := splitter{whole: r.isWhole}
	r.path = pathLeaves(route, samples)
	r.query, r.header, r.body = sp.split(fixtures.PartQuery, samples), sp.split(fixtures.PartHeader, samples), sp.split(fixtures.PartBody, samples)
	slices.SortFunc(r.header.children, func(a, b *node) int { return strings.Compare(a.name, b.name) })
	for _, root := range []*node{r.query, r.header, r.body} {
		if root == nil {
			continue
		}
		named := len(root.children)
		root.children = slices.DeleteFunc(root.children, func(n *node) bool { return redact.IsDataKey(n.name) || r.profileSends(n) })
		if root == r.body && len(root.children) < named {
			return nil, skip("the names of its request's fields are data, which a contract must not hold")
		}
	}
	if slices.ContainsFunc(samples, func(e *sample) bool {
		return slices.ContainsFunc(e.Request.Body.Fields, func(f har.Field) bool { return f.File })
	}) {
		return nil, skip("its request uploads a file, which a template cannot")
	}
	if len(r.leaves()) > maxFields {
		return nil, skip("its request has more than %d values", maxFields)
	}
	return r, nil
}

func (r *request) bodyKind() har.Kind { return r.samples[len(r.samples)-1].Request.Body.Kind }

func (r *request) leaves() []*node {
	return slices.Concat(r.path, r.query.leaves(), r.body.leaves(), r.header.leaves())
}

// isWhole reports whether an object or a list is one argument.
func (r *request) isWhole(at fixtures.Path, v jsontext.Value) bool {
	if arg, ok := findArgument(r.args, argumentIn(templateAt(r.old, at))); ok && at[0].Name != fixtures.PartHeader {
		return len(at) == 1 || arg.takes(v)
	}
	return len(at) > 1 && slices.ContainsFunc(r.args, func(a argument) bool {
		return a.Kind != contracts.TypeObject && !a.IsScalar() && a.takes(v) && alike(a.name, at[1:]) >= enough
	})
}

// profileSends reports whether a query parameter or a header is the profile's business.
func (r *request) profileSends(n *node) bool {
	if n.part() == fixtures.PartBody || templateAt(r.old, n.at) != nil {
		return false
	}
	profile := r.old.Resolved
	return templateAt(&contracts.Variant{Query: profile.Query, Headers: profile.Headers}, n.at) != nil || slices.Contains(profile.Session, n.key())
}

// learn has every leaf marked.
func (r *request) learn(ctx context.Context) error {
	given, err := r.teacher.marks(r)
	if err != nil {
		return err
	}
	matches := r.match(given)
	for _, leaf := range r.leaves() {
		if m, ok := given[leaf]; ok {
			leaf.mark = m
			continue
		}
		q := r.propose(leaf, matches)
		if q.settled && !r.isWeighty(q.proposal) {
			leaf.mark = q.proposal
		} else if leaf.mark, err = r.teacher.value(ctx, q); err != nil {
			return err
		}
	}
	return r.placeTheRest(ctx)
}

// placeTheRest points out each required argument that no leaf has become.
func (r *request) placeTheRest(ctx context.Context) error {
	for _, arg := range r.args {
		wasUnused := r.oldPath != fixtures.Route{} && r.trusted() && !arg.usedBy(append(placeholdersOf(r.old), r.oldPath.Params()...))
		byID := slices.Contains(r.placed(), arg.name+"_id") // the site takes the thing's id instead
		if arg.optional || arg.Kind == contracts.TypeObject || wasUnused || byID || arg.usedBy(r.placed()) {
			continue
		}
		leaves := slices.DeleteFunc(r.leaves(), func(leaf *node) bool {
			return leaf.mark.kind == markFilled || !arg.fits(leaf) || leaf.part() == partPath && (leaf.name == "api" || fixtures.IsVersion(leaf.name))
		})
		leaf, err := r.teacher.unplaced(ctx, &unplacedQuestion{r, arg, leaves})
		if err != nil {
			return err
		}
		if leaf != nil {
			leaf.mark = filled(arg.in(leaf))
		}
	}
	return nil
}

// trusted reports whether the old templates are more than a guess.
func (r *request) trusted() bool { return r.old.Evidence.Request != contracts.Assumed }

// placed returns the names that the marks so far fill in.
func (r *request) placed() []string {
	var names []string
	for _, leaf := range r.leaves() {
		names = append(names, placeholdersIn(leaf.mark.template)...)
	}
	return names
}

// isWeighty reports whether a mark sends an amount or a recipient.
func (r *request) isWeighty(m mark) bool {
	return r.c.Effect.Gated() && slices.ContainsFunc(placeholdersIn(m.template), func(name string) bool {
		arg, ok := findArgument(r.args, name)
		return ok && isWeighty(arg.name, arg.Type)
	})
}

var markWords = []string{string(markConstant), string(markSecret), string(markSession), string(markOmit), "uuid", "now"}

const markHelp = "give an argument such as {cart_id}, or constant, secret, session, uuid, now or omit"

// parseMark reads what a teacher says of a leaf. Its error does not repeat the text.
func (r *request) parseMark(leaf *node, text string) (mark, error) {
	m := mark{kind: markKind(text)}
	switch name := argumentIn(contracts.Quote(text)); {
	case text == "uuid":
		m = filled("{" + contracts.FreshUUID + "}")
	case text == "now":
		m = now(leaf)
	case name != "" && !strings.Contains(text, ":"):
		m = filled(text)
		if arg, ok := findArgument(r.args, name); ok {
			m = filled(arg.in(leaf))
		}
	case placeholdersIn(text) != nil:
		m = filled(text)
	case !slices.Contains(markWords, text):
		return mark{}, errors.New(markHelp)
	}
	return m, r.refuse(leaf, m)
}

func now(leaf *node) mark {
	if leaf.value().Kind() == '"' && !leaf.text {
		return filled("{" + contracts.NowMillis + ":string}")
	}
	return filled("{" + contracts.NowMillis + "}")
}

// refuse says why a leaf cannot have a mark, or returns nil.
func (r *request) refuse(leaf *node, m mark) error {
	v, inPath := leaf.value(), leaf.part() == partPath
	switch {
	case m.kind == markConstant:
		if err := r.private.refuse(leaf.at, v); err != nil {
			return fmt.Errorf("%w: make it an argument or a secret, or omit it", err)
		}
		if inPath && strings.ContainsAny(fixtures.Text(v), "{}#?/") {
			return errors.New("it cannot be written in a route: make it an argument")
		}
	case inPath && argumentIn(contracts.Quote(m.template)) == "":
		return errors.New("a segment of the path can only be an argument or a constant")
	case m.kind == markFilled:
		return r.refuseTemplate(leaf, m.template)
	case m.kind == markSecret && (v.Kind() != '"' && v.Kind() != '0' || fixtures.Text(v) == ""):
		return errors.New("only a string or a number can go into the vault")
	case m.kind == markSession && !r.sessionSends(leaf):
		return errors.New("the pack's session does not hold it: make it a secret")
	case m.kind == markOmit && len(leaf.at) == 1:
		return errors.New("a whole body cannot be omitted")
	}
	return nil
}

func (r *request) refuseTemplate(leaf *node, template string) error {
	for _, name := range placeholdersIn(template) {
		arg, ok := findArgument(r.args, name)
		switch {
		case strings.HasPrefix(name, "$"): // the contract's own check judges it
		case !ok:
			return fmt.Errorf("%s has no such argument; it has %s", r.c.Operation, argumentNames(r.args))
		case argumentIn(contracts.Quote(template)) != "" && !arg.fits(leaf):
			return fmt.Errorf("it cannot be %s, which is %s", name, describeType(arg.Type, arg.optional))
		}
	}
	if r.private.refuse(nil, contracts.Quote(fixedText(template))) != nil {
		return errors.New("the text around the placeholder looks secret or personal, and would be written to disk")
	}
	return nil
}

// sessionSends reports whether a saved session would fill a leaf in.
func (r *request) sessionSends(leaf *node) bool {
	return len(leaf.at) == 2 && r.old.Resolved.Session == nil &&
		(leaf.part() == fixtures.PartHeader || leaf.part() == fixtures.PartQuery && redact.IsSecretName(leaf.name))
}

func argumentNames(args []argument) string {
	var names []string
	for _, arg := range args {
		names = append(names, arg.name)
	}
	return listOf(names)
}

func listOf(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return redact.Clean(strings.Join(names, ", "), 600)
}

func describeType(t *contracts.Type, optional bool) string {
	if optional {
		return "an optional " + string(t.Kind)
	}
	return "a required " + string(t.Kind)
}
