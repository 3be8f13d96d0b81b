package writeback

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/internal/inert"
)

// maxDepth is how deep a document is taken apart. No result shows anything deeper.
const maxDepth = 128

// A node is a JSON value, taken apart. A nil node is a value that is absent.
type node struct {
	name    string // its key, or "" in a list
	raw     jsontext.Value
	members []*node
	// sum is the same for equal values, however their keys are ordered.
	sum digest
	// shown is the value as a caller gets it. It is nil if the value was cut off.
	shown *node

	byName map[string]*node
}

type digest [sha256.Size]byte

func parse(v jsontext.Value) *node { return parseAt(v, 0, nil) }

// parseShown reads an answer together with the copy that a caller gets of it,
// whose lists and objects have the same members in the same order, or the first few.
func parseShown(answer, shown jsontext.Value) *node {
	n := parse(answer)
	n.pair(parseAt(shown, 0, inert.Lines))
	return n
}

// parseAt passes each string through clean, unless that is nil.
func parseAt(v jsontext.Value, depth int, clean func(string) string) *node {
	if len(v) == 0 {
		return nil
	}
	n := &node{raw: v}
	if clean != nil && n.kind() == '"' {
		n.raw = contracts.Quote(clean(n.text()))
	}
	if n.kind() != '{' && n.kind() != '[' || depth >= maxDepth {
		n.sum = sha256.Sum256([]byte(n.canonical()))
		return n
	}
	for name, member := range fixtures.Members(v) {
		m := parseAt(member, depth+1, clean)
		m.name = name
		n.members = append(n.members, m)
	}
	n.sum = n.sumOfMembers()
	return n
}

func (n *node) sumOfMembers() digest {
	members := n.members
	if n.kind() == '{' {
		members = slices.SortedStableFunc(slices.Values(members), func(a, b *node) int { return strings.Compare(a.name, b.name) })
	}
	text := []byte{byte(n.kind())}
	for _, m := range members {
		text = append(append(text, contracts.Quote(m.name)...), m.sum[:]...)
	}
	return sha256.Sum256(text)
}

