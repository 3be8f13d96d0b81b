package learn

import (
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// match finds the arguments among the leaves that neither the teacher nor a
// trusted template accounts for.
func (r *request) match(given map[*node]mark) map[*node]match {
	matches := map[*node]match{}
	var placed []string
	var open []*node
	for _, leaf := range r.leaves() {
		m, ok := given[leaf]
		if !ok && r.trusted() {
			m, ok = r.asBefore(leaf)
		}
		if placed = append(placed, placeholdersIn(m.template)...); !ok || leaf.part() == partPath && m.kind == markConstant {
			open = append(open, leaf)
		}
	}
	for leaf, m := range r.origins.matchArguments(open, r.args) {
		strong := m.score > 1
		if (strong || leaf.part() != fixtures.PartHeader) && (!m.arg.usedBy(placed) || strong && isDistinctive(fixtures.Text(leaf.value()))) {
			matches[leaf] = m
		}
	}
	for _, m := range matches {
		placed = append(placed, m.arg.name)
	}
	r.spare = slices.DeleteFunc(slices.Clone(r.args), func(a argument) bool { return a.Kind == contracts.TypeObject || a.usedBy(placed) })

	// One required argument is left, and one value that it could be.
	required := slices.DeleteFunc(slices.Clone(r.spare), func(a argument) bool { return a.optional })
	if len(required) == 1 {
		open = slices.DeleteFunc(open, func(leaf *node) bool {
			_, matched := matches[leaf]
			_, fresh := r.fresh(leaf)
			return matched || fresh || leaf.part() == fixtures.PartHeader || leaf.part() == partPath && !leaf.isParam() || isSecret(leaf.at) ||
				!required[0].fits(leaf) || required[0].Kind == contracts.TypeID && plainWord.MatchString(fixtures.Text(leaf.value()))
		})
		if len(open) == 1 {
			matches[open[0]] = match{arg: required[0], leaf: open[0], why: "nothing else could be"}
			r.spare = slices.DeleteFunc(r.spare, func(a argument) bool { return !a.optional })
		}
	}
	return matches
}

// asBefore returns what the old variant does with a leaf, if that still suits it.
func (r *request) asBefore(leaf *node) (mark, bool) {
	was := templateAt(r.old, leaf.at)
	if leaf.part() == partPath {
		was = r.oldParam(leaf)
	}
	text := fixtures.Text(was)
	switch arg, isArg := findArgument(r.args, argumentIn(was)); {
	case slices.Contains(r.old.Omit, leaf.key()):
		return mark{kind: markOmit}, true
	case slices.Contains(r.old.Session, leaf.key()):
		return mark{kind: markSession}, true
	case was == nil:
	case isArg && (len(leaf.at) == 1 || fixtures.Text(leaf.value()) == ""):
		return filled(text), true
	case isArg:
		return filled(arg.in(leaf)), arg.fits(leaf)
	case was.Kind() == '"' && placeholdersIn(text) != nil:
		return filled(text), true
	case !leaf.varies() && text == fixtures.Text(escaped(leaf.value())):
		return mark{kind: markConstant}, true
	}
	return mark{}, false
}

// oldParam returns the old route's parameter for a segment, where the two routes
// differ only in their versions.
func (r *request) oldParam(leaf *node) jsontext.Value {
	if !leaf.isParam() || !slices.Equal(plainWords(r.oldPath), plainWords(r.route)) {
		return nil
	}
	i := slices.Index(r.route.Params(), paramAt(r.route, leaf))
	return contracts.Quote("{" + r.oldPath.Params()[i] + "}")
}

// plainWords returns a route's segments without versions and stray slashes.
func plainWords(route fixtures.Route) []string {
	return slices.DeleteFunc(route.Words(), func(word string) bool { return word == "" || fixtures.IsVersion(word) })
}

// propose says what a leaf most likely is.
func (r *request) propose(leaf *node, matches map[*node]match) *valueQuestion {
	q := &valueQuestion{request: r, leaf: leaf, shown: r.private.show(leaf.at, leaf.value())}
	before, known := r.asBefore(leaf)
	fresh, isFresh := r.fresh(leaf)
	switch m, matched := matches[leaf]; {
	case matched:
		q.proposal, q.why = filled(m.arg.in(leaf)), m.why
		q.certain = m.score > 1.4 && isDistinctive(fixtures.Text(leaf.value()))
	case known:
		q.proposal, q.why, q.settled = before, "as before", r.trusted()
	case leaf.part() == partPath && !leaf.isParam(), r.isGraphQL(leaf):
		q.proposal, q.settled = mark{kind: markConstant}, true
	case isFresh:
		q.proposal, q.why, q.settled = fresh, "it is new each time", leaf.part() == fixtures.PartHeader
	case r.sessionSends(leaf):
		q.proposal, q.settled = mark{kind: markSession}, true
	case leaf.part() == fixtures.PartHeader && r.doneWithout(leaf):
		q.proposal, q.settled = mark{kind: markOmit}, true
	default:
		q.proposal, q.why = r.guess(leaf)
		if q.proposal.kind != "" && r.refuse(leaf, q.proposal) != nil {
			q.proposal, q.why = mark{}, "it looks personal or identifying"
		}
	}
	return q
}

// guess proposes for a leaf that is no known argument. It proposes no constant
// that could be stale or wrong the next time.
func (r *request) guess(leaf *node) (mark, string) {
	v := leaf.value()
	text := fixtures.Text(v)
	from := r.origins.before(leaf.seen[len(leaf.seen)-1])
	switch blank := text == "" || text == "true" || text == "false" || text == "{}" || text == "[]"; {
	case leaf.part() == partPath:
		return mark{}, "it looks like an id"
	case !leaf.always:
		return mark{kind: markOmit}, "the site does not always send it"
	case r.private.holdsCredential(leaf.at, v):
		return mark{kind: markSecret}, "it looks like a credential"
	case leaf.varies() && !r.c.Effect.Gated():
		return mark{kind: markOmit}, "it differs between requests"
	case leaf.varies():
		return mark{}, "it differs between requests"
	case blank, leaf.isSelector():
	case len(from) > 0 && isDistinctive(text):
		return mark{}, "it is the same as " + from[0].String() + ", which is no argument here"
	case isNumber(text) && text != "0" && isAmount(leaf.name, &contracts.Type{Kind: contracts.TypeNumber}):
		return mark{}, "it looks like an amount"
	case plainWord.MatchString(text), fixtures.FormatOf(text) == fixtures.URL:
	case slices.ContainsFunc(r.spare, func(a argument) bool { return a.fits(leaf) }):
		return mark{}, "it could be an argument"
	case redact.IsIDName(leaf.name) && len(text) > 2, last(meaning(leaf.name)) == "version" && len(from) > 0,
		fixtures.FormatOf(text) == fixtures.Date, fixtures.FormatOf(text) == fixtures.DateTime:
		return mark{}, "it may be another next time"
	}
	return mark{kind: markConstant}, "it matches nothing earlier"
}

// fresh recognises a value that the client makes anew for each request.
func (r *request) fresh(leaf *node) (mark, bool) {
	s := leaf.seen[len(leaf.seen)-1]
	text := fixtures.Text(s.value)
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil && !s.in.Time.IsZero() && time.UnixMilli(ms).Sub(s.in.Time).Abs() < time.Minute {
		return now(leaf), true
	}
	named := contracts.IsPerRequest(leaf.name)
	if named && leaf.part() == fixtures.PartHeader || fixtures.FormatOf(text) == fixtures.UUID && (named || leaf.varies()) && !r.seenBefore(s) {
		return filled("{" + contracts.FreshUUID + "}"), true
	}
	return mark{}, false
}

// seenBefore reports whether an earlier answer holds a value.
func (r *request) seenBefore(s sighting) bool {
	return slices.ContainsFunc(r.origins.trace.Origins(s.in.order, fixtures.Text(s.value)), func(o fixtures.Origin) bool {
		return !slices.Contains([]string{partPath, fixtures.PartQuery, fixtures.PartHeader, fixtures.PartBody}, o.Place.Part())
	})
}

// isGraphQL reports whether a leaf is a GraphQL operation's name, or a document with no value in it.
func (r *request) isGraphQL(leaf *node) bool {
	tag, op := fixtures.TagOf(leaf.seen[0].in.Exchange)
	return op != nil && len(leaf.at) == 2 && (leaf.name == "operationName" && fixtures.Text(leaf.value()) == tag || leaf.name == "query" && op.Document != "")
}

// doneWithout reports whether the site also sends a header to an operation that does not.
func (r *request) doneWithout(leaf *node) bool {
	return slices.ContainsFunc(r.forms, func(f *form) bool {
		return f.newest().Request.Header.Get(leaf.name) != "" && slices.ContainsFunc(f.contracts, func(c *contracts.Contract) bool {
			v := c.VariantOn(f.route)
			return c != r.c && v != nil && v.Evidence.Request != contracts.Assumed && templateAt(v, leaf.at) == nil
		})
	})
}
