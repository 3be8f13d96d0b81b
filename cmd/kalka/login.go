package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kalka-mcp/kalka/server/tbank"
)

func newLogin() *cobra.Command {
	var n network
	var o tbank.LoginOptions
	cmd := &cobra.Command{
		Use:   "login PACK [PHONE]",
		Short: "Log in to T-Bank, and save the session",
		Long: `Asks for the code, the password and the PIN when the bank does, with hidden input. None of
them is stored. TBANK_PASSWORD and TBANK_PIN, which only this command reads, answer for you.

The first login also asks up to five questions about your phone. TBANK_DEVICE_MODEL,
_SCREEN_WIDTH, _SCREEN_HEIGHT, _LANGUAGE and _TIMEZONE answer those.

The bank's certificates come from the Russian Trusted Root CA. If your system lacks it,
download it from https://www.gosuslugi.ru/crt, and give it once with --root-ca.`,
		Example: `  kalka login tbank --root-ca russian_trusted_root_ca.cer
  kalka login tbank +79001234567
  kalka login tbank --minimal`,
		Args: takes(1, 2),
	}
	n.addFlags(cmd)
	cmd.Flags().BoolVar(&o.Minimal, "minimal", false, "keep nothing that could renew the session, which then ends in about two hours")
	cmd.Flags().StringVar(&o.RootCA, "root-ca", "", "keep the bank's root certificate from this `file`, PEM or DER, if it is the pinned one")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		p, err := openPack(cmd, args[0])
		if err != nil {
			return err
		}
		if !p.Builtin() || !p.Manifest.Login {
			return fmt.Errorf("%s has no login of its own, and takes its session from your traffic. To save one, run: %s", p.Ref(), p.SessionCommand())
		}
		opts, disconnect, err := n.connect(p)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, disconnect()) }()
		o.Phone = strings.Join(args[1:], "")
		if err := tbank.Login(cmd.Context(), p, opts, newLoginTerminal(cmd.InOrStdin(), cmd.ErrOrStderr()), o); err != nil {
			return err
		}
		var flags []string
		if o.Minimal {
			flags = append(flags, "--minimal")
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Logged in. The session is in %s\nHave your MCP client run: %s\n", p.Vault().Path(), p.Command("serve", flags...))
		return nil
	}
	return cmd
}

// A loginTerminal asks a person or, where the input is no terminal, reads a line for each question.
type loginTerminal struct {
	out    io.Writer
	lines  *bufio.Reader
	editor *term.Terminal // nil if the input is no terminal
	fd     int
}

func newLoginTerminal(in io.Reader, out io.Writer) *loginTerminal {
	if f, ok := in.(*os.File); ok && isTerminal(f) {
		return &loginTerminal{out: out, fd: int(f.Fd()), editor: term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{in, out}, "")}
	}
	return &loginTerminal{out: out, lines: bufio.NewReader(in)}
}

func (t *loginTerminal) Say(text string) { fmt.Fprintln(t.out, text) }

func (t *loginTerminal) Ask(ctx context.Context, prompt string, hidden bool) (string, error) {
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
			return "", errors.New("the login was abandoned at a question, and any session that was saved before stays")
		}
		return got.line, got.err
	}
}

func (t *loginTerminal) readLine(prompt string, hidden bool) (string, error) {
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
