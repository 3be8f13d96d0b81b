package tbank_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestCards(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("list_cards", ""), "cards.#", "4",
		"cards.0.card_id", standin.Card, "cards.0.ucid", standin.CardUCID, "cards.0.number", "****4821", "cards.0.expires", "03/31",
		"cards.0.account_id", standin.Current, "cards.0.balance", rub("125430.50"), "cards.1.virtual", "true",
		"cards.2.available_credit", rub("88000.00"), "cards.3.other_bank", "true", "cards.3.ucid", "", "cards.3.balance", "unknown")
	r.Sent(accounts)

	has(t, c.OK("card_limits", `{"ucid":"1100000001"}`), "limits.0.cap", rub("50000.00"), "limits.0.used", rub("1250.10"),
		"limits.1.no_cap", "true", "limits.1.cap", "", "limits.1.used", rub("0.00"))
	assert.Equal(t, ownQuery(r.Sent(onAPI + "/v1/limits")[0]), "ucid=1100000001")

	has(t, c.OK("card_operations", `{"card_id":"300000001","days":10,"limit":1}`), "total", "3", "operations.#", "1", "next_offset", "1",
		"spent", "["+rub("1250.10")+","+usd("9.99")+"]")
	assert.Equal(t, span(t, r.Sent(operations)[0]), 10*day)

	// The bank says nothing when the two ids are swapped.
	c.Fails("card_limits", `{"ucid":"300000001"}`, "NO_SUCH_CARD")
	c.Fails("card_operations", `{"card_id":"1100000001"}`, "NO_SUCH_CARD")
	has(t, c.OK("card_operations", `{"card_id":"300000002","days":1}`), "total", "0")
	r.Take()

	has(t, c.OK("account_requisites", `{"account_id":"5001234567","currencies":"RUB, usd"}`), "requisites.#", "2",
		"requisites.0.account_number", "40817643005001234567", "requisites.0.bik", "044500001", "requisites.0.inn", "7700000001", "requisites.1.currency", "USD")
	assert.Equal(t, ownQuery(r.Sent(onAPI + "/v1/account_group_requisites")[0]), "account=5001234567%3BRUB&account=5001234567%3BUSD")
}

func TestCardRequisites(t *testing.T) {
	r, c := banktest.Start(t)
	const reveal = `{"ucid":"1100000001","reveal":true}`
	assert.Equal(t, string(c.OK("card_requisites", `{"ucid":"1100000001"}`).JSON),
		`{"holder":"CARD HOLDER","number":"2200********4821","expires":"03/31","revealed":false}`)
	query, err := url.ParseQuery(ownQuery(r.Sent(ping, onAPI+"/v1/card_credentials")[1]))
	assert.NilError(t, err)
	assert.DeepEqual(t, query, url.Values{
		"ucid": {"1100000001"}, "fingerprint": {"iPhone/iOS(1.0)/TCSMB/7.31.6(7316000)###1000x2000x32###-180###false###false###"},
		"fingerprint_change_date": {"0"}, "mobile_device_os": {"ios"}, "mobile_device_os_version": {"1.0"}, "mobile_device_model": {"StandIn1,1"},
	})

	assert.Check(t, is.Contains(c.Fails("card_requisites", reveal, "NOT_ALLOWED").Commands()[0], "cards.reveal true"))
	r.Sent()
	r.Set("cards.reveal", "true")
	has(t, c.OK("card_requisites", `{"ucid":"1100000001"}`), "cvv", "")
	has(t, c.OK("card_requisites", reveal), "number", standin.CardNumber, "cvv", standin.CardCVV)
	has(t, c.OK("diagnostics", ""), "total_events", "1", "events.0.step", "card_reveal")

	// What is intact of a drifted answer is not shown.
	r.Answer("/v1/card_credentials", 200, ok(`{"pan":"`+standin.CardNumber+`","cardHolder":"CARD HOLDER","cvv2":"816"}`))
	drift := c.Fails("card_requisites", `{"ucid":"1100000001"}`, "CONTRACT_DRIFT")
	assert.Check(t, !strings.Contains(drift.Text+string(drift.JSON), "816"))
	assert.Check(t, !strings.Contains(outsideVault(t, r), standin.CardNumber))
}

// outsideVault returns the names and contents of the files in a rig's home, but for the vault's.
func outsideVault(t *testing.T, r *banktest.Rig) string {
	t.Helper()
	var all strings.Builder
	assert.NilError(t, filepath.WalkDir(r.Home, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == r.Pack.Vault().Path() {
			return err
		}
		data, err := os.ReadFile(path)
		all.WriteString(path + "\n" + string(data) + "\n")
		return err
	}))
	return all.String()
}
