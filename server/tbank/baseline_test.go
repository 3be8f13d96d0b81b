package tbank_test

import (
	"net/http"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

func TestARenamedOptionalFieldWithholdsTheTotal(t *testing.T) {
	r, c := banktest.Start(t)
	sound, month := madeUp(t, "operations.json"), "{"+march+"}"
	r.Answer("/v1/operations", 200, sound)
	has(t, c.OK("list_operations", month), "spent.0", rub("2652.50"))

	r.Drift("/v1/operations", 200, strings.ReplaceAll(sound, `"status"`, `"state"`))
	drifted := c.Call("list_operations", month)
	has(t, drifted, "spent", "", "finding.findings.0.rule", "FIELD_REMOVED", "finding.findings.0.field", "[].status")
	assert.Check(t, is.Contains(drifted.Text, "kalka contracts bind --pack tbank --stand-in operations '[].status' '[].state'"))

	status, _ := fixtures.ParsePath("[].status")
	state, _ := fixtures.ParsePath("[].state")
	_, err := r.Pack.Bind(t.Context(), "operations", status, state)
	assert.NilError(t, err)
	has(t, c.OK("list_operations", month), "spent.0", rub("2652.50"))
}

func TestAVanishedFieldIsAcceptedOnce(t *testing.T) {
	r, c := banktest.Start(t)
	const named, bare = `[{"id":"1","accountType":"Current","name":"A","moneyAmount":{"value":5}}]`, `[{"id":"1","accountType":"Current"}]`
	r.Answer("/v1/accounts_light", 200, ok(named))
	c.OK("list_accounts", "")

	r.Drift("/v1/accounts_light", 200, ok(bare))
	has(t, c.Call("list_accounts", ""), "finding.findings.#", "1", "finding.findings.0.field", "[].name") // a balance is sometimes absent
	_, err := r.Pack.Accept(t.Context(), "accounts")
	assert.NilError(t, err)
	for _, answer := range []string{bare, named, bare} {
		r.Drift("/v1/accounts_light", 200, ok(answer))
		c.OK("list_accounts", "")
	}
}

func TestAnOddRowIsLeftOutAndCounted(t *testing.T) {
	r, c := banktest.Start(t)
	r.Answer("/v1/accounts_light", 200, madeUp(t, "accounts.json"))
	has(t, c.OK("get_balances", ""), "own_money", "["+rub("312000.50")+","+usd("150.00")+"]", "accounts.#", "4",
		"left_out.0.operation", "accounts", "left_out.0.rows", "1", "left_out.0.findings.0.field", "[].id")

	r.Answer("/v1/accounts_light", 200, ok(`[{"id":"1","accountType":"Current","cards":[{"id":"7"},{"name":"no id"}]}]`))
	has(t, c.OK("list_cards", ""), "cards.#", "1", "left_out.0.rows", "1")

	// Each row lacks something, so none is left.
	r.Answer("/v1/accounts_light", 200, ok(`[{"id":"1"},{"accountType":"Current"}]`))
	assert.Equal(t, c.Call("list_accounts", "").Code(), "CONTRACT_DRIFT")
}

func TestAnEmptyCartInEachOfItsForms(t *testing.T) {
	r, c := banktest.Start(t)
	answer := func(payload string) { r.Answer("/api/grocery/cart", 200, `{"status":"Ok","payload":`+payload+`}`) }
	for _, empty := range []string{`{}`, `{"cart":{}}`, `{"cart":{"goods":[]}}`, `{"cart":{"goodsSum":0,"minOrderSum":500,"nextStepDelivery":{"deliveryPrice":99}}}`} {
		answer(empty)
		has(t, c.OK("grocery_cart", atDeli()), "lines", "[]")
	}
	for _, suspect := range []string{`{"cart":{"goodsSum":90}}`, `{"cart":{"itemsCount":2}}`, `{"cart":{"items":[{"id":"1"}]}}`, `{"basket":{"goods":[{"id":"1"}]}}`} {
		answer(suspect)
		r.Take()
		c.Fails("grocery_add_to_cart", atDeli(`"items":[{"id":"000959"}]`), "CONTRACT_DRIFT")
		for _, sent := range r.Take() {
			assert.Check(t, sent.Method == http.MethodGet, suspect)
		}
	}
}
