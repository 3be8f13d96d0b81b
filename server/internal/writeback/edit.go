package writeback

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Changes names the argument that takes a merge patch.
const Changes = "changes"

var changesPath = fixtures.Path{{Name: Changes}}

// CheckRead refuses the arguments of a read if they hold a mask.
func CheckRead(args jsontext.Value) error {
	_, err := new(restorer).restore(parse(args), nil, nil)
	return err
}

// CheckWrite refuses arguments that hold a mask or a cut. It is for a write that has
// no fresh read to restore them from.
func (m *Memory) CheckWrite(args jsontext.Value) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	lossy := slices.DeleteFunc(slices.Clone(m.views), func(v *view) bool { return !v.hasUnmarkedLoss() })
	_, err := (&restorer{sightings: sightingsIn(lossy)}).restore(parse(args), nil, nil)
	return err
}

// An Edit is one call of a write that has a [Target].
type Edit struct {
	target *Target
	memory *Memory
	// strict is set for a contract whose own check of the arguments stands alone.
	strict bool
	// args holds the object as far as the caller gave it, in body or in changes.
	args    *node
	changes *node

	// Completed lists the places that got back what a cut had left out.
	Completed []string

	seenIn             *view
	seen               *node // the object in seenIn
	known, fresh, sent *node
}

// NewEdit reads a call's arguments, which must be a valid JSON object. If strict is
// set, the edit only restores masks and cuts, and takes no changes.
func (m *Memory) NewEdit(t *Target, args jsontext.Value, strict bool) (*Edit, error) {
	e := &Edit{target: t, memory: m, strict: strict, args: parse(args)}
	change := e.args.field(Changes)
	if strict || change == nil {
		return e, nil
	}
	args = withValue(args, changesPath, nil)
	if change.isNull() {
		e.args = parse(args)
		return e, nil
	}
	if change.kind() != '{' || !t.TakesChanges() {
		return nil, &Refusal{Reason: Invalid, Path: changesPath, Problem: "must be an object that holds the fields to change"}
	}
	patch := t.unwrap(change).raw
	if given := t.Body.First(args); given != nil && given.Kind() != 'n' {
		if len(t.Body) == 1 {
			return nil, &Refusal{Reason: Invalid, Path: changesPath, Problem: "cannot be given together with body"}
		}
		for name, member := range fixtures.Members(patch) {
			given = withValue(given, fixtures.Path{{Name: name}}, member)
		}
		patch = given
	}
	e.changes, e.args = parse(patch), parse(withValue(args, t.Body, patch))
	return e, nil
}

// unwrap takes a patch out of the wrappers that the object has in the answer or the body.
func (t *Target) unwrap(change *node) *node {
	for _, wrappers := range []fixtures.Path{t.Answer, t.Body[1:]} {
		inner := change
		for _, step := range wrappers {
			if inner.kind() != '{' || len(inner.members) != 1 {
				inner = nil
				break
			}
			inner = inner.field(step.Name)
		}
		if len(wrappers) > 0 && inner.kind() == '{' && t.Stored.Field(wrappers[0].Name) == nil {
			return inner
		}
	}
	return change
}

// Args returns the arguments as far as they are known before the fresh read.
func (e *Edit) Args() jsontext.Value { return e.args.raw }

// A Fresh is the write's own read.
type Fresh struct {
	Args jsontext.Value
	// Answer is nil if the read found nothing. Masked is its masked copy, and Shown
	// that copy cut as a result would be.
	Answer, Masked, Shown jsontext.Value
}

