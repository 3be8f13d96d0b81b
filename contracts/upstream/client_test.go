package upstream

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact/vault"
)

const (
	sessionID = "plantedSession.x9"
	token     = "plantedToken"
	cookie    = "plantedCookie"
)

func (r *rig) saveSecrets() {
	assert.NilError(r.t, r.pack.Vault().Update(r.t.Context(), func(s *vault.Secrets) error {
		s.Values["session"], s.Values["token"] = sessionID, token
		s.SetCookie(vault.Cookie{Name: "sid", Value: cookie, Domain: "127.0.0.1", Path: "/", HostOnly: true})
		s.SetCookie(vault.Cookie{Name: "other", Value: cookie, Domain: "other.example", Path: "/"})
		return nil
	}))
}

type cart struct {
	ID      ID               `json:"id"`
	Total   Decimal          `json:"total"`
	Version Optional[string] `json:"version,omitzero"`
	Note    Optional[string] `json:"note,omitzero"`
	Lines   []struct {
		PLU int64 `json:"plu"`
	} `json:"lines"`
}

func TestAResultIsExactAndNeverSilentlyZero(t *testing.T) {
	r := newRig(t)
	got, err := Call[cart](t.Context(), r.client, "cart_get", Raw(cart7))
	assert.NilError(t, err)
	text, err := json.Marshal(got)
	assert.NilError(t, err)
	assert.Equal(t, string(text), `{"id":"9007199254740993","total":"10.50","lines":[{"plu":1}]}`)
	assert.Assert(t, got.Version.Unbound() && !got.Note.Unbound())

	r.on(getCart, reply(http.StatusOK, strings.Replace(soundCart, `"10.50"`, `"10,50"`, 1)))
	got, err = Call[cart](t.Context(), r.client, "cart_get", Raw(cart7))
	assert.Equal(t, ending(r.failure(err)), "CONTRACT_DRIFT answered")
	assert.Equal(t, string(r.failure(err).Answer.Result), `{"id":9007199254740993,"lines":[{"plu":1}]}`)
	assert.Assert(t, got.ID != "" && got.Total.IsAbsent())

	r.on(getCart, nil)
	_, err = Call[struct {
		Gone bool `json:"gone"`
	}](t.Context(), r.client, "cart_get", Raw(cart7))
	assert.ErrorContains(t, err, "does not fit the generated code (gone is absent or null)")
}

func TestDecimals(t *testing.T) {
	for in, want := range map[string]string{"10.50": "10.50", "-0.1": "-0.1", "1e3": "1000", "1.5E-2": "0.015", "007": "7"} {
		d, err := ParseDecimal(in)
		assert.NilError(t, err)
		assert.Equal(t, d.String(), want)
	}
	for _, bad := range []string{"", "NaN", "Inf", "1,5", ".5", "1e99999999", "0x10"} {
		_, err := ParseDecimal(bad)
		assert.ErrorContains(t, err, "not a decimal", bad)
	}
}

func TestFailedReadsSayWhyAndLeakNothing(t *testing.T) {
	var bomb bytes.Buffer
	z := gzip.NewWriter(&bomb)
	_, _ = z.Write(bytes.Repeat([]byte(" "), 1<<20))
	assert.NilError(t, z.Close())
	for name, tc := range map[string]struct {
		answer     http.HandlerFunc
		code       Code
		says, then string
	}{
		"an echo":     {reply(200, `{"status":"no","message":"bad `+sessionID+` \u202e`+token+`"}`), ServiceError, "The service said", ""},
		"a redirect":  {http.RedirectHandler("/carts/8?t="+token, http.StatusFound).ServeHTTP, ServiceError, "follows no redirect", "--save-session"},
		"a bot check": {reply(403, "<html>captcha "+token+"</html>"), BotCheck, "only the person can pass", "--save-session"},
		"expired":     {reply(401, "{}"), SessionExpired, "has expired", "--save-session"},
		"too large":   {reply(200, strings.Repeat(" ", 5000)), Unreachable, "larger than 4096 bytes", "max_body"},
		"a bomb": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(bomb.Bytes())
		}, Unreachable, "larger than 4096 bytes", "max_body"},
		"no answer": {func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }, Unreachable, "timed out", "timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.saveSecrets()
			settings := map[string]string{pack.SettingMaxBody: "4096"}
			if name == "no answer" {
				settings[pack.SettingTimeout] = "50ms"
			}
			assert.NilError(t, r.pack.Configure(t.Context(), settings))
			r.on(getCart, tc.answer)
			failure := r.do(t.Context(), "cart_get", cart7)
			assert.Equal(t, failure.Code, tc.code)
			assert.ErrorContains(t, failure, tc.says)
			assert.Assert(t, strings.Contains(strings.Join(failure.Next, ""), tc.then))
			assert.Assert(t, !strings.Contains(failure.Error(), "planted") && !strings.Contains(failure.Error(), "202e"), failure.Error())
			assert.Equal(t, len(r.arrivals("GET /carts/8")), 0)
		})
	}
}

func TestARotatedCookieIsKept(t *testing.T) {
	r := newRig(t)
	r.saveSecrets()
	r.on(getCart, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Add("Set-Cookie", "sid=next; Path=/")
		w.Header().Add("Set-Cookie", "other=stolen; Domain=other.example")
		reply(http.StatusOK, soundCart)(w, req)
	})
	for range 2 {
		assert.Equal(t, ending(r.do(t.Context(), "cart_get", cart7)), "done")
	}
	assert.Assert(t, strings.HasSuffix(r.arrivals(getCart)[1], "|sid=next|"), r.arrivals(getCart))
}

func TestSigningComesLast(t *testing.T) {
	r := newRig(t)
	r.opts.Sign = func(operation string, req *http.Request, body []byte) error {
		req.Header.Set("Authorization", operation+" "+req.URL.RawQuery+" "+string(body))
		return nil
	}
	r.reconnect()
	assert.Equal(t, ending(r.readThenAdd()), "done")
	assert.DeepEqual(t, r.arrivals(addItem), []string{`app=web|cart_add app=web {"qty":1}||{"qty":1}`})
}

func TestAStandInIsOnThisMachineAndGetsNoRealSecret(t *testing.T) {
	for _, text := range []string{"https://shop.example", "http://127.0.0.1.example", "ftp://127.0.0.1", "http://u@127.0.0.1", "http://127.0.0.1/api", "127.0.0.1:80"} {
		_, err := ParseStandIn(text)
		assert.ErrorContains(t, err, "on this machine", text)
	}
	_, err := New(newRig(t).pack, Options{StandIn: &url.URL{Scheme: "http", Host: "127.0.0.1:1"}})
	assert.ErrorContains(t, err, "must not get real credentials")
}

func TestTheEnvironmentChoosesNoProxy(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	r := newRig(t)
	config, err := r.pack.Config()
	assert.NilError(t, err)
	req := httptest.NewRequestWithContext(r.client.withProxy(t.Context(), config), http.MethodGet, "https://app.invalid/", nil)
	d := Direct(nil, nil).(*direct)
	for _, transport := range []*http.Transport{d.reads, d.once} {
		proxy, err := transport.Proxy(req)
		assert.Assert(t, proxy == nil && err == nil)
	}
}
