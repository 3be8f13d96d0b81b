package main

import (
	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/demo"
)

func newDemo() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "See the whole chain, offline, in a few seconds",
		Long: `Shops at a made-up shop through the real proxy, makes contracts, and writes to the cart over
MCP. Then the shop changes a field, and the same write is refused. It needs no browser,
account or network, and leaves nothing behind.`,
		Example: "  kalka demo",
		Args:    takes(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return demo.Run(cmd.Context(), cmd.OutOrStdout()) },
	}
}
