package tbank_test

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// An excerpt is a real capture, or a part of one.
type excerpt jsontext.Value

func readExcerpt(t *testing.T, name string) excerpt {
	data, err := os.ReadFile(hartest.Corpus(t, "tbank", name))
	assert.NilError(t, err)
	return data
}

func (e excerpt) at(path string) excerpt { return excerpt(contracts.Argument(jsontext.Value(e), path)) }

func (e excerpt) text() string { return fixtures.Text(jsontext.Value(e)) }

func (e excerpt) items() (all []excerpt) {
	for _, v := range fixtures.Members(jsontext.Value(e)) {
		all = append(all, excerpt(v))
	}
	return all
}

// sameKeys compares what was sent with the captured keys. The names in but may be on one side alone.
func sameKeys(t *testing.T, sent url.Values, captured excerpt, but ...string) {
	t.Helper()
	var want []string
	assert.NilError(t, json.Unmarshal(captured, &want))
	aside := func(key string) bool { return slices.Contains(but, key) }
	assert.DeepEqual(t, slices.DeleteFunc(slices.Sorted(maps.Keys(sent)), aside), slices.DeleteFunc(want, aside))
}

// sameParameters compares payParameters with the capture, value for value and digit for digit, but for the time.
func sameParameters(t *testing.T, sent standin.Request, captured excerpt) {
	t.Helper()
	got := jsontext.Value(sent.Form.Get("payParameters"))
	if id := parameter(sent, "userPaymentId"); id != "" {
		assert.Equal(t, len(id), len(captured.at("userPaymentId")))
		got = jsontext.Value(strings.Replace(string(got), id, string(captured.at("userPaymentId")), 1))
	}
	want := jsontext.Value(captured).Clone()
	for _, v := range []*jsontext.Value{&got, &want} {
		assert.NilError(t, v.Compact(jsontext.ReorderRawObjects(true)))
	}
	assert.Equal(t, string(got), string(want))
}

func samePayment(t *testing.T, sent standin.Request, captured excerpt) {
	t.Helper()
	sameKeys(t, sent.Query, captured.at("query_keys"))
	sameKeys(t, sent.Form, captured.at("form_keys"), "shortcutId") // a payment made from the app's shortcuts has it
	sameParameters(t, sent, captured.at("pay_parameters"))
	for key, value := range fixtures.Members(jsontext.Value(captured.at("query_static"))) {
		if !slices.Contains([]string{"appVersion", "inache", "language", "timezone"}, key) { // these go with the app's build and the phone
			assert.Equal(t, sent.Query.Get(key), fixtures.Text(value), key)
		}
	}
}

// capturedBank answers as the captures do.
func capturedBank(t *testing.T) (*banktest.Rig, *servertest.Client, excerpt) {
	// The capture's INN and correspondent account are invented, and have wrong check digits.
	mend := strings.NewReplacer("7700000000", "7700000009", "30101810000000000001", "30101810200000000001")
	legal := excerpt(mend.Replace(string(readExcerpt(t, "transfer_legal.json"))))
	r, c := startPaying(t)
	r.Answer("/v1/accounts_light", 200, ok(`[{"id":"0000000000","accountType":"Current","currency":"RUB","moneyAmount":{"value":5000}}]`))
	r.Answer("/v1/payment_commission", 200, ok(string(legal.at("commission_response"))))
	return r, c, legal
}

func TestTransfersMatchTheCaptures(t *testing.T) {
	sbp, found := readExcerpt(t, "transfer.json"), readExcerpt(t, "recipient.json")
	r, c, legal := capturedBank(t)
	r.Answer("/v1/payment_commission", 200, ok(strings.ReplaceAll(string(legal.at("commission_response")), "1234.56", "1000.0")))
	lookups := func(edit *strings.Replacer) {
		tap(r, func(p passage) {
			if source := p.req.URL.Query().Get("pointerSource"); source != "" {
				p.reply(200, "application/json", ok(edit.Replace(string(found.at(source+".payload")))))
			} else {
				p.pass()
			}
		})
	}
	lookups(strings.NewReplacer())
	candidates := c.OK("transfer_sbp_resolve", `{"phone":`+string(found.at("phone"))+`}`)
	for i, sent := range arrivals(r, "/v1/get_requisites") {
		sameKeys(t, sent.Query, found.at([]string{"internal", "external"}[i]+".query_keys"), "sessionid", "deviceId", "oldDeviceId") // the capture has dropped these
	}
	for i, captured := range found.at("commissions").items() {
		c.OK("payment_commission", fmt.Sprintf(`{"body":{"payParameters":{"account":"0000000000","moneyAmount":0,"provider":"p2p-anybank","providerFields":%s}}}`,
			candidates.Get(fmt.Sprint("candidates.", i, ".provider_fields"))))
		sameParameters(t, arrivals(r, "/v1/payment_commission")[0], captured.at("pay_parameters"))
	}
	send := func(captured excerpt) {
		r.Answer("/v1/pay", 200, ok(string(captured.at("pay_response"))))
		has(t, c.OK("transfer", `{"amount":1000,"to_account":"+79991234567","pointer_link_id":"10000000000","force":true}`), "payment_id", "100000000001", "warning", "")
		samePayment(t, remitted(t, r), captured)
	}
	send(found.at("internal_pay"))
	// The SBP payment was captured apart from the lookups, so its ids are put into them.
	lookups(strings.NewReplacer(`"10000000000"`, `"1"`, `"10000000001"`, `"10000000000"`, "400000000002", "100000000000"))
	send(sbp)
}

func TestInvoiceMatchesTheCapture(t *testing.T) {
	r, c, legal := capturedBank(t)
	r.Answer("/providers/providers/qr/resolve", 200, ok(`{"providersList":{"providers":[`+string(legal.at("provider_resolved"))+`]}}`))
	r.Answer("/providers/compatible/filter", 200, ok(`{"providers":[]}`))
	r.Answer("/providers/compatible/page", 200, ok(`{"providersPage":{"totalPages":1,"providers":[`+string(legal.at("provider_catalogue"))+`]}}`))
	r.Answer("/v1/bank_info", 200, ok(string(legal.at("bank_info"))))
	r.Answer("/v1/pay", 200, ok(string(legal.at("pay_response"))))

	qr, purpose := legal.at("qr").text(), `,"comment":`+string(legal.at("pay_parameters.providerFields.comment"))
	read := c.OK("payment_qr", withQR(qr, ""))
	has(t, read, "amount.amount", legal.at("qr_amount").text(), "missing", `["comment"]`, "fee.amount", "0.00", "unchecked", "")
	for id, value := range fixtures.Members(jsontext.Value(legal.at("provider_defaults"))) {
		has(t, read, "fields."+id, fixtures.Text(value))
	}
	for _, bad := range []string{`,"bik":"000000000"`, `,"name":"(123)"`} { // only the lookaheads refuse these
		c.Fails("transfer_requisites", withQR(qr, purpose+bad), "INVALID_FIELDS")
	}
	r.Take()
	has(t, c.OK("transfer_requisites", withQR(qr, purpose)), "status", "paid")
	sent := r.Take()
	sameParameters(t, sent[len(sent)-2], legal.at("commission_request"))
	samePayment(t, sent[len(sent)-1], legal)

	c.OK("transfer_requisites", `{"force":true,"amount":1234.56`+purpose+","+string(legal.at("tool_args"))[1:])
	assert.Equal(t, parameter(remitted(t, r), "providerFields"), parameter(sent[len(sent)-1], "providerFields"))
}
