// Kalka makes contracts from a person's own API traffic, checks new traffic
// against them, and serves them as MCP tools that refuse to write after drift.
//
// Run "kalka help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact"
)

// An exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

const (
	exitDrift          exitStatus = 1 // breaking drift, or stale generated code
	exitBadInput       exitStatus = 2
	exitNothingChecked exitStatus = 3
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	ctx = pack.NotifyWait(ctx, func(dir string) {
		fmt.Fprintf(os.Stderr, "kalka: waiting for another process, which has locked %s\n", dir)
	})
	err := newRoot().ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "kalka:", redact.Error(err))
		return int(exitBadInput)
	}
	return 0
}
