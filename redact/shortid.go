package redact

import "strings"

// isShortID reports whether a segment is an id in short groups, as gz8-vqv-w54
// is. Each group is too short to be judged by itself.
func isShortID(s string) bool {
	const fewestGroups, shortest, longest = 3, 3, 4
	if strings.Count(s, "-") < fewestGroups-1 {
		return false
	}
	odd := 0
	for group := range strings.SplitSeq(s, "-") {
		switch {
		case len(group) < shortest, len(group) > longest, !all(group, func(r rune) bool { return isLower(r) || isDigit(r) }):
			return false
		case technical.has(group):
		case strings.ContainsFunc(group, isDigit):
			odd += 2
		case hasRarePair(group):
			odd++
		}
	}
	return odd >= 2
}

// hasRarePair reports whether lower-case letters hold a pair that words almost never do.
func hasRarePair(letters string) bool {
	const rareBits = 10
	for i := 1; i < len(letters); i++ {
		if pairBits(int(letters[i-1]-'a'), int(letters[i]-'a')) >= rareBits {
			return true
		}
	}
	return false
}
