package upstream

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// The most bytes of a parameter of one segment, and of one that has slashes.
const maxSegment, maxFilePath = 512, 4096

// fillPath puts the arguments into the route's path. The slashes of a {name...}
// parameter divide segments, and any other's are escaped.
func (b builder) fillPath(u *url.URL) error {
	route := b.variant.Route
	var fault error
	segments := route.Fill(func(name string) string {
		value := fixtures.Text(contracts.Argument(b.args, name))
		if route.Spans(name) {
			value = strings.TrimPrefix(value, "/")
		}
		if problem := b.pathProblem(name, value); problem != "" {
			fault = &contracts.ArgError{Path: fixtures.Path{{Name: name}}, Problem: "goes into a URL's path, so " + problem}
		}
		return value
	})
	u.Path = "/" + strings.Join(segments, "/")
	for i, word := range route.Words() {
		escaped := url.PathEscape(segments[i])
		if word == fixtures.SpanWord {
			escaped = strings.ReplaceAll(escaped, "%2F", "/")
		}
		u.RawPath += "/" + escaped
	}
	return fault
}

// pathProblem says why a value cannot be a path parameter, or returns "".
func (b builder) pathProblem(name, value string) string {
	style := b.variant.Call
	takesSlashes := b.variant.Route.Spans(name) || style != nil && style.Slashes
	switch {
	case takesSlashes && !isFilePath(value):
		return `no part between its slashes may be empty or dots alone, or hold \, an escape such as %2F or a control character`
	case !takesSlashes && !isSegment(value):
		return `it must not be empty or dots alone, or hold / \ ? # % ; or a control character`
	}
	return ""
}

// isSegment reports whether a value stays one segment of a path, however a server reads it.
func isSegment(value string) bool {
	return strings.Trim(value, ". ") != "" && len(value) <= maxSegment &&
		!strings.ContainsAny(value, `/\?#%;`) && !strings.ContainsFunc(value, unicode.IsControl)
}

// isFilePath reports whether a value stays below where it is put, however often a server unescapes it.
func isFilePath(value string) bool {
	if len(value) > maxFilePath || strings.Contains(value, `\`) || strings.ContainsFunc(value, unicode.IsControl) {
		return false
	}
	for _, after := range strings.Split(value, "%")[1:] {
		if _, err := url.PathUnescape("%" + after[:min(len(after), 2)]); err == nil {
			return false
		}
	}
	return !slices.ContainsFunc(strings.Split(value, "/"), func(part string) bool {
		name, _, _ := strings.Cut(part, ";")
		return strings.Trim(name, ". ") == ""
	})
}
