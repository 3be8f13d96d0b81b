package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
)

// readFiles streams capture files into traffic; "-" is standard input.
func readFiles(cmd *cobra.Command, t *pack.Traffic, names []string, also ...func(*har.Exchange)) error {
	for _, name := range names {
		if err := readFile(cmd, t, name, also); err != nil {
			if name == "-" {
				name = "standard input"
			}
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func readFile(cmd *cobra.Command, t *pack.Traffic, name string, also []func(*har.Exchange)) error {
	in, size := cmd.InOrStdin(), int64(-1)
	if name != "-" {
		f, err := os.Open(name)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return fmt.Errorf("%w: check the file's name", pathErr.Err)
		} else if err != nil {
			return err
		}
		in = f
		defer io.Closer(f).Close()
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return errors.New("this is a folder: name the HAR files in it")
		} else if err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
	}
	if isTerminal(cmd.ErrOrStderr()) {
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
}
