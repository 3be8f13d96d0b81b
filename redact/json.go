package redact

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// JSON filters an answer of unknown shape on its way to a model. The result is
// compact, valid JSON with the same structure and key order. v is not changed.
//
// A string or number under a secret or personal name is masked, at any depth;
// a card keeps its last four digits and a phone its last two. So is the "name"
// of a person, and the "value" beside a "name" that is secret or personal.
// Nulls, booleans and other numbers are kept byte for byte. Other strings lose
// their invisible characters and go through the patterns of [Text], except that
// ids, amounts, paging cursors and links stay usable: they lose only
// credentials and contacts. A key that holds one of those is masked and
// numbered, so that it stays distinct.
//
// If v is not JSON, the result is its text, filtered, as a JSON string.
func JSON(v jsontext.Value) jsontext.Value { return JSONOptions{}.Filter(v) }

// JSONOptions says what [JSON] may leave unmasked. No option shows a value
// given to [Remember], or a string under a secret name.
type JSONOptions struct {
	// Personal leaves personal values as they are.
	Personal bool
	// Numbers leaves a number whose name only sounds secret, such as "tokens".
	// A PIN, a one-time code and a number long enough to be a key stay masked.
	Numbers bool
	// Keep, if not nil, is asked about each string and number, and leaves it as
	// it is by returning true. names holds the keys above it, outermost first.
	// The "value" in {"name": "uin", "value": 1} goes by its label, "uin".
	Keep func(names []string, value string) bool
}

// Filter is [JSON] with these options.
func (o JSONOptions) Filter(v jsontext.Value) jsontext.Value {
	if out, err := o.filter(v, 0); err == nil {
		return out
	}
	out, _ := jsontext.AppendQuote(nil, Text(visible(string(v), true))) // fails only on invalid UTF-8
	return out
}

// A jsonFilter reads an answer twice: first to survey its objects, whose later
// members can say what an earlier one is, then to copy it.
type jsonFilter struct {
	JSONOptions
	names []string // for Keep

	dec     *jsontext.Decoder
	enc     *jsontext.Encoder
	objects map[int64]object  // by offset; only those with something to tell
	keys    map[string]string // the masks of masked keys
	renamed int
	depth   int
}

// An object is what the survey found out about one.
type object struct {
	person bool   // it has a field that only a person has
	value  kind   // it is a name and a value, and the name is of this kind
	label  string // that name, for Keep
}

func (o JSONOptions) filter(v []byte, depth int) (jsontext.Value, error) {
	lax := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	var out bytes.Buffer
	j := jsonFilter{
		JSONOptions: o,
		dec:         jsontext.NewDecoder(bytes.NewReader(v), lax...),
		enc:         jsontext.NewEncoder(&out),
		objects:     map[int64]object{},
		keys:        map[string]string{},
		depth:       depth,
	}
	if _, err := j.survey(); err != nil {
		return nil, err
	}
	if _, err := j.dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text after the value")
	}
	j.dec.Reset(bytes.NewReader(v), lax...)
	if err := j.copyValue(field{}); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

var (
	labelKeys = setOf("name key")
	// labelOrder lists the keys that can label a "value" for Keep, the weakest first.
	labelOrder = []string{"name", "key", "id"}
	// numericSecrets are the words for credentials that are short numbers.
	numericSecrets = setOf("pin pincode pinblock code otp totp hotp cvv cvc cvn passcode password passwd pwd pass pw secret пароль")
	personalIDs    = setOf("email birthday birthdate dob surname lastname last_name birth_date date_of_birth passport gender")
)

// survey reads one value. If it is a string, the token is valid until the next read.
func (j *jsonFilter) survey() (jsontext.Token, error) {
	tok, err := j.dec.ReadToken()
	if err != nil || tok.Kind() != '{' && tok.Kind() != '[' {
		return tok, err
	}
	isObject, offset := tok.Kind() == '{', j.dec.InputOffset()
	var o object
	labelRank := -1
	for k := j.dec.PeekKind(); k != '}' && k != ']'; k = j.dec.PeekKind() {
		key := ""
		if isObject {
			if tok, err = j.dec.ReadToken(); err != nil {
				return tok, err
			}
			key = tok.String()
		}
		if tok, err = j.survey(); err != nil {
			return tok, err
		}
		o.person = o.person || personalIDs.has(key)
		if j.Keep != nil && tok.Kind() == '"' && slices.Index(labelOrder, key) > labelRank {
			o.label, labelRank = tok.String(), slices.Index(labelOrder, key)
		}
		if labelKeys.has(key) && tok.Kind() == '"' {
			if label := tok.String(); !IsDataKey(label) && kindOf(label).isHidden() {
				o.value = kindOf(label)
			}
		}
	}
	if o != (object{}) {
		j.objects[offset] = o
	}
	return j.dec.ReadToken()
}

