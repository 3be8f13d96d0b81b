package writeback

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// A Target is the object that a write edits: a part of its body that is also a
// part of a read's answer.
type Target struct {
	Form
	// Read is the operation that reads the object.
	Read string
	// Body is its place in the write's arguments, and Answer its place in the read's
	// result. Answer may lead through one list, whose item is then chosen by id.
	Body, Answer fixtures.Path
	Extent       Extent

	params     []string // of the write's path
	ownPath    bool     // the write's path names the object
	mergesDeep bool     // the body is a merge patch
}

// An Extent says how much of its object a write sends.
type Extent int

// The extents.
const (
	Whole    Extent = iota // all of it
	Recorded               // the fields that it was seen sending
	Given                  // only the fields that change
)

var (
	editingVerbs = strings.Fields("update edit save set modify change put patch replace rename upsert")
	readingVerbs = strings.Fields("get read show view info detail details fetch load")
	// managedWords end the names of fields that a service keeps by itself.
	managedWords = strings.Fields("id uuid at created updated modified version rev revision etag typename self links href")
)

// maxWrappers is how deep in a body or an answer the object is looked for.
const maxWrappers = 4

// FindTarget returns the object that a write edits and one of reads gives, or nil.
func FindTarget(write *contracts.Contract, reads []*contracts.Contract) *Target {
	body := write.Args.Field(fixtures.PartBody)
	if body == nil || !write.Active().FollowsTraffic() {
		return nil
	}
	var found []candidate
	for _, read := range reads {
		rel, related := relate(write.Active().Route, read.Active().Route)
		if !related {
			continue
		}
		for _, sent := range parts(body, fixtures.Path{{Name: fixtures.PartBody}}, false) {
			if len(sent.at) == 1 && write.Active().Call.Is(fixtures.JSONRPC) {
				continue // its id and jsonrpc are in every answer too, and are no object's
			}
			for _, stored := range parts(read.ResultType(), nil, rel.mayPickItem) {
				t := &Target{Form: Form{Sent: sent.t, Stored: stored.t}, Read: read.Operation, Body: sent.at, Answer: stored.at, ownPath: rel.ownPath}
				if c, fits := rel.rate(t); fits {
					found = append(found, c)
				}
			}
		}
	}
	slices.SortStableFunc(found, betterFirst)
	if len(found) == 0 || len(found) > 1 && betterFirst(found[0], found[1]) == 0 && found[0].Read == found[1].Read {
		return nil
	}
	t := found[0].Target
	t.params, t.Extent = write.Active().Route.Params(), t.extent(write.Active())
	t.mergesDeep = strings.Contains(string(write.Active().Headers), "merge-patch+json")
	return t
}

// A relation is what two routes say about a write's object.
type relation struct {
	isEdit      bool     // its method or a verb says that the write edits
	ownPath     bool     // the write's path is the read's, or lies below it
	replaces    bool     // the write is a PUT to the read's own path
	stores      bool     // it is a PUT or a POST to that path
	mayPickItem bool     // the object may be an item of a list
	below       []string // the segments by which the write's path is longer
	words       []string // of the write's route
}

func relate(write, read fixtures.Route) (relation, bool) {
	writePath, readPath := nouns(write), nouns(read)
	rel := relation{words: redact.Words(write.Path + " " + write.Tag)}
	isEdit := write.Method == http.MethodPut || write.Method == http.MethodPatch ||
		slices.ContainsFunc(rel.words, func(word string) bool { return slices.Contains(editingVerbs, word) })
	rel.isEdit, rel.mayPickItem = isEdit, isEdit
	if write.Tag != "" || len(writePath) < len(readPath) || !slices.Equal(writePath[:len(readPath)], readPath) {
		return rel, isEdit
	}
	rel.ownPath, rel.below = true, writePath[len(readPath):]
	rel.replaces = len(rel.below) == 0 && write.Method == http.MethodPut
	rel.stores = len(rel.below) == 0 && write.Method != http.MethodPatch && read.Tag == ""
	namesItem := len(rel.below) == 1 && isParam(rel.below[0])
	rel.mayPickItem = isEdit || namesItem
	return rel, write.Method != http.MethodDelete && (isEdit || namesItem || len(rel.below) == 0)
}

