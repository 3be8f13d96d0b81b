package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/terminal"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
)

// readFiles streams capture files into traffic, and ends it.
func readFiles(cmd *cobra.Command, t *pack.Traffic, names []string, also ...func(*har.Exchange)) error {
	collectAt(readingGrowth)
	for _, name := range names {
		err := readInput(cmd, name, func(in io.Reader, size int64) error {
			if terminal.Is(cmd.ErrOrStderr()) {
				bar := progressbar.NewOptions64(size,
					progressbar.OptionSetWriter(cmd.ErrOrStderr()),
					progressbar.OptionSetDescription(filepath.Base(name)),
					progressbar.OptionShowBytes(true),
					progressbar.OptionThrottle(100*time.Millisecond),
					progressbar.OptionClearOnFinish())
				in = io.TeeReader(in, bar)
				defer func() { _ = bar.Finish() }() // it only draws
			}
			return t.Read(cmd.Context(), in, also...)
		})
		if err != nil {
			return err
		}
	}
	if heapSize() > largeHeap {
		collectAt(endingGrowth)
		defer collectAt(readingGrowth)
	}
	t.End()
	return nil
}

// readInput gives read a file, or standard input for "-", and its size or else -1.
// Its error names the file.
func readInput(cmd *cobra.Command, name string, read func(in io.Reader, size int64) error) (err error) {
	shown := name
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", shown, err)
		}
	}()
	switch {
	case name == "-":
		shown = "standard input"
		return read(cmd.InOrStdin(), -1)
	case strings.Contains(name, "://"):
		return errors.New("kalka fetches no URL: download the file, and name that")
	}
	f, err := os.Open(name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%w: check the file's name", pathErr.Err)
	} else if err != nil {
		return err
	}
	defer io.Closer(f).Close()
	switch info, err := f.Stat(); {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("this is a folder: name a file in it")
	case info.Mode().IsRegular():
		return read(f, info.Size())
	}
	return read(f, -1)
}
