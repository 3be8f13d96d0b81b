package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// answerTarget is the most that checking and decoding may cost, against encoding/json.
const answerTarget = 0.8

// An answerCase is an operation, and what it is answered with.
type answerCase struct {
	label           string
	pack, operation string
	args            jsontext.Value
	answer          []byte
	target          float64
}

func (b *bench) measureAnswer() error {
	products, err := b.productList()
	if err != nil {
		return err
	}
	events, balance := madeUpEvents(), []byte(madeUpBalance)
	traffic := hartest.HAR(
		hartest.Entry{URL: "https://shop.example/products", Answer: string(products)},
		hartest.Entry{URL: "https://shop.example/events", Answer: string(events)},
		hartest.Entry{URL: "https://shop.example/balance", Answer: string(balance)})
	if err := os.WriteFile(b.path("products.har"), traffic, 0o600); err != nil {
		return err
	}
	if err := b.makePack("products", b.path("products.har")); err != nil {
		return err
	}
	derived := func(label, operation string, answer []byte, target float64) answerCase {
		return answerCase{label: label, pack: b.path("products"), operation: operation, answer: answer, target: target}
	}
	declared := answerCase{
		label: "declared result", pack: "pyaterochka", operation: "category_products", answer: products, target: answerTarget,
		args: jsontext.Value(`{"store_id":"S001","category_id":"251C12886","limit":30}`),
	}
	const against = " (CPU time against encoding/json decoding it into any)"
	b.heading("A list of products in %d KB of JSON"+against, len(products)/1000)
	if err := measureCall[declaredResult](b, declared); err != nil {
		return err
	}
	if err := measureCall[derivedResult](b, derived("derived result", "get_products", products, answerTarget)); err != nil {
		return err
	}
	b.heading("A list of events of three types in %d KB, and a balance in %d bytes"+against, len(events)/1000, len(balance))
	if err := measureCall[eventsResult](b, derived("tagged list", "get_events", events, noTarget)); err != nil {
		return err
	}
	return measureCall[balanceResult](b, derived("small answer", "get_balance", balance, noTarget))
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
func measureCall[R any](b *bench, c answerCase) error {
	p, err := pack.Open(c.pack, pack.HomeAt(b.path("home")))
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
		_, err := upstream.Call[R](context.Background(), client, c.operation, c.args)
		if answer == nil && errors.Is(err, errNoAnswer) {
			return nil
		}
		return err
	}
	if err := call(c.answer); err != nil { // which teaches a baseline
		return err
	}
	if err := checkIsWhole(p, c); err != nil {
		return err
	}
	costs, err := meanCosts(3*b.runs,
		func() error { return call(c.answer) },
		func() error { return call(nil) },
		func() error { return json.Unmarshal(c.answer, new(any)) })
	if err != nil {
		return err
	}
	whole, unanswered, decoded := costs[0], costs[1], costs[2]
	b.ratio("checking and decoding, "+c.label, whole-unanswered, decoded, c.target)
	b.ratio("the whole call, with no network", whole, decoded, noTarget)
	return nil
}

// checkIsWhole fails if a figure with a target would be that of a lesser check than users get.
func checkIsWhole(p *pack.Pack, c answerCase) error {
	v := p.Contract(c.operation).Active()
	switch {
	case c.target == noTarget:
	case p.Builtin() && (v.Baseline == nil || v.Baseline(v.Answer) == nil):
		return fmt.Errorf("%s has learned no baseline", c.operation)
	case !p.Builtin() && (!v.Traced() || !v.Answer.HasCases()):
		return fmt.Errorf("%s was derived without links or without cases", c.operation)
	}
	return nil
}

// meanCosts gives the mean CPU time of a call of each contender, over turns that are long
// enough to take in the garbage collector's share. The least times would not do: a
// shared core's speed changes from one turn to the next, and only one may meet its best.
func meanCosts(turns int, contenders ...func() error) ([]time.Duration, error) {
	const calls = 300
	costs := make([]time.Duration, len(contenders))
	for range turns {
		for i, do := range contenders {
			start := ownCPU()
			for range calls {
				if err := do(); err != nil {
					return nil, err
				}
			}
			costs[i] += (ownCPU() - start) / time.Duration(turns*calls)
		}
	}
	return costs, nil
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
