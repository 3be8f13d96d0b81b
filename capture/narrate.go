package capture

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact"
)

// A narrator tells the person what a run is doing, each thing once.
type narrator struct {
	out        io.Writer
	steps      []pack.WalkStep
	onStep     func(int)
	unattended bool

	mu   sync.Mutex
	said map[string]bool
	done []bool // by step
	at   int    // the step that the person is on
}

// maxSaid bounds what is remembered, and so printed, in a run.
const maxSaid = 20_000

func newNarrator(o RunOptions) *narrator {
	n := &narrator{out: o.Narrate, onStep: o.Step, unattended: o.Unattended, said: map[string]bool{}}
	if n.out == nil {
		n.out = io.Discard
	}
	if o.Walk != nil {
		n.steps, n.done = o.Walk.Steps, make([]bool, len(o.Walk.Steps))
	}
	return n
}

func (n *narrator) once(line string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.say(line, line)
}

// say prints a line unless one with this key has been printed.
func (n *narrator) say(key, line string) {
	if !n.said[key] && len(n.said) < maxSaid {
		n.said[key] = true
		fmt.Fprintln(n.out, line)
	}
}

func (n *narrator) begin() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.steps) > 0 {
		fmt.Fprintln(n.out, "Do these in the browser. A step ticks itself, or press Enter here when it is done.")
		for i := range n.steps {
			fmt.Fprintln(n.out, n.step(i))
		}
	}
}

func (n *narrator) step(i int) string {
	box := "[ ]"
	if n.done[i] {
		box = "[x]"
	}
	return fmt.Sprintf("%s %d. %s", box, i+1, redact.Clean(n.steps[i].Do, 300))
}

// tick marks a step done, and moves the person on if they were not yet past it.
func (n *narrator) tick(i int) {
	n.done[i] = true
	fmt.Fprintln(n.out, n.step(i))
	if i != n.at {
		return
	}
	for n.at < len(n.steps) && n.done[n.at] {
		n.at++
	}
	if n.at == len(n.steps) {
		fmt.Fprintln(n.out, "The walk is done: close the window, or press Ctrl-C.")
		return
	}
	fmt.Fprintln(n.out, n.step(n.at))
	if n.onStep != nil {
		n.onStep(n.at)
	}
}

func (n *narrator) imported(done *pack.Imported) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, route := range done.New {
		n.say(route.String(), "route    "+route.String())
	}
	for _, f := range done.Held {
		n.say(f.Operation+f.Key(), "drift    "+f.String())
	}
	for i, step := range n.steps {
		missing := func(operation string) bool { return !slices.Contains(done.Shown, operation) }
		if !n.done[i] && len(step.Reveals) > 0 && !slices.ContainsFunc(step.Reveals, missing) {
			n.tick(i)
		}
	}
}

func (n *narrator) held(h Hold) {
	why := "a " + h.Kind.String() + ", held back while rehearsing"
	if h.mayRead() {
		why += "; it looks like a read, but no accepted contract says so"
	}
	if h.mayPay() {
		why += "; it is named like a payment, and may spend real money"
	}
	switch {
	case h.Kind == HeldMoney:
		why = "a money route, which is never forwarded"
	case h.Kind == HeldFault:
		why = "the guard could not judge it, so it was blocked"
	case n.unattended || h.ID == 0:
		why += "; to let it through, list it under capture in pack.json, or pass --rehearse=false"
	default:
		why += fmt.Sprintf("; to let it through, type %d and Enter", h.ID)
	}
	n.once(fmt.Sprintf("held     %s: %s", h.What, why))
}

func (n *narrator) command(line string, g *Guard) {
	line = strings.TrimSpace(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(line)), "allow"))
	id, err := strconv.Atoi(line)
	var reply string
	switch {
	case line == "":
	case err != nil:
		reply = "Type the number of a held write or host to let it through, or Ctrl-C to finish."
	default:
		if h, err := g.Allow(id); err != nil {
			reply = "refused  " + err.Error()
		} else {
			reply = "allowed  " + h.What + ": try it again in the browser"
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if reply != "" {
		fmt.Fprintln(n.out, reply)
	} else if n.at < len(n.steps) {
		n.tick(n.at)
	}
}
