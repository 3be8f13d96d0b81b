package upstream

import (
	"sync/atomic"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A nameIndex finds the members of an answer's objects among the few names that a
// type or a contract declares. Once all names are added, it is safe for concurrent use.
//
// A service writes members in the same order each time. So the index first compares
// the text with the name that came next last time, and reads a name in full only if
// that fails. A wrong guess costs only time.
type nameIndex struct {
	positions map[string]int
	names     []*indexedName
	first     atomic.Pointer[indexedName] // the one that last came first
}

type indexedName struct {
	position int
	written  []byte                      // quoted, with its colon
	next     atomic.Pointer[indexedName] // the one that last came after it
}

// add gives a name the next position. One that is there already keeps its first.
func (x *nameIndex) add(name string) {
	if x.positions == nil {
		x.positions = map[string]int{}
	}
	if _, known := x.positions[name]; !known {
		x.positions[name] = len(x.names)
	}
	x.names = append(x.names, &indexedName{position: len(x.names), written: appendName(nil, name)})
}

// A memberFinder goes through the members of one object.
type memberFinder struct {
	index    *nameIndex
	expected *atomic.Pointer[indexedName]
}

// members returns a finder for an object that a walk has just entered.
func (x *nameIndex) members() memberFinder { return memberFinder{index: x, expected: &x.first} }

// next moves to the value of the next member that has one of the names, and returns
// that name's position. If there is none, it leaves the object and returns -1.
func (m *memberFinder) next(w *fixtures.Walk) int {
	for w.More() {
		name := m.expected.Load()
		if name == nil || !w.Take(name.written) {
			position, known := m.index.positions[string(w.Content())]
			if !known {
				w.Value()
				continue
			}
			name = m.index.names[position]
			m.expected.Store(name)
		}
		m.expected = &name.next
		return name.position
	}
	return -1
}
