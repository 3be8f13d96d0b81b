package main

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// A customer is a user with a stand-in bank.
type customer struct {
	*user
	bank *standin.Bank
	url  string
}

func newCustomer(t *testing.T, steps ...string) customer {
	t.Parallel()
	bank := standin.New(standin.Options{Steps: steps})
	listener := httptest.NewServer(bank)
	t.Cleanup(listener.Close)
	return customer{newUser(t), bank, listener.URL}
}

// withDevice returns an environment that describes a phone, and more.
func withDevice(more ...string) []string {
	return append([]string{
		"TBANK_DEVICE_MODEL=Test1,2", "TBANK_DEVICE_SCREEN_WIDTH=800", "TBANK_DEVICE_SCREEN_HEIGHT=1600", "TBANK_DEVICE_LANGUAGE=en", "TBANK_DEVICE_TIMEZONE=360",
	}, more...)
}

// pipeLogin logs in with no terminal, and these lines as its input.
func (c customer) pipeLogin(input []string, flags ...string) result {
	cmd := c.command(append([]string{"login", "tbank", standin.Phone, "--upstream", c.url}, flags...)...)
	cmd.Stdin = strings.NewReader(strings.Join(input, "\n"))
	return c.finish(cmd)
}

func (c customer) assertBalances(flags ...string) *servertest.Client {
	c.t.Helper()
	client := c.serve(servertest.Options{}, append([]string{"tbank", "--upstream", c.url}, flags...)...)
	assert.Equal(c.t, client.OK("get_balances", "").Get("own_money.0.amount"), "125430.50")
	return client
}

func TestTBankDemo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		c := u.serve(servertest.Options{Era: era}, "tbank", "--demo")
		assert.Equal(t, c.OK("get_balances", "").Get("own_money.0.amount"), "125430.50")
		assert.Check(t, is.Contains(string(c.Listing()), `"description":"Demo, made up: `))
		assert.Check(t, is.Contains(c.OK("payment_receipt", `{"payment_id":"770000123","overwrite":true}`).Get("path"), "stand-in"))
	})
}

func TestTBankMinimal(t *testing.T) {
	c := newCustomer(t)
	c.env = withDevice("TBANK_PASSWORD=" + standin.Password)
	login := c.pipeLogin([]string{standin.OTP}, "--minimal")
	assert.Equal(t, login.status, 0, login.output())
	assert.Check(t, is.Contains(login.stdout, "--minimal"))
	p, err := pack.Open("tbank", pack.HomeAt(c.home).StandIn())
	assert.NilError(t, err)
	assert.NilError(t, p.Configure(t.Context(), map[string]string{pack.SettingTransport: "chrome"}))
	c.ok("config", "tbank", "--stand-in", "endpoints", `{"accounts":{"path":"/v1/active_loans"}}`)
	before := filesIn(t, c.home)
	for _, kept := range []string{"refresh_token", "SSO_", "sso_uaid"} {
		assert.Check(t, !strings.Contains(before["stand-in/vault/tbank.json"], kept), kept)
	}
	c.bank.Take()

	client := c.assertBalances("--minimal")
	assert.DeepEqual(t, client.Names(), []string{"get_balances", "list_accounts", "list_operations"})
	client.Close()
	sent := c.bank.Take()
	assert.Assert(t, is.Len(sent, 1))
	assert.Equal(t, sent[0].Route(), "GET api.t-bank-app.ru/v1/accounts_light")
	assert.DeepEqual(t, filesIn(t, c.home), before)
}

