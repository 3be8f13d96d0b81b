package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/capture/browser"
)

func newLogout() *cobra.Command {
	return &cobra.Command{
		Use:   "logout PACK",
		Short: "Delete a pack's saved session from this machine",
		Long: `Deletes the session, the browser profile that holds the same login, and personal settings
such as coordinates. Contracts, findings, limits and the payment journal stay. It does not
call the service, so to end the session there too, use its site or app.`,
		Example: "  kalka logout pyaterochka",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := openPack(cmd, args[0])
			if err != nil {
				return err
			}
			// The profile goes first: it has the same login, and cannot be removed while a capture uses it.
			if err := browser.RemoveProfile(cmd.Context(), p.BrowserProfile()); err != nil {
				return fmt.Errorf("the session was not deleted: %w", err)
			}
			if err := p.Logout(cmd.Context()); err != nil {
				return err
			}
			if logout := services[p.Ref()].logout; logout != nil {
				if err := logout(p); err != nil {
					return err
				}
			}
			personal := map[string]string{}
			for key, s := range p.Settings() {
				if s.Personal {
					personal[key] = ""
				}
			}
			if _, err := os.Stat(p.ConfigPath()); err == nil && len(personal) > 0 {
				if err := p.Configure(cmd.Context(), personal); err != nil {
					return err
				}
			}
			fmt.Fprintf(cmd.OutOrStdout(), "No session of %s is saved on this machine now. To end it at the service too, use its site or app.\n", p.Ref())
			return nil
		},
	}
}
