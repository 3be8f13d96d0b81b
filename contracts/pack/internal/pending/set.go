package pending

import (
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Set is the files of one folder that a change has touched.
type Set struct {
	from  store.Folder
	byKey map[string]*File
}

// NewSet returns a set that has touched none of a folder's files.
func NewSet(from store.Folder) *Set { return &Set{from: from, byKey: map[string]*File{}} }

// Get returns a route's file, to be edited in place.
func (s *Set) Get(route fixtures.Route) (*File, error) {
	if s.byKey[route.Key()] == nil {
		pd, err := Read(s.from, route)
		if err != nil {
			return nil, err
		}
		s.byKey[route.Key()] = pd
	}
	return s.byKey[route.Key()], nil
}

// Discard empties a route's file, even one that cannot be read.
func (s *Set) Discard(route fixtures.Route) { s.byKey[route.Key()] = &File{Route: route} }

// Save adds the touched files to a change.
func (s *Set) Save(c *store.Change) {
	for _, pd := range s.byKey {
		pd.save(c)
	}
}
