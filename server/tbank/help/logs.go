package help

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type logs struct{ *server.Log }

var errOff = server.Errorf("LOG_OFF", "Nothing is logged, because TBANK_TRACE is 0. That does not mean that nothing has happened.")

type diagnosticsArgs struct {
	Limit int `json:"limit" default:"40" about:"Of each list; 0 for all"`
}

type event struct {
	Time    string            `json:"time"`
	Tool    string            `json:"tool"`
	Step    string            `json:"step"`
	Details map[string]string `json:"details,omitempty"`
}

type request struct {
	Time      string `json:"time"`
	Operation string `json:"operation"`
	Status    int    `json:"status,omitzero"`
	Millis    int64  `json:"ms"`
	Result    string `json:"result"`
	Blame     string `json:"blame"`
}

type diagnostics struct {
	TotalEvents   int       `json:"total_events"`
	TotalRequests int       `json:"total_requests"`
	More          string    `json:"more,omitzero"`
	Events        []event   `json:"events"`
	Requests      []request `json:"requests"`
}

func (l logs) diagnostics(_ context.Context, a diagnosticsArgs) (diagnostics, error) {
	if l.Log == nil {
		return diagnostics{}, errOff
	}
	records, _, err := l.Events(0)
	if err != nil {
		return diagnostics{}, err
	}
	steps := slices.DeleteFunc(records, func(r server.EventRecord) bool { return r.Step == "" })
	calls, total, err := l.Calls(a.Limit)
	out := diagnostics{TotalEvents: len(steps), TotalRequests: total}
	for _, r := range last(steps, a.Limit) {
		out.Events = append(out.Events, event{bank.Time(r.Time), r.Tool, r.Step, r.Details})
	}
	for _, c := range calls {
		out.Requests = append(out.Requests, request{bank.Time(c.Time), c.Operation, c.Status, c.Millis, cmp.Or(string(c.Code), "OK"), bank.Blame(c.Status, c.Code != "")})
	}
	if len(out.Events) < out.TotalEvents || len(out.Requests) < total {
		out.More = "Only the latest are shown: a larger limit shows more."
	}
	return out, err
}

// last returns the last n items, or all if n is 0.
func last[T any](items []T, n int) []T {
	if n == 0 {
		return items
	}
	return items[max(0, len(items)-n):]
}

type reportArgs struct {
	Runs int `json:"runs,omitzero" about:"The last starts of the server; 0 for all"`
	Top  int `json:"top" default:"6" min:"1" max:"100" about:"Entries in each ranking"`
}

type count struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

type toolReport struct {
	Tool      string  `json:"tool"`
	Calls     int     `json:"calls"`
	Errors    int     `json:"errors"`
	Median    int64   `json:"p50_ms"`
	Slow      int64   `json:"p95_ms"`
	MeanBytes int     `json:"mean_bytes"`
	Outcomes  []count `json:"outcomes"`
}

type report struct {
	Runs        int          `json:"runs"`
	Calls       int          `json:"calls"`
	Tools       []toolReport `json:"tools"`
	Repeats     []count      `json:"repeats"`
	Transitions []count      `json:"transitions"`
	Openers     []count      `json:"opening_tools"`
}

func (l logs) report(_ context.Context, a reportArgs) (report, error) {
	if l.Log == nil {
		return report{}, errOff
	}
	records, _, err := l.Events(0)
	var runs []string
	byRun := map[string][]server.EventRecord{}
	for _, r := range records {
		if r.Step != "" {
			continue
		}
		if byRun[r.Run] == nil {
			runs = append(runs, r.Run)
		}
		byRun[r.Run] = append(byRun[r.Run], r)
	}
	runs = last(runs, a.Runs)
	out := report{Runs: len(runs)}
	byTool := map[string][]server.EventRecord{}
	repeats, transitions, openers := map[string]int{}, map[string]int{}, map[string]int{}
	for _, run := range runs {
		for i, r := range byRun[run] {
			out.Calls++
			byTool[r.Tool] = append(byTool[r.Tool], r)
			if r.Repeat {
				repeats[r.Tool]++
			}
			if i == 0 {
				openers[r.Tool]++
			} else {
				transitions[byRun[run][i-1].Tool+" > "+r.Tool]++
			}
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(byTool)) {
		out.Tools = append(out.Tools, summarise(byTool[tool], a.Top))
	}
	slices.SortStableFunc(out.Tools, func(x, y toolReport) int { return y.Calls - x.Calls })
	out.Repeats, out.Transitions, out.Openers = ranking(repeats, a.Top), ranking(transitions, a.Top), ranking(openers, a.Top)
	return out, err
}

// summarise takes the calls of one tool, of which there is at least one.
func summarise(calls []server.EventRecord, top int) toolReport {
	var times []int64
	var bytes int
	outcomes := map[string]int{}
	for _, c := range calls {
		times, bytes = append(times, c.Millis), bytes+c.Bytes
		outcomes[c.Code]++
	}
	slices.Sort(times)
	n := len(calls)
	percentile := func(p int) int64 { return times[(n*p+99)/100-1] }
	return toolReport{calls[0].Tool, n, n - outcomes["OK"] - outcomes["ASKED"], percentile(50), percentile(95), bytes / n, ranking(outcomes, top)}
}

func ranking(counts map[string]int, top int) []count {
	var all []count
	for name, n := range counts {
		all = append(all, count{name, n})
	}
	slices.SortFunc(all, func(x, y count) int { return cmp.Or(y.Count-x.Count, cmp.Compare(x.Name, y.Name)) })
	return all[:min(top, len(all))]
}
