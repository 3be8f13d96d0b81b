package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/cmd/kalka/internal/transport"
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A source is where a capture's traffic comes from: a proxy, a window, or both.
type source struct {
	done  <-chan struct{} // nil without a window
	close func() error
}

func (o *captureOptions) open(cmd *cobra.Command, p *pack.Pack, run *capture.Run) (*source, error) {
	opts, err := o.network.browserOptions(p)
	if err != nil {
		return nil, err
	}
	opts.Path, opts.Headless = cmp.Or(o.browser, opts.Path), o.headless
	if !o.noBrowser {
		if opts.Path, err = browser.Find(opts.Path); err != nil {
			return nil, fmt.Errorf("%w. Or capture with --no-browser, and point a browser of your own at the proxy", err)
		}
		if !o.headless && !transport.HasDisplay() {
			return nil, errors.New("there is no display to open a window on: capture with --no-browser, or import a HAR")
		}
	}
	start := o.start
	if start == "" {
		start = p.StartURL(o.hosts...)
	}
	// The window is closed in good order below, and not cut off by the signal.
	ctx := context.WithoutCancel(cmd.Context())
	if o.noProxy {
		w, err := browser.OpenDirect(ctx, opts, start, run.Guard(), run.Record)
		if err != nil {
			return nil, err
		}
		o.explain(cmd.ErrOrStderr(), p)
		return &source{w.Done(), w.Close}, nil
	}
	proxy, ca, address, err := o.startProxy(cmd, p, run, opts)
	if err != nil {
		return nil, err
	}
	o.explain(cmd.ErrOrStderr(), p)
	if o.noBrowser {
		return &source{nil, proxy.Close}, nil
	}
	w, err := browser.OpenProxied(ctx, opts, start, address, ca.SPKI())
	if err != nil {
		return nil, errors.Join(err, proxy.Close())
	}
	return &source{w.Done(), func() error { return errors.Join(w.Close(), proxy.Close()) }}, nil
}

func (o *captureOptions) startProxy(cmd *cobra.Command, p *pack.Pack, run *capture.Run, opts browser.Options) (*capture.Proxy, *capture.CA, string, error) {
	ca, err := run.LoadCA(cmd.Context())
	if err != nil {
		return nil, nil, "", err
	}
	certificate := filepath.Join(p.StateDir(), "ca.pem")
	if err := vault.WriteFile(certificate, ca.PEM()); err != nil {
		return nil, nil, "", err
	}
	proxy, err := capture.NewProxy(capture.ProxyOptions{
		CA: ca, Guard: run.Guard(), Record: run.Record, Problem: run.Problem,
		ExtraRoots: opts.ExtraRoots, Upstream: opts.Upstream, Password: o.password,
	})
	if err != nil {
		return nil, nil, "", err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "CA certificate:", certificate)
	l, err := listenOn(cmd, o.listen)
	if err != nil {
		return nil, nil, "", errors.Join(err, proxy.Close())
	}
	go func() {
		if err := proxy.Serve(l); err != nil {
			run.Problem(err)
		}
	}()
	if o.password != "" {
		own, _ := net.InterfaceAddrs() // without them the steps name no address
		printPhoneSteps(cmd.ErrOrStderr(), l.Addr().(*net.TCPAddr), own, o.password)
	}
	return proxy, ca, l.Addr().String(), nil
}

// explainGuard says what this run's guard does.
func (o *captureOptions) explainGuard(w io.Writer, p *pack.Pack) {
	pays := func(c *contracts.Contract) bool { return c.Effect == contracts.Money && c.Active().Known() }
	switch {
	case o.rehearse:
		fmt.Fprintln(w, "Rehearsing: only reads and harmless writes are forwarded. A GET with side effects cannot be told from a read.")
	case len(p.Manifest.MoneyRoutes) > 0, slices.ContainsFunc(p.Contracts, pays):
		fmt.Fprintln(w, "Known money routes are held back, but one that has moved is not: --rehearse holds back every write.")
	default:
		fmt.Fprintln(w, "The pack knows no money route, so a payment would go through: --rehearse holds back every write.")
	}
}

// explain says that, and how to end the run.
func (o *captureOptions) explain(w io.Writer, p *pack.Pack) {
	o.explainGuard(w, p)
	if o.noBrowser {
		fmt.Fprintln(w, "Press Ctrl-C to finish.")
	} else {
		fmt.Fprintln(w, "Close the window, or press Ctrl-C, to finish.")
	}
}
