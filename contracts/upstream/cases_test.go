package upstream

import (
	"net/http"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
)

func TestOnlyANewCaseOfTheWholeAnswerStopsAWrite(t *testing.T) {
	t.Parallel()
	const sound = `{"type":"open","items":[{"kind":"food","price":1}],"next":"a"}`
	r := newRig(t)
	for _, step := range []struct{ answer, want string }{
		{answer: `{"type":"open","items":[{"kind":"coupon"}],"next":"a"}`, want: "done"},
		{answer: `{"type":"closed"}`, want: "CONTRACT_DRIFT not_sent"},
		{answer: sound, want: "done"}, // nothing was locked
	} {
		r.on("GET /offer", reply(http.StatusOK, step.answer))
		ctx := Scope(t.Context(), contracts.Write)
		assert.Equal(t, ending(r.do(ctx, "offer", "")), "done")
		assert.Equal(t, ending(r.do(ctx, "take", "")), step.want, step.answer)
	}
	assert.Equal(t, len(r.arrivals("POST /offer")), 2)
}

func TestWhatIsNoDriftDecodes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, text := range []string{`{"type":"open","items":null}`, `{"type":"open","items":[{"kind":"coupon"}],"next":"a"}`} {
		r.on("GET /offer", reply(http.StatusOK, text))
		answer, err := r.client.Do(t.Context(), "offer", nil)
		assert.NilError(t, err)
		var offer struct {
			Items []struct {
				Price int64 `json:"price"`
			} `json:"items"`
			Next string `json:"next"`
		}
		assert.NilError(t, answer.Decode(&offer))
		var stale struct {
			Total int64 `json:"total"`
		}
		assert.ErrorContains(t, answer.Decode(&stale), "total is absent")
	}
}
