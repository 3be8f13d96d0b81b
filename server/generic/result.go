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
	"github.com/kalka-mcp/kalka/server/internal/inert"
	"github.com/kalka-mcp/kalka/server/internal/writeback"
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
	// Paging holds what the answer's headers say of other pages.
	Paging jsontext.Value `json:"paging,omitzero"`

	server.Excerpt

	answer jsontext.Value // Result, as the service gave it
	traced bool
}

// QuotesBigIntegers tells the server how to write the structured content.
func (r *result) QuotesBigIntegers() bool { return r.traced }

// A failed is the error of a call. If a read has drifted, the server shows what is
// intact of its answer, and has the call mask and remember that.
type failed struct {
	error
	call *call
}

func (f *failed) Unwrap() error { return f.error }

// QuotesBigIntegers tells the server how to write the structured content.
func (f *failed) QuotesBigIntegers() bool { return traced(f.call.contract) }

// Filter returns how the call masks an answer.
func (f *failed) Filter() redact.JSONOptions { return f.call.filter() }

// Showed notes what the caller got of a drifted answer.
func (f *failed) Showed(answer jsontext.Value, e server.Excerpt) { f.call.remember(answer, e) }

func maxResult(p *pack.Pack) int {
	if config, err := p.Config(); err == nil {
		return int(config.Int(pack.SettingMaxResult))
	}
	// A config that broke after the request left must not cost its answer.
	limit, _ := strconv.Atoi(p.Settings()[pack.SettingMaxResult].Default)
	return limit
}

func (cl *call) filter() redact.JSONOptions {
	config, err := cl.pack.Config()
	return redact.JSONOptions{Personal: err == nil && config.String(pack.SettingPersonal) == "show", Numbers: traced(cl.contract)}
}

// result returns an answer as the caller gets it, and remembers the two.
func (cl *call) result(a *upstream.Answer) *result {
	r := cl.unshortened(a)
	if len(cl.completed) > 0 && r.Note == "" {
		r.Note = "What a cut had left out was kept, in " + strings.Join(cl.completed, ", ") + "."
	}
	cl.shorten(r)
	cl.remember(r.answer, r.Excerpt)
	if r.traced && cl.contract.Effect == contracts.Read {
		cl.pages.learn(cl.contract, r.Paging, r.Result)
	}
	return r
}

func (cl *call) remember(answer jsontext.Value, e server.Excerpt) {
	cl.memory.Add(writeback.View{
		Operation: cl.contract.Operation, Args: cl.args.Clone(), Read: cl.contract.Effect == contracts.Read,
		Answer: answer, Shown: e.Result, Cut: e.Truncated != nil,
	})
}

// unshortened returns an answer masked, and not yet cut.
func (cl *call) unshortened(a *upstream.Answer) *result {
	r := &result{Status: a.Status, Warnings: a.Warnings[:min(len(a.Warnings), maxWarnings)], traced: traced(cl.contract)}
	if a.Status/100 == 3 {
		r.Location = server.Text(redact.Text(a.Header.Get("Location")))
	}
	filter := cl.filter()
	switch {
	case len(a.Result) > 0:
		r.answer, r.Result = a.Result, filter.Filter(a.Result)
	case len(a.Body) > 0:
		r.describeBody(a, filter)
	}
	if headers := pagingHeaders(a.Header); headers != nil && r.traced {
		r.Paging = filter.Filter(headers)
	}
	return r
}

func (cl *call) shorten(r *result) {
	r.fit(maxResult(cl.pack), func(whole int) server.Truncation {
		return server.Truncation{Bytes: whole, More: howToGetMore(cl.pack, cl.contract, whole)}
	})
}

// describeBody shows plain text, filtered. A page or a file has no names to mask by.
func (r *result) describeBody(a *upstream.Answer, filter redact.JSONOptions) {
	kind, _, _ := mime.ParseMediaType(a.Header.Get("Content-Type"))
	r.ContentType, r.Bytes = server.Text(kind), len(a.Body)
	switch isText := strings.HasPrefix(kind, "text/") || kind == "application/xml"; {
	case jsontext.Value(a.Body).IsValid() && !isText: // an envelope with nothing in it
		r.ContentType, r.Bytes = "", 0
	case strings.Contains(kind, "html"):
		r.Note = "The answer is a web page, which is not shown."
	case isText && utf8.Valid(a.Body) && filter.Personal:
		r.answer = contracts.Quote(string(a.Body))
		r.Result = filter.Filter(r.answer)
	case isText && utf8.Valid(a.Body):
		r.answer, r.Result = contracts.Quote(string(a.Body)), contracts.Quote(redact.Text(string(a.Body)))
	default:
		r.Note = "The answer is a file, which is not shown."
	}
}

// size returns the length of the longer of the result's two forms.
func (r *result) size() int {
	text, _ := json.Marshal(r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // the server reports a failure
	if r.traced {
		text = inert.QuoteBigIntegers(text)
	}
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
	var steps []string
	if c.Effect != contracts.Read {
		steps = append(steps, "Do not repeat the call to see more: read the state back.")
	} else if c.Args.Field("query") != nil || c.Args.Field("body") != nil {
		steps = append(steps, "Use the arguments to ask for less or for the next page.")
	}
	raise := raisingLimit(p, whole)
	switch {
	case raise == "":
		steps = append(steps, "The whole answer is longer than clients take.")
	case whole <= cut.ClientLimit:
		steps = append(steps, "For the whole answer, the person can run: "+raise)
	default:
		steps = append(steps, "For more of the answer, the person can run: "+raise)
	}
	return strings.Join(steps, " ")
}

// raisingLimit returns the command that lets a result of size bytes through, or as much
// of it as clients take. It returns "" if the limit is that high already.
func raisingLimit(p *pack.Pack, size int) string {
	limit := min((size/10000+1)*10000, cut.ClientLimit)
	if limit <= maxResult(p) {
		return ""
	}
	return p.Command("config", pack.SettingMaxResult, strconv.Itoa(limit))
}
