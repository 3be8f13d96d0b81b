package upstream

// A nameIndex finds a name's position among the few that a type or a contract declares.
// It is asked about every member of an answer, so it hashes only a name's length and
// its ends, which takes a third of the time of a map.
type nameIndex struct {
	names []indexedName
	last  [64]int32 // by hash: the position of the last name that has it, plus one
}

type indexedName struct {
	text     string
	previous int32 // as in last, of the names before this one
}

func (x *nameIndex) slot(name []byte) *int32 {
	hash := uint(len(name))
	if len(name) > 0 {
		hash += 5*uint(name[0]) + 11*uint(name[len(name)-1])
	}
	return &x.last[hash%uint(len(x.last))]
}

// add gives a name the next position. One that is there already keeps its first.
func (x *nameIndex) add(name string) {
	if x.find([]byte(name)) >= 0 {
		x.names = append(x.names, indexedName{})
		return
	}
	slot := x.slot([]byte(name))
	x.names = append(x.names, indexedName{text: name, previous: *slot})
	*slot = int32(len(x.names))
}

// find returns the position of a name, or -1.
func (x *nameIndex) find(name []byte) int {
	for n := *x.slot(name); n > 0; n = x.names[n-1].previous {
		if x.names[n-1].text == string(name) {
			return int(n - 1)
		}
	}
	return -1
}
