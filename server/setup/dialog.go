package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server/locale"
)

// ErrStopped says that the person ended the input, or pressed Ctrl-C.
var ErrStopped = errors.New("stopped by the person")

// A Dialog talks to the person in their language.
type Dialog struct {
	Language locale.Language
	Out      io.Writer
	// Lines delivers what the person types, and is closed when the input ends.
	Lines <-chan string
	// Ask, if set, is used in place of Lines. It reads only when asked to, and so can hide what is typed.
	Ask func(ctx context.Context, prompt string, hidden bool) (string, error)
	// Live says that a person is at a terminal. What they typed before a question
	// was shown is then dropped, so that a stray key answers nothing.
	Live bool

	early []string // answers that came while a step was awaited
}

// Say shows a line.
func (d *Dialog) Say(format locale.Words, args ...any) {
	fmt.Fprintln(d.Out, d.Language.Sayf(format, args...))
}

// Heading shows a line after a blank one.
func (d *Dialog) Heading(format locale.Words, args ...any) {
	d.dropStrayKeys()
	fmt.Fprintln(d.Out, "\n"+d.Language.Sayf(format, args...))
}

func (d *Dialog) dropStrayKeys() {
	for d.Live {
		select {
		case _, open := <-d.Lines:
			if !open {
				return
			}
		default:
			return
		}
	}
}

// Keep takes a line that came while no question was asked. Unless the input is live, it answers the next one.
func (d *Dialog) Keep(line string) {
	if !d.Live {
		d.early = append(d.early, line)
	}
}

// ask reads lines until one is taken, and repeats the hint after each that is not.
func (d *Dialog) ask(ctx context.Context, hint string, take func(line string) bool) error {
	for {
		line, err := d.prompt(ctx, "("+hint+") > ")
		if err != nil || take(strings.ToLower(strings.TrimSpace(line))) {
			return err
		}
	}
}

func (d *Dialog) prompt(ctx context.Context, text string) (string, error) {
	if d.Ask != nil {
		return d.Ask(ctx, text, false)
	}
	fmt.Fprint(d.Out, text)
	line, err := d.read(ctx)
	if err != nil || !d.Live {
		fmt.Fprintln(d.Out)
	}
	return line, err
}

func (d *Dialog) read(ctx context.Context) (line string, err error) {
	if len(d.early) > 0 {
		line, d.early = d.early[0], d.early[1:]
		return line, nil
	}
	select {
	case line, open := <-d.Lines:
		if open {
			return line, nil
		}
	case <-ctx.Done():
	}
	return "", ErrStopped
}

// Confirm asks for a yes or a no, in either language. Enter is neither.
func (d *Dialog) Confirm(ctx context.Context, question locale.Words, args ...any) (yes bool, err error) {
	d.Heading(question, args...)
	err = d.ask(ctx, d.Language.Say(locale.Words{RU: "да или нет", EN: "yes or no"}), func(line string) bool {
		yes = slices.Contains([]string{"да", "д", "yes", "y"}, line)
		return yes || slices.Contains([]string{"нет", "н", "no", "n"}, line)
	})
	return yes && err == nil, err
}

// A Menu is a question with numbered choices.
type Menu struct {
	Question locale.Words
	Choices  []string
	// None, if set, is the words of the choice 0.
	None locale.Words
	// Default is the number that Enter takes. With 0, Enter takes nothing.
	Default int
	// Spells, if set, reports whether a line is another way to name a choice.
	Spells func(line string, index int) bool
}

// Choose returns the index of a choice, or -1 for none of them.
func (d *Dialog) Choose(ctx context.Context, m Menu) (index int, err error) {
	d.Heading(m.Question)
	for i, choice := range m.Choices {
		fmt.Fprintf(d.Out, "  %d. %s\n", i+1, redact.Clean(choice, 200))
	}
	lowest := 1
	if m.None != (locale.Words{}) {
		lowest = 0
		fmt.Fprintf(d.Out, "  0. %s\n", d.Language.Say(m.None))
	}
	hint := d.Language.Say(locale.Words{RU: "номер строки", EN: "the line's number"})
	if m.Default > 0 {
		hint += fmt.Sprintf("; Enter: %d", m.Default)
	}
	err = d.ask(ctx, hint, func(line string) bool {
		if line == "" {
			index = m.Default - 1
			return m.Default > 0
		}
		if n, err := strconv.Atoi(line); err == nil && n >= lowest && n <= len(m.Choices) {
			index = n - 1
			return true
		}
		for index = range m.Choices {
			if m.Spells != nil && m.Spells(line, index) {
				return true
			}
		}
		return false
	})
	return index, err
}

// Amount asks for a sum of roubles that is at least lowest. Enter takes the default, unless that is "".
func (d *Dialog) Amount(ctx context.Context, question locale.Words, lowest decimal.Decimal, byDefault string) (sum decimal.Decimal, err error) {
	d.Heading(question)
	hint := d.Language.Sayf(locale.Words{RU: "рубли, от %s", EN: "roubles, from %s"}, lowest)
	if byDefault != "" {
		hint += "; Enter: " + byDefault
	}
	err = d.ask(ctx, hint, func(line string) (ok bool) {
		if line == "" {
			line = byDefault
		}
		sum, ok = ParseRoubles(line)
		return ok && !sum.LessThan(lowest)
	})
	return sum, err
}

var typedSum = lazyregexp.New(`^(\d{1,9}|\d{1,3}(?:,\d{3}){1,2})(?:[.,](\d{1,2}))?(?:₽|р\.?|руб\.?|rub)?$`)

// ParseRoubles reads a sum as a person types it, such as "1 234,50 ₽" or "1,234.5".
func ParseRoubles(text string) (decimal.Decimal, bool) {
	m := typedSum.FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(text)), ""))
	if m == nil {
		return decimal.Zero, false
	}
	return decimal.RequireFromString(strings.ReplaceAll(m[1], ",", "") + "." + m[2] + "0"), true
}
