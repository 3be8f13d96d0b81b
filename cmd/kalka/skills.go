package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/server/skills"
)

func newSkills() *cobra.Command {
	install := &cobra.Command{
		Use:   "install",
		Short: "Copy the skills to an agent's folder",
		Long: `Writes each skill as NAME/SKILL.md, and removes its own stale copies. It leaves alone any
that it did not write, or that you have edited.`,
		Example: `  kalka skills install
  kalka skills install --target .agents/skills`,
		Args: takes(0, 0),
	}
	target := install.Flags().String("target", "", "the `folder` of skills (default ~/.claude/skills)")
	install.RunE = func(cmd *cobra.Command, _ []string) error {
		if *target == "" {
			home, err := os.UserHomeDir()
			if err != nil {
				return fmt.Errorf("%w: name a folder with --target", err)
			}
			*target = filepath.Join(home, ".claude", "skills")
		}
		done, err := skills.Install(*target)
		for _, name := range slices.Sorted(maps.Keys(done)) {
			note := ""
			if done[name] == skills.Kept {
				note = ": it is edited, or not kalka's; delete it to get kalka's"
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%-9s  %s%s\n", done[name], filepath.Join(*target, name), note)
		}
		if err != nil {
			return fmt.Errorf("%w: name a folder that you can write to with --target", err)
		}
		return nil
	}
	return group(&cobra.Command{
		Use:     "skills",
		Short:   "Guides that teach an agent to use the built-in services",
		Example: "  kalka skills install",
	}, install)
}
