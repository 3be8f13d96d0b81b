package tbank_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

const contact = "/api/prefill/profile/contact/4b1f6c0e-7a52-4d38-9e61-2c8f5a7d3b90"

func TestIdentityDocuments(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("documents", ""), "documents.#", "3", "others_hidden", "1", "warning", "",
		"documents.0.fields", `{"categories":"B, M","serialAndNumber":"0003000333"}`, "documents.1.fields.inn", "000000000444",
		"documents.2.fields", `{"issueDate":"2010-02-03","number":"000111","person.birthDate":"1990-01-02","person.firstName":"Тест","person.firstNameEn":"Test","person.lastName":"Владелец","person.lastNameEn":"Vladelets","serial":"00 01"}`)
	for _, sent := range r.Sent(ping, onAPI+"/api/prefill/profile/contact", onAPI+contact+"/document/all", onAPI+contact+"/userinfo/brief")[1:] {
		assert.Check(t, sent.Query.Has("sessionId") && !sent.Query.Has("sessionid"))
	}
	has(t, c.OK("documents", `{"kind":"ПАСПОРТ","include_others":true}`), "documents.#", "2", "documents.1.someone_else", "true")
	has(t, c.OK("documents", `{"kind":"driverslic"}`), "documents.#", "1")
	has(t, c.OK("documents", `{"kind":"снилс"}`), "documents", "[]", "kinds_held", `["RusDriversLic","RusINN","RusNationalID"]`)

	r.Answer(contact+"/userinfo/brief", 500, "{}")
	unfiltered := c.OK("documents", `{"kind":"паспорт"}`)
	has(t, unfiltered, "documents.#", "2")
	assert.Check(t, is.Contains(unfiltered.Get("warning"), "the filter did not run"))

	// A 403 with no body brings one renewal and one more try.
	r.Take()
	r.Answer("/api/prefill/profile/contact", 403, "")
	c.Fails("documents", "", "SESSION_EXPIRED")
	r.Sent(ping, onAPI+"/api/prefill/profile/contact", grant, onAPI+"/api/prefill/profile/contact")
}

func TestCertificatesAndPolicies(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("bank_documents", ""), "documents.0.id", "0c9d1f52-63ab-4e07-8f14-b5a2d7e6c301", "documents.0.title", "Справка об остатке",
		"documents.0.created", "2026-01-01T02:00:00+03:00", "documents.1.id", "7e3a8b40-19cd-42f6-a5d8-6f0b1c2e9d02")
	sent := r.Sent("GET cx-evolution-api.t-bank-app.ru/v3/cx-evolution-api/documents/get-document-list")[0]
	assert.Equal(t, sent.Header.Get("X-Api-Version"), "v2")

	const path = "/api/v2/policy/active_with_claims"
	has(t, c.OK("insurance_policies", ""), "policies", `[{"type":"Osago","number":"XXX0000000001","status":"Active","from":"2026-03-01","to":"2027-02-28","premium":"8450.30"}]`)
	assert.Check(t, r.Sent("GET api.tinsurance.ru" + path)[0].Query.Has("sessionId"))
	for payload, want := range map[string]string{
		`{"Policies":[]}`: `[]`, `[{"type":"A","policyNumber":7}]`: `[{"type":"A","number":"7"}]`,
		`{"Type":"B","PolicyNumber":"8"}`: `[{"type":"B","number":"8"}]`, `{"policies":[{"type":"C"}]}`: `[{"type":"C","number":""}]`,
	} {
		r.Answer(path, 200, `{"ResultCode":"Ok","Payload":`+payload+`}`)
		has(t, c.OK("insurance_policies", ""), "policies", want)
	}
	r.Answer(path, 200, `{"ResultCode":"Ok","Payload":{"Contracts":[{}]}}`)
	c.Fails("insurance_policies", "", "CONTRACT_DRIFT")
	r.Answer(path, 200, `{"ResultCode":"Error","Payload":null}`)
	c.Fails("insurance_policies", "", "SERVICE_ERROR")
}

// assertSaved checks a result's file, which must be owner-only.
func assertSaved(t *testing.T, result *servertest.Result, path, content string) {
	t.Helper()
	assert.Equal(t, result.Get("path"), path)
	data, err := os.ReadFile(path)
	assert.NilError(t, err)
	assert.Equal(t, string(data), content)
	info, err := os.Stat(path)
	assert.NilError(t, err)
	assert.Check(t, runtime.GOOS == "windows" || info.Mode().Perm() == 0o600)
}

func TestReceipt(t *testing.T) {
	r, c := banktest.Start(t)
	const args = `{"payment_id":"770000123"}`
	r.Set("download_dir", "")
	assert.Check(t, is.Contains(c.Fails("payment_receipt", args, "NOT_ALLOWED").Commands()[0], "download_dir"))
	r.Sent()

	dir := filepath.Join(t.TempDir(), "new")
	r.Set("download_dir", dir)
	assertSaved(t, c.OK("payment_receipt", args), filepath.Join(dir, "receipt-770000123.pdf"), standin.Receipt)
	sent := r.Sent(onAPI + "/v1/payment_receipt_pdf")[0]
	assert.Equal(t, ownQuery(sent)+" "+sent.Header.Get("Accept"), "paymentId=770000123 text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8")
	c.Fails("payment_receipt", args, "FILE_EXISTS")
	c.OK("payment_receipt", `{"payment_id":"770000123","overwrite":true}`)
	c.Fails("payment_receipt", `{"payment_id":"770000123","save_to":"../r.pdf"}`, "NOT_ALLOWED")

	c.Fails("payment_receipt", `{"payment_id":"81000000008"}`, "SERVICE_ERROR") // an error under HTTP 200
	r.Answer("/v1/payment_receipt_pdf", 200, ok("{}"))
	assert.Check(t, c.Call("payment_receipt", `{"payment_id":"5"}`).Error != nil)
	saved, err := os.ReadDir(dir)
	assert.NilError(t, err)
	assert.Check(t, is.Len(saved, 1))
}
