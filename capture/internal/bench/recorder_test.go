//go:build unix

package bench

import (
	"context"
	"net/http"
	"strings"
	"testing/fstest"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// shop is a pack for the one host 127.0.0.1, with what makes a request costly to
// judge and record: money routes, an envelope, and a result with a closed set.
var shop = map[string]string{
	"pack.json": `{"format":1,"hosts":["127.0.0.1"],
		"money_routes":["* 127.0.0.1/api/v1/orders/{id}/pay-*","* 127.0.0.1/api/v1/payments/{id}/confirm","POST 127.0.0.1/api/v1/transfers"],
		"envelopes":{"default":{"rules":[{"field":"error","outcome":"error"}]}},
		"capture":{"harmless":["item_add"]}}`,
	"order_get": `"effect":"read","args":{"id":"id"},
		"result":{"id":"id","status":"enum(CART|PAID)","total":"decimal","items":[{"plu":"id","quantity":"int"}]},
		"variants":[{"name":"v1","route":"GET 127.0.0.1/api/orders/{id}",`,
	"item_add": `"effect":"write","needs":["order_get"],"args":{"id":"id","plu":"id"},"result":{},
		"variants":[{"name":"v1","route":"POST 127.0.0.1/api/orders/{id}/items","json":{"plu":"{plu}"},`,
	"order_pay": `"effect":"money","needs":["order_get"],"args":{"id":"id"},"result":{},
		"variants":[{"name":"v1","route":"POST 127.0.0.1/api/orders/{id}/pay",`,
}

// newRun starts a rehearsal into the shop's pack, which saves as it goes, as
// kalka capture does. What it writes belongs under dir.
func newRun(dir string) (*capture.Run, error) {
	files := fstest.MapFS{}
	for name, text := range shop {
		if name != "pack.json" {
			text = `{"format":1,"operation":"` + name + `",` + text + `"evidence":{"request":"reported","answer":"reported"}}]}`
			name = "contracts/" + name + ".json"
		}
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	p, err := pack.OpenFS("shop", files, pack.HomeAt(dir))
	if err != nil {
		return nil, err
	}
	run, err := capture.NewRun(p, capture.RunOptions{Rehearse: true, Narrate: failOnProblem{}})
	if err != nil {
		return nil, err
	}
	go run.Watch(context.Background())
	return run, nil
}

// failOnProblem keeps a run that cannot record or save from passing as a fast one.
type failOnProblem struct{}

func (failOnProblem) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "problem") {
		panic(string(line))
	}
	return len(line), nil
}

// browserHeader is what a logged-in page sends with each request.
var browserHeader = http.Header{
	"Accept":          {"application/json"},
	"Accept-Language": {"ru-RU,ru;q=0.9"},
	"Authorization":   {"Bearer 5f1d7c0e9b2a4c6d8e0f1a3b5c7d9e1f"},
	"Cookie":          {"sid=9c1e5d0a4a579d0e3c1f4f7f2a10; locale=ru; store=35XY"},
	"User-Agent":      {"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"},
	"X-App-Version":   {"1.2.3"},
}