// Finish returns the arguments to send. Its error is a [*Refusal].
func (e *Edit) Finish(read Fresh) (jsontext.Value, error) {
	e.memory.mu.Lock()
	defer e.memory.mu.Unlock()
	t := e.target
	e.fresh = t.locate(parseShown(read.Answer, read.Masked), t.ownIDs(e.args))
	e.recall(read)

	views := e.memory.views
	if e.seenIn == nil && read.Answer != nil { // the caller may have read it before this process started
		views = append(slices.Clip(views), &view{View: View{Answer: read.Answer, Shown: read.Shown, Cut: true}})
	}
	r := &restorer{sightings: sightingsIn(views)}
	rest := withValue(e.args.raw, t.Body, nil)
	if _, err := r.restore(parse(rest), nil, nil); err != nil {
		return nil, err
	}
	object, err := e.object(r)
	if object == nil || err != nil {
		return e.args.raw, err
	}
	e.Completed = r.completed
	return withValue(e.args.raw, t.Body, object), nil
}

// object returns the object to send, or nil if the caller gave none.
func (e *Edit) object(r *restorer) (jsontext.Value, error) {
	t := e.target
	at, partial := t.Body, t.Extent == Given
	var value jsontext.Value
	var err error
	if e.changes != nil {
		at = changesPath
		value, err = e.patched(r)
	} else {
		value, err = e.restored(r)
	}
	if value == nil || err != nil || e.strict {
		return value, err
	}
	if partial {
		value = e.withIdentity(value)
	}
	e.sent = parse(value)
	return slot{Form: t.Form, at: at, fresh: e.fresh, partial: partial, mergesDeep: t.mergesDeep}.conform(e.sent)
}

func (e *Edit) restored(r *restorer) (jsontext.Value, error) {
	t := e.target
	given := e.args
	for _, step := range t.Body {
		given = given.field(step.Name)
	}
	if given.kind() == 'n' && !t.Sent.Optional && !e.strict {
		return nil, &Refusal{Reason: Invalid, Path: t.Body, Problem: "must not be null"}
	}
	if given.isNull() {
		return nil, nil
	}
	value, err := r.restore(given, e.fresh, t.Body)
	if err != nil || e.strict || e.known == nil {
		return value, err
	}
	return value, checkStale(parse(value), e.known, e.fresh, t.Body, t.Extent != Whole)
}

func (e *Edit) patched(r *restorer) (jsontext.Value, error) {
	t := e.target
	if e.fresh == nil {
		return nil, &Refusal{Reason: Invalid, Path: changesPath, Problem: "has nothing to apply to, as " + t.Read + " does not find the object: check its id, or give a whole body"}
	}
	value, err := r.patch(e.changes, e.fresh, e.known, changesPath)
	if err != nil || value.Kind() != '{' {
		return value, err
	}
	patched, out := parse(value), contracts.NewComposite('{')
	for _, m := range patched.members {
		changed := e.changes.field(m.name) != nil || !same(m, e.fresh.field(m.name))
		switch form := t.Field(m.name); {
		case t.Extent == Whole && (changed || !t.leftOut(m.name)):
			out.Add(m.name, m.raw)
		case t.Extent != Whole && changed, t.Extent == Recorded && form.Sent != nil:
			out.Add(m.name, t.asSent(form, m, e.changes.field(m.name)))
		}
	}
	for _, m := range e.changes.members {
		// Where leaving a field out would keep it, or is not known to be allowed, null clears it.
		if m.isNull() && e.fresh.field(m.name) != nil && (t.Extent != Whole || t.Field(m.name).Required()) {
			out.Add(m.name, m.raw)
		}
	}
	return out.Value(), nil
}

// asSent returns a patched value without the fields that the write was seen to
// leave out, but for those that the caller has named in change. An object inside a
// partial update is sent whole, as a service may replace it, unless it too was seen in part.
func (t *Target) asSent(f Form, n, change *node) jsontext.Value {
	if n.kind() != '{' && len(n.members) == 0 {
		return n.raw
	}
	partial := t.Extent == Given && n.kind() == '{' && change.kind() == '{' && (t.mergesDeep || f.sendsSome())
	out := contracts.NewComposite(n.kind())
	for _, m := range n.members {
		given := change.field(m.name)
		if given != nil || isPlainID(m.name) && f.Field(m.name).Sent != nil || !partial && !f.leftOut(m.name) {
			out.Add(m.name, t.asSent(f.Field(m.name), m, given))
		}
	}
	if partial {
		for _, m := range change.members {
			if m.isNull() {
				out.Add(m.name, m.raw)
			}
		}
	}
	return out.Value()
}

