package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// maxGrowth is the most that a command's CPU time may grow for ten times the work.
const maxGrowth = 12

// A step is one command in a pack's life. It runs in a folder that has before.har and after.har.
type step struct {
	name, args string
	mayDrift   bool // it exits with status 1 if it finds drift
}

func (s step) with(flags ...string) step {
	s.args += " " + strings.Join(flags, " ")
	return s
}

var (
	importStep = step{name: "import", args: "import-har before.har"}
	acceptStep = step{name: "accept", args: "contracts accept"}
	verifyStep = step{name: "verify", args: "contracts verify --har after.har", mayDrift: true}

	steps = []step{
		importStep,
		acceptStep,
		{name: "generate", args: "contracts generate --out client"},
		verifyStep,
		{name: "list, with what verify found", args: "contracts list"},
		{name: "import of the later traffic", args: "import-har after.har"},
		{name: "accept of the later traffic", args: "contracts accept", mayDrift: true},
	}
)

func (b *bench) measureScale() (err error) {
	if b.workshops, err = os.MkdirTemp(memoryFolder(), "kalka-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.workshops)) }()
	if b.wants("memory") {
		if err := b.measureManyRoutes(); err != nil {
			return err
		}
	}
	for _, f := range forms {
		if !b.wants(f.name) {
			continue
		}
		if err := b.measureForm(f); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	for _, f := range servedForms {
		if !b.wants("tool calls at " + f.name) {
			continue
		}
		if err := b.measureCalls(f); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

// memoryFolder returns a folder in memory, unless there is none or TMPDIR is set.
// On ext4 with no journal, making a file costs more for each one that was lately
// deleted, and every run here deletes thousands.
func memoryFolder() string {
	const shm = "/dev/shm"
	if _, err := os.Stat(shm); err != nil || os.Getenv("TMPDIR") != "" {
		return os.TempDir()
	}
	return shm
}

func (b *bench) wants(name string) bool { return strings.Contains(name, b.form) }

func (b *bench) measureManyRoutes() error {
	const routes = 30_000
	w, err := b.newWorkshop("many", madeAPI{before: linkedRoutes(routes).before})
	if err != nil {
		return err
	}
	imported, _, err := w.run(importStep)
	if err != nil {
		return err
	}
	files, err := os.ReadDir(filepath.Join(w.pack(), "fixtures"))
	if err != nil || len(files) != routes {
		return errors.Join(err, fmt.Errorf("%d routes gave %d fixtures", routes, len(files)))
	}
	b.heading("%d routes with ids and links (peak resident memory)", routes)
	b.memory("import", imported.peak, 300)
	return w.clear()
}

func (b *bench) measureForm(f form) error {
	var contenders []func() (cost, error)
	for _, n := range []int{f.size, 10 * f.size} {
		api := f.make(n)
		w, err := b.newWorkshop(fmt.Sprint("size", n), api)
		if err != nil {
			return err
		}
		if err := w.check(api.want); err != nil {
			return fmt.Errorf("at a size of %d: %w", n, err)
		}
		for _, s := range steps {
			contenders = append(contenders, func() (cost, error) {
				c, _, err := w.run(s)
				return c, err
			})
		}
	}
	costs, err := compete(b.runs, contenders...)
	if err != nil {
		return err
	}
	b.heading("%d %s, against %d", 10*f.size, f.name, f.size)
	for i, s := range steps {
		b.ratio(s.name, costs[len(steps)+i].cpu, costs[i].cpu, maxGrowth)
	}
	return nil
}

// A workshop is a folder with the traffic of one API, its pack and its home.
type workshop struct{ kalka, dir string }

func (b *bench) newWorkshop(name string, api madeAPI) (workshop, error) {
	w := workshop{kalka: b.path("kalka"), dir: filepath.Join(b.workshops, name)}
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return w, err
	}
	return w, errors.Join(
		writeHAR(filepath.Join(w.dir, "before.har"), api.before, time.January),
		writeHAR(filepath.Join(w.dir, "after.har"), api.after, time.June))
}

// writeHAR writes entries that are a second apart, from the start of a month. It
// does so one at a time, since this process must stay smaller than those it measures.
func writeHAR(name string, entries []hartest.Entry, month time.Month) error {
	f, err := os.Create(name)
	if err != nil {
		return err
	}
	out, start := bufio.NewWriter(f), time.Date(2025, month, 1, 0, 0, 0, 0, time.UTC)
	fmt.Fprint(out, `{"log":{"entries":[`)
	for i, e := range entries {
		e.Time = start.Add(time.Duration(i) * time.Second)
		file := hartest.HAR(e)
		if i > 0 {
			fmt.Fprint(out, ",")
		}
		fmt.Fprintf(out, "%s", file[bytes.IndexByte(file, '[')+1:bytes.LastIndexByte(file, ']')])
	}
	fmt.Fprint(out, "]}}")
	return errors.Join(out.Flush(), f.Close())
}

func (w workshop) pack() string { return filepath.Join(w.dir, "shop") }
func (w workshop) home() string { return filepath.Join(w.dir, "home") }

// clear leaves only the traffic.
func (w workshop) clear() error {
	return errors.Join(os.RemoveAll(w.pack()), os.RemoveAll(w.home()), os.RemoveAll(filepath.Join(w.dir, "client")))
}

func (w workshop) command(args ...string) *exec.Cmd {
	cmd := exec.Command(w.kalka, args...)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), "KALKA_HOME="+w.home(), "GOGC=") // kalka paces its own collector
	return cmd
}

// run takes a step, and returns what it printed. The first import starts afresh.
func (w workshop) run(s step) (cost, []byte, error) {
	if s.name == importStep.name {
		if err := w.clear(); err != nil {
			return cost{}, nil, err
		}
	}
	cmd := w.command(append(strings.Fields(s.args), "--pack", "./shop")...)
	start := time.Now()
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%.2000s%s", cmd, err, out, exit.Stderr)
		if s.mayDrift && exit.ExitCode() == 1 {
			err = nil
		}
	}
	if err != nil {
		return cost{}, nil, err
	}
	return costOf(cmd.ProcessState, time.Since(start)), out, nil
}

