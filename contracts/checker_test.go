package contracts

import (
	"math/rand/v2"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// mutatedRows returns a list of rows in which some members are gone, renamed, retyped or new.
func mutatedRows(r *rand.Rand, changes int) string {
	members := [][2]string{
		{"id", `7`}, {"type", `"card"`}, {"price", `"1.50"`}, {"note", `"text"`}, {"shop", `{"name":"A"}`}, {"unused", `true`}, {"size", `3`},
	}
	values := []string{`null`, `8`, `"word"`, `"2.5"`, `[]`, `{"title":"B"}`}
	var rows []string
	for range 3 {
		for range changes { // each lasts through the rows that follow
			switch m := &members[r.IntN(len(members))]; r.IntN(3) {
			case 0:
				m[1] = values[r.IntN(len(values))]
			case 1:
				m[0] += "_v2"
			}
		}
		var row []string
		for _, m := range members {
			row = append(row, `"`+m[0]+`":`+m[1])
		}
		rows = append(rows, "{"+strings.Join(row, ",")+"}")
		changes = r.IntN(changes + 1)
	}
	return `{"rows":[` + strings.Join(rows, ",") + `]}`
}

func TestCheckUsedLeavesOutOnlyInformation(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for _, rows := range [][]string{nil, {"rows"}} {
		c := accepted(t, answers(mutatedRows(r, 0))...)
		c.Result, c.Rows = decode[Type](t, `{"rows":[{"id":"id","price":"decimal","note":"string?","shop":"label?"}]}`), rows
		c.Active().Baseline = func(accepted *fixtures.Shape) *fixtures.Shape { return accepted }
		checker, spared, broken := NewChecker(c), 0, 0
		for range 500 {
			doc := mutatedRows(r, r.IntN(4))
			e := &har.Exchange{Status: 200, Response: har.Message{Body: har.Body{Kind: har.JSON, Data: []byte(doc)}}}
			f := fixtures.OfAnswer(c.Active().Route, e, fixtures.Notes{Outcome: fixtures.OK})
			whole, used := Check(c, f), checker.CheckUsed(f)
			assert.Equal(t, encode(t, checker.Check(f).Findings), encode(t, whole.Findings), doc)
			assert.Equal(t, encode(t, used.Findings.Only(Breaking, Warning)), encode(t, whole.Findings.Only(Breaking, Warning)), doc)
			assert.Equal(t, used.TeachesBaseline(), whole.TeachesBaseline(), doc)
			if len(used.Findings) < len(whole.Findings) {
				spared++
			}
			if used.Findings.Break() {
				broken++
			}
		}
		assert.Assert(t, spared > 20 && broken > 20, "%d answers were spared a comparison, and %d broke", spared, broken)
	}
}

// The differ looks at nulls, types and formats only where a kind is new.
func TestKnownKindsAreNeverOfAnotherTypeOrFormat(t *testing.T) {
	t.Parallel()
	kinds := strings.Fields("integer number string blank digits decimal uuid date url")
	shapeOf := func(set int) *fixtures.Shape {
		var counts []string
		for i, kind := range kinds {
			if set&(1<<i) != 0 {
				counts = append(counts, kind+" 1")
			}
		}
		return decode[fixtures.Shape](t, `{"$":"`+strings.Join(counts, ", ")+`"}`)
	}
	shapes := make([]*fixtures.Shape, 1<<len(kinds))
	for set := 1; set < len(shapes); set++ {
		shapes[set] = shapeOf(set)
	}
	for _, was := range shapes[1:] {
		for _, now := range shapes[1:] {
			if hasNewKind(was, now) {
				continue
			}
			if _, off := offFormat(was, now); off != 0 || newTypes(was, now) != "" {
				t.Fatalf("%s differs from %s", encode(t, now), encode(t, was))
			}
		}
	}
}