// nouns returns the segments of a path, less those that only say to read or to edit.
func nouns(route fixtures.Route) []string {
	return slices.DeleteFunc(slices.Clone(route.Words()), func(word string) bool {
		word = strings.ToLower(word)
		return word == "" || slices.Contains(editingVerbs, word) || slices.Contains(readingVerbs, word)
	})
}

func isParam(segment string) bool { return strings.Contains(segment, "{") }

// A part is an object or a list at some place in a type.
type part struct {
	at fixtures.Path
	t  *contracts.Type
}

func parts(t *contracts.Type, at fixtures.Path, intoList bool) []part {
	if t == nil || t.IsScalar() || len(at) > maxWrappers {
		return nil
	}
	found := []part{{at: at, t: t}}
	for _, f := range t.Fields {
		found = append(found, parts(f.Type, at.Field(f.Name), intoList)...)
	}
	if t.Kind == contracts.TypeList && intoList {
		found = append(found, parts(t.Elem, intoItems(at), false)...)
	}
	return found
}

// A candidate is a possible target.
type candidate struct {
	*Target
	shared int // values that both sides have, ids aside
	named  int // words of the write's route in the names above the object
	depth  int // greater for the better of two objects, one inside the other
}

func betterFirst(a, b candidate) int {
	return cmp.Or(
		cmp.Compare(b.shared, a.shared),
		cmp.Compare(b.named, a.named),
		cmp.Compare(b.depth, a.depth),
		cmp.Compare(len(a.Answer), len(b.Answer)),
	)
}

func (rel relation) rate(t *Target) (c candidate, fits bool) {
	c = candidate{Target: t, shared: t.sharedValues(0)}
	// A wrapper is no part of the object, unless the write stores all that it is sent.
	if c.depth = len(t.Body); rel.stores {
		c.depth = -c.depth
	}
	var above []string
	for _, step := range t.Answer {
		above = append(above, redact.Words(step.Name)...)
	}
	mentions := func(word string) bool {
		return slices.ContainsFunc(above, func(name string) bool { return fixtures.Singular(name) == fixtures.Singular(word) })
	}
	for _, word := range rel.words {
		if mentions(word) && !rel.stores {
			c.named++
		}
	}
	for _, segment := range rel.below {
		if isParam(segment) && !t.picksItem() || !isParam(segment) && !slices.ContainsFunc(redact.Words(segment), mentions) {
			return c, false
		}
	}
	sentKind, storedKind := wireKind(t.Sent), wireKind(t.Stored)
	if sentKind != storedKind && sentKind != 0 && storedKind != 0 {
		return c, false
	}
	isRoot := len(t.Body) == 1 && len(t.Answer) == 0
	if rel.replaces && (isRoot || c.shared > 0) {
		return c, true
	}
	inCommon := 0
	for _, f := range t.Sent.Fields {
		if t.Field(f.Name).Stored != nil {
			inCommon++
		}
	}
	if !rel.isEdit { // a plain POST may create something inside the object, with some of the same names
		return c, c.shared > 0 && 4*inCommon >= 3*len(t.Sent.Fields)
	}
	return c, c.shared > 0 && 2*inCommon >= len(t.Sent.Fields)
}

// sharedValues counts the places, ids aside, that both types have.
func (f Form) sharedValues(depth int) int {
	switch {
	case f.Sent == nil || f.Stored == nil || depth > maxWrappers:
		return 0
	case f.Sent.Elem != nil && depth == 0:
		return f.Item().sharedValues(depth + 1)
	case f.Sent.Elem != nil:
		return max(1, f.Item().sharedValues(depth+1))
	case len(f.Sent.Fields) == 0 || depth > 0 && f.Stored.Kind == contracts.TypeRaw:
		return min(depth, 1)
	}
	n := 0
	for _, field := range f.Sent.Fields {
		if !isPlainID(field.Name) {
			n += f.Field(field.Name).sharedValues(depth + 1)
		}
	}
	return n
}

func (t *Target) picksItem() bool { return slices.ContainsFunc(t.Answer, fixtures.Step.Repeats) }

