package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/cmd/kalka/internal/child"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
)

// commandOptions are the flags of a capture around a command.
type commandOptions struct {
	report.Options
	format, file      string
	save, saveSession bool
}

var (
	// checkFlags ask for a check, and saveFlags for more than one. Both need a command.
	checkFlags = []string{"strict", "require-all", "format", "report"}
	saveFlags  = []string{"save", "save-session"}
	// personFlags need a browser, or a person at the terminal.
	personFlags = []string{"no-proxy", "url", "browser", "headless", "allow-remote", "learn", "answers"}
)

func (c *commandOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&c.Strict, "strict", false, "with a command: fail on warnings too")
	flags.BoolVar(&c.RequireAll, "require-all", false, "with a command: fail if its traffic does not show every operation")
	flags.StringVar(&c.format, "format", "text", "with a command: the report's `format`: "+strings.Join(report.Formats(), ", "))
	flags.StringVar(&c.file, "report", "", "with a command: write the report to this `file`, and only text to standard error")
	flags.BoolVar(&c.save, "save", false, "with a command: add its traffic to the fixtures, even of a pack that has contracts")
	flags.BoolVar(&c.saveSession, "save-session", false, "with a command: save the credentials that it used")
}

// checkArgs refuses a call that mixes the two kinds of capture, or that would
// fail only once the command had run.
func (c *commandOptions) checkArgs(cmd *cobra.Command, args []string) error {
	switch dash := cmd.ArgsLenAtDash(); {
	case dash != 0 && len(args) > 0:
		return usageError(cmd, errors.New("put the command to run after --, and nothing but flags before it"))
	case dash == 0 && len(args) == 0:
		return usageError(cmd, errors.New("name a command after --"))
	case len(args) == 0:
		if name := firstGiven(cmd, slices.Concat(checkFlags, saveFlags)); name != "" {
			return usageError(cmd, fmt.Errorf("--%s needs a command to run, after --", name))
		}
		return nil
	}
	if name := firstGiven(cmd, personFlags); name != "" {
		return usageError(cmd, fmt.Errorf("--%s does not go with a command", name))
	}
	if _, err := report.Format(c.format); err != nil {
		return usageError(cmd, err)
	}
	if _, err := exec.LookPath(args[0]); err != nil {
		return fmt.Errorf("the command cannot be run: %w; give it and its arguments as separate words, or use sh -c", err)
	}
	return nil
}

func firstGiven(cmd *cobra.Command, flags []string) string {
	if i := slices.IndexFunc(flags, cmd.Flags().Changed); i >= 0 {
		return flags[i]
	}
	return ""
}

// around runs a command behind the proxy, and then checks its traffic. Standard
// output is the command's alone, and its failure comes before any other.
func (o *captureOptions) around(cmd *cobra.Command, p *pack.Pack, run *capture.Run, argv []string) error {
	if o.command.file != "" { // so that a bad path fails now, and no older report outlives a crash
		if err := o.command.writeFile(nil); err != nil {
			return err
		}
	}
	command := child.Command{
		Args: argv, Hosts: slices.Concat(o.hosts, p.Manifest.Hosts),
		Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
	}
	if o.rehearse {
		if err := command.CheckGuarded(); err != nil {
			return fmt.Errorf("the command cannot be rehearsed, and was not run: %w To run it and let its writes reach the service, pass --rehearse=false", err)
		}
	}
	nothingCame := command.Warn()
	status, err := o.runProxied(cmd, p, run, command)
	if err != nil {
		return err
	}
	// A signal that ended the command must not also end the check of what it did.
	err = o.command.finish(context.WithoutCancel(cmd.Context()), cmd, p, run)
	if errors.Is(err, exitNothingChecked) {
		nothingCame()
	}
	if o.rehearse && len(run.Traffic().Fixtures()) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "NOT A REHEARSAL: no request to the pack's hosts came through the proxy. "+
			"If the command sent any, they reached the service, writes and payments included.")
	}
	if status == 0 {
		return err
	}
	if err != nil && !errors.As(err, new(exitStatus)) {
		run.Problem(err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "FAILED: the command ended with status %d.\n", status)
	return exitStatus(status)
}

// runProxied returns the command's status, once the proxy has recorded its last exchange.
func (o *captureOptions) runProxied(cmd *cobra.Command, p *pack.Pack, run *capture.Run, command child.Command) (status int, err error) {
	opts, err := o.network.browserOptions(p)
	if err != nil {
		return 0, err
	}
	proxy, ca, address, err := o.startProxy(cmd, p, run, opts)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, proxy.Close()) }()
	if o.rehearse { // whether it is one depends on the command
		fmt.Fprintln(cmd.ErrOrStderr(), "Of the requests that come through the proxy, only reads and harmless writes are forwarded. "+
			"A GET with side effects cannot be told from a read, and a client that ignores the proxy is not held back at all.")
	} else {
		o.explainGuard(cmd.ErrOrStderr(), p)
	}
	return command.Run(cmd.Context(), child.Proxy{Address: address, CA: ca.PEM(), ExtraRoots: opts.ExtraRoots})
}

// finish checks the traffic, and saves what the pack needs or the flags ask for.
func (c *commandOptions) finish(ctx context.Context, cmd *cobra.Command, p *pack.Pack, run *capture.Run) error {
	out, seen := cmd.ErrOrStderr(), run.Traffic().Fixtures()
	fmt.Fprintln(out)
	// The check comes first, so that --save cannot change its result.
	verified, err := p.Verify(ctx, seen)
	if err != nil {
		return err
	}
	if verified.Unkept != nil {
		run.Problem(fmt.Errorf("the findings could not be saved, so verify again once that is mended: %w", verified.Unkept))
	}
	first := len(p.Contracts) == 0
	if len(seen) > 0 && (first || c.save) {
		done, err := run.Save(ctx)
		if err != nil {
			return err
		}
		printImport(out, p, done)
		if first || len(done.New) > 0 && !p.Builtin() {
			fmt.Fprintln(out, "Next:", p.Command("contracts accept"))
		}
	}
	if c.saveSession {
		if err := saveSession(ctx, out, p, run.Traffic(), "To get one, run a command that logs in."); err != nil {
			return err
		}
	}
	if first && len(seen) > 0 && firstGiven(cmd, checkFlags) == "" {
		fmt.Fprintln(out, "The pack has no contracts yet, so this run was recorded and not checked.")
		return nil
	}
	if err := c.write(out, verified); err != nil {
		return err
	}
	switch report.Judge(verified, c.Options) {
	case report.Failed:
		return exitDrift
	case report.NothingChecked:
		return exitNothingChecked
	}
	return nil
}

// write puts the report in the log, or else in its file with text in the log.
func (c *commandOptions) write(log io.Writer, r *pack.Report) error {
	write, _ := report.Format(c.format) // checkArgs has checked it
	if c.file == "" {
		return write(log, r, c.Options)
	}
	var data bytes.Buffer
	text, _ := report.Format("text")
	if err := errors.Join(text(log, r, c.Options), write(&data, r, c.Options)); err != nil {
		return err
	}
	return c.writeFile(data.Bytes())
}

func (c *commandOptions) writeFile(data []byte) error {
	if err := os.WriteFile(c.file, data, 0o666); err != nil {
		return fmt.Errorf("--report: %w; name a file in a folder that you can write to", err)
	}
	return nil
}
