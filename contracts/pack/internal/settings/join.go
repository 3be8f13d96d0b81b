package settings

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// TakeIn adds the values of an older file. Where the two disagree, f's stands unless
// the older is stricter. It returns those keys, by the file whose value now stands.
func (f *File) TakeIn(older *File) (fromOlder, own []string) {
	// What tools remember in one section goes together, as a flat does with its house.
	disputed := map[string]bool{}
	for key, theirs := range older.values {
		ours, set := f.values[key]
		if set && ours != theirs && f.declared[key].Tool {
			disputed[sectionOf(key)] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(older.values)) {
		theirs := older.values[key]
		switch ours, set := f.values[key]; {
		case !set && f.declared[key].Tool && disputed[sectionOf(key)]:
			own = append(own, key)
		case !set:
			f.values[key] = theirs
		case ours == theirs:
		case isStricter(f.declared[key], theirs, ours):
			f.values[key] = theirs
			fromOlder = append(fromOlder, key)
		default:
			own = append(own, key)
		}
	}
	return fromOlder, own
}

// sectionOf returns what a key has before its first dot, or all of it.
func sectionOf(key string) string {
	section, _, _ := strings.Cut(key, ".")
	return section
}

// isStricter reports whether a is off where b is on, or the lower of two amounts.
// What a tool may set is no limit.
func isStricter(s Setting, a, b string) bool {
	switch {
	case s.Tool:
		return false
	case s.Type == "bool":
		return strings.EqualFold(a, "false")
	case s.Type == "decimal":
		first, errA := strconv.ParseFloat(a, 64)
		second, errB := strconv.ParseFloat(b, 64)
		return errA == nil && errB == nil && first < second
	}
	return false
}
