package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/terminal"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/generic"
)

type serveOptions struct {
	network
	server.Options
	allowWrite    []string
	demo, minimal bool
}

func newServe() *cobra.Command { return new(serveOptions).command() }

func (o *serveOptions) command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve PACK",
		Short: "Serve a pack as MCP tools over stdio",
		Long: `A built-in pack has hand-written tools. A pack in a folder gets one tool per contract:
its reads always, a write only with --allow-write, and money never.

Every answer is checked against its contract. A write is sent at most once, and not at
all if it, or a read that it needs, has drifted.`,
		Example: `  kalka serve pyaterochka
  kalka serve pyaterochka --demo
  kalka serve ./shop --allow-write post_cart_items`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	o.addFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&o.ReadOnly, "read-only", false, "serve no tool that changes the account")
	flags.StringSliceVar(&o.Toolsets, "toolsets", nil, "serve only these `toolsets`, separated by commas")
	flags.StringSliceVar(&o.allowWrite, "allow-write", nil, "serve this write `operation` of a pack in a folder (repeatable)")
	flags.BoolVar(&o.demo, demoFlag, false, "talk to a made-up service inside kalka, with no account")
	flags.BoolVar(&o.minimal, "minimal", false, "serve only accounts, balances and operations (tbank)")
	cmd.MarkFlagsMutuallyExclusive(demoFlag, upstreamFlag)
	return cmd
}

func (o *serveOptions) run(cmd *cobra.Command, ref string) (err error) {
	defer outliveClient()()
	startWithoutCollecting()
	p, err := o.open(cmd, ref)
	if err != nil {
		return err
	}
	ctx, svc := cmd.Context(), services[ref]
	if o.demo {
		stop, err := o.startStandIn(svc.standIn())
		if err != nil {
			return err
		}
		defer stop()
	}
	opts, disconnect, err := o.connect(p)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, disconnect()) }()
	if o.demo {
		fmt.Fprintln(cmd.ErrOrStderr(), "kalka: demo: the service is made up, and nothing leaves this machine")
		if err := svc.prepareDemo(ctx, p, opts); err != nil {
			return err
		}
	}
	svc.noteUnusedSettings(cmd.ErrOrStderr(), p)
	o.Version, o.Log = version(), svc.openLog(p, o.minimal)
	observe := opts.Observe
	opts.Observe = func(e upstream.Event) { o.Log.Call(e); observe(e) }

	s, err := o.newServer(ctx, p, opts, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	if terminal.Is(cmd.InOrStdin()) {
		fmt.Fprintln(cmd.ErrOrStderr(), "kalka: waiting for an MCP client on standard input; Ctrl-C ends it")
	}
	return s.Serve(ctx, cmd.InOrStdin(), cmd.OutOrStdout())
}

// outliveClient catches the signals that come of a client's death, so that a write in
// flight is seen through and logged. The server then ends because its streams have.
func outliveClient() (stop func()) {
	unread := make(chan os.Signal, 1)
	signal.Notify(unread, syscall.SIGPIPE, syscall.SIGHUP)
	return func() { signal.Stop(unread) }
}

// open opens a pack that the flags suit. A folder is named in full, since the
// server's errors print commands for a terminal that is in some other folder.
func (o *serveOptions) open(cmd *cobra.Command, ref string) (*pack.Pack, error) {
	home, err := homeOf(cmd)
	if err != nil {
		return nil, err
	}
	svc := services[ref]
	p, err := pack.OpenContext(cmd.Context(), ref, home, pack.OpenOptions{ManifestOnly: svc.defersContracts})
	if err != nil {
		return nil, err
	}
	switch {
	case p.Builtin() && len(o.allowWrite) > 0:
		return nil, usageError(cmd, fmt.Errorf("%s has its own tools, so --allow-write does not apply", ref))
	case o.minimal && !svc.hasMinimal:
		return nil, usageError(cmd, fmt.Errorf("%s has no minimal profile", ref))
	case o.demo && svc.standIn == nil:
		return nil, fmt.Errorf("%s has no made-up service of its own: start one with %s, and name it with --upstream",
			ref, pack.ShellLine("kalka", "replay", "--pack", ref))
	case p.Builtin():
		return p, nil
	}
	if ref, err = filepath.Abs(p.Ref()); err != nil {
		return nil, err
	}
	return pack.OpenContext(cmd.Context(), ref, home, pack.OpenOptions{})
}

// newServer sends nothing, and writes no file. stderr may be nil.
func (o *serveOptions) newServer(ctx context.Context, p *pack.Pack, opts upstream.Options, stderr io.Writer) (_ *server.Server, err error) {
	var tools server.Service
	if p.Builtin() {
		tools, err = services[p.Ref()].open(p, opts, serviceEnv{o.minimal, o.Log, stderr})
	} else {
		tools, err = o.generic(ctx, p, opts)
	}
	if err != nil {
		return nil, err
	}
	if o.demo {
		tools.Instructions = aboutDemo + "\n" + tools.Instructions
		// Some clients never show the instructions to the model.
		for i := range tools.Tools {
			tools.Tools[i].Description = "Demo, made up: " + tools.Tools[i].Description
		}
	}
	return server.New(tools, o.Options)
}

const aboutDemo = "This is a demo. The service, the account, the money and the people are all made up, and nothing real is bought or sent. Tell the user so with each answer."

func (o *serveOptions) generic(ctx context.Context, p *pack.Pack, opts upstream.Options) (server.Service, error) {
	client, err := upstream.New(p, opts)
	if err != nil {
		return server.Service{}, err
	}
	return generic.New(ctx, client, generic.Options{AllowWrite: o.allowWrite})
}

func (s service) openLog(p *pack.Pack, off bool) *server.Log {
	var options server.LogOptions
	if s.logOptions != nil {
		options = s.logOptions()
	}
	options.Off = options.Off || off
	return server.OpenLog(p.StateDir(), options)
}

// startStandIn serves a made-up service on loopback, and makes it the upstream.
func (o *serveOptions) startStandIn(h http.Handler) (stop func(), err error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &http.Server{Handler: h, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.Serve(l) }() // it ends only when it is closed
	o.standIn.URL = &url.URL{Scheme: "http", Host: l.Addr().String()}
	return func() { _ = s.Close() }, nil
}
