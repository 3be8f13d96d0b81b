package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newRoot() *cobra.Command {
	root := group(&cobra.Command{
		Use:   "kalka",
		Short: "Contracts for private APIs, and MCP servers that refuse to write after drift",
		Long: `kalka takes the outline of an API from your own traffic, and none of its content.
It checks new traffic against that outline, and serves the API as MCP tools that
refuse to write once it has changed.

Exit status: 0 fine, 1 breaking drift or stale generated code, 2 a bad call or bad
input, 3 verify could check nothing.

The pages that messages name, such as docs/ci.md, are in kalka's repository:
https://github.com/kalka-mcp/kalka`,
		Example: `  kalka demo
  kalka import-har shop.har --pack shop
  kalka completion bash`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// Cobra checks these next, but would not say where help is.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmd.ValidateRequiredFlags(); err != nil {
				return usageError(cmd, fmt.Errorf("%w: the form is %s", err, formOf(cmd)))
			}
			if err := cmd.ValidateFlagGroups(); err != nil {
				return usageError(cmd, err)
			}
			return nil
		},
	},
		newDemo(),
		newSetup(),
		newImportHAR(),
		newCapture(),
		group(&cobra.Command{Use: "contracts", Short: "Make, check and mend a pack's contracts", Example: "  kalka contracts list --pack pyaterochka"},
			newAccept(), newVerify(), newList(), newSet(), newBind(), newReset(), newGenerate(), newExport(), newImportSpec()),
		newReplay(),
		newServe(),
		newMCPConfig(),
		newSkills(),
		newConfig(),
		newAttempts(),
		newStatus(),
		newHome(),
		newProbe(),
		newLogin(),
		newLogout(),
	)
	root.PersistentFlags().Bool(standInFlag, false, "use the stand-in home, as --upstream and --demo do")
	root.SetFlagErrorFunc(flagError)
	addCompletion(root)
	checkHelpTopics(root)
	return root
}

// group makes a command that only holds others. Unlike cobra's own, it fails on
// an unknown one.
func group(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	cmd.Args, cmd.SuggestionsMinimumDistance = cobra.ArbitraryArgs, 2
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return notACommand(cmd, args[0])
	}
	return cmd
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
