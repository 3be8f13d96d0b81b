package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// trust writes a server's certificate, and returns the flag that trusts it.
func (u *user) trust(root *x509.Certificate) string {
	return "--extra-ca=" + u.write("root.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw}))
}

func TestChromiumShopsAndPayArrivesZeroTimes(t *testing.T) {
	chromium := browsertest.Chromium(t)
	planted := regexp.MustCompile(strings.Join(browsertest.Secrets(), "|"))
	made := map[string]string{}
	for _, mode := range []string{"--no-proxy=false", "--no-proxy"} {
		u, shop := newUser(t), browsertest.NewShop(t)
		u.write("p/pack.json", []byte(`{"format": 1, "hosts": ["`+strings.Join(browsertest.Hosts(), `", "`)+`"], "money_routes": [
			"* `+strings.Join(browsertest.Hosts(), browsertest.PayPath+`", "* `)+browsertest.PayPath+`"]}`))
		steps := append([]string{"login", "browse"}, browsertest.PayWays()...)
		r := u.ok("capture", "--pack", "p", mode, "--headless", "--browser", chromium,
			"--upstream", shop.Upstream.String(), u.trust(shop.Root), "--url", browsertest.Run(steps...))

		assert.Equal(t, len(shop.Payments()), 0, "%s: %v", mode, shop.Payments())
		assert.Equal(t, shop.Arrivals("GET /finish"), 1, r.output())
		assert.Assert(t, strings.Contains(r.stderr, "held     POST "+browsertest.Host+browsertest.PayPath+": a money route"), r.stderr)
		assert.Assert(t, strings.Contains(r.stdout, "Saved the session"), r.stdout)
		assert.Assert(t, !planted.MatchString(r.output()), r.output())
		assertNoneOnDisk(t, filepath.Dir(u.dir), planted)

		u.ok("contracts", "accept", "--pack", "p")
		for name, content := range filesIn(t, filepath.Join(u.dir, "p", "contracts")) {
			if !strings.Contains(content, browsertest.PayPath) && strings.Contains(content, "/api/") {
				if mode == "--no-proxy" {
					assert.Equal(t, content, made[name], "the two modes differ in %s", name)
				}
				made[name] = content
			}
		}
		assert.Assert(t, made["post_login.json"] != "" && made["post_cart_items.json"] != "", "%v", made)
	}
}

// A proxied is kalka capture with no browser, and a client that goes through it.
type proxied struct {
	*process
	client *http.Client
	typed  io.Writer
}

func (u *user) proxy(args ...string) *proxied {
	return u.startProxy(u.command(append([]string{"capture", "--pack", "p", "--no-browser"}, args...)...))
}

func (u *user) startProxy(cmd *exec.Cmd) *proxied {
	typed, err := cmd.StdinPipe()
	assert.NilError(u.t, err)
	p := &proxied{process: u.start(cmd), typed: typed}
	through := &url.URL{Scheme: "http", Host: p.await(`listening on (\S+)\n`)}
	certificate, err := os.ReadFile(p.await(`CA certificate: (.+)\n`))
	assert.NilError(u.t, err)
	roots := x509.NewCertPool()
	assert.Assert(u.t, roots.AppendCertsFromPEM(certificate))
	p.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(through), TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return p
}

// send makes an entry's request, and fills in its answer.
func (p *proxied) send(e hartest.Entry) hartest.Entry {
	p.t.Helper()
	req, err := http.NewRequest(e.Method, e.URL, strings.NewReader(e.Body))
	assert.NilError(p.t, err)
	req.Header = e.Header.Clone()
	resp, err := p.client.Do(req)
	assert.NilError(p.t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	assert.NilError(p.t, err)
	e.Status, e.Answer = resp.StatusCode, string(answer)
	return e
}

// tlsCartServer is a cartServer behind TLS, with the flags that capture it and a run's requests.
func tlsCartServer(t *testing.T, u *user) (*cartServer, []string, []hartest.Entry) {
	s := newCartServer(t)
	secure := httptest.NewTLSServer(s.Config.Handler)
	t.Cleanup(secure.Close)
	run := cartTraffic(secure.URL, 1, plainItem)
	for i := range run {
		run[i].URL = strings.Replace(run[i].URL, "/77", "/9007199254740993", 1)
	}
	return s, []string{"--host", "127.0.0.1", u.trust(secure.Certificate())}, run
}

func TestCapturingARunAndImportingItsHARGiveTheSameContracts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s, flags, run := tlsCartServer(t, u)
	p := u.proxy(flags...)
	for i := range run {
		run[i] = p.send(run[i])
	}
	assert.Equal(t, p.interrupt(), 0, p.text())
	u.ok("import-har", u.har("run.har", run...), "--pack", "imported")
	u.ok("contracts", "accept", "--pack", "p")
	u.ok("contracts", "accept", "--pack", "imported")
	captured := filesIn(t, filepath.Join(u.dir, "p", "contracts"))
	assert.Equal(t, len(captured), 3)
	assert.DeepEqual(t, captured, filesIn(t, filepath.Join(u.dir, "imported", "contracts")))
	u.ok("probe", "p", flags[2]) // with the session that the capture left

	s.set(`{"id":1,"count":1}`, false)
	p = u.proxy(flags...)
	p.send(run[1])
	p.await(`drift +FIELD_REMOVED: get_cart: total`)
	assert.Equal(t, p.interrupt(), 1)
	report, err := os.ReadFile(p.await(`Report: (.+)\n`))
	assert.NilError(t, err)
	assert.Assert(t, bytes.Contains(report, []byte(`"recognised": [`+"\n"+`    "get_cart"`)), "%s", report)
	assertNoneOnDisk(t, u.home, regexp.MustCompile(`planted|9007199254740993`))
}

func TestARehearsalHoldsAWriteUntilThePersonLetsItThrough(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s, flags, run := tlsCartServer(t, u)
	p := u.proxy(append(flags, "--rehearse")...)
	assert.Equal(t, p.send(run[1]).Status, http.StatusOK)
	assert.Equal(t, p.send(run[2]).Status, http.StatusForbidden)
	assert.Equal(t, len(s.arrived()), 0)
	_, err := io.WriteString(p.typed, p.await(`to let it through, type (\d+)`)+"\n")
	assert.NilError(t, err)
	p.await(`allowed `)
	assert.Equal(t, p.send(run[2]).Status, http.StatusOK)
	assert.Equal(t, len(s.arrived()), 1)

	// What has been announced is on disk, and a crash does not lose it.
	p.await(`route +POST \S+/carts/\{cart_id\}/items`)
	assert.NilError(t, p.cmd.Process.Kill())
	p.wait()
	assert.Assert(t, strings.Contains(u.ok("contracts", "accept", "--pack", "p").stdout, "post_cart_items"))
}

func TestARehearsalTeachesAPaymentOnAHostThatThePackLacks(t *testing.T) {
	t.Parallel()
	u, s := newUser(t), newCartServer(t)
	const unknown = `"variants": [{"name": "unknown", "returns": "any", "evidence": {"request": "assumed", "answer": "assumed"}}]}`
	u.write("p/pack.json", []byte(`{"format": 1, "hosts": ["shop.example"]}`))
	u.write("p/contracts/pay.json", []byte(`{"format": 1, "operation": "pay", "effect": "money", "args": {"total": "decimal"}, `+unknown))
	answers := u.write("answers.json", []byte(`{"pay": {"route": "POST /till", "request": {"body.due": "{total}"}, "confirm": true}}`))
	pay := hartest.Entry{Method: http.MethodPost, URL: "https://api.till.example/till", Body: `{"due":"10.50"}`, Header: http.Header{}}

	p := u.proxy("--upstream", s.URL, "--host", "shop.example,api.till.example", "--rehearse", "--answers", answers)
	assert.Equal(t, p.send(pay).Status, http.StatusForbidden)
	assert.Equal(t, p.interrupt(), 0, p.text())
	p.await(`Learned 1 operation; 0 still open`)

	// From now on it is a money route, in a run that is no rehearsal too.
	p = u.proxy("--upstream", s.URL)
	p.await(`Known money routes are held back`)
	pay.URL = "https://api.till.example/v2/Till/"
	assert.Equal(t, p.send(pay).Status, http.StatusForbidden)
	assert.Equal(t, p.interrupt(), 0, p.text())
	assert.Equal(t, len(s.arrived()), 0)
}

func TestTheReportNamesAHeldRouteWithoutItsValues(t *testing.T) {
	t.Parallel()
	u, s := newUser(t), newCartServer(t)
	p := u.proxy("--upstream", s.URL, "--host", "shop.example", "--rehearse")
	// Only the body shows that this plain word is a value.
	p.send(hartest.Entry{Method: http.MethodPost, URL: "https://shop.example/users/ivanova/gifts", Body: `{"login":"ivanova"}`, Header: http.Header{}})
	assert.Equal(t, p.interrupt(), 0, p.text())
	report, err := os.ReadFile(p.await(`Report: (.+)\n`))
	assert.NilError(t, err)
	assert.Assert(t, regexp.MustCompile(`"held": \[\s+"POST shop.example/users/\{\w+\}/gifts"\s+\]`).Match(report), "%s", report)
	assertNoneOnDisk(t, filepath.Dir(u.dir), regexp.MustCompile(`ivanova`))
}

func TestAPhoneNeedsBothTheFlagAndAnAddress(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for flag, advice := range map[string]string{
		"--allow-remote": "add --listen", "--listen=0.0.0.0:0": "add --allow-remote",
		"--listen=0.0.0.0": "takes HOST:PORT", "--listen=:99999": "takes HOST:PORT",
	} {
		r := u.exits(2, "capture", "--pack", "p", "--host", "shop.example", flag)
		assert.Assert(t, strings.Contains(r.stderr, advice), r.stderr)
	}
	own := []net.Addr{&net.IPNet{IP: net.IPv4(127, 0, 0, 1)}, &net.IPNet{IP: net.IPv4(192, 168, 1, 5)}, &net.IPNet{IP: net.ParseIP("fd00::5")}}
	for at, want := range map[string]string{"0.0.0.0": "server 192.168.1.5, port 8080", "10.0.0.2": "server 10.0.0.2, port 8080"} {
		var steps strings.Builder
		printPhoneSteps(&steps, &net.TCPAddr{IP: net.ParseIP(at), Port: 8080}, own, "word")
		assert.Assert(t, strings.Contains(steps.String(), want), steps.String())
	}
}
