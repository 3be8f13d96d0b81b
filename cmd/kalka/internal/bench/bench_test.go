package main

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"gotest.tools/v3/assert"
)

func TestOnlyAFigureWithinItsTargetPasses(t *testing.T) {
	for _, c := range []struct {
		got, limit float64
		missed     bool
	}{{4, 4, false}, {4.01, 4, true}, {math.NaN(), 4, true}, {99, noTarget, false}} {
		var out strings.Builder
		results := table{out: &out}
		results.row("import", c.got, c.limit, "x", "")
		assert.Equal(t, results.missed, c.missed)
		assert.Equal(t, strings.Contains(out.String(), "MISSED"), c.missed)
	}
}

func TestCompeteKeepsTheLeastTimeAndTheMostMemory(t *testing.T) {
	runs := []cost{{3 * time.Second, time.Second, 1}, {2 * time.Second, 4 * time.Second, 9}, {5 * time.Second, 5 * time.Second, 2}}
	best, err := compete(len(runs), func() (c cost, _ error) {
		c, runs = runs[0], runs[1:]
		return c, nil
	})
	assert.NilError(t, err)
	assert.Equal(t, best[0], cost{2 * time.Second, time.Second, 9})
}

func TestParseResults(t *testing.T) {
	got := parseResults("goos: linux\nBenchmarkCPU/length \t 3000\t 1.5 capture/martian\t 140 martian-cpu-µs/op\nPASS\n", "CPU")
	want := []result{{"length", map[string]float64{"capture/martian": 1.5, "martian-cpu-µs/op": 140}}}
	assert.DeepEqual(t, got, want, cmp.AllowUnexported(result{}))
}
