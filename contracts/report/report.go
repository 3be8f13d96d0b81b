// Package report writes the result of a verify, for people and for programs.
package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// Options says what, beside breaking drift, fails a verify.
type Options struct {
	Strict     bool // a warning
	RequireAll bool // an operation that the traffic did not show
}

// A Result is how a verify ended.
type Result int

// The results.
const (
	Passed Result = iota
	Failed
	NothingChecked // which must not pass
)

// Judge returns how a verify ended.
func Judge(r *pack.Report, o Options) Result {
	switch {
	case r.Findings.Break():
		return Failed
	case len(r.Checked) == 0:
		return NothingChecked
	case o.Strict && len(r.Findings.Only(contracts.Warning)) > 0, o.RequireAll && len(r.Unseen) > 0:
		return Failed
	}
	return Passed
}

// A Writer writes a report in one format.
type Writer func(io.Writer, *pack.Report, Options) error

var writers = map[string]Writer{"text": writeText, "json": writeJSON}

// Formats returns the names of the formats, sorted.
func Formats() []string { return slices.Sorted(maps.Keys(writers)) }

// Format returns the writer of the named format.
func Format(name string) (Writer, error) {
	if w := writers[name]; w != nil {
		return w, nil
	}
	return nil, fmt.Errorf("%q is not a format: use %s", name, strings.Join(Formats(), " or "))
}

func writeJSON(w io.Writer, r *pack.Report, o Options) error {
	return JSON(w, struct {
		OK       bool               `json:"ok"`
		Checked  int                `json:"checked"`
		Unseen   []string           `json:"unseen"`
		Findings contracts.Findings `json:"findings"`
		Notes    map[string]string  `json:"notes,omitempty"`
		Blocked  []string           `json:"blocked,omitempty"`
	}{Judge(r, o) == Passed, len(r.Checked), r.Unseen, r.Findings, r.Notes, r.Blocked})
}

// JSON writes v the way every kalka command does: indented, sorted, and ending in a newline.
func JSON(w io.Writer, v any) error {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "))
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}
