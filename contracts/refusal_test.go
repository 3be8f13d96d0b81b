package contracts

import (
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"
)

func TestOnlyListedAnswersAreRefusals(t *testing.T) {
	var rs Refusals
	assert.NilError(t, json.Unmarshal([]byte(`{
		"pay": [{"field": "code", "is": ["NO_FUNDS"], "without": ["paymentId"]}, {"status": [422], "field": "type", "is": ["spent"]}],
		"edit": [{"outcome": "expired"}], "order": []}`), &rs))
	assert.NilError(t, rs.Validate())
	for _, c := range []struct {
		operation    string
		effect       Effect
		status       int
		outcome, doc string
		want         bool
	}{
		{"pay", Money, 200, "error", `{"code":"no_funds"}`, true},
		{"pay", Money, 200, "error", `{"code":"NO_FUNDS","paymentId":"7"}`, false},
		{"pay", Money, 200, "error", `{"code":"SERVER_ERROR"}`, false},
		{"pay", Money, 422, "error", `{"type":"spent"}`, true},
		{"pay", Money, 400, "error", `{"type":"spent"}`, false},
		{"pay", Money, 401, "expired", `{}`, false},
		{"edit", Write, 401, "expired", `{}`, true},
		{"edit", Write, 400, "error", `{}`, false},
		{"order", Write, 400, "error", `{}`, false},
		{"derived", Write, 400, "error", `{}`, true},
		{"derived", Money, 400, "error", `{}`, false},
	} {
		got := rs.Allow(&Contract{Operation: c.operation, Effect: c.effect}, c.status, c.outcome, []byte(c.doc))
		assert.Check(t, got == c.want, "%+v", c)
	}
	assert.Check(t, Refusals(nil).Allow(&Contract{Effect: Money}, 400, "error", nil))
	assert.ErrorContains(t, Refusals{"pay": {{}}}.Validate(), "pay, refusal 1: give")
	assert.ErrorContains(t, Refusals{"pay": {{Is: []string{"X"}}}}.Validate(), "give both")
}
