package redact

import "strings"

// A field is what is known of a value from the names around it.
type field struct {
	name   string
	kind   kind
	within kind // the secret or personal kind of a container around it
}

var (
	nameKeys  = setOf("name displayname display_name first last middle")
	valueKeys = setOf("value values")
	rowIDs    = setOf("id uuid guid")
	// A word that may name an object or a picture, and is personal only over digits.
	vagueWords = setOf("card mobile")
)

// member returns what is known of the value under key in the object f.
func (f field) member(key string, o object) field {
	m := field{name: key, kind: kindOf(key), within: f.within}
	if f.kind.isHidden() && f.kind != personKind && !vagueWords.has(f.name) && m.within != secretKind {
		m.within = f.kind
	}
	switch {
	case m.kind.isHidden():
	case valueKeys.has(key) && o.value != plainKind:
		m.kind = o.value
	case nameKeys.has(key) && (f.kind == personKind || endsIn(f.name, personWords) || o.person && !endsIn(f.name, businessWords)):
		m.kind = personalKind
	case strings.EqualFold(key, "number") && endsIn(f.name, vagueWords):
		m.kind = cardKind
	case strings.EqualFold(key, "number"):
		m.kind = plainKind // of anything: it is for the patterns to tell
	case m.kind == plainKind && IsDataKey(key) && !f.kind.isHidden():
		m.kind = f.kind // the entries of a map go by its name
	}
	return m
}

// hides reports whether a string or number is masked for where it stands.
func (f field) hides(value string) bool {
	switch {
	case value == "":
		return false
	case f.within == secretKind:
		return true
	case vagueWords.has(f.name):
		return countDigits(value) >= 7 && !strings.ContainsFunc(value, isLetter) || f.within != plainKind
	case f.kind == loginKind && (isContactNumber(value) || strings.Contains(value, " ")):
		return true
	case f.kind == amountKind, f.kind == idKind && f.within != documentKind && endsIn(f.name, rowIDs):
		return false // the next call needs the id of an address or a card
	}
	return f.kind.isHidden() || f.within != plainKind
}

// masked returns what stands for a hidden value.
func (f field) masked(value string) string {
	k := f.kind
	if !k.isHidden() {
		k = f.within
	}
	keep := 0
	switch digits, partial := countDigits(value), strings.Contains(value, "*"); {
	case f.within == secretKind || strings.ContainsFunc(value, isLetter):
	case (k == cardKind || strings.EqualFold(f.name, "card")) && (digits >= 12 || partial):
		keep = 4
	case k == phoneKind && (digits >= 7 || partial):
		keep = 2
	}
	if keep == 0 || spanBack(value, isDigit) < keep || remembered.mask(value) != value {
		return mask
	}
	if keep == 2 {
		return "****" + value[len(value)-keep:]
	}
	masked, _ := MaskNumber(value)
	return masked
}

// filter returns the filter for a string that is not hidden.
func (f field) filter(value string) filter {
	oneWord := all(value, isNotSpace)
	needed := f.kind == idKind || f.kind == loginKind || f.kind == referenceKind || f.kind == amountKind
	return filter{
		links:    true,
		opaque:   needed && oneWord && !hasTokenPrefix(value) && (value == "" || value[0] != '+' || !isContactNumber(value)),
		business: f.kind == businessKind,
	}
}

// hidesKey reports whether a key of the object f is masked. Other data keys,
// such as SKUs and UUIDs, are ids that the next call needs.
func (f field) hidesKey(key string) bool {
	if remembered.mask(key) != key {
		return true
	}
	if !IsDataKey(key) || strings.HasPrefix(key, "[redacted") && len(key) < maxTerm && !strings.Contains(key, "@") && countDigits(key) < 7 {
		return false
	}
	if f.kind == secretKind || f.within == secretKind || f.kind == phoneKind || hasTokenPrefix(key) {
		return true
	}
	return (filter{links: true, opaque: all(key, isNotSpace)}).hides(key) || isContactNumber(key)
}
