package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// FileName is the name of the file, inside a pack's folder in the home.
const FileName = "config.json"

// A File is the values that a person has set, by dotted key.
type File struct {
	declared map[string]Setting
	values   map[string]string
}

// New returns a file in which nothing is set.
func New(declared map[string]Setting) *File {
	return &File{declared: declared, values: map[string]string{}}
}

// Read reads the file in a folder, where it need not exist. It checks no value.
func Read(from store.Folder, declared map[string]Setting) (*File, error) {
	var doc jsontext.Value
	_, err := from.Read(store.Config, FileName, &doc)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f := New(declared)
	f.flatten("", doc)
	delete(f.values, "format")
	return f, nil
}

// Check returns the first key whose value is not allowed, and why.
func (f *File) Check() (key string, err error) {
	for _, key := range slices.Sorted(maps.Keys(f.values)) {
		if _, err := f.check(key, f.values[key]); err != nil {
			return key, err
		}
	}
	return "", nil
}

// Lookup returns a setting's value, or its default, and whether it is set.
func (f *File) Lookup(key string) (value string, set bool) {
	if f == nil {
		return "", false
	}
	value, set = f.values[key]
	if !set {
		value = f.declared[key].Default
	}
	return value, set
}

// Set checks and sets a key. An empty value unsets it.
func (f *File) Set(key, text string) error {
	_, stored := f.values[key]
	if text == "" && (stored || f.declared[key].Type != "") {
		delete(f.values, key)
		return nil
	}
	if _, err := f.check(key, text); err != nil {
		return err
	}
	f.values[key] = text
	return nil
}

// Encode returns the file's text, in the lowest format that has all its keys.
func (f *File) Encode() ([]byte, error) {
	format := store.FirstFormat
	for key := range f.values {
		format = max(format, f.declared[key].Since)
	}
	doc := f.nest("")
	doc["format"] = strconv.AppendInt(nil, int64(format), 10)
	return store.Encode(doc)
}

func (f *File) flatten(prefix string, doc jsontext.Value) {
	for name, v := range fixtures.Members(doc) {
		switch key := prefix + name; {
		case v.Kind() == 'n':
		case f.declared[key].Type == "json":
			f.values[key] = string(v)
		case v.Kind() == '{':
			f.flatten(key+".", v)
		default:
			f.values[key] = fixtures.Text(v)
		}
	}
}

func (f *File) check(key, text string) (jsontext.Value, error) {
	s, ok := f.declared[key]
	if !ok {
		return nil, fmt.Errorf("%q is not a setting of this pack, which has %s", key, strings.Join(slices.Sorted(maps.Keys(f.declared)), ", "))
	}
	v, err := Parse(s, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return v, nil
}

// nest turns dotted keys into objects. It keeps what it cannot check as text,
// so that mending one key loses no other.
func (f *File) nest(prefix string) map[string]jsontext.Value {
	doc := map[string]jsontext.Value{}
	for key, text := range f.values {
		rest, ok := strings.CutPrefix(key, prefix)
		if !ok {
			continue
		}
		// Nothing here can fail to encode: it is all strings and valid JSON.
		if name, _, deeper := strings.Cut(rest, "."); deeper {
			doc[name], _ = json.Marshal(f.nest(prefix+name+"."), json.Deterministic(true))
		} else if doc[name], _ = f.check(key, text); doc[name] == nil {
			doc[name], _ = jsontext.AppendQuote(nil, text)
		}
	}
	return doc
}
