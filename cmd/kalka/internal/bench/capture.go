package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

func (b *bench) measureCapture() error {
	results, err := proxyBenchmarks("CPU", strconv.Itoa(2000*b.runs)+"x")
	if err != nil {
		return err
	}
	b.heading("HTTPS keep-alive requests with 10 KB JSON answers (CPU time against a bare martian proxy)")
	for _, r := range results {
		detail := fmt.Sprintf("martian takes %.0fµs", r.metrics["martian-cpu-µs/op"])
		b.row("capture, "+r.name, r.metrics["capture/martian"], 1.5, "x", detail)
		b.row("its proxy and guard alone", r.metrics["relay/martian"], noTarget, "x", "")
	}
	if !b.large {
		return nil
	}
	if results, err = proxyBenchmarks("Heap", "1x"); err != nil {
		return err
	}
	b.heading("Growth of the capture's live heap")
	for _, r := range results {
		before, after := r.metrics["MB-before"], r.metrics["MB-after"]
		b.row(r.name, after-before, 1, " MiB", fmt.Sprintf("from %.1f MiB, with a peak of %.0f MiB", before, r.metrics["MB-peak"]))
	}
	return nil
}

// A result is one line of go test -bench.
type result struct {
	name    string // of the sub-benchmark
	metrics map[string]float64
}

// proxyBenchmarks runs a benchmark that lives beside the proxy.
func proxyBenchmarks(name, times string) ([]result, error) {
	out, err := output(exec.Command("go", "test", module+"/capture/internal/bench", "-run", "^$", "-bench", name, "-benchtime", times, "-cpu", "1"))
	if err != nil {
		return nil, err
	}
	results := parseResults(out, name)
	if len(results) == 0 {
		return nil, fmt.Errorf("the benchmark %s gave no result:\n%s", name, out)
	}
	return results, nil
}

func parseResults(out, benchmark string) []result {
	var results []result
	for line := range strings.Lines(out) {
		rest, ok := strings.CutPrefix(line, "Benchmark"+benchmark+"/")
		fields := strings.Fields(rest) // a name, a count, then each value and its unit
		if !ok || len(fields) < 4 {
			continue
		}
		r := result{fields[0], map[string]float64{}}
		for i := 2; i+1 < len(fields); i += 2 {
			if value, err := strconv.ParseFloat(fields[i], 64); err == nil {
				r.metrics[fields[i+1]] = value
			}
		}
		results = append(results, r)
	}
	return results
}
