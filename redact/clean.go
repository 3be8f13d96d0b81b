package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean makes text from a service inert. The result is valid UTF-8 on one
// line: a run of line breaks and tabs becomes one space, and control,
// bidirectional, zero-width, tag and other invisible characters are dropped.
// It has at most limit runes, the last of which is "…" if text was cut; a
// limit below 1 leaves nothing. Clean masks nothing: see [Text].
func Clean(s string, limit int) string {
	if limit < 1 {
		return ""
	}
	s = visible(s, false)
	runes, last := 0, 0
	for i := range s {
		if runes++; runes > limit {
			return s[:last] + "…"
		}
		last = i
	}
	return s
}

// visible returns s as valid UTF-8 without its invisible characters. Line
// feeds and tabs stay if keepLines is set, and otherwise become spaces.
func visible(s string, keepLines bool) string {
	first := strings.IndexFunc(s, func(r rune) bool { return r == utf8.RuneError || isInvisible(r) })
	if first < 0 {
		return s
	}
	out := append(make([]byte, 0, len(s)), s[:first]...)
	inBreak := false
	for _, r := range s[first:] {
		switch {
		case !isInvisible(r):
			out, inBreak = utf8.AppendRune(out, r), false
		case keepLines && (r == '\n' || r == '\t'):
			out = append(out, byte(r))
		case keepLines && r == '\r':
		case unicode.IsSpace(r) && !inBreak:
			out, inBreak = append(out, ' '), true
		}
	}
	return string(out)
}

// isInvisible reports whether r can hide in text, or change how it is shown.
func isInvisible(r rune) bool {
	const brailleBlank, objectReplacement = 0x2800, 0xFFFC
	switch {
	case r < 0x80:
		return r < ' ' || r == 0x7F
	case r >= 'Ѐ' && r <= 'ӿ':
		return false
	case r == brailleBlank || r == objectReplacement:
		return true
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp, unicode.Variation_Selector,
		unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point)
}
