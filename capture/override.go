package capture

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/har"
)

// overrideField is the query, form or JSON field by which web frameworks let a
// request stand for another method.
const overrideField = "_method"

var (
	overrideHeaders = []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"}
	knownMethods    = []string{
		http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace,
		http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
	}
)

// otherMethod stands for an override that names no standard method. Its text
// could be anything, so it is not shown.
const otherMethod = "OTHER"

// methodOverrides returns, sorted, the methods besides its own that a server
// might take e for.
func methodOverrides(e *har.Exchange) []string {
	var methods []string
	add := func(list string) {
		for m := range strings.SplitSeq(list, ",") {
			if m = strings.ToUpper(strings.TrimSpace(m)); m == "" || m == e.Method {
				continue
			}
			if !slices.Contains(knownMethods, m) {
				m = otherMethod
			}
			if !slices.Contains(methods, m) {
				methods = append(methods, m)
			}
		}
	}
	for _, name := range overrideHeaders {
		for _, v := range e.Request.Header[name] {
			add(v)
		}
	}
	for pair := range strings.FieldsFuncSeq(e.URL.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		if name, _ = url.QueryUnescape(name); strings.EqualFold(name, overrideField) {
			value, _ = url.QueryUnescape(value)
			add(value)
		}
	}
	for _, f := range e.Request.Body.Fields {
		if strings.EqualFold(f.Name, overrideField) {
			add(f.Value)
		}
	}
	if e.Request.Body.Kind == har.JSON {
		jsonOverrides(e.Request.Body.Data, add)
	}
	slices.Sort(methods)
	return methods
}

// jsonOverrides reports each top-level override in a valid JSON value.
func jsonOverrides(data []byte, add func(string)) {
	d := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if t, err := d.ReadToken(); err != nil || t.Kind() != '{' {
		return
	}
	for d.PeekKind() == '"' {
		name, err := d.ReadToken()
		if err != nil {
			return
		}
		if strings.EqualFold(name.String(), overrideField) && d.PeekKind() == '"' {
			value, err := d.ReadToken()
			if err != nil {
				return
			}
			add(value.String())
		} else if d.SkipValue() != nil {
			return
		}
	}
}

// mayHideOverride reports whether e has a body that could hold an override
// which nobody saw.
func mayHideOverride(e *har.Exchange) bool {
	return e.Method == http.MethodPost && e.Request.Body.Kind == har.Unseen
}
