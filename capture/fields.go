package capture

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/har"
)

// findFields reports each field of a request that has one of the names, in any
// letter case: in the query, in a form, or as a string at the top of a JSON body.
// It passes found the name as it is in names.
func findFields(e *har.Exchange, names []string, found func(name, value string)) {
	index := func(name string) int {
		return slices.IndexFunc(names, func(want string) bool { return strings.EqualFold(name, want) })
	}
	for pair := range strings.FieldsFuncSeq(e.URL.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		if i := index(name); i >= 0 {
			value, _ = url.QueryUnescape(value)
			found(names[i], value)
		}
	}
	for _, f := range e.Request.Body.Fields {
		if i := index(f.Name); i >= 0 {
			found(names[i], f.Value)
		}
	}
	if e.Request.Body.Kind != har.JSON {
		return
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(e.Request.Body.Data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if t, err := d.ReadToken(); err != nil || t.Kind() != '{' {
		return
	}
	for d.PeekKind() == '"' {
		name, err := d.ReadToken()
		if err != nil {
			return
		}
		if i := index(name.String()); i >= 0 && d.PeekKind() == '"' {
			value, err := d.ReadToken()
			if err != nil {
				return
			}
			found(names[i], value.String())
		} else if d.SkipValue() != nil {
			return
		}
	}
}
