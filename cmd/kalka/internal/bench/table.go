package main

import (
	"fmt"
	"io"
	"time"
)

// noTarget marks a figure that is shown only to explain the others.
const noTarget = 0

// A table prints figures as they come, and remembers if one missed its target.
type table struct {
	out    io.Writer
	missed bool
}

func (t *table) heading(format string, args ...any) { fmt.Fprintf(t.out, "\n"+format+"\n", args...) }

// row prints a figure that should be at most limit.
func (t *table) row(what string, got, limit float64, unit, detail string) {
	verdict := ""
	if limit != noTarget {
		verdict = "ok"
		if !(got <= limit) { // also if it is not a number
			verdict, t.missed = "MISSED", true
		}
		verdict = fmt.Sprintf("%-6s at most %g%s", verdict, limit, unit)
	}
	fmt.Fprintf(t.out, "  %-50s %6.2f%-4s  %-22s %s\n", what, got, unit, verdict, detail)
}

func (t *table) ratio(what string, got, yardstick time.Duration, limit float64) {
	t.row(what, float64(got)/float64(yardstick), limit, "x", short(got)+" / "+short(yardstick))
}

func (t *table) memory(what string, bytes int64, limitMiB float64) {
	t.row(what, float64(bytes)/(1<<20), limitMiB, " MiB", "")
}

// short rounds d to three digits.
func short(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}
