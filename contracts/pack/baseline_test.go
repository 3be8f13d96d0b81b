package pack

import (
	"maps"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/fixtures/packs"
	"github.com/kalka-mcp/kalka/har"
)

// A node is a made-up JSON value: a scalar, or what has members. A list has one, with no name.
type node struct {
	scalar  jsontext.Value
	members map[fixtures.Step]*node
}

func (n *node) at(path fixtures.Path) *node {
	for _, step := range path {
		if n.members[step] == nil {
			if n.members == nil {
				n.members = map[fixtures.Step]*node{}
			}
			n.members[step] = &node{}
		}
		n = n.members[step]
	}
	return n
}

func (n *node) MarshalJSON() ([]byte, error) {
	object := map[string]*node{}
	for step, member := range n.members {
		switch step.Into {
		case fixtures.IntoItems:
			return json.Marshal([]*node{member})
		case fixtures.IntoEntries:
			object["12345"] = member
		default:
			object[step.Name] = member
		}
	}
	if n.members == nil && n.scalar != nil {
		return n.scalar, nil
	}
	return json.Marshal(object)
}

// fullAnswer has every field that a variant reads.
func fullAnswer(root *contracts.Use, v *contracts.Variant) *node {
	answer := &node{}
	for _, u := range root.All() {
		if u.Unbound {
			continue
		}
		value, known := `"Made up"`, v.Answer.At(u.Source)
		switch t := u.Type; {
		case !t.IsScalar() && t.Kind != contracts.TypeRaw:
			value = "{}"
		case t.Kind == contracts.TypeBool:
			value = "true"
		case t.Kind == contracts.TypeEnum:
			value = `"` + t.Members[0] + `"`
		case t.Kind == contracts.TypeDate:
			value = `"2026-01-02"`
		case t.Kind == contracts.TypeDateTime:
			value = `"2026-01-02T03:04:05Z"`
		case known.CountType(fixtures.Number) > 0:
			value = "7"
		case known.StringFormat() == fixtures.Decimal:
			value = `"7.50"`
		case known.StringFormat() == fixtures.Digits, slices.Contains([]contracts.TypeKind{contracts.TypeInt, contracts.TypeNumber, contracts.TypeDecimal}, t.Kind):
			value = `"7"`
		}
		answer.at(u.Source).scalar = jsontext.Value(value)
	}
	return answer
}

func checkAnswer(t *testing.T, c *contracts.Contract, answer *node) *contracts.Checked {
	t.Helper()
	data, err := json.Marshal(answer)
	assert.NilError(t, err)
	e := &har.Exchange{Status: 200, Response: har.Message{Body: har.Body{Kind: har.JSON, Data: data}}}
	checked := contracts.Check(c, fixtures.OfAnswer(c.RouteOf(c.Active()), e, fixtures.Notes{Outcome: fixtures.OK}))
	checked.Usable(e.Response.Body)
	return checked
}

// After one sound answer, each field that a built-in read uses is renamed, retyped and removed.
func TestNoUsedFieldChangesUnnoticed(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	cases := 0
	for _, name := range packs.Names() {
		p, err := Open(name, HomeAt(t.TempDir()))
		assert.NilError(t, err)
		for _, c := range p.Contracts {
			if p.hasBaseline(c, c.Active()) {
				cases += changeEachField(t, p, c)
			}
		}
	}
	t.Logf("%d changes", cases)
	assert.Assert(t, cases > 2000)
}

func changeEachField(t *testing.T, p *Pack, c *contracts.Contract) (cases int) {
	root, err := c.Uses(c.Active())
	assert.NilError(t, err)
	answer := fullAnswer(root, c.Active())
	sound := checkAnswer(t, c, answer)
	assert.Check(t, sound.TeachesBaseline(), "%s: %v", c.Operation, sound.Findings.Only(contracts.Breaking, contracts.Warning))
	assert.NilError(t, p.Remember(t.Context(), []*contracts.Checked{sound}))
	assert.Check(t, !checkAnswer(t, c, answer).TeachesBaseline(), "%s learns the same answer twice", c.Operation)

	for _, u := range root.All() {
		if u.Unbound || len(u.Steps) == 0 || u.Source[len(u.Source)-1].Repeats() {
			continue
		}
		holder, step := answer.at(u.Source[:len(u.Source)-1]), u.Source[len(u.Source)-1]
		members := holder.members
		change := func(how string, allowed bool, as fixtures.Step, value *node) {
			holder.members = maps.Clone(members)
			if delete(holder.members, step); value != nil {
				holder.members[as] = value
			}
			cases++
			assert.Check(t, checkAnswer(t, c, answer).Findings.Break() || allowed, "%s: %s was %s, and nothing broke", c.Operation, u.Source, how)
			holder.members = members
		}
		change("renamed", false, fixtures.Step{Name: "zq"}, members[step])
		change("removed", slices.Contains(c.Sometimes, u.Field.String()), step, nil)
		if u.Type.Kind == contracts.TypeRaw {
			continue
		}
		for _, other := range []string{`true`, `"other"`, `8`, `{"other":1}`, `[1]`} {
			was, _ := json.Marshal(members[step]) // it has been written once already
			if sameType := jsontext.Value(was).Kind() == jsontext.Value(other).Kind(); !sameType {
				change("made "+other, false, step, &node{scalar: jsontext.Value(other)})
			}
		}
	}
	return cases
}
