package contracts

import (
	"maps"
	"slices"
)

// To find where a field or a route has gone, it is compared with the new ones.
// Comparing each with each takes the square of their number, so among many it is
// compared only with those that share a rare trait with it, such as a word.

const (
	// maxCompared is the most new fields or routes that are all compared with each old one.
	maxCompared = 100
	// maxShortlist is the most that may have a rare trait, and the length at which a shortlist is full.
	maxShortlist = 32
)

// A traitIndex lists, for each trait, the numbers of the things that have it.
type traitIndex map[string][]int

// add files a thing, whose number is higher than any before.
func (ix traitIndex) add(number int, traits []string) {
	for _, trait := range traits {
		if list := ix[trait]; len(list) == 0 || list[len(list)-1] != number {
			ix[trait] = append(list, number)
		}
	}
}

// shortlist returns the numbers of those that have the rarest of some traits, in
// order. A trait that too many have picks none.
func (ix traitIndex) shortlist(traits []string) []int {
	lists := make([][]int, len(traits))
	for i, trait := range traits {
		lists[i] = ix[trait]
	}
	slices.SortStableFunc(lists, func(a, b []int) int { return len(a) - len(b) })
	picked := map[int]bool{}
	for _, list := range lists {
		if len(list) > maxShortlist || len(picked) >= maxShortlist {
			break
		}
		for _, number := range list {
			picked[number] = true
		}
	}
	return slices.Sorted(maps.Keys(picked))
}
