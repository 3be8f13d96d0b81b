package upstream

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact"
)

func answering(answer string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }
}

func TestACredentialComesFirstInParams(t *testing.T) {
	t.Parallel()
	const secret = "plainwordsecret"
	request := func(method, params string) string {
		return `POST /rpc {"jsonrpc":"2.0","method":"` + method + `","id":1,"params":["token:` + secret + `"` + params + `]}`
	}
	s := newSite(t, answering(`{"jsonrpc":"2.0","id":1,"result":{"speed":1}}`))
	s.browse(request("getLimits", ""))
	s.browse(request("changeLimits", `,{"speed":2}`))
	s.browse(request("addJob", `,["a"],{"paused":true}`))
	s.learn()
	sent := func(method, params string) string {
		return `POST /rpc {"jsonrpc":"2.0","id":1,"method":"` + method + `","params":["token:` + secret + `"` + params + `]}`
	}
	s.expect("get_limits", `{}`, "done", sent("getLimits", ""))
	s.expect("change_limits", `{"body":{"params":[{"speed":3}]}}`, "done", sent("getLimits", ""), sent("changeLimits", `,{"speed":3}`))
	s.expect("add_job", `{"body":{"params":["token:guess",["b"]]}}`, "done", sent("addJob", `,["b"]`))
	_, arrived := s.call("add_job", `{}`)
	assert.Equal(t, len(arrived), 0)

	hints := s.client.Hints(t.Context(), "add_job")
	assert.Equal(t, hints[0].Positions, "[[string, …], {paused, …}]")
	assert.Assert(t, hints[0].Leading && !hints[0].Filled)
	assert.Assert(t, !strings.Contains(redact.Secrets("it is "+secret), secret))
}

func TestACredentialInEachBody(t *testing.T) {
	t.Parallel()
	const both = `"api_key":"k3y-0f-the-app-77","password":"never-to-be-kept"`
	s := newSite(t, answering(`{"ok":true}`))
	for _, path := range []string{"/ring", "/knock", "/wave"} {
		s.browse("POST " + path + " {" + both + "}")
	}
	s.learn()
	s.expect("post_ring", `{"body":{"password":"p"}}`, "done", `POST /ring {"password":"p","api_key":"k3y-0f-the-app-77"}`)
	secrets, err := s.pack.Vault().Read()
	assert.NilError(t, err)
	assert.Assert(t, !strings.Contains(fmt.Sprint(secrets.Values, secrets.Defaults), "never-to-be-kept"))
}

func TestACredentialInABodyKeepsToItsPort(t *testing.T) {
	t.Parallel()
	s := newSite(t, answering(`{"ok":true}`))
	record := func(port, key string) {
		for _, path := range []string{"/ring", "/knock", "/wave"} {
			s.browse("POST https://app.example:" + port + path + ` {"api_key":"` + key + `"}`)
		}
		s.learn()
	}
	record("8001", "k3y-of-the-first")
	s.traffic = s.pack.NewTraffic(pack.TrafficOptions{Session: true})
	record("8002", "k3y-of-the-other")
	s.expect("post_ring", `{}`, "done", `POST /ring {"api_key":"k3y-of-the-first"}`)
}

func TestAnRPCIDKeepsItsRecordedType(t *testing.T) {
	t.Parallel()
	for _, id := range []string{`7`, `"7"`, `"page_1700_a8f3"`, `"0b7e2c1a-52f4-4d0e-9c57-3f6a1d2e8b90"`} {
		s := newSite(t, func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":true}`, argument(body, "id"))
		})
		s.browse(`POST /rpc {"jsonrpc":"2.0","method":"getState","id":` + id + `}`)
		s.learn()
		answer, err := s.client.Do(t.Context(), "get_state", []byte("{}"))
		assert.NilError(t, err, id)
		assert.Equal(t, len(answer.Warnings), 0, id)
	}
}

func TestTheNameOfAServiceIsNoSharedNoun(t *testing.T) {
	t.Parallel()
	s := newSite(t, answering(`{"jsonrpc":"2.0","id":1,"result":true}`))
	for _, method := range strings.Fields("getVersion getLimits getStats changeLimits addJob") {
		s.browse(`POST /rpc {"jsonrpc":"2.0","method":"app.` + method + `","id":1}`)
	}
	s.learn()
	assert.DeepEqual(t, s.pack.Contract("app_change_limits").Needs, []string{"app_get_limits"})
	assert.Equal(t, len(s.pack.Contract("app_add_job").Needs), 0)
}
