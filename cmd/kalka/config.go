package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact"
)

func newConfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config PACK [KEY [VALUE]]",
		Short: "Show or change a pack's settings",
		Long: `With no key, lists every setting with its value and what it is for. With a key, prints
its value; with a value too, sets it. A running server notices the change. No MCP tool
can change a limit.`,
		Example: `  kalka config pyaterochka
  kalka config pyaterochka timeout 45s
  kalka config pyaterochka --unset timeout`,
		Args: takes(1, 3),
	}
	unset := cmd.Flags().Bool("unset", false, "put KEY back to its default")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := openPack(cmd, args[0])
		if err != nil {
			return err
		}
		switch {
		case *unset && len(args) != 2:
			return usageError(cmd, errors.New("--unset takes a key and no value"))
		case *unset:
			return p.Configure(cmd.Context(), map[string]string{args[1]: ""})
		case len(args) == 3:
			if err := services[p.Ref()].check(args[1], args[2]); err != nil {
				return err
			}
			return p.Configure(cmd.Context(), map[string]string{args[1]: args[2]})
		}
		config, err := p.Config()
		if err != nil {
			return err
		}
		if len(args) == 1 {
			printSettings(cmd.OutOrStdout(), p, config)
			return nil
		}
		if _, ok := p.Settings()[args[1]]; !ok {
			return fmt.Errorf("%q is not a setting of this pack, which has %s", args[1], strings.Join(slices.Sorted(maps.Keys(p.Settings())), ", "))
		}
		fmt.Fprintln(cmd.OutOrStdout(), config.String(args[1]))
		return nil
	}
	return cmd
}

func printSettings(w io.Writer, p *pack.Pack, config *pack.Config) {
	fmt.Fprintf(w, "Settings in %s\n", p.ConfigPath())
	settings := p.Settings()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value, set := config.Lookup(key)
		switch s := settings[key]; {
		case value == "":
			value = "(not set)"
		case !set:
			value += " (default)"
		case s.Personal:
			value = "(set; name the key to see it)"
		case s.Type == "json":
			value = redact.Text(strings.Join(strings.Fields(value), " "))
		}
		fmt.Fprintf(w, "\n%s = %s\n    %s\n", key, value, settings[key].About)
	}
}
