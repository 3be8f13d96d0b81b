package server

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// leftOutNote comes beside the rows that were left out.
const leftOutNote = "These rows of the service's answer were too odd to read. They are in no list and no total here: tell the user."

// withLeftOut adds to a tool's result, or to its own error, which rows its reads had to leave out.
func withLeftOut(left []contracts.LeftOut, out any, err error) (any, error) {
	if len(left) == 0 || errors.As(err, new(*upstream.Error)) {
		return out, err
	}
	if err != nil {
		e := AsError(err)
		for _, l := range left {
			e.Message += fmt.Sprintf(" Of the answer to %s, %d rows were too odd to read, and were left out.", l.Operation, l.Rows)
			e.Findings = append(e.Findings, l.Findings...)
		}
		return out, e
	}
	value, err := encode(out)
	if err != nil || value.Kind() != '{' {
		return out, nil //nolint:nilerr // the server reports it when it writes the result
	}
	return struct {
		Result  jsontext.Value      `json:",embed"` //nolint:staticcheck // the json package's own option
		LeftOut []contracts.LeftOut `json:"left_out"`
		Note    string              `json:"left_out_note"`
	}{value, left, leftOutNote}, nil
}