// makePack imports the earlier traffic, with any further flags, and accepts it.
func (w workshop) makePack(flags ...string) (*pack.Pack, error) {
	for _, s := range []step{importStep.with(flags...), acceptStep} {
		if _, _, err := w.run(s); err != nil {
			return nil, err
		}
	}
	return pack.OpenDir(w.pack(), pack.HomeAt(w.home()))
}

// check fails unless kalka finds in the traffic all that it was made to have, so
// that no figure is good because routes were merged or fields taken for a map.
func (w workshop) check(want census) error {
	p, err := w.makePack()
	if err != nil {
		return err
	}
	_, out, err := w.run(verifyStep.with("--format", "json"))
	if err != nil {
		return err
	}
	var report struct {
		Findings contracts.Findings `json:"findings"`
	}
	if err := json.Unmarshal(out, &report); err != nil {
		return err
	}
	if got := takeCensus(p.Contracts, report.Findings); got != want {
		return fmt.Errorf("kalka found %+v in traffic that was made to have %+v", got, want)
	}
	return nil
}

func takeCensus(set []*contracts.Contract, findings contracts.Findings) census {
	got := census{routes: len(set)}
	for _, c := range set {
		v := c.Active()
		got.linked = got.linked || slices.ContainsFunc(v.Links, func(l fixtures.Link) bool { return l.Kind == fixtures.LinkVersion })
		if len(v.Questions) > 1 {
			got.cases += len(v.Questions)
		}
		for _, shape := range v.Answer.All() {
			got.fields += len(shape.Names())
			got.cases += len(shape.Tags())
		}
	}
	for _, f := range findings.Only(contracts.Breaking) {
		got.breaking++
		if isRightGuess(f) {
			got.renames++
		}
	}
	return got
}

// isRightGuess reports whether a removed field is said to have gone to the one with its own [word].
func isRightGuess(f contracts.Finding) bool {
	name := f.Field[strings.LastIndex(f.Field, ".")+1:]
	own, made := strings.CutSuffix(name, "Value")
	return made && strings.Contains(f.Likely, own)
}
