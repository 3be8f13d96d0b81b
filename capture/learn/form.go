package learn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// partPath names a segment of the URL's path, as in path.3.
const partPath = "path"

// maxFields is the most values of one request that can be learned.
const maxFields = 200

func part(name string) fixtures.Path { return fixtures.Path{{Name: name}} }

// document returns one part of a request as JSON, or nil if it has none.
func document(e *har.Exchange, name string) jsontext.Value {
	for doc := range part(name).SelectIn(e) {
		return doc
	}
	return nil
}

// A node is a place in the requests of one operation: an object or a list that
// is taken apart, or else a leaf.
type node struct {
	at       fixtures.Path // in the exchange, such as body.address.flat
	name     string        // in its parent
	kind     jsontext.Kind // '{' or '[' if it has children
	children []*node
	seen     []sighting // of a leaf
	text     bool       // the leaf is sent as text, whatever its type
	always   bool       // every request has the leaf
	mark     mark
}

// A sighting is a leaf's value in one request.
type sighting struct {
	value jsontext.Value
	in    *sample
}

// value returns the leaf's newest value that is not blank.
func (n *node) value() jsontext.Value {
	for _, s := range slices.Backward(n.seen) {
		if fixtures.Text(s.value) != "" {
			return s.value
		}
	}
	return n.seen[len(n.seen)-1].value
}

// varies reports whether the leaf had different values.
func (n *node) varies() bool {
	return slices.ContainsFunc(n.seen, func(s sighting) bool { return string(s.value) != string(n.seen[0].value) })
}

// key names the leaf as an answers file does.
func (n *node) key() string {
	if n.part() == partPath {
		return partPath + "." + n.at.Name()
	}
	return n.at.String()
}

func (n *node) part() string { return n.at[0].Name }

// leaves returns the leaves at and below n, in the order in which they are sent.
func (n *node) leaves() []*node {
	if n == nil {
		return nil
	}
	if n.kind == 0 {
		return []*node{n}
	}
	var all []*node
	for _, child := range n.children {
		all = append(all, child.leaves()...)
	}
	return all
}

// A splitter takes requests apart.
type splitter struct {
	// whole reports whether an object or a list is one value, rather than several.
	whole func(at fixtures.Path, v jsontext.Value) bool
}

// split returns the union of one part of some requests, or nil if none has it.
func (sp splitter) split(name string, samples []*sample) *node {
	var seen []sighting
	for _, s := range samples {
		if doc := document(s.Exchange, name); doc != nil {
			seen = append(seen, sighting{doc, s})
		}
	}
	if seen == nil {
		return nil
	}
	root := &node{at: part(name), seen: seen}
	sp.open(root, name != fixtures.PartBody || seen[0].in.Request.Body.Kind != har.JSON)
	for _, leaf := range root.leaves() {
		leaf.always = len(leaf.seen) == len(samples)
	}
	return root
}

// open takes n apart if it can. fields says that its members are sent as text.
func (sp splitter) open(n *node, fields bool) {
	at, seen := n.at, slices.DeleteFunc(slices.Clone(n.seen), func(s sighting) bool { return s.value.Kind() == 'n' })
	if n.text { // only an object inside a field can be written as a template
		at = at.Then(fixtures.Step{Into: fixtures.IntoJSON})
		for i, s := range seen {
			if seen[i].value = (fixtures.Path{{Into: fixtures.IntoJSON}}).First(s.value); seen[i].value.Kind() != '{' {
				return
			}
		}
	}
	if len(seen) == 0 || !divisible(seen, len(at) == 1) || sp.whole != nil && sp.whole(n.at, seen[0].value) {
		return
	}
	n.kind = seen[0].value.Kind()
	for _, s := range seen {
		for name, member := range fixtures.Members(s.value) {
			i := slices.IndexFunc(n.children, func(child *node) bool { return child.name == name })
			if i < 0 {
				if len(n.children) > maxFields {
					break
				}
				step := fixtures.Step{Name: name}
				if n.kind == '[' {
					step.Into = fixtures.IntoItems
				}
				i, n.children = len(n.children), append(n.children, &node{at: at.Then(step), name: name, text: fields})
			}
			n.children[i].seen = append(n.children[i].seen, sighting{member, s.in})
		}
	}
	for _, child := range n.children {
		sp.open(child, false)
	}
}

// divisible reports whether values are all objects with named fields, or all
// lists of one item: a template has no loops, and must hold no key that is data.
func divisible(seen []sighting, root bool) bool {
	kind, members := seen[0].value.Kind(), 0
	for _, s := range seen {
		if s.value.Kind() != kind || kind != '{' && kind != '[' {
			return false
		}
		n := 0
		for name := range fixtures.Members(s.value) {
			if n++; kind == '{' && !root && redact.IsDataKey(name) {
				return false
			}
		}
		if members += n; kind == '[' && n != 1 {
			return false
		}
	}
	return members > 0 || root
}

// pathLeaves returns a leaf for each segment of a route, without the fixed text
// that a parameter has around it.
func pathLeaves(route fixtures.Route, samples []*sample) []*node {
	var leaves []*node
	for i, word := range route.Words() {
		leaf := &node{at: part(partPath).Field(fmt.Sprint(i + 1)), name: word, text: true, always: true}
		before, after, _ := strings.Cut(word, "{}")
		for _, s := range samples {
			text := fixtures.Segments(s.URL)[i]
			if leaf.isParam() {
				text = strings.TrimSuffix(strings.TrimPrefix(text, before), after)
			}
			leaf.seen = append(leaf.seen, sighting{contracts.Quote(text), s})
		}
		leaves = append(leaves, leaf)
	}
	return leaves
}

// isParam reports whether a leaf is a segment that the route already takes for a value.
func (n *node) isParam() bool { return n.part() == partPath && strings.Contains(n.name, "{}") }

var (
	selectorWords = meaning("action op operation method cmd command step type mode event act do status filter scope")
	plainWord     = lazyregexp.New(`^[A-Za-z][A-Za-z_.-]{0,39}$`)
)

// isSelector reports whether a leaf looks like a constant that chooses what a route does.
func (n *node) isSelector() bool {
	text := fixtures.Text(n.value())
	if n.part() == partPath || !plainWord.MatchString(text) || isPrivate(n.at) {
		return false
	}
	return slices.Contains(selectorWords, last(meaning(n.at.Name()))) || n.part() == fixtures.PartQuery && (text == "true" || text == "false")
}

// fieldsOf returns the leaves of the query and the body.
func fieldsOf(samples ...*sample) []*node {
	return slices.Concat(splitter{}.split(fixtures.PartQuery, samples).leaves(), splitter{}.split(fixtures.PartBody, samples).leaves())
}

// formOf returns what the requests of one form have in common: a route, the
// names of their fields and the values of their selectors.
func formOf(route fixtures.Route, e *har.Exchange) string {
	var fields []string
	for _, leaf := range fieldsOf(&sample{Exchange: e}) {
		switch {
		case redact.IsDataKey(leaf.name):
		case leaf.isSelector():
			fields = append(fields, leaf.key()+"="+fixtures.Text(leaf.value()))
		default:
			fields = append(fields, leaf.key())
		}
	}
	slices.Sort(fields)
	return fmt.Sprint(route.Key(), e.Request.Body.Kind, fields)
}