// withIdentity adds to a partial update the fields that say which object it is for.
func (e *Edit) withIdentity(value jsontext.Value) jsontext.Value {
	for _, f := range e.target.Sent.Fields {
		at, fresh := fixtures.Path{{Name: f.Name}}, e.fresh.field(f.Name)
		identifies := isPlainID(f.Name) || f.Name == "type" && e.target.Sent.Field("id") != nil
		if identifies && !f.Type.Optional && fresh.isScalar() && value.Kind() == '{' && at.First(value) == nil {
			value = withValue(value, at, fresh.raw)
		}
	}
	return value
}

// recall finds the object as the caller last read it.
func (e *Edit) recall(read Fresh) {
	if e.fresh == nil {
		return
	}
	ids, freshArgs := e.target.ownIDs(e.args), parse(read.Args)
	for _, v := range e.memory.views {
		switch {
		case !v.Read:
			continue
		case v.Operation != e.target.Read:
			e.seen = copyOf(e.fresh, v.root())
		case e.sameSubject(parse(v.Args), freshArgs):
			e.seen = e.target.locate(v.root(), ids)
		}
		if e.seen == nil {
			continue
		}
		e.seenIn, e.known = v, e.seen
		if written := v.written[e.seen.sum]; written != nil {
			e.known = parse(lessUnapplied(written, e.seen, e.fresh))
		}
		if v.Operation == e.target.Read && !same(parse(v.Args), freshArgs) {
			e.known = sharedFields(e.known, e.fresh)
		}
		return
	}
}

// sameSubject reports whether two calls of the read are about one thing: they
// differ in no value that the fresh one has from the write.
func (e *Edit) sameSubject(earlier, fresh *node) bool {
	if fresh.kind() == '{' {
		return !slices.ContainsFunc(fresh.members, func(m *node) bool { return !e.sameSubject(earlier.field(m.name), m) })
	}
	if !fresh.isScalar() || earlier.isScalar() && earlier.text() == fresh.text() {
		return true
	}
	fromWrite := false
	e.args.walk(func(n *node) {
		identifies := n.name == fresh.name || isIDName(n.name) || slices.Contains(e.target.params, n.name)
		fromWrite = fromWrite || identifies && n.isScalar() && n.text() == fresh.text()
	})
	return !fromWrite
}

// sharedFields makes known comparable with the answer to another question: a field
// that only one of the two has is taken to be as in fresh.
func sharedFields(known, fresh *node) *node {
	if known.kind() != '{' || fresh.kind() != '{' {
		return known
	}
	out := contracts.NewComposite('{')
	for _, m := range fresh.members {
		if earlier := known.field(m.name); earlier.isNull() || m.isNull() {
			out.Add(m.name, m.raw)
		} else {
			out.Add(m.name, earlier.raw)
		}
	}
	return parse(out.Value())
}

// copyOf returns the object in another read's answer that has the id and the very
// fields of object, or nil.
func copyOf(object, answer *node) (found *node) {
	id := object.field("id")
	if !id.isScalar() {
		return nil
	}
	answer.walk(func(n *node) {
		if n.shown == nil || len(n.members) != len(object.members) || !same(n.field("id"), id) {
			return
		}
		if !slices.ContainsFunc(object.members, func(m *node) bool { return n.field(m.name) == nil }) {
			found = n
		}
	})
	return found
}

// Done notes that the write took effect, so that the caller's next write is not
// refused for the changes of this one.
func (e *Edit) Done() {
	if e.seenIn == nil || e.sent == nil {
		return
	}
	e.memory.mu.Lock()
	defer e.memory.mu.Unlock()
	if e.seenIn.written == nil {
		e.seenIn.written = map[digest]*node{}
	}
	e.seenIn.written[e.seen.sum] = parse(withOwnChanges(e.known, e.fresh, e.sent, e.target.Extent != Whole))
}
