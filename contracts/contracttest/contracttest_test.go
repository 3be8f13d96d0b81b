package contracttest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/contracttest"
	"github.com/kalka-mcp/kalka/contracts/replay"
	"github.com/kalka-mcp/kalka/contracts/upstream"
)

const shop = "testdata/shop"

// A test replaces a *testing.T, so that its failures can be looked at.
type test struct {
	testing.TB
	cleanups     []func()
	errors, logs []string
}

func newTest() *test { return &test{} }

func (t *test) Helper()                           {}
func (t *test) Context() context.Context          { return context.Background() }
func (t *test) Cleanup(f func())                  { t.cleanups = append(t.cleanups, f) }
func (t *test) Failed() bool                      { return len(t.errors) > 0 }
func (t *test) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (t *test) Logf(format string, args ...any) {
	t.logs = append(t.logs, fmt.Sprintf(format, args...))
}
func (t *test) Errorf(format string, args ...any) {
	t.errors = append(t.errors, fmt.Sprintf(format, args...))
}

func (t *test) TempDir() string {
	dir, err := os.MkdirTemp("", "contracttest")
	if err != nil {
		panic(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (t *test) end() {
	for _, f := range slices.Backward(t.cleanups) {
		f()
	}
}

func send(ctx context.Context, via http.RoundTripper, method, url, body string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	resp, err := (&http.Client{Transport: via}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return string(data), err
}

// checkMock runs a test in which a mock gives each of the answers on one path.
func checkMock(t *testing.T, path string, answers ...string) *test {
	inner := newTest()
	defer inner.end()
	via := contracttest.Check(inner, shop, nil)
	for _, answer := range answers {
		mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }))
		got, err := send(t.Context(), via, http.MethodGet, mock.URL+path, "")
		mock.Close()
		assert.NilError(t, err)
		assert.Equal(t, got, answer)
	}
	return inner
}

func TestCheckFailsOnDriftWithADiff(t *testing.T) {
	inner := checkMock(t, "/carts/42", `{"id": 42, "sum": "7731.50", "items": [{"qty": "private"}]}`)
	assert.Assert(t, cmp.Len(inner.errors, 1))
	text := strings.Join(strings.Fields(inner.errors[0]), " ") // go-cmp varies its spaces
	for _, want := range []string{
		"get_cart.json:", "FIELD_REMOVED: get_cart: total", "FIELD_TYPE_CHANGED: get_cart: items[].qty",
		`- "total": "decimal string"`, `+ "sum": "decimal string"`, `- "items[].qty": "integer"`, `+ "items[].qty": "string"`,
	} {
		assert.Check(t, cmp.Contains(text, want))
	}
	for _, unwanted := range []string{"7731", "private", `- "coupon"`} {
		assert.Check(t, !strings.Contains(text, unwanted), text)
	}
}

func TestCheckVerdicts(t *testing.T) {
	const sound = `{"id": 42, "total": "10.50", "items": [], "new": true}`
	assert.Assert(t, cmp.Len(checkMock(t, "/carts/42", sound).errors, 0))

	chance := checkMock(t, "/carts/42", sound, `{"id": 42, "items": []}`)
	assert.Assert(t, cmp.Len(chance.errors, 0))
	assert.Assert(t, cmp.Contains(chance.logs[0], "FIELD_NOW_OPTIONAL"))

	assert.Assert(t, cmp.Contains(checkMock(t, "/v2/carts/42", sound).errors[0], "ROUTE_MOVED"))
	assert.Assert(t, cmp.Contains(checkMock(t, "/carts/42").errors[0], "nothing was checked"))
	assert.Assert(t, cmp.Contains(checkMock(t, "/other", `{}`).errors[0], "GET shop.example/other: it has no contract"))
}

func TestCheckSeesRequestsAndPassesThemOn(t *testing.T) {
	inner := newTest()
	via := contracttest.Check(inner, shop, nil)
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Check(t, cmp.Equal(string(body), `{"qty": "1"}`))
		fmt.Fprint(w, `{"total": "1.00"}`)
	}))
	defer mock.Close()
	_, err := send(t.Context(), via, http.MethodPost, mock.URL+"/carts/42/items", `{"qty": "1"}`)
	assert.NilError(t, err)
	inner.end()
	assert.Assert(t, cmp.Contains(inner.errors[0], "REQUEST_FIELD_CHANGED: add_item: body.qty"))
}

func TestCheckPassesOnABodyThatIsCutShort(t *testing.T) {
	inner := newTest()
	defer inner.end()
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, `{"id"`)
	}))
	defer mock.Close()
	got, err := send(t.Context(), contracttest.Check(inner, shop, nil), http.MethodGet, mock.URL+"/carts/42", "")
	assert.Equal(t, got, `{"id"`)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestTransportPassesItsOwnCheckConcurrently(t *testing.T) {
	via := contracttest.Check(t, shop, contracttest.Transport(t, shop, replay.Options{}))
	var group sync.WaitGroup
	for id := range 8 {
		group.Go(func() {
			got, err := send(t.Context(), via, http.MethodGet, fmt.Sprint("https://shop.example/carts/", id), "")
			assert.Check(t, err)
			assert.Check(t, cmp.Contains(got, fmt.Sprintf(`"id":%d,`, id)))
		})
	}
	group.Wait()
}

func TestTransportDropsAndDelays(t *testing.T) {
	const url = "https://shop.example/carts/42"
	_, err := send(t.Context(), contracttest.Transport(t, shop, replay.Options{Drop: []string{"*"}}), http.MethodGet, url, "")
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = send(ctx, contracttest.Transport(t, shop, replay.Options{Delay: time.Hour, Log: func(string) { cancel() }}), http.MethodGet, url, "")
	assert.ErrorIs(t, err, context.Canceled)
}

func TestClientLeavesTheHomeAndThePackAlone(t *testing.T) {
	home := t.TempDir()
	t.Setenv("KALKA_HOME", home)
	arrivals := 0
	client := contracttest.Client(t, shop, replay.Options{Drop: []string{"add_item"}, Log: func(string) { arrivals++ }})
	ctx := upstream.Scope(t.Context(), contracts.Write)
	_, err := client.Do(ctx, "get_cart", jsontext.Value(`{"cart_id": 42}`))
	assert.NilError(t, err)
	_, err = client.Do(ctx, "add_item", jsontext.Value(`{"cart_id": 42, "qty": 1}`))
	failure, _ := errors.AsType[*upstream.Error](err)
	assert.Equal(t, failure.Code, upstream.OutcomeUnknown)
	assert.Equal(t, arrivals, 2)

	drifting := contracttest.Client(t, shop, replay.Options{Drift: []replay.Drift{{Operation: "get_cart", Change: replay.HTML}}})
	_, err = drifting.Do(ctx, "get_cart", jsontext.Value(`{"cart_id": 42}`))
	assert.ErrorContains(t, err, "BODY_KIND_CHANGED")
	for dir, want := range map[string]int{home: 0, shop: 2} {
		entries, err := os.ReadDir(dir)
		assert.NilError(t, err)
		assert.Check(t, cmp.Len(entries, want), dir)
	}
}

func TestBadOptionsEndTheTest(t *testing.T) {
	inner := newTest()
	defer inner.end()
	defer func() { assert.Assert(t, cmp.Contains(recover(), "the nearest is get_cart")) }()
	contracttest.Transport(inner, shop, replay.Options{Drop: []string{"get_carts"}})
}
