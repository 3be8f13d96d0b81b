// Bench builds kalka, measures it against yardsticks in the same run, and prints
// each ratio beside its target. Run it inside the repository, on Linux or macOS:
//
//	go run ./cmd/kalka/internal/bench [-large] [import] [serve] [answer] [capture] [scale]
//
// It exits with status 1 if a target is missed. docs/performance.md has the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

const module = "github.com/kalka-mcp/kalka"

// A bench is one run of the benchmarks.
type bench struct {
	table
	dir         string // for programs, files and homes; removed at the end
	runs        int
	workshops   string // the folder of the scale benchmark's packs
	large       bool
	har, answer string // the user's own inputs, if any
	form        string // narrows the scale benchmark
}

type part struct {
	name    string
	measure func(*bench) error
}

// Import and scale come first, while this process is small: on Linux a child's peak
// memory is never reported as less than its parent's.
var parts = []part{
	{"import", (*bench).measureImport},
	{"scale", (*bench).measureScale},
	{"serve", (*bench).measureServe},
	{"answer", (*bench).measureAnswer},
	{"capture", (*bench).measureCapture},
}

func main() {
	b := &bench{table: table{out: os.Stdout}}
	flag.IntVar(&b.runs, "runs", 5, "take the best of this many runs")
	flag.BoolVar(&b.large, "large", false, "also import 1 GB, and capture 100,000 requests and 1 GB downloads")
	flag.StringVar(&b.har, "har", "", "import this `file` instead of a made-up one of 100 MB")
	flag.StringVar(&b.answer, "answer", "", "decode this `file`, a Pyaterochka product list, instead of a made-up one")
	flag.StringVar(&b.form, "form", "", "in scale, measure only what has this `text` in its name, such as renames, memory or tool calls")
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if b.missed {
		os.Exit(1)
	}
}

func (b *bench) run(names []string) (err error) {
	if runtime.GOOS == "windows" {
		return errors.New("it needs getrusage: run it on Linux or macOS")
	}
	if b.runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	for _, name := range names {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			return fmt.Errorf("%q is not a benchmark: name import, serve, answer, capture or scale", name)
		}
	}
	if b.dir, err = os.MkdirTemp("", "kalka-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	const self = module + "/cmd/kalka/internal/bench"
	if _, err := output(exec.Command("go", "build", "-o", b.dir, module+"/cmd/kalka", self+"/readhar", self+"/emptyserver")); err != nil {
		return err
	}
	fmt.Fprintf(b.out, "%s, %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, p := range parts {
		if len(names) == 0 || slices.Contains(names, p.name) {
			if err := p.measure(b); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// command returns a call of a program that was built, with a home of its own.
func (b *bench) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(b.path(program), args...)
	cmd.Env = append(os.Environ(), "KALKA_HOME="+b.path("home"))
	return cmd
}
