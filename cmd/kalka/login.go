package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/terminal"
)

func newLogin() *cobra.Command {
	var n network
	var o loginOptions
	cmd := &cobra.Command{
		Use:   "login PACK [PHONE]",
		Short: "Log in to T-Bank, and save the session",
		Long: `Asks for the code, the password and the PIN when the bank does, with hidden input. None of
them is stored. TBANK_PASSWORD and TBANK_PIN, which only this command reads, answer for you.

The first login also asks up to five questions about your phone. TBANK_DEVICE_MODEL,
_SCREEN_WIDTH, _SCREEN_HEIGHT, _LANGUAGE and _TIMEZONE answer those.

The bank's certificates come from the Russian Trusted Root CA. If your system lacks it,
download it from https://www.gosuslugi.ru/crt, and give it once with --root-ca.`,
		Example: `  kalka login tbank --root-ca russian_trusted_root_ca.cer
  kalka login tbank +79001234567
  kalka login tbank --minimal`,
		Args: takes(1, 2),
	}
	n.addFlags(cmd)
	cmd.Flags().BoolVar(&o.minimal, "minimal", false, "keep nothing that could renew the session, which then ends in about two hours")
	cmd.Flags().StringVar(&o.rootCA, "root-ca", "", "keep the bank's root certificate from this `file`, PEM or DER, if it is the pinned one")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		p, err := openPack(cmd, args[0])
		if err != nil {
			return err
		}
		login := services[p.Ref()].login
		if login == nil {
			return fmt.Errorf("%s has no login of its own, and takes its session from your traffic. To save one, run: %s", p.Ref(), p.SessionCommand())
		}
		if terminal.WouldEcho(cmd.InOrStdin()) { // before the service is made to send a code
			return terminal.ErrWouldEcho
		}
		opts, disconnect, err := n.connect(p)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, disconnect()) }()
		o.phone = strings.Join(args[1:], "")
		err = login(cmd.Context(), p, opts, terminal.NewPrompter(cmd.InOrStdin(), cmd.ErrOrStderr()), o)
		if errors.Is(err, terminal.ErrAbandoned) {
			return errors.New("the login was abandoned at a question, and any session that was saved before stays")
		}
		if err != nil {
			return err
		}
		var flags []string
		if o.minimal {
			flags = append(flags, "--minimal")
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Logged in. The session is in %s\nHave your MCP client run: %s\n", p.Vault().Path(), p.Command("serve", flags...))
		return nil
	}
	return cmd
}
