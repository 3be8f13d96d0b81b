package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/openapi"
	"github.com/kalka-mcp/kalka/contracts/report"
)

const exportFormat = "openapi"

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export --pack PACK [--format openapi] [--out FILE]",
		Short: "Write a pack's contracts as OpenAPI 3.1",
		Long: `Writes the contracts as an OpenAPI 3.1 document in JSON, with no example values. The same
pack gives the same bytes. What OpenAPI cannot say is in x-kalka-* extensions, which
kalka contracts import reads back. A variant whose route is unknown is left out.`,
		Example: `  kalka contracts export --pack shop --format openapi --out shop.openapi.json
  kalka contracts export --pack pyaterochka`,
		Args: takes(0, 0),
	}
	ref := packFlag(cmd)
	format := cmd.Flags().String("format", exportFormat, "the `format` to write; there is only openapi")
	file := cmd.Flags().String("out", "", "write to this `file`, rather than to standard output")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *format != exportFormat {
			return usageError(cmd, fmt.Errorf("%q is not a format: use openapi", *format))
		}
		p, err := openPack(cmd, *ref)
		if err != nil {
			return err
		}
		done, err := openapi.Export(cmd.Context(), p)
		if err != nil {
			return err
		}
		if *file == "" || *file == "-" {
			_, err = cmd.OutOrStdout().Write(done.JSON)
		} else {
			err = replaceFile(*file, done.JSON)
		}
		if err != nil {
			return fmt.Errorf("the document cannot be written: %w", err)
		}
		log := cmd.ErrOrStderr()
		fmt.Fprintf(log, "Exported %s.\n", report.Count(done.Operations, "operation"))
		if done.Shared > 0 {
			fmt.Fprintf(log, "Under x-kalka-operations, where only kalka looks, since OpenAPI has no free place for their method and path: %d.\n", done.Shared)
		}
		if len(done.LeftOut) > 0 {
			fmt.Fprintf(log, "Left out, since their route is unknown: %s.\n", strings.Join(done.LeftOut, ", "))
		}
		return nil
	}
	return cmd
}

// replaceFile writes a file whole or leaves the old one, also behind a link. What
// is no plain file, such as a pipe, is written to as it is.
func replaceFile(name string, data []byte) error {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		missing := errors.Is(err, fs.ErrNotExist)
		err = os.WriteFile(name, data, 0o666)
		if err != nil && missing {
			_ = os.Remove(name) // half a document is of no use
		}
		return err
	}
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	return atomic.WriteFile(target, bytes.NewReader(data))
}