func (j *jsonFilter) copyValue(f field) error {
	tok, err := j.dec.ReadToken()
	if err != nil {
		return err
	}
	switch tok.Kind() {
	case '"':
		tok = jsontext.String(j.text(tok.String(), f))
	case '0':
		if digits := tok.String(); j.hidesNumber(digits, f) {
			tok = jsontext.String(f.masked(digits))
		} else if remembered.mask(digits) == mask {
			tok = jsontext.String(mask)
		}
	case '{', '[':
		return j.copyContainer(tok, f)
	}
	return j.enc.WriteToken(tok)
}

func (j *jsonFilter) copyContainer(open jsontext.Token, f field) error {
	isObject, o := open.Kind() == '{', j.objects[j.dec.InputOffset()]
	if err := j.enc.WriteToken(open); err != nil {
		return err
	}
	for k := j.dec.PeekKind(); k != '}' && k != ']'; k = j.dec.PeekKind() {
		member := f // the items of a list go by its name
		above := len(j.names)
		if isObject {
			tok, err := j.dec.ReadToken()
			if err != nil {
				return err
			}
			key := visible(tok.String(), false)
			if err := j.writeKey(key, f); err != nil {
				return err
			}
			member = f.member(key, o)
			if key == "value" && o.label != "" {
				key = o.label
			}
			j.names = append(j.names, key)
		}
		if err := j.copyValue(member); err != nil {
			return err
		}
		j.names = j.names[:above]
	}
	return j.copyValue(f)
}

// writeKey writes a key of the object f, changed if need be to differ from its siblings.
func (j *jsonFilter) writeKey(key string, f field) error {
	if j.hidesKey(key, f) {
		if j.keys[key] == "" {
			j.keys[key] = "[redacted-" + strconv.Itoa(len(j.keys)+1) + "]"
		}
		key = j.keys[key]
	}
	err := j.enc.WriteToken(jsontext.String(key))
	for errors.Is(err, jsontext.ErrDuplicateName) {
		j.renamed++
		err = j.enc.WriteToken(jsontext.String(key + " (" + strconv.Itoa(j.renamed+1) + ")"))
	}
	return err
}

func (j *jsonFilter) text(s string, f field) string {
	if j.keeps(s, f) {
		return s
	}
	s = visible(s, true)
	if j.hides(s, f) {
		return f.masked(s)
	}
	if trimmed := strings.TrimSpace(s); j.depth < maxDepth && oneOf(byteAt(trimmed, 0), "{[") && f.kind != referenceKind {
		within := JSONOptions{Personal: j.Personal, Numbers: j.Numbers}
		if inner, err := within.filter([]byte(trimmed), j.depth+1); err == nil {
			return string(inner)
		}
	}
	patterns := f.filter(s)
	patterns.business, patterns.personal = patterns.business || j.Personal, j.Personal
	return patterns.settle(s)
}

func (f field) isSecret() bool { return f.kind == secretKind || f.within == secretKind }

func (j *jsonFilter) keeps(value string, f field) bool {
	return j.Keep != nil && !f.isSecret() && j.Keep(j.names, value) && remembered.mask(value) == value
}

func (j *jsonFilter) hides(value string, f field) bool {
	return f.hides(value) && (f.isSecret() || !j.Personal)
}

func (j *jsonFilter) hidesNumber(digits string, f field) bool {
	if !j.hides(digits, f) || j.keeps(digits, f) {
		return false
	}
	if !j.Numbers || !f.isSecret() {
		return true
	}
	return mayBeSecret(digits, f) || f.kind.isPersonal() && !j.Personal
}

// minKeyDigits is the length from which a whole number can be a key or a token.
const minKeyDigits = 6

// mayBeSecret reports whether a number in a secret place can be a credential,
// and not just a count, a time or a setting that is about one.
func mayBeSecret(digits string, f field) bool {
	switch {
	case strings.ContainsAny(digits, ".eE") || countDigits(digits) < 3:
		return false
	case valueKeys.has(f.name) || endsIn(f.name, numericSecrets):
		return true
	}
	isCount := strings.HasSuffix(strings.ToLower(f.name), "tokens")
	return (f.kind == secretKind || f.kind == idKind) && !isCount && countDigits(digits) >= minKeyDigits
}

func (j *jsonFilter) hidesKey(key string, f field) bool {
	if !j.Personal || f.isSecret() {
		return f.hidesKey(key)
	}
	return hasTokenPrefix(key) || filter{links: true, opaque: all(key, isNotSpace), business: true}.hides(key)
}

// maskPattern matches each form of mask, and the first one also in another case or
// escaped for a URL, a page or JSON, as an edit of the text around it may leave it.
var maskPattern = lazyregexp.New(`(?i:(\[|%5B|&#91;|\\u005b)redacted(-\d+)?\\?(\]|%5D|&#93;|u005d))|\*{4}\d{2}`)

// HasMask reports whether text holds something that this package writes in
// place of a value: "[redacted]", "[redacted-1]" or "****1234".
func HasMask(text string) bool { return maskPattern.MatchString(text) }
