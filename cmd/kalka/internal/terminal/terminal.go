// Package terminal asks the person who runs a command.
package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// ErrAbandoned says that the input ended, or Ctrl-C was pressed, at a question.
var ErrAbandoned = errors.New("abandoned at a question")

// Is reports whether a reader or a writer is a terminal.
func Is(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// A Prompter asks a person or, where the input is no terminal, reads a line for each question.
type Prompter struct {
	out    io.Writer
	lines  *bufio.Reader
	editor *term.Terminal // nil if the input is no terminal
	fd     int
	echoes bool // a person types, and the window shows it all
	unsure bool // that may be so, and it has yet to be said
}

// notHidden is said before the first secret that is read from a pipe, as under ssh with no -t.
const notHidden = "The input is no terminal, so kalka cannot hide it. If you are typing, stop and run this in a terminal."

// NewPrompter returns a Prompter that reads in, and writes its prompts to out.
func NewPrompter(in io.Reader, out io.Writer) *Prompter {
	if f, ok := in.(*os.File); ok && Is(f) {
		return &Prompter{out: out, fd: int(f.Fd()), editor: term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{in, out}, "")}
	}
	return &Prompter{out: out, lines: bufio.NewReader(in), echoes: WouldEcho(in), unsure: isPipe(in)}
}

// Say shows a line.
func (t *Prompter) Say(text string) { fmt.Fprintln(t.out, text) }

// Ask shows a prompt, and returns the line that is typed. It does not echo a
// hidden one, and returns [ErrWouldEcho] where the window would.
func (t *Prompter) Ask(ctx context.Context, prompt string, hidden bool) (string, error) {
	if hidden && t.echoes {
		return "", ErrWouldEcho
	}
	if hidden && t.unsure {
		t.unsure = false
		t.Say(notHidden)
	}
	if t.editor != nil {
		// Echo is off before the prompt shows, so even the quickest paste is hidden.
		before, err := term.MakeRaw(t.fd)
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(t.fd, before) }() // it fails only if the terminal has gone
	}
	type typed struct {
		line string
		err  error
	}
	read := make(chan typed, 1)
	go func() {
		line, err := t.readLine(prompt, hidden)
		read <- typed{line, err}
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case got := <-read:
		if errors.Is(got.err, io.EOF) { // which is also Ctrl-C
			return "", ErrAbandoned
		}
		return got.line, got.err
	}
}

func (t *Prompter) readLine(prompt string, hidden bool) (string, error) {
	switch {
	case t.editor == nil:
		fmt.Fprintln(t.out, prompt)
		line, err := t.lines.ReadString('\n')
		if line != "" {
			err = nil
		}
		return strings.TrimRight(line, "\r\n"), err
	case hidden:
		return t.editor.ReadPassword(prompt)
	}
	t.editor.SetPrompt(prompt)
	return t.editor.ReadLine()
}
