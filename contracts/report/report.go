// Package report writes the result of a verify, for people and for programs.
//
// Every format gives the result that [Judge] does. Field names, routes and
// reasons come from services and from packs, and stay mere text in each.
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

// A Writer writes a report in one format.
type Writer func(io.Writer, *pack.Report, Options) error

var writers = map[string]Writer{
	"text": writeText, "json": writeJSON, "junit": writeJUnit, "sarif": writeSARIF,
	"github": writeGitHub, "markdown": writeMarkdown, "html": writeHTML,
}

// Formats returns the names of the formats, sorted.
func Formats() []string { return slices.Sorted(maps.Keys(writers)) }

// Format returns the writer of the named format.
func Format(name string) (Writer, error) {
	if w := writers[name]; w != nil {
		return w, nil
	}
	return nil, fmt.Errorf("%q is not a format: use one of %s", name, strings.Join(Formats(), ", "))
}

func writeJSON(w io.Writer, r *pack.Report, o Options) error {
	return JSON(w, struct {
		OK        bool               `json:"ok"`
		Checked   int                `json:"checked"`
		Unseen    []string           `json:"unseen"`
		Findings  contracts.Findings `json:"findings"`
		Notes     map[string]string  `json:"notes,omitempty"`
		Blocked   []string           `json:"blocked,omitempty"`
		Expired   contracts.Ignores  `json:"expired,omitempty"`
		Skipped   map[string]int     `json:"skipped,omitempty"`
		Next      []string           `json:"next,omitempty"`
		Otherwise []string           `json:"otherwise,omitempty"`
		Causes    []string           `json:"causes,omitempty"`
	}{
		OK: Judge(r, o) == Passed, Checked: len(r.Checked), Unseen: r.Unseen, Findings: r.Findings, Notes: r.Notes,
		Blocked: r.Blocked, Expired: r.Expired, Skipped: r.Skipped, Next: Commands(r.Findings),
		Otherwise: Alternatives(r.Findings), Causes: causesOf(r.Findings),
	})
}

// JSON writes v the way every kalka command does: indented, sorted, and ending in a newline.
// Invisible characters are escaped.
func JSON(w io.Writer, v any) error {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = w.Write(append(inertJSON(data), '\n'))
	}
	return err
}
