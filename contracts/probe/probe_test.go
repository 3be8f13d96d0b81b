package probe_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/probe"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// A service answers by path, and keeps the requests that reach it.
type service struct {
	answers map[string]string
	asked   []string
}

func (s *service) DoOnce(req *http.Request) (*http.Response, error) { return s.Do(req) }

func (s *service) Do(req *http.Request) (*http.Response, error) {
	s.asked = append(s.asked, req.Method+" "+req.URL.RequestURI())
	answer, ok := s.answers[req.URL.Path]
	resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, ContentLength: -1, Request: req}
	if !ok {
		resp.StatusCode, answer = http.StatusInternalServerError, `{"message":"planted words"}`
	}
	resp.Body = io.NopCloser(strings.NewReader(answer))
	return resp, nil
}

func shopWith(t *testing.T, probes string) *pack.Pack {
	contract := func(name, effect, signature, variant string) *fstest.MapFile {
		return &fstest.MapFile{Data: fmt.Appendf(nil, `{"format":1,"operation":%q,"effect":%q,%s,
			"variants":[{"name":"a",%s,"evidence":{"request":"reported","answer":"reported"}}]}`, name, effect, signature, variant)}
	}
	p, err := pack.OpenFS("shop", fstest.MapFS{
		"pack.json": {Data: []byte(`{"format":1,"hosts":["shop.example"],"probes":` + probes + `,
			"settings":{"store":{"type":"string","about":"The store.","default":"35XY"}}}`)},
		"contracts/search.json": contract("search", "read", `"args":{"store":"id","q":"string"},"result":{"goods":[{"id":"id"}]}`,
			`"route":"GET shop.example/stores/{store}/search","query":{"q":"{q}"}`),
		"contracts/item.json": contract("item", "read", `"args":{"id":"id"},"result":{"id":"id"}`, `"route":"GET shop.example/goods/{id}"`),
		"contracts/drop.json": contract("drop", "write", `"args":{"id":"id"}`, `"route":"DELETE shop.example/goods/{id}"`),
	}, pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	return p
}

func outcomes(t *testing.T, p *pack.Pack, s *service, query string) (lines []string) {
	t.Helper()
	run, err := probe.All(t.Context(), p, probe.Options{Upstream: upstream.Options{Transport: s}, Query: query})
	assert.NilError(t, err)
	for _, r := range run.Results {
		if r.Err != nil {
			lines = append(lines, r.Operation+": "+r.Problem())
		} else {
			lines = append(lines, fmt.Sprint(r.Operation, ": ", r.Items))
		}
	}
	return lines
}

func TestArgumentsComeFromSettingsTheEnvironmentAndEarlierAnswers(t *testing.T) {
	t.Setenv("PROBED_ID", "7")
	p := shopWith(t, `[
		{"operation":"search","args":{"store":"{$config.store}","q":"{$query|milk}"}},
		{"operation":"item","args":{"id":"{search:goods[].id}"}},
		{"operation":"item","args":{"id":"{$env.PROBED_ID|8}"}},
		{"operation":"item","args":{"id":"{$env.PROBED_NOTHING}"}}]`)
	const unset = "item: not sent: the environment variable PROBED_NOTHING is not set"
	s := &service{answers: map[string]string{
		"/stores/35XY/search": `{"goods":[{"id":9007199254740993},{"id":2}]}`, "/goods/9007199254740993": `{"id":1}`, "/goods/7": `{"id":7}`,
	}}
	assert.DeepEqual(t, outcomes(t, p, s, ""), []string{"search: 2", "item: -1", "item: -1", unset})
	assert.DeepEqual(t, s.asked, []string{"GET /stores/35XY/search?q=milk", "GET /goods/9007199254740993", "GET /goods/7"})

	s = &service{answers: map[string]string{"/stores/35XY/search": `{"goods":[]}`}}
	got := outcomes(t, p, s, "чай")
	assert.DeepEqual(t, got[:2], []string{"search: 0", "item: not sent: search gave no goods[].id to call it with"})
	assert.Equal(t, s.asked[0], "GET /stores/35XY/search?q="+url.QueryEscape("чай"))
	assert.Assert(t, strings.HasPrefix(got[2], "item: SERVICE_ERROR") && !strings.Contains(got[2], "planted"), got[2])
}

func TestAWriteAmongTheProbesStopsThemAll(t *testing.T) {
	s := &service{}
	p := shopWith(t, `[{"operation":"item","args":{"id":"1"}},{"operation":"drop","args":{"id":"1"}}]`)
	_, err := probe.All(t.Context(), p, probe.Options{Upstream: upstream.Options{Transport: s}})
	assert.ErrorContains(t, err, `the probe "drop" is not a read`)
	assert.Equal(t, len(s.asked), 0)
}

func TestAPackWithoutProbesIsAskedForListsAndTheirItemsAlone(t *testing.T) {
	s := &service{answers: map[string]string{
		"/goods": `{"goods":[{"id":1001}]}`, "/goods/1001": `{"id":1001}`,
		"/orders/5005": `{"id":5005}`, "/user/signOut": `{"ok":true}`, "/log-out": `{"ok":true}`, "/cart/clear": `{"ok":true}`,
	}}
	entries := []hartest.Entry{{Method: http.MethodPost, URL: "https://shop.example/cart", Body: `{}`, Answer: `{"ok":true}`}}
	for path, answer := range s.answers {
		entries = append(entries, hartest.Entry{URL: "https://shop.example" + path, Answer: answer})
	}
	p, err := pack.OpenOrNew(t.TempDir(), pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	traffic := p.NewTraffic(pack.TrafficOptions{})
	assert.NilError(t, traffic.Read(t.Context(), strings.NewReader(string(hartest.HAR(entries...)))))
	_, err = p.Import(t.Context(), traffic, false)
	assert.NilError(t, err)
	_, err = p.Accept(t.Context())
	assert.NilError(t, err)
	p, err = p.Current(t.Context())
	assert.NilError(t, err)

	outcomes(t, p, s, "")
	assert.DeepEqual(t, s.asked, []string{"GET /goods", "GET /goods/1001"})
}

func TestAProbeTakesItsIDByALink(t *testing.T) {
	p, err := pack.OpenOrNew(t.TempDir(), pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	traffic := p.NewTraffic(pack.TrafficOptions{})
	assert.NilError(t, traffic.Read(t.Context(), strings.NewReader(string(hartest.HAR(
		hartest.Entry{URL: "https://shop.example/config", Answer: `{"folders":[{"id":"garden"}]}`},
		hartest.Entry{URL: "https://shop.example/busy?folder=garden", Answer: `{"files":1}`},
	)))))
	_, err = p.Import(t.Context(), traffic, false)
	assert.NilError(t, err)
	_, err = p.Accept(t.Context())
	assert.NilError(t, err)
	p, err = p.Current(t.Context())
	assert.NilError(t, err)

	s := &service{answers: map[string]string{"/config": `{"folders":[{"id":"attic"}]}`, "/busy": `{"files":2}`}}
	outcomes(t, p, s, "")
	assert.DeepEqual(t, s.asked, []string{"GET /config", "GET /busy?folder=attic"})
}
