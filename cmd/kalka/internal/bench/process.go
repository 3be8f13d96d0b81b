package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

// A cost is what one run took.
type cost struct {
	cpu, wall time.Duration
	peak      int64 // resident bytes
}

func costOf(p *os.ProcessState, wall time.Duration) cost {
	return cost{p.UserTime() + p.SystemTime(), wall, peakMemory(p)}
}

// compete runs the contenders in turn, so that a busy machine slows them alike.
// It returns the least time of each, and the most memory.
func compete(runs int, contenders ...func() (cost, error)) ([]cost, error) {
	best := make([]cost, len(contenders))
	for run := range runs {
		for i, contender := range contenders {
			c, err := contender()
			if err != nil {
				return nil, err
			}
			if run > 0 {
				c = cost{min(c.cpu, best[i].cpu), min(c.wall, best[i].wall), max(c.peak, best[i].peak)}
			}
			best[i] = c
		}
	}
	return best, nil
}

// timed runs a command, which must succeed.
func timed(cmd *exec.Cmd) (cost, error) {
	start := time.Now()
	if _, err := output(cmd); err != nil {
		return cost{}, err
	}
	return costOf(cmd.ProcessState, time.Since(start)), nil
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), nil
}
