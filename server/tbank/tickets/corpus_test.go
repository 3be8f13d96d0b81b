package tickets_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// TestRequestsMatchCaptures has the tools repeat the app's captured requests.
func TestRequestsMatchCaptures(t *testing.T) {
	corpus := os.Getenv("KALKA_CORPUS")
	if corpus == "" {
		assert.Assert(t, os.Getenv("KALKA_TEST_ALL") != "1", "KALKA_CORPUS is not set")
		t.Skip("KALKA_CORPUS is not set")
	}
	captures, err := os.ReadFile(filepath.Join(corpus, "tbank", "booking.json"))
	assert.NilError(t, err)
	at := func(path string) jsontext.Value { return contracts.Argument(captures, path) }
	r, c := withPerson(t, servertest.Modern, servertest.Accept)
	same := func(route, record string) {
		sent := only(r, route)
		assert.Assert(t, is.Len(sent, 1))
		got, want := jsontext.Value(sent[0].Body), at(record).Clone()
		assert.NilError(t, errors.Join(got.Canonicalize(), want.Canonicalize()))
		assert.Check(t, is.Equal(string(got), string(want)))
	}

	for _, kind := range []string{"movie", "concert"} {
		record := "create_" + kind
		var seats []struct {
			ID string `json:"id"`
		}
		assert.NilError(t, json.Unmarshal(at(record+".seats"), &seats))
		r.Answer("/api/scheme/sectors/"+kind, 200, ok(`{"list":[]}`))
		r.Answer("/api/order/create/"+kind, 200, ok(`{"order":{"orderId":1,"nfsPaymentToken":"t"}}`))
		c.OK("cinema_book", fmt.Sprintf(`{"kind":%q,"event_id":%s,"slot_id":%s,"object_id":%s,"seats":%q}`, kind, at(record+".eventId"), at(record+".slotId"), at(record+".objectId"), seats[0].ID))
		same(post+"/order/create/"+kind, record)
	}

	r.Answer("/api/order", 200, ok(fmt.Sprintf(`{"orderInfo":{"status":"CREATED"},"cartInfo":{"amount":%s}}`, at("pay.amount.amount"))))
	r.Answer("/v1/accounts_light", 200, fmt.Sprintf(`{"resultCode":"OK","payload":[{"id":%s,"name":"A","accountType":"Current","currency":{"name":"RUB"},"moneyAmount":{"value":5000,"currency":{"name":"RUB"}}}]}`, at("pay.paymentMethod.agreement")))
	r.Answer(payPath, 200, `{"paymentId":"1","stage":{"status":"SUCCESS"}}`)
	c.OK("ticket_pay", fmt.Sprintf(`{"order_id":%s,"amount":%s,"nfs_payment_token":%s}`, at("pay.flow.orderId"), at("pay.amount.amount"), at("pay.flow.nfsPaymentToken")))
	same(charge, "pay")

	var cancel struct {
		Method string   `json:"method"`
		Host   string   `json:"host"`
		Path   string   `json:"path"`
		Keys   []string `json:"query_keys"`
		Body   string   `json:"body"`
	}
	assert.NilError(t, json.Unmarshal(at("cancel"), &cancel))
	r.Answer(cancel.Path, 200, ok(`{"status":"Success"}`))
	c.OK("ticket_cancel", `{"order_id":1,"payment_id":2}`)
	sent := only(r, cancel.Method+" "+strings.TrimPrefix(cancel.Host, "https://")+cancel.Path)
	assert.Assert(t, is.Len(sent, 1))
	assert.DeepEqual(t, slices.Sorted(maps.Keys(sent[0].Query)), cancel.Keys)
	assert.Equal(t, sent[0].Body, cancel.Body)
}
