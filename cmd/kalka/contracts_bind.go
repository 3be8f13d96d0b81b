package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

func newBind() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bind --pack PACK OPERATION FIELD NEW_PATH",
		Short: "Read a used field from its new place in the answer",
		Long: `FIELD is a field of the operation's declared result, and NEW_PATH is where the answer
now holds it. The signature stays, so generated code needs no rebuild. If this settles
the pending traffic, that becomes the route's fixture.`,
		Example: `  kalka contracts bind --pack shop get_cart total basket.to_pay
  kalka contracts bind --pack shop get_cart 'items[].price' 'items[].unit_price'`,
		Args: takes(3, 3),
	}
	ref := packFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		field, fieldErr := fixtures.ParsePath(args[1])
		source, sourceErr := fixtures.ParsePath(args[2])
		if err := errors.Join(fieldErr, sourceErr); err != nil {
			return err
		}
		p, err := openPack(cmd, *ref)
		if err != nil {
			return err
		}
		edit, err := p.Bind(cmd.Context(), args[0], field, source)
		if err != nil {
			return err
		}
		// The binding was made, so what is left is the next command's business.
		if err := printEdits(cmd.OutOrStdout(), []*pack.Edit{edit}); !errors.Is(err, exitDrift) {
			return err
		}
		return nil
	}
	return cmd
}
