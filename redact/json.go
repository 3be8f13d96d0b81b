package redact

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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
func JSON(v jsontext.Value) jsontext.Value {
	if out, err := filterJSON(v, 0); err == nil {
		return out
	}
	out, _ := jsontext.AppendQuote(nil, Text(visible(string(v), true))) // fails only on invalid UTF-8
	return out
}

// A jsonFilter reads an answer twice: first to survey its objects, whose later
// members can say what an earlier one is, then to copy it.
type jsonFilter struct {
	dec     *jsontext.Decoder
	enc     *jsontext.Encoder
	objects map[int64]object  // by offset; only those with something to tell
	keys    map[string]string // the stand-ins of masked keys
	renamed int
	depth   int
}

// An object is what the survey found out about one.
type object struct {
	person bool // it has a field that only a person has
	value  kind // it is a name and a value, and the name is of this kind
}

func filterJSON(v []byte, depth int) (jsontext.Value, error) {
	lax := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	var out bytes.Buffer
	j := jsonFilter{
		dec:     jsontext.NewDecoder(bytes.NewReader(v), lax...),
		enc:     jsontext.NewEncoder(&out),
		objects: map[int64]object{},
		keys:    map[string]string{},
		depth:   depth,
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
	labelKeys   = setOf("name key")
	personalIDs = setOf("email birthday birthdate dob surname lastname last_name birth_date date_of_birth passport gender")
)

// survey reads one value. If it is a string, the token is valid until the next read.
func (j *jsonFilter) survey() (jsontext.Token, error) {
	tok, err := j.dec.ReadToken()
	if err != nil || tok.Kind() != '{' && tok.Kind() != '[' {
		return tok, err
	}
	isObject, offset := tok.Kind() == '{', j.dec.InputOffset()
	var o object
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
		if digits := tok.String(); f.hides(digits) {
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
		}
		if err := j.copyValue(member); err != nil {
			return err
		}
	}
	return j.copyValue(f)
}

// writeKey writes a key of the object f, changed if need be to differ from its siblings.
func (j *jsonFilter) writeKey(key string, f field) error {
	if f.hidesKey(key) {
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
	s = visible(s, true)
	if f.hides(s) {
		return f.masked(s)
	}
	if trimmed := strings.TrimSpace(s); j.depth < maxDepth && oneOf(byteAt(trimmed, 0), "{[") && f.kind != referenceKind {
		if inner, err := filterJSON([]byte(trimmed), j.depth+1); err == nil {
			return string(inner)
		}
	}
	return f.filter(s).settle(s)
}
