package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/replay"
)

func newReplay() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay --pack PACK",
		Short: "Serve a pack offline, with made-up values",
		Long: `Answers each of the pack's routes from its shapes, with plausible, deterministic, made-up
values. It rejects a request that breaks its contract, and answers an unknown route with
the nearest known one.`,
		Example: `  kalka replay --pack shop --listen 127.0.0.1:8080
  kalka replay --pack shop --drift get_cart:rename:total=sum --drop post_cart_items`,
		Args: takes(0, 0),
	}
	var opts replay.Options
	ref := packFlag(cmd)
	listen := cmd.Flags().String("listen", "127.0.0.1:0", "the `address` to listen on")
	drift := cmd.Flags().StringArray("drift", nil, "change answers, as in OPERATION:remove:FIELD; see docs/replay.md for each `spec` (repeatable)")
	cmd.Flags().DurationVar(&opts.Delay, "delay", 0, "wait this long before each answer")
	cmd.Flags().StringSliceVar(&opts.Drop, "drop", nil, "take this `operation`'s requests and never answer them; * for all (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		for _, spec := range *drift {
			d, err := replay.ParseDrift(spec)
			if err != nil {
				return err
			}
			opts.Drift = append(opts.Drift, d)
		}
		p, err := openPack(cmd, *ref)
		if err != nil {
			return err
		}
		opts.Log = func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), line) }
		handler, err := replay.New(cmd.Context(), p, opts)
		if err != nil {
			return err
		}
		l, err := listenOn(cmd, *listen)
		if err != nil {
			return err
		}
		s := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
		defer context.AfterFunc(cmd.Context(), func() { _ = s.Close() })()
		if err := s.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}
	return cmd
}

// listenOn listens, and says where. An address with no host is on loopback.
func listenOn(cmd *cobra.Command, address string) (net.Listener, error) {
	address, err := listenAddress(address)
	if err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen HOST:PORT", err)
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "listening on", l.Addr())
	return l, nil
}

// listenAddress reads --listen, which is HOST:PORT, :PORT or PORT.
func listenAddress(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		port = text
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("--listen takes HOST:PORT, such as 127.0.0.1:8080, and not %q", text)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}
