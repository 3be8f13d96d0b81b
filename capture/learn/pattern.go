package learn

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// A pattern is how an answers file names a request:
//
//	[METHOD] [host]/end/of/{argument}/pa*th[?field=value][#GraphQLOperation]
//
// It ignores versions, letter case, ports and a trailing slash.
type pattern struct {
	method, host, tag string
	segments          []string
	fields            []har.Field
}

var (
	patternForm  = lazyregexp.New(`^(?:([A-Za-z]+) +)?(?:https?://)?([^\s?#\[\]\\]+)(?:\?([^#]*))?(?:#(\S+))?$`)
	patternParam = lazyregexp.New(`\{(\w*)\}`)
)

func parsePattern(text string) (*pattern, error) {
	m := patternForm.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return nil, errors.New(`route: write the end of the path, as in "POST /orders/*/pay", or "absent"`)
	}
	p := &pattern{method: m[1], tag: m[4], segments: strings.Split(m[2], "/"), fields: har.ParseFields(m[3])}
	if len(p.segments) > 1 && strings.ContainsAny(p.segments[0], ".:") {
		p.host, p.segments = strings.ToLower(fixtures.Route{Host: p.segments[0]}.Hostname()), p.segments[1:]
	}
	p.segments = slices.DeleteFunc(p.segments, isIgnored)
	return p, nil
}

func isIgnored(segment string) bool { return segment == "" || fixtures.IsVersion(segment) }

// tail returns the segments of a path that line up with the pattern's, or nil.
func (p *pattern) tail(leaves []*node) []*node {
	leaves = slices.DeleteFunc(slices.Clone(leaves), func(leaf *node) bool { return leaf.part() != partPath || isIgnored(leaf.name) })
	if len(leaves) < len(p.segments) {
		return nil
	}
	return leaves[len(leaves)-len(p.segments):]
}

func (p *pattern) matches(f *form) bool {
	tag, _ := fixtures.TagOf(f.newest().Exchange)
	if p.method != "" && !strings.EqualFold(p.method, f.route.Method) || p.tag != "" && p.tag != tag ||
		p.host != "" && !contracts.MatchHost(p.host, f.route.Hostname()) {
		return false
	}
	for _, want := range p.fields {
		if !slices.ContainsFunc(f.leaves, func(leaf *node) bool {
			return (leaf.key() == want.Name || leaf.at.Name() == want.Name) && strings.EqualFold(fixtures.Text(leaf.value()), want.Value)
		}) {
			return false
		}
	}
	return slices.EqualFunc(p.segments, p.tail(f.leaves), func(want string, leaf *node) bool {
		text := strings.Replace(leaf.name, "{}", strings.ReplaceAll(fixtures.Text(leaf.value()), "/", "_"), 1)
		ok, _ := path.Match(strings.ToLower(patternParam.ReplaceAllString(want, "*")), strings.ToLower(text)) // patternForm lets no bad one through
		return ok
	})
}

// alike reports whether two forms that match differ only where the pattern has an argument.
func (p *pattern) alike(a, b *form) bool {
	words := func(f *form) []string {
		named := p.arguments(f.leaves)
		all := []string{f.route.Method, f.route.Tag}
		for _, leaf := range f.leaves {
			if leaf.part() == partPath && !isIgnored(leaf.name) && named[leaf.key()] == "" {
				all = append(all, leaf.name)
			}
		}
		return all
	}
	return slices.Equal(words(a), words(b))
}

// params returns the arguments that the pattern names. A nil pattern names none.
func (p *pattern) params() []string {
	if p == nil {
		return nil
	}
	return placeholdersIn(strings.Join(p.segments, "/"))
}

// arguments returns the placeholders that the pattern puts in a path, by key.
func (p *pattern) arguments(leaves []*node) map[string]string {
	named := map[string]string{}
	if p != nil {
		for i, leaf := range p.tail(leaves) {
			if text := patternParam.FindString(p.segments[i]); argumentIn(jsontext.Value(`"`+text+`"`)) != "" {
				named[leaf.key()] = text
			}
		}
	}
	return named
}
