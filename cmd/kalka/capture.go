package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/cmd/kalka/internal/terminal"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
)

type captureOptions struct {
	network  network
	learning learning
	command  commandOptions
	ref      *string
	hosts    hostList

	listen, start, browser                              string
	rehearse, noBrowser, noProxy, headless, allowRemote bool

	password string // the proxy's, if other devices can reach it
}

func newCapture() *cobra.Command {
	var o captureOptions
	cmd := &cobra.Command{
		Use:   "capture --pack PACK [-- COMMAND...]",
		Short: "Record your own use of a service, with payments held back",
		Long: `Opens a browser window on a private profile. Use the service, then close the window: that
leaves fixtures, a drift report and a saved session. Only the pack's hosts are decrypted,
and your system's trust is never changed.

A pack's money routes are never forwarded. With --rehearse, the default for a built-in
pack, nor is any write that the pack does not declare harmless, or any connection to an
undeclared host. No guard can stop a GET that has side effects: see docs/safe-run.md.

Given a command, it opens no browser. It runs the command with the proxy and CA variables
set for Go, Node, Python, Java, curl and wget, verifies the traffic, and fails if the command
or a contract does. A pack that has contracts is then left as it is: see docs/ci.md.`,
		Example: `  kalka capture --pack pyaterochka
  kalka capture --pack pyaterochka --learn --walk checkout
  kalka capture --pack shop --host '*.shop.example' --url https://www.shop.example/ --rehearse
  kalka capture --pack shop --format junit --report kalka.xml -- go test -count=1 ./...`,
		Args: o.command.checkArgs,
		RunE: o.run,
	}
	o.ref = packFlag(cmd)
	o.network.addFlags(cmd)
	o.learning.addFlags(cmd)
	o.command.addFlags(cmd)
	flags := cmd.Flags()
	flags.Var(&o.hosts, "host", "capture this host, on any port; *.shop.example takes subdomains (repeatable)")
	flags.StringVar(&o.listen, "listen", "127.0.0.1:0", "the proxy's `address`")
	flags.BoolVar(&o.allowRemote, "allow-remote", false, "let --listen be an address that other devices can reach, behind a one-time password")
	flags.BoolVar(&o.rehearse, "rehearse", false, "hold back all but reads and harmless writes (default true for a built-in pack)")
	flags.BoolVar(&o.noBrowser, "no-browser", false, "run only the proxy, until Ctrl-C")
	flags.BoolVar(&o.noProxy, "no-proxy", false, "capture through the browser's DevTools, for a site that refuses the proxy")
	flags.StringVar(&o.start, "url", "", "the `page` to open, if not the pack's")
	flags.StringVar(&o.browser, "browser", "", "the browser's `path`, if not the first that kalka finds")
	flags.BoolVar(&o.headless, "headless", false, "open no window, for a page that drives itself")
	for _, other := range []string{"no-browser", "listen", "allow-remote"} {
		cmd.MarkFlagsMutuallyExclusive("no-proxy", other)
	}
	for _, ofWindow := range []string{"url", "browser", "headless"} {
		cmd.MarkFlagsMutuallyExclusive("no-browser", ofWindow)
	}
	return cmd
}

func (o *captureOptions) run(cmd *cobra.Command, argv []string) error {
	if err := o.admitPhone(); err != nil {
		return err
	}
	p, err := openOrNewPack(cmd, *o.ref, o.hosts)
	if err != nil {
		return err
	}
	if err := o.learning.start(p, o.hosts...); err != nil {
		return err
	}
	if !cmd.Flags().Changed("rehearse") {
		o.rehearse = p.Builtin()
	}
	walk := p.Manifest.Walk(o.learning.walk)
	if walk == nil && len(p.Manifest.Walks) > 0 {
		walk = &p.Manifest.Walks[0]
	}
	run, err := capture.NewRun(p, capture.RunOptions{
		Hosts: o.hosts, Rehearse: o.rehearse, Walk: walk, Narrate: cmd.ErrOrStderr(), Also: o.learning.add,
		Step: o.learning.step, Unattended: len(argv) > 0,
	})
	if err != nil {
		return err
	}
	if len(argv) > 0 {
		return o.around(cmd, p, run, argv)
	}
	source, err := o.open(cmd, p, run)
	if err != nil {
		return err
	}
	typed := readLines(cmd.InOrStdin())
	watch(cmd.Context(), run, source.done, typed)
	closeErr := source.close()

	// The signal that ended the run must not also end the saving of it.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(cmd.Context()), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var answers io.Reader
	if person(cmd) != nil {
		answers = &lineReader{ctx: ctx, lines: typed}
	}
	return cmp.Or(o.finish(context.WithoutCancel(ctx), cmd, p, run, answers), closeErr)
}

// watch runs the capture until its source ends or the person interrupts it.
func watch(ctx context.Context, run *capture.Run, done <-chan struct{}, typed <-chan string) {
	ctx, cancel := context.WithCancel(ctx)
	watching := make(chan struct{})
	go func() { run.Watch(ctx); close(watching) }()
	defer func() { cancel(); <-watching }()
	for {
		select {
		case line, ok := <-typed:
			if !ok {
				typed = nil // a closed input does not end a capture
				continue
			}
			run.Command(line)
		case <-done:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (o *captureOptions) finish(ctx context.Context, cmd *cobra.Command, p *pack.Pack, run *capture.Run, answers io.Reader) error {
	out := cmd.OutOrStdout()
	done, err := run.Save(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(out)
	printImport(out, p, done)
	if err := saveSession(ctx, out, p, run.Traffic(), fromCapture); err != nil {
		return err
	}
	learnErr := o.learning.finish(ctx, cmd, answers, out)
	verified, path, err := run.Verify(ctx)
	if err != nil {
		return errors.Join(learnErr, err)
	}
	fmt.Fprintln(out)
	if len(verified.Checked) > 0 {
		write, _ := report.Format("text")
		if err := write(out, verified, report.Options{}); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "Report:", path)
	if len(done.New) > 0 && !p.Builtin() {
		fmt.Fprintln(out, "Next:", p.Command("contracts accept"))
	}
	if learnErr == nil && verified.Findings.Break() {
		return exitDrift
	}
	return learnErr
}

// readLines lets the run, and after it the questions of --learn, share standard input.
func readLines(in io.Reader) <-chan string {
	lines := make(chan string)
	// Reading a terminal from the background would stop the whole process.
	if terminal.Is(in) && !terminal.InForeground(in) {
		close(lines)
		return lines
	}
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

// A lineReader reads what readLines sends, and ends when ctx does.
type lineReader struct {
	ctx   context.Context
	lines <-chan string
	rest  []byte
}

func (r *lineReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		select {
		case line, ok := <-r.lines:
			if !ok {
				return 0, io.EOF
			}
			r.rest = []byte(line + "\n")
		case <-r.ctx.Done():
			return 0, io.EOF
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
