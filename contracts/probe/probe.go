// Package probe checks a pack against the live service, with reads alone.
package probe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// A Result is how one probe went. It holds no value of the answer.
type Result struct {
	Operation string
	Err       error // nil if it passed
	// Items counts the longest list at the top of the result, or is -1 if there is none.
	Items int
	// Skipped says that the probe is optional, and failed without drift.
	Skipped bool
}

// Problem words Err on one line. It leaves out what the service said, since a
// report may end up in a CI log.
func (r Result) Problem() string {
	failure, ok := errors.AsType[*upstream.Error](r.Err)
	if !ok {
		return fmt.Sprint(r.Err)
	}
	text := fmt.Sprintf("%s: %s", failure.Code, failure.Message)
	for _, f := range failure.Findings {
		text += " " + f.String() + "."
	}
	if len(failure.Next) > 0 {
		text += " Next: " + failure.Next[0]
	}
	return text
}

// A Run is what a round of probes showed.
type Run struct {
	Results []Result
	Verdict *contracts.Verdict
}

// Options configures a round of probes.
type Options struct {
	// Upstream configures the client. Credentials may always come from the environment.
	Upstream upstream.Options
	// Query fills in {$query}.
	Query string
}

// All makes the pack's probes in order or, if it lists none, the reads that need no
// argument and those whose ids an earlier one lists. What they find is kept in
// the home, like the findings of any call.
func All(ctx context.Context, p *pack.Pack, o Options) (*Run, error) {
	probes := p.Manifest.Probes
	for _, pr := range probes {
		if c := p.Contract(pr.Operation); c == nil || c.Effect != contracts.Read {
			return nil, fmt.Errorf("the probe %q is not a read of this pack, so nothing was sent: correct probes in pack.json", pr.Operation)
		}
	}
	config, err := p.Config()
	if err != nil {
		return nil, err
	}
	run := &Run{Verdict: &contracts.Verdict{}}
	opts := o.Upstream
	opts.Environment, opts.EnvironmentProxy = true, true
	opts.Inspect = func(e *har.Exchange, ch *contracts.Checked) {
		run.Verdict.Checked = append(run.Verdict.Checked, ch)
		if o.Upstream.Inspect != nil {
			o.Upstream.Inspect(e, ch)
		}
	}
	client, err := upstream.New(p, opts)
	if err != nil {
		return nil, err
	}
	if probes == nil {
		probes = suggest(ctx, p, client)
	}
	r := &resolver{config: config, query: o.Query, results: map[string]jsontext.Value{}}
	for _, pr := range probes {
		result := r.probe(upstream.Scope(ctx, contracts.Read), client, pr)
		failure, called := errors.AsType[*upstream.Error](result.Err)
		result.Skipped = pr.Optional && result.Err != nil && (!called || failure.Code != upstream.ContractDrift)
		run.Results = append(run.Results, result)
	}
	return run, ctx.Err()
}

// A resolver fills in the arguments of probes.
type resolver struct {
	config  *pack.Config
	query   string
	results map[string]jsontext.Value
}

func (r *resolver) probe(ctx context.Context, client *upstream.Client, pr pack.Probe) Result {
	args, err := r.fill(pr.Args)
	if err != nil {
		return Result{Operation: pr.Operation, Err: err, Items: -1}
	}
	answer, err := client.Do(ctx, pr.Operation, args)
	if failure, ok := errors.AsType[*upstream.Error](err); ok {
		answer = failure.Answer // its intact fields can still feed later probes
	}
	if answer == nil {
		return Result{Operation: pr.Operation, Err: err, Items: -1}
	}
	r.results[pr.Operation] = answer.Result
	return Result{Operation: pr.Operation, Err: err, Items: longestList(answer.Result)}
}

var referencePattern = lazyregexp.New(`^\{(?:\$(env|config|days_ago)\.([\w.]+)|\$(query)|(\w+):([^|]+))(?:\|(.*))?\}$`)

func (r *resolver) fill(args jsontext.Value) (jsontext.Value, error) {
	if kind := args.Kind(); kind == '{' || kind == '[' {
		out := contracts.NewComposite(kind)
		for name, member := range fixtures.Members(args) {
			filled, err := r.fill(member)
			if err != nil {
				return nil, err
			}
			out.Add(name, filled)
		}
		return out.Value(), nil
	}
	m := referencePattern.FindStringSubmatch(fixtures.Text(args))
	if m == nil {
		return args, nil
	}
	var value, missing string
	switch source, name, operation := m[1]+m[3], m[2], m[4]; source {
	case "env":
		value, missing = os.Getenv(name), "the environment variable "+name+" is not set"
	case "config":
		value, missing = r.config.String(name), "the setting "+name+" is not set"
	case "days_ago":
		days, err := strconv.Atoi(name)
		if err != nil {
			return nil, fmt.Errorf("%s needs a number of days, as in {$days_ago.30}", m[0])
		}
		return strconv.AppendInt(nil, time.Now().AddDate(0, 0, -days).UnixMilli(), 10), nil
	case "query":
		value, missing = r.query, "it needs a query"
	default:
		at, err := fixtures.ParsePath(m[5])
		if err != nil {
			return nil, err
		}
		for v := range at.Select(r.results[operation]) {
			if fixtures.Text(v) != "" {
				return v, nil
			}
		}
		missing = operation + " gave no " + at.String() + " to call it with"
	}
	if value == "" && !strings.Contains(m[0], "|") {
		return nil, errors.New("not sent: " + missing)
	} else if value == "" {
		value = m[6]
	}
	return contracts.Quote(value), nil
}

func longestList(result jsontext.Value) int {
	candidates := []jsontext.Value{result}
	if result.Kind() == '{' {
		for _, member := range fixtures.Members(result) {
			candidates = append(candidates, member)
		}
	}
	longest := -1
	for _, list := range slices.DeleteFunc(candidates, func(v jsontext.Value) bool { return v.Kind() != '[' }) {
		n := 0
		for range fixtures.Members(list) {
			n++
		}
		longest = max(longest, n)
	}
	return longest
}
