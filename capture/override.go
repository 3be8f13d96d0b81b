package capture

import (
	"net/http"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/har"
)

var (
	// overrideFields and overrideHeaders are how web frameworks let a request stand for another method.
	overrideFields  = []string{"_method"}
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
	findFields(e, overrideFields, func(_, value string) { add(value) })
	if e.Method == http.MethodHead {
		add(http.MethodGet) // whose handler most servers run for it
	}
	slices.Sort(methods)
	return methods
}

// mayHideOverride reports whether e has a body that could hold an override
// which nobody saw.
func mayHideOverride(e *har.Exchange) bool {
	return e.Method == http.MethodPost && e.Request.Body.Kind == har.Unseen
}
