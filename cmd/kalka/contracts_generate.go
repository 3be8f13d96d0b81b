package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/gen"
	"github.com/kalka-mcp/kalka/contracts/report"
)

func newGenerate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate --pack PACK --out DIR",
		Short: "Write a typed Go client for a pack",
		Long: `Writes one method per operation, with typed arguments and results, exact decimals and
64-bit ids. Every call it makes is checked, and every write passes the gate. It refuses
contracts that contradict their fixtures.`,
		Example: `  kalka contracts generate --pack shop --out internal/shopapi
  kalka contracts generate --pack shop --out internal/shopapi --check`,
		Args: takes(0, 0),
	}
	var opts gen.Options
	ref := packFlag(cmd)
	dir := cmd.Flags().String("out", "", "the `folder` of the Go package")
	check := cmd.Flags().Bool("check", false, "write nothing, and fail if the code there is stale")
	cmd.Flags().StringVar(&opts.Package, "package", "", "the package's `name`, if not the folder's")
	cmd.Flags().StringVar(&opts.Only, "only", "", "generate only these `operations`: names or patterns such as cart_*, separated by commas")
	_ = cmd.MarkFlagRequired("out") // fails only for a flag that does not exist
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := openPack(cmd, *ref)
		if err != nil {
			return err
		}
		generate, out := gen.Write, cmd.OutOrStdout()
		if *check {
			generate = gen.Check
		}
		files, err := generate(cmd.Context(), p, *dir, opts)
		if contradiction, ok := errors.AsType[*gen.ContradictionError](err); ok {
			fmt.Fprintf(out, "%sThe contracts contradict their fixtures, so no code was generated.\n", report.Findings(contradiction.Findings))
			return exitDrift
		}
		if err != nil {
			return err
		}
		operations, err := opts.Operations(p)
		switch {
		case err != nil:
			return err
		case len(files) == 0:
			fmt.Fprintf(out, "%s is up to date.\n", *dir)
		case *check:
			again := []string{"--out", *dir}
			if opts.Only != "" {
				again = append(again, "--only", opts.Only)
			}
			fmt.Fprintf(out, "The code in %s is stale: %s\nNext: %s\n", *dir, strings.Join(files, ", "), p.Command("contracts generate", again...))
			return exitDrift
		default:
			fmt.Fprintf(out, "Generated %s in %s (%s changed).\n", report.Count(len(operations), "operation"), *dir, report.Count(len(files), "file"))
		}
		return nil
	}
	return cmd
}
