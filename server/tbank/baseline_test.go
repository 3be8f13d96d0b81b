package tbank_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/tbank"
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

	// The new name is guarded as the old one was.
	r.Drift("/v1/operations", 200, sound)
	has(t, c.Call("list_operations", month), "spent", "", "finding.findings.0.field", "[].state", "finding.findings.0.likely", "[].status")
}

func TestATotalSaysHowManyOperationsHaveNoStatus(t *testing.T) {
	r, c := banktest.Start(t)
	r.Answer("/v1/operations", 200, strings.ReplaceAll(madeUp(t, "operations.json"), `"status"`, `"state"`))
	listed := c.OK("list_operations", "{"+march+"}")
	assert.Equal(t, listed.Get("counted_but_may_be_declined"), listed.Get("counted"))
	assert.Check(t, c.OK("spending_by_merchant", "{"+march+"}").Get("counted_but_may_be_declined") != "")
}

func TestOperationsAfterASoundAnswer(t *testing.T) {
	const accept, bind = "kalka contracts accept --pack tbank --stand-in operations", "kalka contracts bind --pack tbank --stand-in operations '[].status' "
	const first = "finding.findings.0."
	right := []string{"spent.0", rub("2652.50")}
	for name, change := range map[string]struct {
		pattern, with string
		want          []string
	}{
		"rows of another kind":             {`"card": "\d+"`, `"message": "За обед"`, right},
		"several other fields":             {`"card": "\d+"`, `"agreement": "77", "message": "За обед"`, right},
		"a like word elsewhere":            {`"paymentId": ("\d+")`, `"kind": {"id": true}`, right},
		"postings with no day":             {`"debitingTime": \{[^}]*\}`, `"isSuspicious": false`, right},
		"a rare field renamed":             {`"card"`, `"plastic"`, []string{first + "likely", "[].plastic"}},
		"no times":                         {`"operationTime": \{[^}]*\}, `, "", []string{first + "field", "[].operationTime"}},
		"gone, or moved":                   {`"status": "\w+", `, "", []string{first + "next", accept, first + "otherwise", bind + "NEW_PATH"}},
		"renamed beside another new field": {`"status"`, `"kind": "A", "state"`, []string{first + "next", bind + "'[].state'", first + "otherwise", accept}},
		"renamed in one row":               {`"status": "FAILED"`, `"state": "FAILED"`, []string{"spent", "", first + "rule", "FIELD_NOW_OPTIONAL"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, c := banktest.Start(t)
			sound, month := madeUp(t, "operations.json"), "{"+march+"}"
			r.Answer("/v1/operations", 200, sound)
			c.OK("list_operations", month)
			changed := regexp.MustCompile(change.pattern).ReplaceAllString(sound, change.with)
			assert.Assert(t, changed != sound)
			r.Drift("/v1/operations", 200, changed)
			has(t, c.Call("list_operations", month), change.want...)
		})
	}
}

func TestOneOddRowDoesNotExcuseAFieldForGood(t *testing.T) {
	r, c := banktest.Start(t)
	sound, month := madeUp(t, "operations.json"), "{"+march+"}"
	r.Answer("/v1/operations", 200, strings.Replace(sound, `"status": "OK", `, "", 1))
	c.OK("list_operations", month)

	r.Drift("/v1/operations", 200, regexp.MustCompile(`"status": "\w+", `).ReplaceAllString(sound, ""))
	has(t, c.Call("list_operations", month), "spent", "", "finding.findings.0.field", "[].status")
	_, err := r.Pack.Accept(t.Context(), "operations")
	assert.NilError(t, err)
	c.OK("list_operations", month)
}

func TestAKnownFieldIsNoNewPlace(t *testing.T) {
	r, c := banktest.Start(t)
	const account = `[{"id":"1","accountType":"Current","name":%s,"tariff":{"name":"B"}}]`
	r.Answer("/v1/accounts_light", 200, ok(fmt.Sprintf(account, `"A"`)))
	c.OK("list_accounts", "")
	r.Drift("/v1/accounts_light", 200, ok(fmt.Sprintf(account, `["A"]`)))
	has(t, c.Call("list_accounts", ""), "finding.findings.0.field", "[].name", "finding.findings.0.likely", "")

	// The person can do without the field.
	name, _ := fixtures.ParsePath("[].name")
	none, _ := fixtures.ParsePath("[].none")
	_, err := r.Pack.Bind(t.Context(), "accounts", name, none)
	assert.NilError(t, err)
	has(t, c.OK("list_accounts", ""), "accounts.#", "1")
}

func TestAVanishedFieldIsAcceptedOnce(t *testing.T) {
	r, c := startPaying(t)
	const named, bare = `[{"id":"1","accountType":"Current","name":"A","moneyAmount":{"value":5}}]`, `[{"id":"1","accountType":"Current"}]`
	r.Answer("/v1/accounts_light", 200, ok(named))
	c.OK("list_accounts", "")

	r.Drift("/v1/accounts_light", 200, ok(bare))
	has(t, c.Call("list_accounts", ""), "finding.findings.#", "1", "finding.findings.0.field", "[].name") // a balance is sometimes absent
	abilities, err := tbank.Abilities(t.Context(), r.Pack)
	assert.NilError(t, err)
	assert.Equal(t, abilities[1].Lacks, "transfer_pay is blocked")
	_, err = r.Pack.Accept(t.Context(), "accounts")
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

	// An account is of use with none of its cards.
	r.Answer("/v1/accounts_light", 200, ok(`[{"id":"1","accountType":"Current","cards":[{"name":"no id"}]},{"id":"2","accountType":"Saving"}]`))
	has(t, c.OK("list_accounts", ""), "accounts.#", "2", "left_out.0.rows", "1", "left_out.0.findings.0.field", "[].cards[].id")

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
