package pack

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kalka-mcp/kalka/fixtures"
)

// The names inside a pack's folder, and inside its folder in the home.
const (
	manifestFile = "pack.json"
	overlayFile  = "overlay.json"
	configFile   = "config.json"
	contractsDir = "contracts"
	fixturesDir  = "fixtures"
	pendingDir   = "pending"
)

// A layer is a folder of pack files.
type layer struct {
	fsys  fs.FS
	shown string // its name in messages
}

func (l layer) show(name string) string { return filepath.Join(l.shown, filepath.FromSlash(name)) }

// list returns the JSON files in a folder, which need not exist.
func (l layer) list(dir string) ([]string, error) {
	entries, err := fs.ReadDir(l.fsys, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read: %w", l.show(dir), err)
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

// read decodes a file into v, and returns its text. The error for a missing
// file is [fs.ErrNotExist].
func (l layer) read(name string, v any) ([]byte, error) {
	data, err := fs.ReadFile(l.fsys, name)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", l.show(name), err)
	}
	if len(data) > 0 && data[0] >= 0x80 { // a byte order mark, as Windows editors write
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return nil, fmt.Errorf("%s is not text: %w", l.show(name), err)
		}
	}
	// Another format may not fit v, so its version is the better thing to report.
	undecoded := json.Unmarshal(data, v, json.RejectUnknownMembers(true))
	if undecoded == nil && string(formatKey.First(data)) == strconv.Itoa(fixtures.Format) {
		return data, nil
	}
	if err := checkFormat(l.show(name), data); err != nil {
		return nil, err
	}
	if undecoded != nil {
		return nil, explain(l.show(name), data, undecoded)
	}
	return data, nil
}

var formatKey = fixtures.Path{{Name: "format"}}

// checkFormat reports a file that is not in a format that this kalka reads.
func checkFormat(file string, data []byte) error {
	var head struct {
		Format int `json:"format"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return explain(file, data, err)
	case head.Format > fixtures.Format:
		return fmt.Errorf("%s has format %d, and this kalka reads format %d: upgrade kalka", file, head.Format, fixtures.Format)
	case head.Format < 1:
		return fmt.Errorf(`%s has no format version: add "format": %d`, file, fixtures.Format)
	}
	return nil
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
	return fmt.Errorf("%s:%d: %s", file, lineAt(data, int(offset)), cause)
}

func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n"))
}

// encode gives every file the same stable layout.
func encode(v any) ([]byte, error) {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

// fileOf names the file of a route. The letters at the end come from the
// template, not from any value, and keep apart routes that read alike.
func fileOf(dir string, route fixtures.Route) string {
	words := strings.FieldsFunc(strings.ToLower(route.Host+" "+strings.Join(route.Words(), " ")+" "+route.Tag), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' && r != '-'
	})
	name := strings.TrimLeft(strings.Join(append(words, strings.ToLower(route.Method)), "_"), ".-")
	digest := sha256.Sum256([]byte(route.Key()))
	return path.Join(dir, fmt.Sprintf("%.100s.%s.json", name, letters(digest[:8])))
}

// letters spells bytes in a way that no file system folds and nobody takes for an id.
func letters(data []byte) string {
	text := make([]byte, len(data))
	for i, b := range data {
		text[i] = 'a' + b%26
	}
	return string(text)
}
