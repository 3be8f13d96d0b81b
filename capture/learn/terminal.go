package learn

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// Terminal returns the Teacher that asks a person. It shows values, cleaned of
// control characters, and never a credential. Enter takes the proposal or, if
// there is none, teaches nothing; a money request needs a typed yes. "q" or the
// end of the input stops, and keeps the operations that are complete.
func Terminal(in *bufio.Reader, out io.Writer) Teacher { return &terminal{in: in, out: out} }

type terminal struct {
	in  *bufio.Reader
	out io.Writer
	// reading delivers the line of a read that outlived its question.
	reading chan typed
}

type typed struct {
	text string
	err  error
}

// firstChoices is how many choices are listed until the person asks for more.
const firstChoices = 5

var errSkipped = skip("it was skipped")

func (t *terminal) check(*pack.Pack) error                       { return nil }
func (t *terminal) moves(*contracts.Contract, []*candidate) bool { return false }
func (t *terminal) marks(*request) (map[*node]mark, error)       { return nil, nil }
func (t *terminal) bindings(string) []string                     { return nil }

func (t *terminal) say(text string) {
	if rest, ok := strings.CutPrefix(text, "\n"); ok {
		fmt.Fprintln(t.out)
		text = rest
	}
	body := strings.TrimLeft(text, " ")
	fmt.Fprintln(t.out, text[:len(text)-len(body)]+redact.Clean(body, 1000))
}

// ask returns a line, which is "" for Enter.
func (t *terminal) ask(ctx context.Context, prompt string) (string, error) {
	fmt.Fprintf(t.out, "  %s > ", redact.Clean(prompt, 1000))
	if t.reading == nil {
		t.reading = make(chan typed, 1)
		go func(reading chan<- typed) {
			text, err := t.in.ReadString('\n')
			reading <- typed{strings.TrimSpace(text), err}
		}(t.reading)
	}
	var line typed
	select {
	case line = <-t.reading:
		t.reading = nil
	case <-ctx.Done():
		line.err = ctx.Err()
	}
	switch word := strings.ToLower(line.text); {
	case word == "q", word == "quit", word == "" && line.err != nil:
		fmt.Fprintln(t.out)
		return "", errStop
	case word == "s", word == "skip":
		return "", errSkipped
	}
	return line.text, nil
}

// insist is ask where Enter would lose the operation, so it takes two.
func (t *terminal) insist(ctx context.Context, prompt, hint string) (string, error) {
	text, err := t.ask(ctx, prompt)
	if text == "" && err == nil {
		t.say("  " + hint + " Enter again skips this operation.")
		if text, err = t.ask(ctx, prompt); text == "" && err == nil {
			err = errSkipped
		}
	}
	return text, err
}

// A menu is a question with numbered choices.
type menu struct {
	choices  []string
	proposed bool   // Enter takes the first
	none     string // the letter and the words of the answer "none of them", if it is allowed
	paths    []string
}

// choose returns the index of a choice, or -1 for none of them.
func (t *terminal) choose(ctx context.Context, m menu) (int, error) {
	list := func(from, to int) int {
		for i := from; i < min(to, len(m.choices)); i++ {
			t.say(fmt.Sprintf("  %3d. %s", i+1, m.choices[i]))
		}
		return min(to, len(m.choices))
	}
	listed := list(0, firstChoices)
	for {
		keys := []string{"Enter: skip"}
		if m.proposed {
			keys = []string{"Enter: 1", "s: skip"}
		}
		if listed > 0 {
			keys = append(keys, "a number")
		}
		if listed < len(m.choices) {
			keys = append(keys, fmt.Sprintf("m: %d more", len(m.choices)-listed))
		}
		if m.none != "" {
			keys = append(keys, m.none)
		}
		text, err := t.ask(ctx, "["+strings.Join(append(keys, "q: stop"), ", ")+"]")
		switch n, _ := strconv.Atoi(text); {
		case err != nil:
			return 0, err
		case text == "" && !m.proposed:
			return 0, errSkipped
		case text == "":
			return 0, nil
		case n >= 1 && n <= len(m.choices):
			return n - 1, nil
		case slices.Contains(m.paths, text):
			return slices.Index(m.paths, text), nil
		case m.none != "" && strings.EqualFold(text, m.none[:1]):
			return -1, nil
		case strings.EqualFold(text, "m"):
			listed = list(listed, len(m.choices))
		default:
			t.say("  That is not one of the choices.")
		}
	}
}

