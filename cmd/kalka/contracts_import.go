package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/openapi"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
)

func newImportSpec() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE --pack PACK [--host HOST]... [--base-url URL]",
		Short: "Make a pack from an OpenAPI 3 file",
		Long: `Makes contracts from an OpenAPI 3.0 to 3.2 file in JSON or YAML, so that traffic can be
checked against a vendor's specification. "-" is standard input. Only $refs inside the
file are followed. An operation that cannot be expressed is named and skipped.

In a pack that exists, it adds the routes that have no contract, and changes no other.`,
		Example: `  kalka contracts import openapi.yaml --pack vendor
  kalka contracts import openapi.json --pack vendor --base-url https://api.vendor.example/v2`,
		Args: takes(1, 1),
	}
	var hosts hostList
	ref := packFlag(cmd)
	cmd.Flags().Var(&hosts, "host", "choose the server on this host, or give a relative server its host (repeatable)")
	base := cmd.Flags().String("base-url", "", "the `URL` that the paths are below, in place of the file's servers")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		opts := openapi.Options{Hosts: hosts}
		if *base != "" {
			if opts.BaseURL, err = openapi.ParseBaseURL(*base); err == nil && len(hosts) > 0 {
				err = errors.New("give --host or --base-url, not both")
			}
			if err != nil {
				return usageError(cmd, err)
			}
		}
		p, err := openOrNewPack(cmd, *ref, nil)
		if err != nil {
			return err
		}
		var spec *openapi.Spec
		err = readInput(cmd, args[0], func(in io.Reader, _ int64) (err error) {
			spec, err = openapi.Read(in, opts)
			return err
		})
		if err != nil {
			return fmt.Errorf("%w\nNothing was imported", err)
		}
		edits, err := p.Add(cmd.Context(), spec.Manifest, spec.Contracts)
		if err == nil {
			printSpec(cmd.OutOrStdout(), p, spec, edits)
		}
		return err
	}
	return cmd
}

func printSpec(w io.Writer, p *pack.Pack, spec *openapi.Spec, edits []*pack.Edit) {
	var added, kept []string
	for _, e := range edits {
		if e.Before != nil {
			kept = append(kept, e.Operation)
			continue
		}
		line := fmt.Sprintf("  %-7s %s  %s", e.After.Effect, e.Operation, e.After.Active().Route)
		if len(e.After.Needs) > 0 {
			line += "  (needs " + strings.Join(e.After.Needs, ", ") + ")"
		} else if e.After.Effect.Gated() {
			line += "  (needs no read)"
		}
		added = append(added, line+"\n")
	}
	fmt.Fprintf(w, "Imported %s into %s, on %s; skipped %d.\n%s", report.Count(len(added), "operation"), p.Ref(),
		strings.Join(spec.Manifest.Hosts, ", "), len(spec.Skipped), strings.Join(added, ""))
	printRemarks(w, "Skipped", spec.Skipped)
	printRemarks(w, "Notes", spec.Notes)
	if len(kept) > 0 {
		fmt.Fprintf(w, "\nThe pack already had %s, left unchanged: %s.\nTo take the file's version of one, delete its contract and import again.\n",
			report.Count(len(kept), "operation"), strings.Join(kept, ", "))
	}
	if len(spec.OtherHosts) > 0 {
		fmt.Fprintf(w, "\nThe file also names servers on %s; --host chooses one.\n", strings.Join(spec.OtherHosts, ", "))
	}
	fmt.Fprintln(w, "\nNext:", p.Command("contracts verify", "--har", "FILE"))
}

func printRemarks(w io.Writer, title string, remarks []openapi.Remark) {
	if len(remarks) > 0 {
		fmt.Fprintf(w, "\n%s\n", title)
	}
	for _, r := range remarks {
		fmt.Fprintf(w, "  %s: %s\n", r.Operation, r.Text)
	}
}
