package pending

import (
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Set is the files of one folder that a change has touched.
type Set struct {
	from   store.Folder
	byName map[string]*File
}

// NewSet returns a set that has touched none of a folder's files.
func NewSet(from store.Folder) *Set { return &Set{from: from, byName: map[string]*File{}} }

// Get returns a route's file, to be edited in place.
func (s *Set) Get(route fixtures.Route) (*File, error) { return s.GetNamed(Name(route), route) }

// GetNamed is Get for a file that has another name than [Name].
func (s *Set) GetNamed(name string, route fixtures.Route) (*File, error) {
	if s.byName[name] == nil {
		pd, err := ReadNamed(s.from, name, route)
		if err != nil {
			return nil, err
		}
		s.byName[name] = pd
	}
	return s.byName[name], nil
}

// Save adds the touched files to a change.
func (s *Set) Save(c *store.Change) {
	for _, pd := range s.byName {
		pd.save(c)
	}
}
