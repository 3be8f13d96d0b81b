package cut

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
)

func TestJSON(t *testing.T) {
	var keyed []string
	for i := range 1000 {
		keyed = append(keyed, fmt.Sprintf(`"k%03d":1`, i))
	}
	long := strings.Repeat("я", 1000)
	for name, test := range map[string]struct {
		in     string
		limit  int
		want   string
		losses []Loss
	}{
		"fits":           {`{"a":[1.10,"` + long + `"]}`, 2015, `{"a":[1.10,"` + long + `"]}`, nil},
		"list":           {`{"a":[10.50,2,3,4,5],"next":"c2"}`, 29, `{"a":[10.50,2,3],"next":"c2"}`, []Loss{{"a", 3, 5, "items"}}},
		"string":         {`{"a":"` + long + `","b":1}`, 500, `{"a":"` + long[:480] + `…","b":1}`, []Loss{{"a", 240, 1000, "characters"}}},
		"nested lists":   {`[{"t":[1,2,3]},{"t":[1,2,3,4]},{"t":[]}]`, 25, `[{"t":[1,2]},{"t":[1,2]}]`, []Loss{{"", 2, 3, "items"}, {"[].t", 2, 4, "items"}}},
		"map":            {"{" + strings.Join(keyed, ",") + "}", 1801, "{" + strings.Join(keyed[:200], ",") + "}", []Loss{{"", 200, 1000, "fields"}}},
		"deep":           {`[[[[[[1]]]]]]`, 6, `[[[]]]`, []Loss{{"[][]", 0, 1, "items"}}},
		"a whole number": {`12345678901234567890`, 10, `null`, []Loss{{"", 0, 20, "characters"}}},
	} {
		t.Run(name, func(t *testing.T) {
			got, losses := JSON(jsontext.Value(test.in), test.limit)
			assert.Equal(t, string(got), test.want)
			assert.DeepEqual(t, losses, test.losses)
		})
	}
}

func TestWhatClientsCannotNestIsCut(t *testing.T) {
	got, losses := JSON(jsontext.Value(strings.Repeat("[", 2000)+strings.Repeat("]", 2000)), 40000)
	assert.Equal(t, len(got), 2*(maxDepth+1))
	assert.Equal(t, len(losses), 1)
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a":[1,2,{"b":"привет\n"}],"c":{"d":null}}`), 20)
	f.Fuzz(func(t *testing.T, text []byte, limit int) {
		v := jsontext.Value(text).Clone()
		if !v.IsValid() || v.Format() != nil {
			return
		}
		got, losses := JSON(v, limit)
		assert.Assert(t, got.IsValid() && len(got) <= max(limit, 4), "%s", got)
		assert.Assert(t, len(losses) > 0 || string(got) == string(v), "%s", got)
	})
}