func (t *terminal) route(ctx context.Context, q *routeQuestion) (*candidate, error) {
	m := menu{proposed: q.proposed, none: "a: absent from my account"}
	for _, c := range q.candidates {
		text := c.route.String()
		if c.newest().Withheld {
			text += " (held back)"
		}
		if c.taken != "" {
			text += " (this is " + c.taken + ")"
		}
		m.choices = append(m.choices, strings.TrimSpace(text+"  "+c.shown))
	}
	if len(m.choices) == 0 {
		t.say("  No request in this traffic could be it.")
	} else {
		t.say("  Which request is it?")
	}
	i, err := t.choose(ctx, m)
	if err != nil || i < 0 {
		return nil, err
	}
	return q.candidates[i], nil
}

var markLetters = map[string]string{"c": "constant", "v": "secret", "o": "omit", "u": "uuid", "n": "now"}

func (t *terminal) value(ctx context.Context, q *valueQuestion) (mark, error) {
	r := q.request
	t.say(fmt.Sprintf("  %s = %s (%s)", q.leaf.key(), q.shown, q.why))
	if r.isWeighty(q.proposal) {
		t.say("  This is an amount or a recipient: check it against the page, units included.")
	}
	args := slices.DeleteFunc(slices.Clone(r.args), func(a argument) bool { return !a.fits(q.leaf) })
	var keys []string
	for i, arg := range args {
		keys = append(keys, fmt.Sprintf("%d: {%s}", i+1, arg.name))
	}
	for _, key := range []string{"c: constant", "v: secret", "o: omit", "u: uuid", "n: now"} {
		if _, err := r.parseMark(q.leaf, markLetters[key[:1]]); err == nil {
			keys = append(keys, key)
		}
	}
	prompt := strings.Join(append(keys, "s: skip", "q: stop"), ", ") + "]"
	for {
		var text string
		var err error
		if q.proposal.kind == "" {
			text, err = t.insist(ctx, "["+prompt, "Only you can say what this is.")
		} else {
			text, err = t.ask(ctx, fmt.Sprintf("[Enter: %s, %s", q.proposal, prompt))
		}
		if err != nil || text == "" {
			return q.proposal, err
		}
		if n, _ := strconv.Atoi(text); n >= 1 && n <= len(args) {
			text = args[n-1].name
		}
		if _, ok := findArgument(r.args, text); ok {
			text = "{" + text + "}"
		} else if word := markLetters[strings.ToLower(text)]; word != "" {
			text = word
		}
		m, err := r.parseMark(q.leaf, text)
		if err == nil {
			return m, nil
		}
		t.say(fmt.Sprintf("  No: %v.", err))
	}
}

func (t *terminal) unplaced(ctx context.Context, q *unplacedQuestion) (*node, error) {
	t.say(fmt.Sprintf("  The required argument %s would be sent nowhere. Which value is it?", q.arg.name))
	m := menu{none: "n: none, the site does not send it"}
	for _, leaf := range q.leaves {
		m.choices = append(m.choices, leaf.key()+" = "+q.request.private.show(leaf.at, leaf.value()))
		m.paths = append(m.paths, leaf.key())
	}
	i, err := t.choose(ctx, m)
	if err != nil || i < 0 {
		return nil, err
	}
	return q.leaves[i], nil
}

func (t *terminal) field(ctx context.Context, q *fieldQuestion) (*answerPath, error) {
	u := q.use
	name := u.Field.String()
	if slices.Equal(u.Field, fixtures.Path{}) {
		name = "the result"
	}
	t.say(fmt.Sprintf("  Where is %s, %s? (%s)", name, describeType(u.Type, u.Type.Optional), q.why))
	m := menu{proposed: q.proposed}
	if u.Type.Optional {
		m.none = "a: absent from my account"
	}
	for _, p := range q.places {
		m.choices, m.paths = append(m.choices, p.at.String()+" = "+p.shown), append(m.paths, p.at.String())
	}
	if len(q.places) == 0 {
		t.say("  Nothing in the answer fits.")
	} else if q.weighty {
		t.say("  This is an amount or a recipient: check it against the page, units included.")
	}
	i, err := t.choose(ctx, m)
	if err != nil || i < 0 {
		return nil, err
	}
	return q.places[i], nil
}

func (t *terminal) confirm(ctx context.Context, q *confirmQuestion) error {
	t.say("  " + q.operation + " moves money. Nothing is sent now; when you pay, kalka will send:")
	for _, line := range q.lines {
		t.say("    " + line)
	}
	for {
		text, err := t.insist(ctx, "Is that right? [yes, no, q: stop]", "A money request needs a typed yes.")
		switch word := strings.ToLower(text); {
		case err != nil, word == "y", word == "yes":
			return err
		case word == "n", word == "no":
			return skip("it was not confirmed")
		}
	}
}
