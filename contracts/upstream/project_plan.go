package upstream

import (
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A projection says how a declared result is made in one pass over an answer. It is
// worked out once for a variant.
type projection struct {
	root    *resultField
	unbound []string // paths in the result
}

// A record is an object of the result.
type record struct {
	size   int // in fields
	source source
}

// A source is a place in an answer that a record reads, or passes through.
type source struct {
	fields  []*resultField // those that are read from here
	names   nameIndex      // of members
	members []*source
	deeper  []int // the positions of the fields that are read from a member, at any depth
}

// A resultField is the result, a field of a record, or the element of a list or a map.
type resultField struct {
	use      *contracts.Use
	key      string // in its record
	name     []byte // the key in quotes, with its colon
	position int    // in its record
	// rest holds the steps that lead on from its source, such as one into JSON in a string.
	rest   fixtures.Path
	record record       // of an object
	elem   *resultField // of a list or a map
}

func newProjection(root *contracts.Use) *projection {
	pr := &projection{root: newResultField(root, root.Steps)}
	for _, u := range root.All() {
		if u.Unbound {
			pr.unbound = append(pr.unbound, u.Field.String())
		}
	}
	return pr
}

func newResultField(u *contracts.Use, steps fixtures.Path) *resultField {
	f := &resultField{use: u, rest: steps}
	switch u.Type.Kind {
	case contracts.TypeObject:
		for _, child := range u.Children {
			member := newResultField(child, child.Steps)
			member.key = child.Field.Name()
			member.name = appendName(nil, member.key)
			f.record.add(member)
		}
	case contracts.TypeList, contracts.TypeMap:
		elem := u.Children[0]
		f.elem = newResultField(elem, elem.Steps[1:])
	}
	return f
}

// add makes f the record's next field, at the source that its steps through objects lead to.
func (r *record) add(f *resultField) {
	f.position = r.size
	r.size++
	s := &r.source
	for len(f.rest) > 0 && f.rest[0].Into == fixtures.IntoField {
		s.deeper = append(s.deeper, f.position)
		s = s.member(f.rest[0].Name)
		f.rest = f.rest[1:]
	}
	s.fields = append(s.fields, f)
}

// member returns the source under a name, making it if need be.
func (s *source) member(name string) *source {
	if i, known := s.names.positions[name]; known {
		return s.members[i]
	}
	member := &source{}
	s.names.add(name)
	s.members = append(s.members, member)
	return member
}
