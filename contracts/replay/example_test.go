package replay_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/replay"
)

func Example() {
	home, err := os.MkdirTemp("", "kalka")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	p, err := pack.Open("testdata/shop", pack.HomeAt(home))
	if err != nil {
		log.Panic(err)
	}
	drift, err := replay.ParseDrift("get_product:rename:plu=sku")
	if err != nil {
		log.Panic(err)
	}
	handler, err := replay.New(context.Background(), p, replay.Options{Drift: []replay.Drift{drift}})
	if err != nil {
		log.Panic(err)
	}
	for _, path := range []string{"/products/42", "/products/search", "/product/42"} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Print(w.Code, " ", w.Body)
	}
	// Output:
	// 200 {"sku":"42"}
	// 400 {"code":"BAD_REQUEST","message":"the request breaks the contract of search: query.q is missing"}
	// 404 {"code":"UNKNOWN_ROUTE","message":"the pack has no such route: the nearest is GET shop.example/products/{product_id} (get_product)"}
}
