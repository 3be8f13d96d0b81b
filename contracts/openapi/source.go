package openapi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

const (
	maxBytes = 64 << 20 // of a file, and of what its YAML aliases expand to
	maxChain = 100      // references that lead straight to references, or through allOf, anyOf and oneOf
)

var errCircle = errors.New("its $refs lead round in a circle")

// A source is a document's text, from which parts are decoded as they are
// needed, so that a fault in one spoils no other.
type source struct {
	text    jsontext.Value
	members map[string]*source // nil until asked for
}

func readSource(r io.Reader) (*source, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB: cut it down to the paths that you use", maxBytes>>20)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("it is not text: %w", err)
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty: download or export it again")
	}
	text := jsontext.Value(data)
	jsonErr := text.Compact(lenient)
	if jsonErr == nil {
		return &source{text: text}, nil
	}
	if text, err = yamlToJSON(data); err == nil {
		return &source{text: text}, nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](jsonErr); ok && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		line := 1 + bytes.Count(data[:min(syntax.ByteOffset, int64(len(data)))], []byte("\n"))
		return nil, fmt.Errorf("line %d is not valid JSON (%w): correct it, or download the file again", line, syntax.Err)
	}
	return nil, err
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// decode reads text, which may be nil, into v. Its error says where the fault is.
func decode(text jsontext.Value, v any) error {
	if text == nil {
		return nil
	}
	err := json.Unmarshal(text, v, lenient)
	if meaning, ok := errors.AsType[*json.SemanticError](err); ok {
		at := cmp.Or(shown(string(meaning.JSONPointer)), "it")
		if meaning.Err != nil && !errors.Is(meaning.Err, strconv.ErrSyntax) {
			return fmt.Errorf("%s: %w", at, meaning.Err)
		}
		return fmt.Errorf("%s has the wrong type of value", at)
	}
	return err
}

// shown makes text from the document fit to print.
func shown(text string) string { return redact.Clean(text, 200) }

// all returns the members of an object, or the items of a list by their index.
func (s *source) all() map[string]*source {
	if s.members != nil {
		return s.members
	}
	s.members = map[string]*source{}
	var object map[string]jsontext.Value
	var list []jsontext.Value
	if s.text.Kind() == '{' && decode(s.text, &object) == nil {
		for name, text := range object {
			s.members[name] = &source{text: text}
		}
	} else if s.text.Kind() == '[' && decode(s.text, &list) == nil {
		for i, text := range list {
			s.members[strconv.Itoa(i)] = &source{text: text}
		}
	}
	return s.members
}

// get returns a member, whose text is nil if there is none.
func (s *source) get(name string) *source { return cmp.Or(s.all()[name], &source{}) }

func (s *source) word(name string) string { return fixtures.Text(s.get(name).text) }

// find returns the part of the document that a reference names.
func (s *source) find(ref string) (*source, error) {
	pointer, local := strings.CutPrefix(ref, "#")
	if !local {
		return nil, fmt.Errorf("$ref %s is outside the file, and is never fetched: bundle the specification into one file", redact.Text(shown(ref)))
	}
	if plain, err := url.PathUnescape(pointer); err == nil {
		pointer = plain
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		s = s.get(token)
	}
	if s.text == nil || !strings.HasPrefix(pointer, "/") {
		return nil, fmt.Errorf("$ref %s leads nowhere", shown(ref))
	}
	return s, nil
}

// follow returns the object that v is, or refers to.
func follow[T interface{ target() string }](doc *source, v *T) (*T, error) {
	for range maxChain {
		if v == nil {
			return new(T), nil
		}
		ref := (*v).target()
		if ref == "" {
			return v, nil
		}
		found, err := doc.find(ref)
		if err != nil {
			return nil, err
		}
		v = new(T)
		if err := decode(found.text, v); err != nil {
			return nil, fmt.Errorf("in %s, %w", shown(ref), err)
		}
	}
	return nil, errCircle
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
