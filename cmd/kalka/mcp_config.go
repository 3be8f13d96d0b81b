package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/mcpclient"
)

func newMCPConfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp-config PACK --client NAME [-- SERVE_FLAG...]",
		Short: "Print the entry that adds a pack to an MCP client",
		Long: `Prints the entry on standard output. Standard error says where it goes, and whether that
client can confirm a payment. With no --client, it lists the clients. It changes no file.`,
		Example: `  kalka mcp-config pyaterochka --client claude-code
  kalka mcp-config tbank --client codex -- --toolsets accounts --read-only`,
		Args: takes(1, -1),
	}
	name := cmd.Flags().String("client", "", "one of "+strings.Join(slices.Sorted(maps.Keys(mcpclient.All)), ", "))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		entry, err := serverEntry(cmd, args[0], args[1:])
		if err != nil {
			return err
		}
		client, ok := mcpclient.All[*name]
		switch {
		case *name == "":
			return listClients(cmd.OutOrStdout())
		case !ok:
			return usageError(cmd, fmt.Errorf("%q is not a client that kalka knows: use json for any that takes an mcpServers entry", *name))
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "%s\nConfirming a payment: %s\n\n", client.Where, client.Confirms)
		_, err = fmt.Fprintln(cmd.OutOrStdout(), client.Render(entry))
		return err
	}
	return cmd
}

// serverEntry spells out every path, since a client starts kalka from a folder and with a PATH of its own.
func serverEntry(cmd *cobra.Command, ref string, serveFlags []string) (mcpclient.Entry, error) {
	serve := newServe()
	if err := serve.ParseFlags(serveFlags); err != nil || serve.Flags().NArg() > 0 {
		return mcpclient.Entry{}, usageError(cmd, fmt.Errorf("what follows -- must be flags of kalka serve, and %q are not", serveFlags))
	}
	p, err := openPack(cmd, ref)
	if err != nil {
		return mcpclient.Entry{}, err
	}
	if !p.Builtin() {
		if ref, err = filepath.Abs(p.Ref()); err != nil {
			return mcpclient.Entry{}, err
		}
	}
	entry := mcpclient.Entry{Name: filepath.Base(ref), Args: append([]string{"serve", ref}, serveFlags...)}
	if home := os.Getenv("KALKA_HOME"); home != "" {
		if entry.Home, err = filepath.Abs(home); err != nil {
			return entry, err
		}
	}
	entry.Command, err = os.Executable()
	return entry, err
}

func listClients(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "--client\tconfirming a payment")
	for _, name := range slices.Sorted(maps.Keys(mcpclient.All)) {
		fmt.Fprintf(table, "%s\t%s\n", name, mcpclient.All[name].Confirms)
	}
	return table.Flush()
}
