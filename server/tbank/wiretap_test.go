package tbank_test

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// A passage is a request on its way to the bank, with the contracts that cover it.
type passage struct {
	contracts []*contracts.Contract
	w         http.ResponseWriter
	req       *http.Request
	bank      http.Handler
}

// tap has f deal with each request to the rig's bank.
func tap(r *banktest.Rig, f func(passage)) {
	r.Intercept(func(w http.ResponseWriter, req *http.Request, bank http.Handler) { f(passageOf(r.Pack, w, req, bank)) })
}

func passageOf(p *pack.Pack, w http.ResponseWriter, req *http.Request, bank http.Handler) passage {
	body, _ := io.ReadAll(req.Body) // it is in memory
	req.Body = io.NopCloser(bytes.NewReader(body))
	seen := req.Clone(req.Context())
	seen.URL.Scheme, seen.URL.Host = "https", req.Host
	return passage{contracts: p.ContractsOf(har.NewExchange(seen, body, nil, nil, time.Now())), w: w, req: req, bank: bank}
}

func (p passage) has(effect contracts.Effect) bool {
	return len(p.contracts) > 0 && p.contracts[0].Effect == effect
}

func (p passage) pass() { p.bank.ServeHTTP(p.w, p.req) }

// deliver lets the bank act on the request, and keeps its answer from the client.
func (p passage) deliver() *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	p.bank.ServeHTTP(answer, p.req)
	return answer
}

// rewrite passes the request on, and changes the body of its answer.
func (p passage) rewrite(change func([]byte) []byte) {
	answer := p.deliver()
	maps.Copy(p.w.Header(), answer.Header())
	p.w.Header().Del("Content-Length")
	p.w.WriteHeader(answer.Code)
	_, _ = p.w.Write(change(answer.Body.Bytes()))
}

func (p passage) reply(status int, kind, body string) {
	p.w.Header().Set("Content-Type", kind)
	p.w.WriteHeader(status)
	_, _ = io.WriteString(p.w, body)
}

// drop closes the connection with no answer.
func (passage) drop() { panic(http.ErrAbortHandler) }

// A breakage is one way to break one used field.
type breakage struct {
	contract *contracts.Contract
	use      *contracts.Use
	remove   bool // otherwise its type changes
}

// breakages lists the ways to break the used fields that an answer holds.
func breakages(c *contracts.Contract, answer []byte) (all []breakage) {
	root, _ := c.Uses(c.Active()) // loading has checked it
	if root == nil || !jsontext.Value(answer).IsValid() {
		return nil
	}
	payload, _ := c.Active().Envelope().Unwrap(answer)
	for _, u := range root.All() {
		if u.Unbound || len(u.Steps) == 0 || !slices.ContainsFunc(slices.Collect(u.Source.Select(payload)), func(v jsontext.Value) bool { return v.Kind() != 'n' }) {
			continue
		}
		if u.Type.Kind != contracts.TypeRaw {
			all = append(all, breakage{c, u, false})
		}
		// An optional field counts once a sound answer has had it in each of its places.
		always := !slices.Contains(c.Sometimes, u.Field.String()) && isEverywhere(u, payload)
		if (!u.Type.Optional || always) && u.Source[len(u.Source)-1].Name != "" {
			all = append(all, breakage{c, u, true})
		}
	}
	return all
}

func isEverywhere(u *contracts.Use, payload jsontext.Value) bool {
	for holder := range u.Source[:len(u.Source)-1].Select(payload) {
		if v := u.Source[len(u.Source)-1:].First(holder); v == nil || v.Kind() == 'n' {
			return false
		}
	}
	return true
}

func (b breakage) String() string {
	return b.contract.Operation + ": " + b.use.Source.String() + map[bool]string{true: " removed", false: " of another type"}[b.remove]
}

func (b breakage) apply(answer []byte) []byte {
	if !jsontext.Value(answer).IsValid() {
		return answer
	}
	with := jsontext.Value(`{"changed":true}`)
	if b.remove {
		with = nil
	} else if !b.use.Type.IsScalar() {
		with = jsontext.Value("true")
	}
	payload, _ := b.contract.Active().Envelope().Unwrap(answer)
	return bytes.Replace(answer, payload, replaceAt(payload, b.use.Source, with), 1)
}

// replaceAt returns doc with each value at a path replaced, or removed if with is nil.
func replaceAt(doc jsontext.Value, at fixtures.Path, with jsontext.Value) jsontext.Value {
	switch {
	case len(at) == 0:
		return with
	case doc.Kind() == '"' && at[0].Into == fixtures.IntoJSON:
		return contracts.Quote(string(replaceAt(jsontext.Value(fixtures.Text(doc)), at[1:], with)))
	case doc.Kind() != '{' && doc.Kind() != '[':
		return doc
	}
	changed := contracts.NewComposite(doc.Kind())
	for name, v := range fixtures.Members(doc) {
		if at[0].Name == "" || at[0].Name == name {
			v = replaceAt(v, at[1:], with)
		}
		if v != nil {
			changed.Add(name, v)
		}
	}
	return changed.Value()
}

// forgetDrift does what kalka contracts reset --pending does, so that a finding left by one case cannot pass the next.
func forgetDrift(t *testing.T, r *banktest.Rig, c *contracts.Contract) {
	t.Helper()
	assert.NilError(t, r.Pack.DiscardPending(t.Context(), c.Operation))
	standing, err := r.Pack.Standing(t.Context(), c)
	assert.NilError(t, err)
	assert.Assert(t, len(standing) == 0, "%v", standing)
}
