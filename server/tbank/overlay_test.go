package tbank_test

import (
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// The release wrote this for a user who accepted an answer, before the result had account_amount.
const releasedOverlay = `{"format": 1, "operation": "operations", "variants": [{
	"name": "mobile", "route": "GET api.t-bank-app.ru/v1/operations", "query": {"start": "{start}", "end": "{end}"},
	"bind": {"[].account_id": "[].account", "[].card_id": "[].card", "[].debited": "[].debitingTime.milliseconds", "[].time": "[].operationTime.milliseconds"},
	"evidence": {"request": "reported", "answer": "observed"},
	"answer": {"$": "array 1", "[]": "object 1", "[].category": "object 1", "[].category.name": "string 1"}}]}`

func TestAnOlderOverlayReadsNewerFields(t *testing.T) {
	r, c := banktest.Start(t)
	dir := filepath.Join(r.Pack.StateDir(), "overlay", "contracts")
	assert.NilError(t, os.MkdirAll(dir, 0o700))
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "operations.json"), []byte(releasedOverlay), 0o600))
	r.Answer("/v1/operations", 200, madeUp(t, "operations.json"))
	has(t, c.OK("list_operations", "{"+march+"}"), "spent", "["+rub("2652.50")+"]", "operations.0.category", "Транспорт")
}
