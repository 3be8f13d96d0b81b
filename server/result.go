package server

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/internal/cut"
	"github.com/kalka-mcp/kalka/server/internal/inert"
)

// succeeded gives a tool's result both as structured content and as text.
func succeeded(out any) (outcome, error) {
	value, err := encode(out)
	if err != nil {
		return outcome{}, err
	}
	if value.Kind() != '{' {
		value = fmt.Appendf(nil, `{"result":%s}`, value)
	}
	return outcome{
		result: &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(value)}}, StructuredContent: structured(value, out)},
		code:   "OK",
		bytes:  len(value),
	}, nil
}

// A bigIntegerQuoter is a result that can have its integers above 2^53 written as
// strings in structured content, which clients read with floating point.
type bigIntegerQuoter interface{ QuotesBigIntegers() bool }

// structured returns the structured content for the text of the result out.
func structured(text jsontext.Value, out any) jsontext.Value {
	if q, ok := out.(bigIntegerQuoter); ok && q.QuotesBigIntegers() {
		return inert.QuoteBigIntegers(text)
	}
	return text
}

// encode returns a value as the JSON that may leave. Its error holds no value.
func encode(v any) (jsontext.Value, error) {
	value, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return nil, fmt.Errorf("its result holds a %v that cannot be written as JSON", semantic.GoType)
	} else if err != nil {
		return nil, errors.New("its result cannot be written as JSON")
	}
	return scrub(value, ""), nil
}

// scrub makes each string in v inert, keys included. under is the key above v.
func scrub(v jsontext.Value, under string) jsontext.Value {
	switch kind := v.Kind(); kind {
	case '"':
		text := fixtures.Text(v)
		if under == "next" && isCommand(text) {
			return contracts.Quote(step(text))
		}
		return contracts.Quote(lines(text))
	case '[':
		out := contracts.NewComposite(kind)
		for _, item := range fixtures.Members(v) {
			out.Add("", scrub(item, under))
		}
		return out.Value()
	case '{':
		out, uses := contracts.NewComposite(kind), map[string]int{}
		for key, member := range fixtures.Members(v) {
			name := line(key, noLimit)
			for plain := name; uses[name] > 0; name = fmt.Sprintf("%s (%d)", plain, uses[plain]) {
				uses[plain]++
			}
			uses[name]++
			out.Add(name, scrub(member, key))
		}
		return out.Value()
	}
	return v
}

// An Excerpt is JSON of unknown shape, made fit for a model. Embed it in a result.
type Excerpt struct {
	// Truncated is nil if nothing was left out.
	Truncated *Truncation    `json:"truncated,omitzero"`
	Result    jsontext.Value `json:"result,omitzero"`
}

// A Truncation says what an [Excerpt] leaves out.
type Truncation struct {
	Bytes int   `json:"full_bytes"`
	Cuts  []Cut `json:"cuts"` // the first few
	// More, which the tool fills in, says how to get the rest.
	More string `json:"more,omitzero"`
}

// A Cut is one list, string or object that was shortened. Where a path stands for
// many, Total is that of the longest.
type Cut struct {
	Path  string `json:"path"` // such as items[].name, or "" for the whole
	Kept  int    `json:"kept"`
	Total int    `json:"of"`
	Unit  string `json:"unit"` // items, characters or fields
}

// NewExcerpt passes v through [redact.JSON], and cuts it to at most limit bytes of
// valid JSON: lists and long strings lose their ends, and objects their last
// fields only if that is not enough.
func NewExcerpt(v jsontext.Value, limit int) Excerpt {
	if len(v) == 0 {
		return Excerpt{}
	}
	return excerptOf(redact.JSON(v), limit)
}

// excerptOf cuts JSON that is masked already.
func excerptOf(whole jsontext.Value, limit int) Excerpt {
	short, losses := cut.JSON(whole, limit)
	e := Excerpt{Result: short}
	if len(losses) > 0 {
		e.Truncated = &Truncation{Bytes: len(whole)}
		for _, loss := range losses {
			e.Truncated.Cuts = append(e.Truncated.Cuts, Cut(loss))
		}
	}
	return e
}
