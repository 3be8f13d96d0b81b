package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/terminal"
)

// runChild runs a command to its end, passing on the signals that kalka gets
// meanwhile. It returns the status as a shell would: 128 and the signal's number
// for a command that a signal killed.
func runChild(ctx context.Context, child *exec.Cmd) (int, error) {
	signals := make(chan os.Signal, len(passedSignals))
	for _, s := range passedSignals {
		if !signal.Ignored(s) { // as under nohup; the command inherits that
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if err := child.Start(); err != nil {
		return 0, fmt.Errorf("the command cannot be run: %w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case s := <-signals:
			if !sentByTerminal(s) {
				_ = child.Process.Signal(s) // fails if it has just ended, or on Windows, whose console tells it
			}
		case err := <-ended:
			if err != nil && !errors.As(err, new(*exec.ExitError)) {
				return 0, fmt.Errorf("waiting for the command: %w", err)
			}
			if status, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return 128 + int(status.Signal()), nil
			}
			return child.ProcessState.ExitCode(), nil
		}
	}
}

// sentByTerminal reports whether the command has had the signal already: a
// terminal sends Ctrl-C to its whole foreground job. Many test runners take a
// second one as an order to quit without cleaning up.
func sentByTerminal(s os.Signal) bool {
	if s != os.Interrupt && s != syscall.SIGQUIT {
		return false
	}
	for _, stream := range []*os.File{os.Stdin, os.Stdout, os.Stderr} {
		if terminal.Is(stream) && terminal.InForeground(stream) {
			return true
		}
	}
	return false
}
