package redact

import "strings"

// LastFour returns the last four characters of a card's, an account's or a
// document's number, or all of a shorter one.
func LastFour(number string) string {
	runes := []rune(number)
	return string(runes[max(0, len(runes)-4):])
}

// MaskNumber returns "****" and the last four digits of a number, however it is
// spaced or starred, and how many digits the number has. The caller judges by that
// count whether the mask hides enough.
func MaskNumber(number string) (masked string, digits int) {
	kept := strings.Map(func(r rune) rune {
		if !isDigit(r) {
			return -1
		}
		return r
	}, number)
	return "****" + LastFour(kept), len(kept)
}
