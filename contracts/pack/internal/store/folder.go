// Package store reads and writes a pack's files. A [Folder] reads them, a
// [Change] writes several at once or none, and [Lock] keeps processes apart.
// Each [Kind] of file has a format number of its own.
package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kalka-mcp/kalka/fixtures"
)

// The folders inside a pack.
const (
	ContractsDir = "contracts"
	FixturesDir  = "fixtures"
	PendingDir   = "pending"
)

// A Folder is a folder of pack files, on disk or embedded.
type Folder struct {
	FS    fs.FS
	Shown string // its name in messages
}

// At returns the folder dir on disk.
func At(dir string) Folder { return Folder{FS: os.DirFS(dir), Shown: dir} }

// Show returns the name of one of the folder's files, for a message.
func (f Folder) Show(name string) string { return filepath.Join(f.Shown, filepath.FromSlash(name)) }

// List returns the JSON files in a folder, which need not exist.
func (f Folder) List(dir string) ([]string, error) {
	entries, err := fs.ReadDir(f.FS, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read: %w", f.Show(dir), err)
	}
	var names []string
	for _, entry := range entries {
		// Editors and file managers leave hidden files about.
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, ".") {
			names = append(names, path.Join(dir, name))
		}
	}
	return names, nil
}

// Read decodes a file into v, and returns its text. The error for a missing
// file is [fs.ErrNotExist].
func (f Folder) Read(kind Kind, name string, v any) ([]byte, error) {
	data, err := fs.ReadFile(f.FS, name)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", f.Show(name), err)
	}
	if len(data) > 0 && data[0] >= 0x80 { // a byte order mark, as Windows editors write
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return nil, fmt.Errorf("%s is not text: %w", f.Show(name), err)
		}
	}
	// Another format may not fit v, so its version is the better thing to report.
	undecoded := json.Unmarshal(data, v, json.RejectUnknownMembers(true))
	if undecoded == nil && kind.reads(data) {
		return data, nil
	}
	if err := kind.check(f.Show(name), data); err != nil {
		return nil, err
	}
	if undecoded != nil {
		return nil, explain(f.Show(name), data, undecoded)
	}
	return data, nil
}

// explain words a decoding error like a compiler's: file, line and cause.
func explain(file string, data []byte, err error) error {
	var offset int64
	cause := err.Error()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, cause = syntax.ByteOffset, "this is not valid JSON ("+syntax.Err.Error()+"): correct it, or restore the file"
	} else if meaning, ok := errors.AsType[*json.SemanticError](err); ok {
		offset, cause = meaning.ByteOffset, string(meaning.JSONPointer)+" has the wrong type of value: see docs/pack-format.md"
		if errors.Is(err, json.ErrUnknownName) {
			cause = fmt.Sprintf("%q is not a key here: see docs/pack-format.md", meaning.JSONPointer.LastToken())
		} else if meaning.Err != nil && !errors.Is(err, strconv.ErrSyntax) && !errors.Is(err, strconv.ErrRange) {
			cause = meaning.Err.Error()
		}
	}
	return fmt.Errorf("%s:%d: %s", file, LineAt(data, int(offset)), cause)
}

// LineAt returns the number of the line on which an offset lies.
func LineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n"))
}

// Encode gives every file the same stable layout.
func Encode(v any) ([]byte, error) {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

// FileOf names the file of a route. The letters at the end come from the
// template, not from any value, and keep apart routes that read alike.
func FileOf(dir string, route fixtures.Route) string {
	words := strings.FieldsFunc(strings.ToLower(route.Host+" "+strings.Join(route.Words(), " ")+" "+route.Tag), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' && r != '-'
	})
	name := strings.TrimLeft(strings.Join(append(words, strings.ToLower(route.Method)), "_"), ".-")
	digest := sha256.Sum256([]byte(route.Key()))
	return path.Join(dir, fmt.Sprintf("%.100s.%s.json", name, Letters(digest[:8])))
}

// Letters spells bytes in a way that no file system folds and nobody takes for an id.
func Letters(data []byte) string {
	text := make([]byte, len(data))
	for i, b := range data {
		text[i] = 'a' + b%26
	}
	return string(text)
}

// CheckFixture reports a stored fixture that lacks a part.
func CheckFixture(f *fixtures.Fixture) error {
	if f == nil || f.Route == (fixtures.Route{}) || slices.Contains(slices.Collect(maps.Values(f.Outcomes)), nil) {
		return errors.New("a fixture needs a route, and an object for each outcome: restore the file, or remove it and import again")
	}
	return nil
}