func TestTBankLoginRefusals(t *testing.T) {
	c := newCustomer(t)
	assert.Check(t, is.Contains(c.exits(2, "login", "pyaterochka").stderr, "kalka capture"))
	assert.Check(t, is.Contains(c.exits(2, "login", "tbank", "12345", "--upstream", c.url).stderr, "ten digits"))
	assert.Check(t, is.Contains(c.pipeLogin(nil, "--root-ca", c.write("root.cer", []byte("words"))).stderr, "holds no certificate"))
	assert.Check(t, is.Contains(c.pipeLogin(nil).stderr, "abandoned"), "it has no phone of its own to offer")
	c.env = withDevice("TBANK_DEVICE_TIMEZONE=Mars/Olympus")
	assert.Check(t, is.Contains(c.pipeLogin(nil).stderr, "TBANK_DEVICE_TIMEZONE"))
	assert.Check(t, is.Len(c.bank.Take(), 0))

	c.env = withDevice("TBANK_PASSWORD=a wrong password")
	wrong := c.pipeLogin([]string{standin.OTP})
	assert.Check(t, wrong.status == 2 && strings.Contains(wrong.stderr, "stopped at the password") && !strings.Contains(wrong.output(), "a wrong"), wrong.output())
	assert.Check(t, is.Len(c.bank.Take(), 4), "it is tried once")
}

func TestTBankDeviceFromACapture(t *testing.T) {
	c := newCustomer(t, "otp")
	fingerprint := `{"deviceModel":"iPhone","systemVersion":"3.4","screenWidth":450,"screenHeight":950,"screenResolution":"900*1900","language":"ru","timeZoneName":"Asia/Omsk"}`
	c.ok("import-har", "--pack", "tbank", "--stand-in", "--save-session", c.har("phone.har", hartest.Entry{
		Method: http.MethodPost, URL: "https://id.t-bank-app.ru/auth/step?cid=c1&ccc=true&cpswc=true",
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
		Body:   url.Values{"step": {"phone"}, "phone": {standin.Phone}, "fingerprint": {fingerprint}}.Encode(), Answer: `{"cid":"c1","step":"otp"}`,
	}))
	login := c.pipeLogin([]string{standin.OTP})
	assert.Equal(t, login.status, 0, login.output())
	sent := c.bank.Take()[1].Form.Get("fingerprint")
	for _, want := range []string{`"screenWidth":450`, `"systemVersion":"3.4"`, `"screenResolution":"900*1900"`, `"timeZoneName":"Asia/Omsk"`} {
		assert.Check(t, is.Contains(sent, want))
	}
	assert.Check(t, is.Contains(c.ok("contracts", "verify", "--pack", "tbank", "--stand-in").stdout, "OK: 2 of"))
	probed := c.ok("probe", "tbank", "--upstream", c.url).stdout
	assert.Check(t, strings.Contains(probed, "accounts: 5 items") && !strings.Contains(probed, "skipped"), probed)
	// The probes have left baselines, so now there is more to check than the login.
	assert.Check(t, is.Regexp(`OK: 2\d of`, c.ok("contracts", "verify", "--pack", "tbank", "--stand-in").stdout))
}

// No tool is called, so this server, which is in the real home, sends nothing.
func TestTBankSessionCanBeMoved(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	moved := filepath.Join(u.dir, u.write("session.json", []byte(`{"format":1}`)))
	u.env = []string{"TBANK_SESSION=" + moved}
	assert.Check(t, is.Contains(u.ok("serve", "tbank").stderr, "session file "+moved+": 12 bytes, mode"))
}

func TestTBankDoesNotIgnoreTheTabTransport(t *testing.T) {
	c := newCustomer(t)
	assert.Check(t, is.Contains(c.exits(2, "config", "tbank", "transport", "chrome").stderr, "cannot use transport chrome"))
	imported := c.exits(2, "import-har", c.har("none.har"), "--pack", "tbank", "--transport", "chrome")
	assert.Check(t, is.Contains(imported.stderr, "cannot use transport chrome"))
	assert.Equal(t, c.ok("config", "tbank", "transport").stdout, "http\n")
	c.ok("config", "pyaterochka", "transport", "chrome")

	// A value that is already stored still opens, and the server says what becomes of it.
	p, err := pack.Open("tbank", pack.HomeAt(c.home))
	assert.NilError(t, err)
	assert.NilError(t, p.Configure(t.Context(), map[string]string{pack.SettingTransport: "chrome"}))
	assert.Check(t, is.Contains(c.ok("serve", "tbank").stderr, "kalka config tbank --unset transport"))
}
