// Package child runs the command of "kalka capture -- COMMAND" behind the proxy.
//
// It gives the command the variables that send its requests there and make it
// trust the proxy's CA, passes signals on, and knows which runtimes ignore them.
package child

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
)

// A Command is a program to run behind a proxy.
type Command struct {
	// Args holds the program and its arguments.
	Args []string
	// Hosts are the names and patterns whose traffic must reach the proxy.
	Hosts []string

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A Proxy is where a command's requests go.
type Proxy struct {
	Address string
	// CA is the PEM certificate that signs for the captured hosts.
	CA []byte
	// ExtraRoots are trusted beside the system's.
	ExtraRoots []*x509.Certificate
}

// Run runs the command to its end, and returns its status as a shell would.
func (c Command) Run(ctx context.Context, proxy Proxy) (int, error) {
	dir, err := os.MkdirTemp("", "kalka-ca-")
	if err != nil {
		return 0, fmt.Errorf("the command's CA bundle cannot be written: %w", err)
	}
	defer func() { _ = os.RemoveAll(dir) }() // it is owner-only, and in the temporary folder
	env, err := variables(dir, os.Getenv, proxy, c.Hosts)
	if err != nil {
		return 0, fmt.Errorf("the command's CA bundle cannot be written: %w", err)
	}
	if cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy")) != "" {
		fmt.Fprintln(c.Stderr, "note: HTTPS_PROXY was already set. kalka takes its place, and connects to each host directly.")
	}
	process := exec.Command(c.Args[0], c.Args[1:]...)
	process.Env = slices.Concat(os.Environ(), env)
	process.Stdin, process.Stdout, process.Stderr = c.Stdin, c.Stdout, c.Stderr
	return runChild(ctx, process)
}

// CheckGuarded returns an error if the command's own runtime is known to send requests past the proxy.
func (c Command) CheckGuarded() error {
	for _, g := range gapsOf(runtime.GOOS, c.Hosts, nodeVersion) {
		if g.bypasses && g.isOf(c.Args[0]) && g.applies() {
			return errors.New(g.text)
		}
	}
	return nil
}

// Warn says how the command's own runtime is known to go round the proxy. The
// function that it returns says the same of other runtimes, which the command may
// have started: call it if no traffic came.
func (c Command) Warn() (nothingCame func()) {
	others := tellGaps(c.Stderr, gapsOf(runtime.GOOS, c.Hosts, nodeVersion), c.Args[0])
	return func() {
		fmt.Fprintln(c.Stderr, "note: only a client that obeys HTTPS_PROXY is seen: see docs/ci.md.")
		tellGaps(c.Stderr, others, "")
	}
}
