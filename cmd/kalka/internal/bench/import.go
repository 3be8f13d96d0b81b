package main

import (
	"errors"
	"os"

	"github.com/kalka-mcp/kalka/har/hartest"
)

func (b *bench) measureImport() (err error) {
	file, size := b.har, int64(100e6)
	if file == "" {
		file, err = b.makeHAR("shop.har", size)
	} else if info, statErr := os.Stat(file); statErr != nil {
		err = statErr
	} else {
		size = info.Size()
	}
	if err != nil {
		return err
	}
	if err := b.makePack("accepted", file); err != nil {
		return err
	}
	costs, err := compete(b.runs, b.importing(file), b.verifying(file), b.reading("skip", file), b.reading("decode", file))
	if err != nil {
		return err
	}
	imported, verified, skipped, decoded := costs[0], costs[1], costs[2], costs[3]
	b.heading("A HAR of %d MB (CPU time and peak resident memory of a process)", size/1e6)
	b.ratio("import / encoding/json on the file and its bodies", imported.cpu, decoded.cpu, 1)
	b.ratio("import / jsontext skipping the file", imported.cpu, skipped.cpu, 3)
	b.ratio("verify / jsontext skipping the file", verified.cpu, skipped.cpu, 3)
	b.ratio("verify: elapsed time / its CPU time", verified.wall, verified.cpu, noTarget)
	b.memory("import", imported.peak, 48)
	b.memory("verify", verified.peak, 48)
	if !b.large {
		return nil
	}
	return b.measureGrowth()
}

// measureGrowth always makes its own files, so that they differ only in size.
func (b *bench) measureGrowth() error {
	small, err := b.makeHAR("shop.har", 100e6)
	if err != nil {
		return err
	}
	large, err := b.makeHAR("large.har", 1e9)
	if err != nil {
		return err
	}
	if err := b.makePack("accepted", small); err != nil {
		return err
	}
	costs, err := compete(b.runs, b.importing(large), b.importing(small), b.verifying(large), b.verifying(small))
	if err != nil {
		return err
	}
	b.heading("A HAR of 1 GB")
	b.ratio("import / import of 100 MB", costs[0].cpu, costs[1].cpu, 11)
	b.ratio("verify / verify of 100 MB", costs[2].cpu, costs[3].cpu, 11)
	b.memory("import", costs[0].peak, 96)
	b.memory("verify", costs[2].peak, 96)
	return os.Remove(large)
}

func (b *bench) makeHAR(name string, size int64) (string, error) {
	f, err := os.Create(b.path(name))
	if err != nil {
		return "", err
	}
	return f.Name(), errors.Join(hartest.Write(f, hartest.Options{Bytes: size, Seed: 1}), f.Close())
}

// importAs imports a HAR into a new pack.
func (b *bench) importAs(name, file string) (cost, error) {
	if err := os.RemoveAll(b.path(name)); err != nil {
		return cost{}, err
	}
	return timed(b.command("kalka", "import-har", file, "--pack", b.path(name)))
}

// makePack imports a HAR into a new pack, and accepts it.
func (b *bench) makePack(name, file string) error {
	if _, err := b.importAs(name, file); err != nil {
		return err
	}
	_, err := output(b.command("kalka", "contracts", "accept", "--pack", b.path(name)))
	return err
}

func (b *bench) importing(file string) func() (cost, error) {
	return func() (cost, error) { return b.importAs("imported", file) }
}

func (b *bench) verifying(file string) func() (cost, error) {
	return func() (cost, error) {
		return timed(b.command("kalka", "contracts", "verify", "--pack", b.path("accepted"), "--har", file))
	}
}

func (b *bench) reading(how, file string) func() (cost, error) {
	return func() (cost, error) { return timed(b.command("readhar", how, file)) }
}
