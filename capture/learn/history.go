package learn

import (
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A History is how one object, such as a cart, changed while the traffic was made.
type History struct {
	// States are the calls whose answers show the object, and Writes those that
	// changed it, both in order. A write that answers with the object is in both.
	States, Writes []*Call
}

// Texts returns what each state holds at a place.
func (h History) Texts(at fixtures.Path) []string {
	texts := make([]string, len(h.States))
	for i, state := range h.States {
		texts[i] = fixtures.Text(at.First(state.Answer))
	}
	return texts
}

// Echo returns the place at which a read of the object shows what writes have sent
// at a place, or nil. The place must hold the last such value. It must also have
// changed with a write or be named alike, since a short value turns up by chance.
func (h History) Echo(read *Call, writes []*Call, sent fixtures.Path, name string) fixtures.Path {
	var best fixtures.Path
	var bestScore float64
	for _, v := range Values(read.Answer) {
		var score float64
		var last string
		for _, write := range writes {
			i := slices.IndexFunc(write.Sent, func(s Value) bool { return s.Text != "" && slices.Equal(s.Place, sent) })
			if i < 0 || !write.Passed() {
				continue
			}
			last = write.Sent[i].Text
			if before, after, ok := h.around(write, v.Place); ok && before != last && after == last {
				score += 2
			}
		}
		score += max(alike(name, v.Place), alike(sent.Name(), v.Place))
		if isDistinctive(last) {
			score += likely
		}
		if last != "" && v.Text == last && score >= likely && score > bestScore {
			best, bestScore = v.Place, score
		}
	}
	return best
}

// around returns what a place held before a write, and once it was made.
func (h History) around(write *Call, at fixtures.Path) (before, after string, ok bool) {
	i := slices.IndexFunc(h.States, func(state *Call) bool { return !write.After(state) })
	if i < 1 {
		return "", "", false
	}
	texts := h.Texts(at)
	return texts[i-1], texts[i], true
}

// Version returns the place in a read of the object that changes with the writes and
// only with them, or nil. That rules out a sum, which most writes leave alone, and a
// clock, which moves between two reads.
func (h History) Version(read *Call) fixtures.Path {
	var best fixtures.Path
	var bestScore float64
	for _, v := range Values(read.Answer) {
		moved, missed, still, drifted := h.changes(v.Place)
		named := alike("version", v.Place)
		// A write that sets what was already so need not move it.
		follows := moved >= 2 && moved >= 3*missed
		if !follows || drifted > 0 || still == 0 && named < likely {
			continue
		}
		score := float64(moved) + named
		if fixtures.FormatOf(v.Text) == fixtures.DateTime {
			score -= likely // two writes can share a second
		}
		if score > bestScore {
			best, bestScore = v.Place, score
		}
	}
	return best
}

// changes counts the steps from one state to the next: those with a write, at which
// a place moved or missed it, and those with none, at which it stayed still or drifted.
func (h History) changes(at fixtures.Path) (moved, missed, still, drifted int) {
	texts := h.Texts(at)
	for i := 1; i < len(texts); i++ {
		written := slices.ContainsFunc(h.Writes, func(w *Call) bool { return w.After(h.States[i-1]) && !w.After(h.States[i]) })
		switch same := texts[i] == texts[i-1]; {
		case written && same:
			missed++
		case written:
			moved++
		case same:
			still++
		default:
			drifted++
		}
	}
	return moved, missed, still, drifted
}
