package learn

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

const (
	maxAnswers = 1 << 20 // bytes of an answers file
	absent     = "absent"
)

// answers is what an answers file says of one operation.
type answers struct {
	Route   string            `json:"route"`
	Request map[string]string `json:"request"`
	Unused  []string          `json:"unused"`
	Result  map[string]string `json:"result"`
	Confirm bool              `json:"confirm"`

	pattern *pattern
}

// Script returns the Teacher that answers from a file, whose format is in
// docs/learning.md. Neither it nor its errors show a value.
func Script(path string) (Teacher, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the answers file cannot be read: %w", err)
	}
	defer func() { _ = f.Close() }() // it was only read
	data, err := io.ReadAll(io.LimitReader(f, maxAnswers+1))
	if err != nil {
		return nil, fmt.Errorf("the answers file cannot be read: %w", err)
	}
	if len(data) > maxAnswers {
		return nil, fmt.Errorf("%s is larger than 1 MB, so it is no answers file: check its name", path)
	}
	operations, err := parseAnswers(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &script{path, operations}, nil
}

func parseAnswers(data []byte) (map[string]*answers, error) {
	var operations map[string]*answers
	err := json.Unmarshal(data, &operations, json.RejectUnknownMembers(true))
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(data[:min(int(bad.ByteOffset), len(data))], []byte("\n"))
		return nil, fmt.Errorf("line %d is not valid JSON, or gives a name twice: correct it", line)
	}
	const keys = `"route" (text), "request" and "result" (objects of text), "unused" (a list) and "confirm" (true or false)`
	if bad, ok := errors.AsType[*json.SemanticError](err); ok && bad.JSONPointer != "" {
		at := strings.Join(slices.Collect(bad.JSONPointer.Tokens()), ": ")
		return nil, fmt.Errorf("%s is not understood: an operation is an object with %s", redact.Clean(at, 200), keys)
	}
	if err != nil || operations == nil {
		return nil, errors.New(`write an object of operations, such as {"cart_clear": {"route": "absent"}}`)
	}
	for _, name := range slices.Sorted(maps.Keys(operations)) {
		if operations[name] == nil {
			return nil, fmt.Errorf("%s: write an object with %s", name, keys)
		}
		if err := operations[name].prepare(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return operations, nil
}

// prepare checks what needs no pack, and spells each key as kalka does.
func (a *answers) prepare() (err error) {
	if a.Route != "" && a.Route != absent {
		if a.pattern, err = parsePattern(a.Route); err != nil {
			return err
		}
	}
	request, result := map[string]string{}, map[string]string{}
	for _, text := range slices.Sorted(maps.Keys(a.Request)) {
		key, ok := requestKey(text)
		if !ok {
			return fmt.Errorf("request: %q names no place: write it like body.slot, query.mode, header.x-mode or path.3", text)
		}
		request[key] = a.Request[text]
		if !slices.Contains(markWords, request[key]) && placeholdersIn(request[key]) == nil {
			return fmt.Errorf("request: %s: %s", text, markHelp)
		}
	}
	for _, text := range slices.Sorted(maps.Keys(a.Result)) {
		field, fieldErr := fixtures.ParsePath(text)
		if _, err := fixtures.ParsePath(a.Result[text]); err != nil || fieldErr != nil || a.Result[text] == "" {
			return fmt.Errorf(`result: %q: give a field and its path in the answer, as in "lines[].id": "items[].sku", or "absent"`, text)
		}
		result[field.String()] = a.Result[text]
	}
	a.Request, a.Result = request, result
	return nil
}

func requestKey(text string) (string, bool) {
	switch first, rest, _ := strings.Cut(text, "."); first {
	case partPath:
		n, err := strconv.Atoi(rest)
		return fmt.Sprint(partPath, ".", n), err == nil && n > 0
	case fixtures.PartHeader:
		return part(first).Field(strings.ToLower(rest)).String(), rest != ""
	}
	at, err := fixtures.ParsePath(text)
	return at.String(), err == nil && len(at) > 0 && (at[0].Name == fixtures.PartBody || at[0].Name == fixtures.PartQuery)
}
