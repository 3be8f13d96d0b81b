package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"pgregory.net/rapid"

	"github.com/kalka-mcp/kalka/har/hartest"
)

// anyJSON draws documents from so few names that unions, maps and recursion are common.
func anyJSON(depth int) *rapid.Generator[string] {
	scalar := rapid.SampledFrom(strings.Fields(`null true 1 1.5 "" "text" "42" "1.50" "2026-01-31" "https://a.example/" "{\"id\":1}" [] {}`))
	if depth == 0 {
		return scalar
	}
	below := anyJSON(depth - 1)
	names := rapid.SampledFrom(strings.Fields("id name next items code 12345"))
	object := rapid.Custom(func(t *rapid.T) string {
		var members []string
		for _, name := range rapid.SliceOfNDistinct(names, 1, 4, rapid.ID).Draw(t, "names") {
			members = append(members, fmt.Sprintf("%q:%s", name, below.Draw(t, "member")))
		}
		return "{" + strings.Join(members, ",") + "}"
	})
	list := rapid.Map(rapid.SliceOfN(below, 1, 3), func(items []string) string { return "[" + strings.Join(items, ",") + "]" })
	return rapid.OneOf(object, list, scalar)
}

func TestAnyShapeGetsAnAnswerThatAClientAccepts(t *testing.T) {
	const routes = 600
	var entries []hartest.Entry
	documents := anyJSON(4).Filter(func(doc string) bool { return doc[0] == '{' || doc[0] == '[' })
	for route := range routes {
		for sample := range 1 + route%3 {
			entries = append(entries, hartest.Entry{URL: fmt.Sprintf("https://h%d.example/things/17", route), Answer: documents.Example(3*route + sample)})
		}
	}
	p := accepted(t, imported(t, t.TempDir(), hartest.HAR(entries...)))
	assert.Equal(t, len(p.Contracts), routes)
	h := serve(t, p)
	for _, c := range p.Contracts {
		checkVariant(t, p, h, c, c.Active())
	}
}
