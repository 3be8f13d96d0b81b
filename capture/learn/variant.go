package learn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// A draft is a variant on its way to being taught.
type draft struct {
	*contracts.Variant
	secrets map[string]string // for the vault
	// grafted says that part of the request is as before, and was not seen.
	grafted bool
}

// onRoute returns a copy of a variant on another route, with that host's profile.
func (s *session) onRoute(v *contracts.Variant, route fixtures.Route) *contracts.Variant {
	moved := *v
	moved.Route = route
	moved.Resolved = s.pack.ProfileOf(&moved)
	return &moved
}

// draft writes the marked request as templates.
func (r *request) draft() (*draft, error) {
	d := &draft{Variant: new(*r.old), secrets: map[string]string{}}
	d.Absent, d.Session, d.Omit, d.JSON, d.Form, d.Multipart = false, nil, nil, nil, nil, nil
	var err error
	if d.Route, err = r.draftRoute(); err != nil {
		return nil, err
	}
	_, oldBody := r.old.Body()
	d.Query = unlessEmpty(r.graft(d, r.template(d, r.query), r.old.Query))
	d.Headers = unlessEmpty(contracts.Overlay(r.unseenHeaders(), r.template(d, r.header)))
	switch body := r.graft(d, r.template(d, r.body), oldBody); r.bodyKind() {
	case har.JSON:
		d.JSON = body
	case har.Form:
		d.Form = body
	case har.Multipart:
		d.Multipart = body
	}
	if r.trusted() { // what this traffic does not show is still so
		d.Session, d.Omit = r.withUnseen(d.Session, r.old.Session), r.withUnseen(d.Omit, r.old.Omit)
	}
	if d.Match = r.draftMatch(); len(d.Match) > 0 && d.Route.Tag == "" && len(r.old.Match) > 0 {
		d.Route.Tag = r.oldPath.Tag
	}
	return d, nil
}

func unlessEmpty(template jsontext.Value) jsontext.Value {
	if string(template) == "{}" {
		return nil
	}
	return template
}

func (r *request) draftRoute() (fixtures.Route, error) {
	var segments []string
	for _, leaf := range r.path {
		text := fixtures.Text(leaf.value())
		if leaf.mark.kind == markFilled {
			text = "{" + argumentIn(contracts.Quote(leaf.mark.template)) + "}"
		}
		if leaf.isParam() {
			text = strings.Replace(leaf.name, "{}", text, 1)
		}
		segments = append(segments, text)
	}
	route := r.route
	route.Path = "/" + strings.Join(segments, "/")
	route.Tag, _ = fixtures.TagOf(r.samples[0].Exchange)
	if _, err := fixtures.ParseRoute(route.String()); err != nil {
		return route, skip("its path cannot be written as a route: each argument may be in it only once")
	}
	return route, nil
}

// template returns what is sent for a node, or nil for nothing.
func (r *request) template(d *draft, n *node) jsontext.Value {
	if n == nil {
		return nil
	}
	if n.kind != 0 {
		out, empty := contracts.NewComposite(n.kind), len(n.at) > 1
		for _, child := range n.children {
			if member := r.template(d, child); member != nil {
				out.Add(child.name, member)
				empty = false
			}
		}
		if !empty {
			return out.Value()
		}
	}
	switch n.mark.kind {
	case markFilled:
		return contracts.Quote(n.mark.template)
	case markConstant:
		return escaped(n.value())
	case markSecret:
		name := contracts.VaultPrefix + r.keep(d, n)
		if n.value().Kind() == '0' {
			name += ":number"
		}
		return contracts.Quote("{" + name + "}")
	case markSession:
		d.Session = append(d.Session, n.key())
	default:
		d.Omit = append(d.Omit, n.key())
	}
	return nil
}

// escaped returns the template that sends v as it is.
func escaped(v jsontext.Value) jsontext.Value {
	switch kind := v.Kind(); kind {
	case '"':
		return contracts.Quote(strings.ReplaceAll(fixtures.Text(v), "{", "{{"))
	case '{', '[':
		out := contracts.NewComposite(kind)
		for name, member := range fixtures.Members(v) {
			out.Add(name, escaped(member))
		}
		return out.Value()
	}
	return v
}

