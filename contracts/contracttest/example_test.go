package contracttest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/contracttest"
	"github.com/kalka-mcp/kalka/contracts/replay"
	"github.com/kalka-mcp/kalka/contracts/upstream"
)

func ExampleTransport() {
	t := newTest() // a test has its own t
	defer t.end()

	client := &http.Client{Transport: contracttest.Transport(t, "testdata/shop", replay.Options{})}
	resp, err := client.Get("https://shop.example/carts/42")
	if err != nil {
		t.Fatalf("%v", err)
	}
	defer resp.Body.Close()
	var cart struct {
		ID int64 `json:"id"`
	}
	err = json.UnmarshalRead(resp.Body, &cart)
	fmt.Println(resp.StatusCode, cart.ID, err)
	// Output: 200 42 <nil>
}

// After drift in a read that it needs, a write is not sent.
func ExampleClient() {
	t := newTest() // a test has its own t
	defer t.end()

	drift, _ := replay.ParseDrift("get_cart:remove:total")
	client := contracttest.Client(t, "testdata/shop", replay.Options{Drift: []replay.Drift{drift}})
	ctx := upstream.Scope(context.Background(), contracts.Write)
	_, _ = client.Do(ctx, "get_cart", jsontext.Value(`{"cart_id": 42}`))
	_, err := client.Do(ctx, "add_item", jsontext.Value(`{"cart_id": 42, "qty": 1}`))
	if failure, ok := errors.AsType[*upstream.Error](err); ok {
		fmt.Println(failure.Code, failure.Fate == upstream.NotSent)
	}
	// Output: CONTRACT_DRIFT true
}

// A handwritten mock has fallen behind the real service.
func ExampleCheck() {
	t := newTest() // a test has its own t
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id": 42, "total": 10.5, "items": []}`)
	}))
	defer mock.Close()

	client := &http.Client{Transport: contracttest.Check(t, "testdata/shop", nil)}
	if resp, err := client.Get(mock.URL + "/carts/42"); err == nil {
		resp.Body.Close()
	}

	t.end()
	fmt.Println("failed:", t.Failed())
	// Output: failed: true
}
