package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har/hartest"
)

const vendorSpec = `openapi: 3.0.3
servers: [{url: /v1}]
paths:
  /orders/{id}:
    get:
      operationId: getOrder
      responses:
        200:
          content:
            application/json:
              schema: {required: [total], properties: {total: {type: number}}}
    delete: {responses: {204: {}}}
  /remote:
    get: {responses: {200: {$ref: "other.yaml#/Thing"}}}
`

func TestTrafficIsCheckedAgainstAVendorsSpec(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	args := []string{"contracts", "import", u.write("spec.yaml", []byte(vendorSpec)), "--pack", "vendor", "--host", "api.vendor.example"}
	out := u.ok(args...).stdout
	for _, want := range []string{"Imported 2 operations into vendor, on api.vendor.example; skipped 1.", "(needs get_order)", "GET /remote: $ref other.yaml"} {
		assert.Check(t, cmp.Contains(out, want))
	}
	order := func(answer string) hartest.Entry {
		return hartest.Entry{URL: "https://api.vendor.example/v1/orders/abc", Answer: answer}
	}
	u.ok("contracts", "verify", "--pack", "vendor", "--har", u.har("sound.har", order(`{"total":1}`)), "--strict")
	u.ok("contracts", "generate", "--pack", "vendor", "--out", "vendorapi")
	u.exits(1, "contracts", "verify", "--pack", "vendor", "--har", u.har("short.har", order(`{"total":1}`), order(`{}`)))

	dir := filepath.Join(u.dir, "vendor")
	edited := strings.Replace(filesIn(t, dir)["contracts/get_order.json"], `"effect"`, `"summary": "Mine.", "effect"`, 1)
	u.write("vendor/contracts/get_order.json", []byte(edited))
	before := filesIn(t, dir)
	assert.NilError(t, os.Remove(filepath.Join(dir, "contracts", "delete_order.json")))
	assert.Check(t, cmp.Contains(u.ok(args...).stdout, "left unchanged: get_order."))
	assert.DeepEqual(t, filesIn(t, dir), before)
}

func TestARefusedSpecMakesNoPack(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("spec.yaml", []byte(vendorSpec))
	u.write("old.json", []byte(`{"swagger":"2.0"}`))
	for args, want := range map[string]string{
		"spec.yaml --pack p":                      "add --host HOST or --base-url URL",
		"old.json --pack p":                       "old.json: it is Swagger 2.0",
		"missing.json --pack p":                   "missing.json",
		"https://vendor.example/a.yaml --pack p":  "fetches no URL",
		"spec.yaml --pack p --base-url a.example": "write the base URL like",
		"spec.yaml --pack tbank --host a.example": "is built in",

		"spec.yaml --pack p --host a.example --base-url https://a.example": "not both",
	} {
		assert.Check(t, cmp.Contains(u.exits(2, append([]string{"contracts", "import"}, strings.Fields(args)...)...).stderr, want))
	}
	_, err := os.Stat(filepath.Join(u.dir, "p"))
	assert.Check(t, os.IsNotExist(err))
}
