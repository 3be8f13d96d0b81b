package main

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func (c customer) setUp(answers ...string) result {
	cmd := c.command("setup", "tbank", "--upstream", c.url)
	cmd.Stdin = strings.NewReader(strings.Join(answers, "\n") + "\n")
	return c.finish(cmd)
}

func TestTBankSetupIsAllThatIsNeeded(t *testing.T) {
	c := newCustomer(t)
	c.env = []string{"LC_ALL=ru_RU.UTF-8"}
	assert.Check(t, is.Contains(c.ok("status", "tbank", "--stand-in").stdout, "and search: nobody is logged in; run: kalka setup tbank"))
	set := c.setUp("нет", "iPhone 15", standin.Phone, "+3", standin.OTP, standin.Password, "да", "50 000", "", "", "2")
	assert.Equal(t, set.status, 0, set.output())
	assert.Check(t, is.Contains(set.stdout, "Всё настроено"))
	assert.Check(t, is.Contains(set.stdout, `"mcpServers"`))
	assert.Check(t, !strings.Contains(set.output(), standin.Password))
	assert.Check(t, is.Contains(c.bank.Take()[1].Form.Get("fingerprint"), `"screenResolution":"1179*2556"`))
	status := c.ok("status", "tbank", "--stand-in").stdout
	assert.Check(t, is.Contains(status, "can         transfer and buy tickets, up to 50000 RUB at once and 150000 RUB a day"))
	assert.Check(t, is.Contains(status, "cannot      pay bills: bill_pay has a request that is only assumed; run: kalka contracts accept --pack tbank --stand-in bill_pay"))
	assert.Check(t, !strings.Contains(status, "kalka capture"), "no site teaches the bank's app")

	client := c.serve(servertest.Options{Person: servertest.Accept}, "tbank", "--upstream", c.url)
	now := time.Now()
	first := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC)
	for _, period := range []string{`{"days":60}`, fmt.Sprintf(`{"start":%q,"end":%q}`, first.AddDate(0, -1, 0).Format(time.DateOnly), first.AddDate(0, 0, -1).Format(time.DateOnly))} {
		assert.Equal(t, cmp.Or(client.OK("spending_by_merchant", period).Get("spent.0.amount"), "0.00"), client.OK("spending_categories", period).Get("spent.amount"))
	}
	assert.Equal(t, client.OK("spending_by_merchant", `{"days":60}`).Get("merchants.0.name"), "Магазин электроники")
	client.OK("transfer", fmt.Sprintf(`{"amount":2000,"to_account":%q,"from_account":%q}`, standin.Friend, standin.Credit))
	client.OK("transfer_between_accounts", fmt.Sprintf(`{"amount":1500,"from_account":%q,"to_account":%q}`, standin.Current, standin.Savings))
	assert.Equal(t, c.bank.Charges()[0].Account+" "+c.bank.Balance(standin.Savings).String(), standin.Credit+" 1500")
	train := client.OK("train_search", `{"origin":"Москва","destination":"Санкт-Петербург","date":"2031-05-01"}`).Get("trains.0.train_id")
	order := client.OK("train_book", fmt.Sprintf(`{"train_id":%q,"seats":"3/2"}`, train)).Get("order_id")
	assert.Equal(t, client.OK("train_pay", fmt.Sprintf(`{"order_id":%q,"card_id":%q}`, order, standin.PageCard)).Get("payment.status"), "paid")
	offer := client.OK("flight_search", `{"from_code":"Москва","to_code":"Yekaterinburg","date":"2031-05-01"}`).Get("offers.0.offer_id")
	assert.Equal(t, client.OK("flight_book", fmt.Sprintf(`{"offer_id":%q}`, offer)).Get("status"), "paid")
	assert.Check(t, is.Len(c.bank.Complaints(), 0))

	// A second run sends no code, and can switch paying off.
	c.bank.Take()
	assert.Equal(t, c.setUp("нет", "нет", "нет", "").status, 0)
	assert.Check(t, is.Len(c.bank.Take(), 0))
	client.Fails("transfer", aTransfer, "PAYMENTS_DISABLED")
}

func TestTBankSetupKeepsOnlyThePinnedRoot(t *testing.T) {
	t.Parallel()
	other := httptest.NewTLSServer(nil)
	other.Close()
	foreign := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: other.Certificate().Raw})
	download := func(t *testing.T, status int, body []byte) (string, bool) {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = w.Write(body)
		}))
		defer site.Close()
		c := customer{user: newUser(t), url: site.URL}
		c.env = []string{"LC_ALL=en_US.UTF-8"}
		stopped := c.setUp("yes")
		assert.Check(t, stopped.status == 2 && strings.Contains(stopped.stdout, "To go on, run: kalka setup tbank --stand-in --upstream "+site.URL), stopped.output())
		_, kept := filesIn(t, c.home)["stand-in/packs/tbank/root-ca.pem"]
		return stopped.stdout, kept
	}
	said, kept := download(t, http.StatusOK, foreign)
	assert.Check(t, !kept && strings.Contains(said, "is not kept"), said)
	said, kept = download(t, http.StatusBadGateway, nil)
	assert.Check(t, !kept && strings.Contains(said, "HTTP 502"), said)
	t.Run("the real one", func(t *testing.T) {
		root, err := os.ReadFile(hartest.Corpus(t, "tbank", "russian-trusted-root-ca.pem"))
		assert.NilError(t, err)
		said, kept := download(t, http.StatusOK, root)
		assert.Check(t, kept && strings.Contains(said, "it is kept"), said)
		_, kept = download(t, http.StatusOK, append(root, "\n"+string(foreign)...))
		assert.Check(t, !kept)
	})
}
