package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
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

// runningCPU returns the CPU time that a process has used so far. Linux gives it
// in nanoseconds for each thread, and ps elsewhere in hundredths of a second.
func runningCPU(pid int) (time.Duration, error) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	if err != nil {
		return 0, err
	}
	if len(threads) == 0 {
		out, err := output(exec.Command("ps", "-o", "time=", "-p", strconv.Itoa(pid)))
		if err != nil {
			return 0, err
		}
		return time.ParseDuration(strings.Replace(strings.TrimSpace(out), ":", "m", 1) + "s")
	}
	var total time.Duration
	for _, name := range threads {
		text, err := os.ReadFile(name)
		if err != nil {
			return 0, err
		}
		var spent time.Duration
		if _, err := fmt.Sscan(string(text), &spent); err != nil {
			return 0, fmt.Errorf("%s: %w", name, err)
		}
		total += spent
	}
	return total, nil
}
