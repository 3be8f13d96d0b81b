package contracts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

const cartURL = "https://shop.example/v1/cart"

func exchanges(t *testing.T, entries []hartest.Entry, each func(*har.Exchange)) {
	t.Helper()
	file := har.NewReader(bytes.NewReader(hartest.HAR(entries...)))
	for {
		e, err := file.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		assert.NilError(t, err)
		each(e)
	}
}

// record makes fixtures, watching the closed sets of the given contracts.
func record(t *testing.T, entries []hartest.Entry, watched ...*Contract) []*fixtures.Fixture {
	t.Helper()
	r := fixtures.NewRecorder(fixtures.Options{Annotate: func(route fixtures.Route, e *har.Exchange) fixtures.Notes {
		notes := fixtures.Notes{Outcome: (*Envelope)(nil).Outcome(e, route.Tag != ""), Known: true}
		for _, c := range watched {
			notes.Closed = append(notes.Closed, c.ClosedSets(c.Active(), nil)...)
		}
		return notes
	}})
	exchanges(t, entries, func(e *har.Exchange) { assert.NilError(t, r.Add(e)) })
	return r.Recording().Fixtures
}

func answers(documents ...string) []hartest.Entry {
	var entries []hartest.Entry
	for _, doc := range documents {
		entries = append(entries, hartest.Entry{URL: cartURL, Answer: doc})
	}
	return entries
}

// accepted returns the contract that traffic on one route suggests.
func accepted(t *testing.T, entries ...hartest.Entry) *Contract {
	t.Helper()
	c := New("op", record(t, entries)[0], nil)
	assert.NilError(t, c.Validate())
	return c
}

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	v := new(T)
	assert.NilError(t, json.Unmarshal([]byte(text), v, json.RejectUnknownMembers(true)))
	return v
}

func encode(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v, json.Deterministic(true))
	assert.NilError(t, err)
	return string(data)
}

// list repeats items: list(29, a, 1, b) is 29 of a and then one b.
func list(n int, a string, m int, b string) string {
	return "[" + strings.TrimSuffix(strings.Repeat(a+",", n)+strings.Repeat(b+",", m), ",") + "]"
}

// brief words findings as "severity RULE field", with where a field likely went.
func brief(findings Findings) []string {
	var lines []string
	for _, f := range findings {
		line := strings.TrimSpace(fmt.Sprint(f.Severity, " ", f.Rule, " ", f.Field))
		if f.Likely != "" {
			line += " -> " + f.Likely
		}
		lines = append(lines, line)
	}
	return lines
}
