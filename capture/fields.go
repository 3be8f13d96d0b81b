package capture

import (
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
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
	for name, value := range fixtures.Members(e.Request.Body.Data) {
		if i := index(name); i >= 0 && value.Kind() == '"' {
			found(names[i], fixtures.Text(value))
		}
	}
}
