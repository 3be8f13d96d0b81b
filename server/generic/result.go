package generic

import (
	"mime"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/cut"
)

const maxWarnings = 5

// A result is an answer as a model gets it.
type result struct {
	Status   int                `json:"status"`
	Warnings contracts.Findings `json:"warnings,omitempty"`
	// These describe an answer that is not JSON.
	ContentType server.Text `json:"content_type,omitzero"`
	Bytes       int         `json:"bytes,omitzero"`
	Location    server.Text `json:"location,omitzero"`
	Note        string      `json:"note,omitzero"`

	server.Excerpt
}

func maxResult(p *pack.Pack) int {
	if config, err := p.Config(); err == nil {
		return int(config.Int(pack.SettingMaxResult))
	}
	// A config that broke after the request left must not cost its answer.
	limit, _ := strconv.Atoi(p.Settings()[pack.SettingMaxResult].Default)
	return limit
}

func newResult(p *pack.Pack, c *contracts.Contract, a *upstream.Answer) *result {
	r := &result{Status: a.Status, Warnings: a.Warnings[:min(len(a.Warnings), maxWarnings)]}
	if a.Status/100 == 3 {
		r.Location = server.Text(redact.Text(a.Header.Get("Location")))
	}
	switch {
	case len(a.Result) > 0:
		r.Result = redact.JSON(a.Result)
	case len(a.Body) > 0:
		r.describeBody(a)
	}
	r.fit(maxResult(p), func(whole int) server.Truncation {
		return server.Truncation{Bytes: whole, More: howToGetMore(p, c, whole)}
	})
	return r
}

// describeBody shows plain text, filtered. A page or a file has no names to mask by.
func (r *result) describeBody(a *upstream.Answer) {
	kind, _, _ := mime.ParseMediaType(a.Header.Get("Content-Type"))
	r.ContentType, r.Bytes = server.Text(kind), len(a.Body)
	switch isText := strings.HasPrefix(kind, "text/") || kind == "application/xml"; {
	case jsontext.Value(a.Body).IsValid() && !isText: // an envelope with nothing in it
		r.ContentType, r.Bytes = "", 0
	case strings.Contains(kind, "html"):
		r.Note = "The answer is a web page, which is not shown."
	case isText && utf8.Valid(a.Body):
		r.Result = contracts.Quote(redact.Text(string(a.Body)))
	default:
		r.Note = "The answer is a file, which is not shown."
	}
}

func (r *result) size() int {
	text, _ := json.Marshal(r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // the server reports a failure
	return len(text)
}

// fit cuts the answer until the whole result is within limit. What is said about
// the answer is never cut, and the answer keeps at least a quarter of the limit.
func (r *result) fit(limit int, mark func(whole int) server.Truncation) {
	whole := r.Result
	size := r.size()
	marker := mark(size)
	for budget := min(len(whole), limit); size > limit && len(whole) > 0; budget = len(r.Result) - (size - limit) {
		short, losses := cut.JSON(whole, max(budget, limit/4))
		if r.Result, r.Truncated, marker.Cuts = short, nil, nil; len(losses) > 0 {
			r.Truncated = &marker
		}
		for _, loss := range losses {
			marker.Cuts = append(marker.Cuts, server.Cut(loss))
		}
		if size = r.size(); budget <= limit/4 {
			break
		}
	}
}

func howToGetMore(p *pack.Pack, c *contracts.Contract, whole int) string {
	raise := p.Command("config", pack.SettingMaxResult, strconv.Itoa((whole/10000+1)*10000))
	switch {
	case c != nil && c.Effect != contracts.Read:
		return "Do not repeat the call to see more: read the state back. For longer results, the person can run: " + raise
	case c != nil && (c.Args.Field("query") != nil || c.Args.Field("body") != nil):
		return "Use the arguments to ask for less or for the next page, or the person can run: " + raise
	}
	return "For the whole answer, the person can run: " + raise
}
