package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func (b *bench) measureAnswer() error {
	answer, err := b.productList()
	if err != nil {
		return err
	}
	traffic := hartest.HAR(hartest.Entry{URL: "https://shop.example/products", Answer: string(answer)})
	if err := os.WriteFile(b.path("products.har"), traffic, 0o600); err != nil {
		return err
	}
	if err := b.makePack("products", b.path("products.har")); err != nil {
		return err
	}
	b.heading("A list of products in %d KB of JSON (CPU time against encoding/json decoding it into any)", len(answer)/1000)
	args := jsontext.Value(`{"store_id":"S001","category_id":"251C12886","limit":30}`)
	if err := measureCall[declaredResult](b, "declared", "pyaterochka", "category_products", args, answer); err != nil {
		return err
	}
	return measureCall[derivedResult](b, "derived", b.path("products"), "get_products", nil, answer)
}

// productList returns the answer without white space, as servers send it.
func (b *bench) productList() (list jsontext.Value, err error) {
	if b.answer == "" {
		return madeUpProducts(), nil
	}
	if list, err = os.ReadFile(b.answer); err != nil {
		return nil, err
	}
	err = list.Compact()
	return list, err
}

// measureCall calls an operation as generated code does. What the answer costs is
// the whole call less one that gets as far as the transport.
func measureCall[R any](b *bench, kind, ref, operation string, args jsontext.Value, answer []byte) error {
	p, err := pack.Open(ref, pack.HomeAt(b.path("home")))
	if err != nil {
		return err
	}
	transport := &canned{}
	client, err := upstream.New(p, upstream.Options{Transport: transport})
	if err != nil {
		return err
	}
	call := func(answer []byte) error {
		transport.answer = answer
		_, err := upstream.Call[R](context.Background(), client, operation, args)
		if answer == nil && errors.Is(err, errNoAnswer) {
			return nil
		}
		return err
	}
	costs, err := compete(2*b.runs,
		repeated(func() error { return call(answer) }),
		repeated(func() error { return call(nil) }),
		repeated(func() error { return json.Unmarshal(answer, new(any)) }))
	if err != nil {
		return err
	}
	whole, unanswered, decoded := costs[0].cpu, costs[1].cpu, costs[2].cpu
	b.ratio("checking and decoding, "+kind+" result", whole-unanswered, decoded, 1)
	b.ratio("the whole call, with no network", whole, decoded, noTarget)
	return nil
}

// repeated gives the mean cost of enough calls to take in the garbage collector's share.
func repeated(do func() error) func() (cost, error) {
	const times = 300
	return func() (cost, error) {
		start := ownCPU()
		for range times {
			if err := do(); err != nil {
				return cost{}, err
			}
		}
		return cost{cpu: (ownCPU() - start) / time.Duration(times)}, nil
	}
}

var errNoAnswer = errors.New("no answer")

// canned is a transport that answers from memory, or fails if it has no answer.
type canned struct{ answer []byte }

func (c *canned) Do(*http.Request) (*http.Response, error) {
	if c.answer == nil {
		return nil, errNoAnswer
	}
	return &http.Response{
		StatusCode:    http.StatusOK,
		Header:        http.Header{"Content-Type": {"application/json"}},
		ContentLength: int64(len(c.answer)),
		Body:          io.NopCloser(bytes.NewReader(c.answer)),
	}, nil
}

func (c *canned) DoOnce(req *http.Request) (*http.Response, error) { return c.Do(req) }