// coverage counts the fields that the read holds and the service does not keep by
// itself, and how many of them the write ever sent, and always sent.
func (f Form) coverage() (stored, sent, always int) {
	if f.Sent == nil || f.Stored == nil || len(f.Sent.Fields) == 0 {
		return 0, 0, 0
	}
	for _, field := range f.Stored.Fields {
		words := redact.Words(field.Name)
		if len(words) == 0 || slices.Contains(managedWords, words[len(words)-1]) {
			continue
		}
		stored++
		if t := f.Sent.Field(field.Name); t != nil {
			sent++
			if !t.Optional {
				always++
			}
		}
	}
	return stored, sent, always
}

// sendsSome reports whether the write was seen sending only some of an object's fields.
func (f Form) sendsSome() bool {
	stored, _, always := f.coverage()
	return stored > 0 && 2*always <= stored
}

// extent goes by the method, and by how much of the object the write was seen to
// send. A field that a PUT or a form leaves out may be lost, so they send more.
func (t *Target) extent(v *contracts.Variant) Extent {
	stored, sent, always := t.coverage()
	switch method := v.Route.Method; {
	case t.Sent.Kind == contracts.TypeList:
		return Whole
	case method == http.MethodPatch:
		return Given
	case v.JSON == nil:
		return Recorded
	case method == http.MethodPut && (always > 0 || 2*sent > stored):
		return Whole
	case t.sendsSome():
		return Given
	case v.Route.Tag != "":
		return Recorded
	}
	return Whole
}

// TakesChanges reports whether the object can be given as a merge patch.
func (t *Target) TakesChanges() bool {
	return wireKind(t.Sent) != '[' || t.Sent.Elem.Field("id") != nil
}

// Loosen returns the type of a write's arguments with any JSON allowed for the
// object, which an [Edit] checks by itself.
func (t *Target) Loosen(args *contracts.Type) *contracts.Type { return loosen(args, t.Body) }

func loosen(t *contracts.Type, at fixtures.Path) *contracts.Type {
	if len(at) == 0 {
		return &contracts.Type{Kind: contracts.TypeRaw, Optional: t.Optional}
	}
	loose := *t
	loose.Fields = slices.Clone(t.Fields)
	for i, f := range loose.Fields {
		if f.Name == at[0].Name {
			loose.Fields[i].Type = loosen(f.Type, at[1:])
		}
	}
	return &loose
}

// ownIDs returns the values that may be the id of the object, the likeliest first.
func (t *Target) ownIDs(args *node) []string {
	var ids []string
	add := func(n *node) {
		if items := n.items(); len(items) == 1 {
			n = items[0]
		}
		if n.isScalar() {
			ids = append(ids, n.text())
		}
	}
	around := []*node{args.field(fixtures.PartQuery)}
	object := args
	for _, step := range t.Body {
		object = object.field(step.Name)
		around = append(around, object)
	}
	add(object.field("id"))
	if len(t.params) > 0 {
		add(args.field(t.params[len(t.params)-1]))
	}
	for _, n := range slices.Backward(around) {
		if n.kind() != '{' {
			continue
		}
		for _, m := range n.members {
			if isIDName(m.name) && (n != object || t.picksItem()) {
				add(m)
			}
		}
	}
	return ids
}

// locate returns the object in an answer, or nil if the answer is about another.
func (t *Target) locate(answer *node, ids []string) *node {
	n := answer
	for _, step := range t.Answer {
		if step.Repeats() {
			n = itemWithID(n.items(), ids)
		} else {
			n = n.field(step.Name)
		}
	}
	id := n.field("id")
	if n.isNull() || !t.ownPath && !t.picksItem() && id.isScalar() && len(ids) > 0 && !slices.Contains(ids, id.text()) {
		return nil
	}
	return n
}

// itemWithID goes by the likeliest id alone: a less likely one may match by chance.
func itemWithID(items []*node, ids []string) *node {
	if len(ids) == 0 {
		return nil
	}
	var found []*node
	keys := idKeys(items)
	for _, item := range items {
		if slices.ContainsFunc(keys, func(key string) bool { return item.field(key).text() == ids[0] }) {
			found = append(found, item)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}
