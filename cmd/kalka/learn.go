package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/cmd/kalka/internal/terminal"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/har"
)

// learning holds --learn and its companions. Without --learn its methods do nothing.
type learning struct {
	on            bool
	answers, walk string

	learner *learn.Learner
	script  learn.Teacher
}

func (l *learning) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&l.on, "learn", false, "fill in unknown or drifted variants from this traffic, asking where it must")
	cmd.Flags().StringVar(&l.answers, "answers", "", "answer --learn's questions from this `file`")
	cmd.Flags().StringVar(&l.walk, "walk", "", "the `name` of the pack's walk that the traffic follows")
}

// start checks the flags, before any traffic is taken.
func (l *learning) start(p *pack.Pack, hosts ...string) (err error) {
	if l.walk != "" && p.Manifest.Walk(l.walk) == nil {
		return fmt.Errorf("the pack has no walk %q; it has %s", l.walk, cmp.Or(strings.Join(walksOf(p), ", "), "none"))
	}
	if l.answers != "" {
		l.on = true
		if l.script, err = learn.Script(l.answers); err != nil {
			return err
		}
	}
	if l.on {
		l.learner = learn.New(p, p.Manifest.Walk(l.walk), hosts...)
	}
	if l.script != nil {
		return l.learner.Check(l.script)
	}
	return nil
}

func (l *learning) add(e *har.Exchange) {
	if l.on {
		l.learner.Add(e)
	}
}

func (l *learning) step(index int) {
	if l.on {
		l.learner.Step(index)
	}
}

// finish asks its questions on stderr and reads answers from in, if that is not
// nil. It says on out what was learned.
func (l *learning) finish(ctx context.Context, cmd *cobra.Command, in io.Reader, out io.Writer) error {
	if !l.on {
		return nil
	}
	teacher := l.script
	switch {
	case teacher != nil:
	case in != nil:
		teacher = learn.Terminal(bufio.NewReader(in), cmd.ErrOrStderr())
	default:
		teacher = learn.Unattended()
	}
	result, err := l.learner.Learn(ctx, teacher)
	fmt.Fprintln(out)
	for _, e := range result.Edits {
		fmt.Fprint(out, report.Edit(e))
	}
	for _, open := range result.Left {
		fmt.Fprintf(out, "open     %s\n", open)
	}
	fmt.Fprintf(out, "Learned %s; %d still open.\n", report.Count(len(result.Edits), "operation"), len(result.Left))
	return err
}

// person returns standard input if a person is at it, and otherwise nil.
func person(cmd *cobra.Command) io.Reader {
	if terminal.IsTyped(cmd.InOrStdin()) {
		return cmd.InOrStdin()
	}
	return nil
}
