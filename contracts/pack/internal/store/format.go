package store

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Kind is a kind of file. Each counts its formats by itself, and kalka reads
// them all, from [FirstFormat] to the newest.
//
// A file is written in the lowest format that can say what it holds. So an
// older kalka goes on reading whatever it can read whole, and refuses the rest
// by its number. A struct field that a later format brought says so with a tag,
// since:"2", and must be left out of the file while it is empty.
type Kind struct {
	name   string
	newest int
}

// FirstFormat is the format in which every kind of file began.
const FirstFormat = 1

// The kinds of file. The vault and the journal keep their own numbers.
var (
	Manifest        = Kind{name: "manifest", newest: 2}
	Fixture         = Kind{name: "fixture", newest: 2}
	Contract        = Kind{name: "contract", newest: 2}
	Overlay         = Kind{name: "overlay", newest: 2}
	OverlayContract = Kind{name: "overlay contract", newest: 2}
	Pending         = Kind{name: "pending", newest: 2}
	Config          = Kind{name: "config", newest: 2}
)

var formatKey = fixtures.Path{{Name: "format"}}

// reads reports whether valid JSON is in a format that this kalka reads.
func (k Kind) reads(data []byte) bool {
	format, err := strconv.Atoi(string(formatKey.First(data)))
	return err == nil && FirstFormat <= format && format <= k.newest
}

// check reports a file that is not in a format that this kalka reads.
func (k Kind) check(file string, data []byte) error {
	var head struct {
		Format int `json:"format"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return explain(file, data, err)
	case head.Format > k.newest:
		return fmt.Errorf("%s has format %d, and this kalka reads format %s: upgrade kalka", file, head.Format, k.formats())
	case head.Format < FirstFormat:
		return fmt.Errorf(`%s has no format version: add "format": %d`, file, FirstFormat)
	}
	return nil
}

// formats words the formats that this kalka reads: "1 or 2".
func (k Kind) formats() string {
	var all []string
	for format := FirstFormat; format <= k.newest; format++ {
		all = append(all, strconv.Itoa(format))
	}
	return strings.Join(all, " or ")
}

// Encode encodes a struct, or a pointer to one, with its Format set to [FormatOf] it.
func (k Kind) Encode(v any) ([]byte, error) {
	format := FormatOf(v)
	if format > k.newest {
		return nil, fmt.Errorf("a %s file would need format %d, which this kalka could not read back", k.name, format)
	}
	given := reflect.Indirect(reflect.ValueOf(v))
	numbered := reflect.New(given.Type())
	numbered.Elem().Set(given)
	numbered.Elem().FieldByName("Format").SetInt(int64(format))
	return Encode(numbered.Interface())
}

// FormatOf returns the lowest format that can say what v holds.
func FormatOf(v any) int {
	w := formatWalk{format: FirstFormat, seen: map[uintptr]reflect.Type{}}
	w.value(reflect.ValueOf(v))
	return w.format
}

// A formatWalk looks through a value for what later formats brought.
type formatWalk struct {
	format int
	seen   map[uintptr]reflect.Type // a recursive shape points to its ancestor
}

func (w *formatWalk) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() && w.seen[v.Pointer()] != v.Type() {
			w.seen[v.Pointer()] = v.Type()
			w.value(v.Elem())
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			w.value(v.Index(i))
		}
	case reflect.Map:
		for entries := v.MapRange(); entries.Next(); {
			w.value(entries.Value())
		}
	case reflect.Struct:
		if v.Type() != reflect.TypeFor[time.Time]() { // which points to a zone that another goroutine may be loading
			w.fields(v)
		}
	}
}

func (w *formatWalk) fields(v reflect.Value) {
	if hasValueOfFormat2(v) {
		w.format = max(w.format, 2)
	}
	for i := range v.NumField() {
		tag, field := v.Type().Field(i).Tag, v.Field(i)
		if tag.Get("json") == "-" || isLeftOut(field, tag) {
			continue
		}
		since, _ := strconv.Atoi(tag.Get("since")) // 0 without the tag
		w.format = max(w.format, since)
		w.value(field)
	}
}

// isLeftOut reports whether a field adds nothing to a file. An empty list that
// is not nil does, under omitzero.
func isLeftOut(v reflect.Value, tag reflect.StructTag) bool {
	collection := v.Kind() == reflect.Slice || v.Kind() == reflect.Map
	if collection && !strings.Contains(tag.Get("json"), "omitzero") {
		return v.Len() == 0
	}
	return v.IsZero()
}

// hasValueOfFormat2 reports whether a struct puts under an old key what format 1
// does not have: a {name...} parameter, the type label, or a field name that needs escaping.
func hasValueOfFormat2(v reflect.Value) bool {
	switch v.Type() {
	case reflect.TypeFor[fixtures.Route](), reflect.TypeFor[fixtures.Template]():
		return v.CanInterface() && strings.Contains(fmt.Sprint(v.Interface()), "...}")
	case reflect.TypeFor[contracts.Type]():
		return v.FieldByName("Label").Bool()
	case reflect.TypeFor[contracts.Field]():
		name := v.FieldByName("Name").String()
		return name == "*" || strings.HasSuffix(name, "?")
	}
	return false
}
