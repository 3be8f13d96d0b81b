package redact

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// IsIDName reports whether a field of this name holds an identifier, or a list
// of them: "id", "user_id", "productIds", "slug", "sku", "login". A name is at
// most one of id, secret and personal, so "session_id" and "door_code" are not ids.
func IsIDName(name string) bool {
	k := kindOf(name)
	return k == idKind || k == loginKind
}

// IsSecretName reports whether the value under this name is a credential:
// "Authorization", "api_key", "sessionid", "pin". A name that only describes
// one ("token_type") is not, and nor is a paging token.
func IsSecretName(name string) bool { return kindOf(name) == secretKind }

// IsPersonalName reports whether the value under this name is about a person:
// a phone, an email, a part of an address, coordinates, a person's name, a
// document, a birth date, a card or account number, or a comment. A bare
// "name" or "city" is not, and nor is "shop_address".
func IsPersonalName(name string) bool { return kindOf(name).isPersonal() }

// A phrase is the last words of a name, in lower case, without digits, and run
// together, so that a term is found without allocating.
type phrase struct {
	text [128]byte
	ends [17]uint8 // word i is text[ends[i]:ends[i+1]]
	n    int
}

func (p *phrase) parse(name string) {
	for start, end := nextWord(name, 0); start < end; start, end = nextWord(name, end) {
		if p.n == len(p.ends)-1 || int(p.ends[p.n])+end-start > len(p.text) {
			p.n = 0
		}
		size := int(p.ends[p.n])
		for _, r := range name[start:end] {
			if !isDigit(r) && size+utf8.UTFMax <= len(p.text) {
				size += utf8.EncodeRune(p.text[size:], unicode.ToLower(r))
			}
		}
		if size > int(p.ends[p.n]) {
			p.n++
			p.ends[p.n] = uint8(size)
		}
	}
}

// words returns words from to to, run together.
func (p *phrase) words(from, to int) []byte { return p.text[p.ends[from]:p.ends[to]] }

// in reports whether word i exists and is in set, as it is or in the singular.
func (p *phrase) in(i int, set wordSet) bool {
	if i < 0 || i >= p.n {
		return false
	}
	word := p.words(i, i+1)
	return set[string(word)] || len(word) > 3 && word[len(word)-1] == 's' && set[string(word[:len(word)-1])]
}

// endsIn reports whether the last word of name is in set.
func endsIn(name string, set wordSet) bool {
	var p phrase
	p.parse(name)
	return p.in(p.n-1, set)
}

// kindOf reads a name from its end, where English puts the noun.
func kindOf(name string) kind {
	var p phrase
	p.parse(name)
	if p.n == 0 {
		return plainKind
	}
	k := plainKind
	for end := p.n; end > 0; end-- {
		if k = p.kindEndingAt(end); k != plainKind || !p.in(end-1, neutral) {
			break
		}
	}
	if k != secretKind && p.hasBareSecret() && !k.isPersonal() && !bytes.HasSuffix(p.words(0, p.n), []byte("token")) {
		k = secretKind
	}
	if k.isHidden() && p.n > 1 && (predicates[string(p.words(0, 1))] || p.in(p.n-2, qualifiers)) {
		return plainKind
	}
	return k
}

// kindEndingAt returns the kind of the name made of the first end words.
func (p *phrase) kindEndingAt(end int) kind {
	for start := max(0, end-3); start < end; start++ {
		k, ok := lookUp(terms, p.words(start, end))
		if !ok {
			continue
		}
		if p.in(start-1, businessWords) && isContact(p.words(start, end), k) {
			return businessKind
		}
		return k
	}
	head := p.words(end-1, end)
	if k, ok := soleTerms[string(head)]; ok && (end == 1 || k == placeKind && p.in(end-2, placeWords)) {
		return k
	}
	if string(head) == "name" && p.in(end-2, personWords) {
		return personalKind
	}
	return gluedKind(head)
}

func isContact(term []byte, k kind) bool {
	return k == placeKind || k == phoneKind || string(term) == "email" || string(term) == "inn"
}

// countedPlurals are terms whose plural is usually something else.
var countedPlurals = setOf("comments passengers authors pins mails ips pans floors plus sessions")

func lookUp(m map[string]kind, term []byte) (kind, bool) {
	k, ok := m[string(term)]
	if ok || countedPlurals[string(term)] {
		return k, ok
	}
	if singular, plural := bytes.CutSuffix(term, []byte("s")); plural {
		if k, ok = m[string(singular)]; !ok && bytes.HasSuffix(singular, []byte("sse")) {
			k, ok = m[string(singular[:len(singular)-1])]
		}
	}
	return k, ok
}

// gluedKind returns the kind of several words written as one.
func gluedKind(word []byte) kind {
	endsWith := func(endings []string) bool {
		for _, e := range endings {
			if len(word) >= len(e) && string(word[len(word)-len(e):]) == e {
				return true
			}
		}
		return false
	}
	switch stem, isID := bytes.CutSuffix(word, []byte("id")); {
	case bytes.HasSuffix(word, []byte("pagetoken")):
		return referenceKind
	case endsWith(gluedSecrets):
		return secretKind
	case endsWith(gluedEmails):
		return personalKind
	case isID && (entities[string(stem)] || bytes.HasSuffix(stem, []byte("uu"))):
		return idKind
	}
	if stem, ok := bytes.CutSuffix(word, []byte("phone")); ok && (personWords[string(stem)] || placeWords[string(stem)]) {
		return phoneKind
	}
	return plainKind
}

// hasBareSecret reports whether a strong word stands before the end of the
// name with no descriptor after it.
func (p *phrase) hasBareSecret() bool {
	for i := p.n - 1; i >= 0 && !p.in(i, descriptors); i-- {
		if i < p.n-1 && strong[string(p.words(i, i+1))] {
			return true
		}
	}
	return false
}