// canonical spells a scalar so that a trip through a client does not change it:
// 10.50 comes back as 10.5, and a big integer as the string that it was shown as.
func (n *node) canonical() string {
	text := n.text()
	switch {
	case n.kind() == '"' || inert.IsBigInteger(n.raw):
		return `"` + text
	case n.kind() == '0' && strings.Contains(text, ".") && !strings.ContainsAny(text, "eE"):
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return string(n.raw)
}

func (n *node) pair(shown *node) {
	if n == nil || shown == nil {
		return
	}
	n.shown = shown
	for i := range min(len(n.members), len(shown.members)) {
		n.members[i].pair(shown.members[i])
	}
}

func (n *node) kind() jsontext.Kind {
	if n == nil {
		return 0
	}
	return n.raw.Kind()
}

func (n *node) text() string { return fixtures.Text(n.raw) }

// isNull reports whether the value is null or absent.
func (n *node) isNull() bool { return n == nil || n.kind() == 'n' }

func (n *node) isScalar() bool { return n.kind() == '"' || n.kind() == '0' }

// field returns the member of an object, or nil.
func (n *node) field(name string) *node {
	if n.kind() != '{' {
		return nil
	}
	if n.byName == nil {
		n.byName = make(map[string]*node, len(n.members))
		for _, m := range n.members {
			n.byName[m.name] = m
		}
	}
	return n.byName[name]
}

// items returns the members of a list, or nil.
func (n *node) items() []*node {
	if n.kind() != '[' {
		return nil
	}
	return n.members
}

// walk visits n and every value in it.
func (n *node) walk(visit func(*node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, m := range n.members {
		m.walk(visit)
	}
}

// same reports whether two values are equal. Null equals absent.
func same(a, b *node) bool {
	if a.isNull() || b.isNull() {
		return a.isNull() && b.isNull()
	}
	return a.sum == b.sum
}

// isShownAs reports whether a caller gets n as the value sent.
func (n *node) isShownAs(sent *node) bool {
	return n != nil && n.shown != nil && same(n.shown, sent)
}

// idKeys returns the keys that tell the items of a list apart, or nil if none do.
// A plain id stands alone. Other ids may be those of something else, so they count
// only all together.
func idKeys(items []*node) []string {
	if len(items) == 0 {
		return nil
	}
	var keys []string
	for _, m := range items[0].members {
		if !isIDName(m.name) || slices.ContainsFunc(items, func(item *node) bool { return !item.field(m.name).canBeID() }) {
			continue
		}
		if isPlainID(m.name) && areDistinct(items, []string{m.name}) {
			return []string{m.name}
		}
		keys = append(keys, m.name)
	}
	if keys == nil || !areDistinct(items, keys) {
		return nil
	}
	return keys
}

func isPlainID(name string) bool { return strings.EqualFold(strings.Trim(name, "_@"), "id") }

// isIDName leaves out a code, which an edit may well change.
func isIDName(name string) bool {
	return redact.IsIDName(name) && !strings.HasSuffix(strings.ToLower(name), "code")
}

// canBeID reports whether n is a string or a number that a caller sees as it is.
func (n *node) canBeID() bool {
	return n.isScalar() && n.text() != "" && (n.shown == nil || same(n, n.shown))
}

func areDistinct(items []*node, keys []string) bool { return len(indexBy(items, keys)) == len(items) }

// id returns an item's id under keys, or "" if it has none.
func (n *node) id(keys []string) string {
	var parts []string
	for _, key := range keys {
		part := n.field(key)
		if !part.isScalar() {
			return ""
		}
		parts = append(parts, part.text())
	}
	return strings.Join(parts, "\x00")
}

func indexBy(items []*node, keys []string) map[string]*node {
	index := make(map[string]*node, len(items))
	for _, item := range items {
		if id := item.id(keys); id != "" {
			index[id] = item
		}
	}
	return index
}

// counterparts returns, for each item sent, the item of the list that it is, or
// nil where that is not certain.
func counterparts(sent, list []*node) []*node {
	found := make([]*node, len(sent))
	if keys := idKeys(list); keys != nil {
		index, uses := indexBy(list, keys), map[string]int{}
		for _, item := range sent {
			uses[item.id(keys)]++
		}
		for i, item := range sent {
			if id := item.id(keys); uses[id] == 1 {
				found[i] = index[id]
			}
		}
		return found
	}
	alike, uses := map[digest][]*node{}, map[digest]int{}
	for _, item := range list {
		alike[item.sum] = append(alike[item.sum], item)
		if item.shown != nil && item.shown.sum != item.sum {
			alike[item.shown.sum] = append(alike[item.shown.sum], item)
		}
	}
	for _, item := range sent {
		uses[item.sum]++
	}
	for sum, candidates := range alike {
		if uses[sum] > len(candidates) || slices.ContainsFunc(candidates, func(c *node) bool { return !same(c, candidates[0]) }) {
			delete(alike, sum)
		}
	}
	for i, item := range sent {
		if candidates := alike[item.sum]; candidates != nil {
			found[i] = candidates[0]
		}
	}
	return found
}

// into returns the path of an object's member. A key that is data is not named.
func into(at fixtures.Path, name string) fixtures.Path {
	if redact.IsDataKey(name) {
		return at.Then(fixtures.Step{Into: fixtures.IntoEntries})
	}
	return at.Field(name)
}

func intoItems(at fixtures.Path) fixtures.Path {
	return at.Then(fixtures.Step{Into: fixtures.IntoItems})
}

// withValue returns the object doc with v at a path of fields, which is made if need be.
func withValue(doc jsontext.Value, at fixtures.Path, v jsontext.Value) jsontext.Value {
	if len(at) == 0 {
		return v
	}
	out, found := contracts.NewComposite('{'), false
	if doc.Kind() == '{' {
		for name, member := range fixtures.Members(doc) {
			if name == at[0].Name {
				member, found = withValue(member, at[1:], v), true
			}
			if member != nil {
				out.Add(name, member)
			}
		}
	}
	if !found && v != nil {
		out.Add(at[0].Name, withValue(nil, at[1:], v))
	}
	return out.Value()
}
