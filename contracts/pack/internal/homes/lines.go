package homes

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// A line is one event of a journal or a log.
type line struct {
	text           string
	time           time.Time
	attempt, state string // in a journal
}

// mergeLines returns the lines of two journals or logs, in the order of time. What
// both have, as after a copy, is taken once. A line that is damaged is kept as it is.
func mergeLines(first, second []byte) []byte {
	ours, theirs := linesOf(first), linesOf(second)
	onlyTheirs := without(theirs, ours)
	lines := slices.Concat(ours, onlyTheirs, graverEndings(without(ours, theirs), onlyTheirs))
	slices.SortStableFunc(lines, func(a, b line) int { return a.time.Compare(b.time) })
	var merged []byte
	for _, l := range lines {
		merged = append(append(merged, l.text...), '\n')
	}
	return merged
}

// without returns the lines that are left when each of others has taken one like it away.
func without(lines, others []line) (left []line) {
	count := map[string]int{}
	for _, l := range others {
		count[l.text]++
	}
	for _, l := range lines {
		count[l.text]--
		if count[l.text] < 0 {
			left = append(left, l)
		}
	}
	return left
}

// graverEndings is for the attempts that went on in both copies of a journal, and takes
// the lines that each has alone. Whoever wrote the later ending had not seen the earlier.
// So if the earlier is the graver, it is returned to be written again after it.
func graverEndings(ours, theirs []line) (again []line) {
	ourLast, theirLast := lastLines(ours), lastLines(theirs)
	for _, attempt := range slices.Sorted(maps.Keys(ourLast)) {
		earlier := ourLast[attempt]
		later, inBoth := theirLast[attempt]
		if !inBoth || attempt == "" {
			continue
		}
		if later.time.Before(earlier.time) {
			earlier, later = later, earlier
		}
		if gravity(earlier.state) > gravity(later.state) {
			earlier.time = later.time
			again = append(again, earlier)
		}
	}
	return again
}

func lastLines(lines []line) map[string]line {
	last := map[string]line{}
	for _, l := range lines {
		last[l.attempt] = l
	}
	return last
}

// gravity orders the states of an attempt: paid, then those that are open, then those in which no money has gone.
func gravity(state string) int {
	switch state {
	case "paid":
		return 2
	case "failed", "cancelled":
		return 0
	}
	return 1
}

// linesOf dates each line. An attempt is in the state of its last line, so that
// stays last even if the clock was put back in between.
func linesOf(data []byte) []line {
	var (
		lines    []line
		previous time.Time
	)
	latest := map[string]time.Time{} // by attempt
	for text := range bytes.Lines(data) {
		text = bytes.TrimFunc(text, func(r rune) bool { return r <= ' ' })
		if len(text) == 0 {
			continue
		}
		var head struct {
			Attempt string    `json:"attempt"`
			Time    time.Time `json:"time"`
			State   string    `json:"state"`
		}
		if json.Unmarshal(text, &head) != nil {
			head.Time = previous
		}
		if head.Time.After(latest[head.Attempt]) {
			latest[head.Attempt] = head.Time
		}
		previous = latest[head.Attempt]
		lines = append(lines, line{text: string(text), time: previous, attempt: head.Attempt, state: head.State})
	}
	return lines
}