// keep returns the vault's entry for a secret leaf: one that has its value
// already, and so may be renewed by a login, or else one of its own.
func (r *request) keep(d *draft, leaf *node) string {
	value := fixtures.Text(leaf.value())
	for _, name := range slices.Sorted(maps.Keys(r.secrets.Values)) {
		// The entry of a linked token has a name that no template can spell.
		spelled := slices.Equal(placeholdersIn("{"+contracts.VaultPrefix+name+"}"), []string{contracts.VaultPrefix + name})
		if spelled && r.secrets.Values[name] == value && isDistinctive(value) {
			return name
		}
	}
	words := slices.DeleteFunc(redact.Words(leaf.key()), func(word string) bool { return !plainWord.MatchString(word) })
	stem := r.c.Operation + "_" + strings.Join(words, "_")
	name := stem
	for n := 2; d.secrets[name] != ""; n++ {
		name = fmt.Sprint(stem, "_", n)
	}
	d.secrets[name] = value
	return name
}

// graft adds to a template the optional arguments that the old one sent and
// this traffic happens not to show.
func (r *request) graft(d *draft, template, old jsontext.Value) jsontext.Value {
	if !r.trusted() || old.Kind() != '{' || template.Kind() != '{' {
		return template
	}
	out, before := contracts.NewComposite('{'), maps.Collect(fixtures.Members(old))
	for name, member := range fixtures.Members(template) {
		out.Add(name, r.graft(d, member, before[name]))
		delete(before, name)
	}
	for name, member := range fixtures.Members(old) {
		if before[name] == nil {
			continue
		}
		if member.Kind() == '{' {
			member = unlessEmpty(r.graft(d, jsontext.Value("{}"), member))
		} else if arg, ok := findArgument(r.args, argumentIn(member)); !ok || !arg.optional || arg.usedBy(r.placed()) {
			member = nil
		}
		if member != nil {
			out.Add(name, member)
			d.grafted = true
		}
	}
	return out.Value()
}

// unseenHeaders returns the old variant's headers that any client sends, and so are not learned.
func (r *request) unseenHeaders() jsontext.Value {
	out := contracts.NewComposite('{')
	for name, member := range fixtures.Members(r.old.Headers) {
		if fixtures.IsRoutineHeader(name) || r.trusted() && !r.shows(part(fixtures.PartHeader).Field(strings.ToLower(name)).String()) {
			out.Add(name, member)
		}
	}
	return out.Value()
}

func (r *request) shows(key string) bool {
	return slices.ContainsFunc(r.leaves(), func(leaf *node) bool { return leaf.key() == key })
}

func (r *request) withUnseen(keys, old []string) []string {
	keys = append(keys, slices.DeleteFunc(slices.Clone(old), r.shows)...)
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// draftMatch returns the constants that tell the operation from others on its route.
func (r *request) draftMatch() map[string]string {
	if r.samples[0].isGraphQL() {
		return nil
	}
	match := map[string]string{}
	for _, leaf := range slices.Concat(r.query.leaves(), r.body.leaves()) {
		text := fixtures.Text(leaf.value())
		if _, was := r.old.Match[leaf.key()]; leaf.mark.kind == markConstant && leaf.always && !leaf.varies() && (was || leaf.isSelector() && r.tellsApart(leaf)) {
			match[leaf.key()] = text
		}
	}
	return match
}

func (s *sample) isGraphQL() bool {
	_, ok := s.GraphQL()
	return ok
}

// tellsApart reports whether the traffic or another contract has another value for a selector.
func (r *request) tellsApart(leaf *node) bool {
	own := &form{leaves: []*node{leaf}}
	return slices.ContainsFunc(r.forms, func(f *form) bool {
		other, has := f.selectors()[leaf.key()]
		return sameRoute(f.route, r.route) && has && other != fixtures.Text(leaf.value())
	}) || slices.ContainsFunc(r.pack.Contracts, func(c *contracts.Contract) bool {
		return c != r.c && slices.ContainsFunc(c.Variants, func(v *contracts.Variant) bool { return sameRoute(v.Route, r.route) && own.contradicts(v) })
	})
}

// summary lists what a draft sends beside what the site sent.
func (r *request) summary(d *draft) []string {
	lines := []string{d.Route.String()}
	for _, leaf := range r.leaves() {
		if routine := leaf.part() == partPath || leaf.part() == fixtures.PartHeader; !routine || leaf.mark.kind == markFilled {
			lines = append(lines, fmt.Sprintf("%s = %s: %s", leaf.key(), r.private.show(leaf.at, leaf.value()), leaf.mark))
		}
	}
	return lines
}
