package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newReset() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset --pack PACK OPERATION",
		Short: "Drop the overlay's variant of a built-in operation",
		Long: `Goes back to the operation as kalka ships it. Findings that stand against it stay.

With --pending it instead discards the operation's pending traffic, in any pack, and so
lifts its findings. Use that only for drift that you know to be a false alarm.`,
		Example: `  kalka contracts reset --pack pyaterochka cart_get
  kalka contracts reset --pack shop --pending get_cart`,
		Args: takes(1, 1),
	}
	ref := packFlag(cmd)
	pending := cmd.Flags().Bool("pending", false, "discard the operation's pending traffic instead")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := openPack(cmd, *ref)
		if err != nil {
			return err
		}
		operation, out := args[0], cmd.OutOrStdout()
		if *pending {
			if err := p.DiscardPending(cmd.Context(), operation); err != nil {
				return err
			}
			fmt.Fprintf(out, "%s has no pending traffic now.\n", operation)
			return nil
		}
		switch dropped, err := p.Reset(cmd.Context(), operation); {
		case err != nil:
			return err
		case dropped:
			fmt.Fprintf(out, "%s is back to its built-in variant.\n", operation)
		case p.Builtin():
			fmt.Fprintf(out, "%s has no overlay, so nothing was changed.\n", operation)
		default:
			fmt.Fprintf(out, "A pack in a folder has no overlay, so nothing was changed. Its contracts are files: edit or restore them.\n")
		}
		return nil
	}
	return cmd
}
