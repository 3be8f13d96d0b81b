package tbank_test

import (
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestMoneyRoutes(t *testing.T) {
	p := banktest.LoggedOut(t, standin.Options{}).Pack
	for _, route := range []string{
		"api.t-bank-app.ru/v1/pay", "api.t-bank-app.ru/v1/confirm", "api.t-bank-app.ru/pg-api/v1/payment-gate/payments", "www.tbank.ru/api/common/v1/pay",
		"www.tbank.ru/api/common/pg-api/v1/payment-gate/payments", "www.tbank.ru/api/prefill/proxy/travel_pay", "tpay.tbank.ru/api/v2/tpayid/session",
	} {
		const body = `{"type":"PAY_TPW"}`
		req, err := http.NewRequest(http.MethodPost, "https://"+route, strings.NewReader(body))
		assert.NilError(t, err)
		req.Header.Set("Content-Type", "application/json")
		assert.Check(t, is.Equal(p.EffectOf(har.NewExchange(req, []byte(body), nil, nil, time.Now())), contracts.Money), route)
	}
}

func TestObservedRecipientPassesThrough(t *testing.T) {
	captured, err := os.ReadFile(hartest.Corpus(t, "tbank", "recipient.json"))
	assert.NilError(t, err)
	r, c := banktest.Start(t)
	r.Answer("/v1/get_requisites", 200, ok(string(contracts.Argument(captured, "external.payload"))))
	has(t, c.OK("get_data", `{"section":"requisites","arg":"+79991234567"}`), "result.0.workflowType", "SBPTransfer", "result.0.brand.name", "Сбербанк")
}

func TestEveryWriteListsItsRefusals(t *testing.T) {
	for _, name := range []string{"tbank", "pyaterochka"} {
		p, err := pack.Open(name, pack.HomeAt(t.TempDir()))
		assert.NilError(t, err)
		var gated []string
		for _, c := range p.Contracts {
			if c.Effect.Gated() {
				gated = append(gated, c.Operation)
			}
		}
		slices.Sort(gated)
		assert.DeepEqual(t, slices.Sorted(maps.Keys(p.Manifest.Refusals)), gated)
	}
}
