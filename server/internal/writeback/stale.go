package writeback

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

func stale(at fixtures.Path) error {
	return &Refusal{Reason: Stale, Path: at, Problem: "has changed at the service since it was read, and this write would undo that"}
}

// checkStale refuses a value that would undo the change from known, as the caller
// read it, to fresh. If partial is set, a field that sent lacks stays as it is.
func checkStale(sent, known, fresh *node, at fixtures.Path, partial bool) error {
	switch kind := sent.kind(); {
	case same(known, fresh), same(sent, fresh):
		return nil
	case kind == '{' && known.kind() == kind && fresh.kind() == kind:
		return checkStaleObject(sent, known, fresh, at, partial)
	case kind == '[' && known.kind() == kind && fresh.kind() == kind:
		return checkStaleList(sent, known, fresh, at)
	case sent.isScalar() && fresh.isScalar() && sent.text() == fresh.text():
		return nil
	}
	return stale(at)
}

func checkStaleObject(sent, known, fresh *node, at fixtures.Path, partial bool) error {
	for _, m := range sent.members {
		if err := checkStale(m, known.field(m.name), fresh.field(m.name), into(at, m.name), false); err != nil {
			return err
		}
	}
	for _, m := range fresh.members {
		if added := known.field(m.name) == nil && !m.isNull(); added && !partial && sent.field(m.name) == nil {
			return stale(into(at, m.name))
		}
	}
	return nil
}

func checkStaleList(sent, known, fresh *node, at fixtures.Path) error {
	keys := idKeys(fresh.members)
	if keys == nil {
		return stale(at)
	}
	sentItems, knownItems, freshItems := indexBy(sent.members, keys), indexBy(known.members, keys), indexBy(fresh.members, keys)
	for _, item := range sent.members {
		id := item.id(keys)
		if err := checkStale(item, knownItems[id], freshItems[id], intoItems(at), false); err != nil {
			return err
		}
	}
	for id := range freshItems {
		if knownItems[id] == nil && sentItems[id] == nil {
			return stale(at)
		}
	}
	return nil
}

// withOwnChanges returns known with the changes from fresh to sent, and with no
// change that someone else made. If partial is set, a field that sent lacks is unchanged.
func withOwnChanges(known, fresh, sent *node, partial bool) jsontext.Value {
	switch {
	case same(sent, fresh):
		return known.value()
	case known.kind() == '{' && fresh.kind() == '{' && sent.kind() == '{':
		out := contracts.NewComposite('{')
		for _, m := range known.members {
			if own := sent.field(m.name); own == nil && partial {
				out.Add(m.name, m.raw)
			} else if value := withOwnChanges(m, fresh.field(m.name), own, false); value != nil {
				out.Add(m.name, value)
			}
		}
		for _, m := range sent.members {
			if known.field(m.name) == nil && !same(m, fresh.field(m.name)) {
				out.Add(m.name, m.raw)
			}
		}
		return out.Value()
	case sent.kind() == '[' && !same(known, fresh):
		return known.value()
	}
	return sent.value()
}

// lessUnapplied returns written, the object with the caller's own changes, less those
// that the service has not kept: where fresh is as the caller read it, nothing has changed.
func lessUnapplied(written, read, fresh *node) jsontext.Value {
	if same(read, fresh) {
		return fresh.value()
	}
	if written.kind() != '{' || read.kind() != '{' || fresh.kind() != '{' {
		return written.value()
	}
	out := contracts.NewComposite('{')
	for _, m := range written.members {
		if value := lessUnapplied(m, read.field(m.name), fresh.field(m.name)); value != nil {
			out.Add(m.name, value)
		}
	}
	for _, m := range fresh.members {
		if written.field(m.name) == nil && same(read.field(m.name), m) {
			out.Add(m.name, m.raw)
		}
	}
	return out.Value()
}

// value returns nil for a value that is absent.
func (n *node) value() jsontext.Value {
	if n == nil {
		return nil
	}
	return n.raw
}
