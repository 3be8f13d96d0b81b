package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/mcpclient"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
)

func newMCPConfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp-config PACK --client NAME [-- SERVE_FLAG...]",
		Short: "Print the entry that adds a pack to an MCP client",
		Long: `Prints the entry on standard output. Standard error says where it goes, and whether that
client can confirm a payment. With no --client, it lists the clients. It changes no file.`,
		Example: `  kalka mcp-config pyaterochka --client claude-code
  kalka mcp-config tbank --client codex -- --toolsets accounts --read-only`,
	}
	names := strings.Join(mcpclient.Names(), ", ")
	name := cmd.Flags().String("client", "", "the client's `name`: "+names)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if name, ok := strings.CutPrefix(err.Error(), "unknown flag: --"); ok && newServe().Flag(name) != nil {
			err = fmt.Errorf("%w; flags for kalka serve go after --", err)
		}
		return flagError(cmd, err)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, ok := mcpclient.All[*name]
		switch {
		case *name == "":
			return listClients(cmd.OutOrStdout())
		case !ok:
			return usageError(cmd, fmt.Errorf("%q is not one of %s: use json for any client that takes an mcpServers entry", *name, names))
		}
		if err := takes(1, -1)(cmd, args); err != nil {
			return err
		}
		entry, err := serverEntry(cmd, args[0], args[1:])
		if err != nil {
			return err
		}
		if strings.Contains(entry.Command, string(filepath.Separator)+"go-build") {
			fmt.Fprintln(cmd.ErrOrStderr(), "note: go run made this kalka, and will delete it. For an entry that lasts, run: go install ./cmd/kalka")
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "%s\nConfirming a payment: %s\n\n", client.Where, client.Confirms)
		_, err = fmt.Fprintln(cmd.OutOrStdout(), client.Render(entry))
		return err
	}
	return cmd
}

// serverEntry spells out every path, since a client starts kalka in a folder and
// with an environment of its own. It refuses flags with which the server would
// not start: a client seldom shows why.
func serverEntry(cmd *cobra.Command, ref string, serveFlags []string) (entry mcpclient.Entry, err error) {
	var o serveOptions
	serve := o.command()
	err = cmp.Or(serve.ParseFlags(serveFlags), serve.ValidateFlagGroups())
	if err == nil && serve.Flags().NArg() > 0 {
		err = fmt.Errorf("%q is no flag", serve.Flags().Arg(0))
	}
	if err != nil {
		return entry, fmt.Errorf("what follows the pack must be flags of kalka serve, after --: %w\nFor those, run: kalka serve --help", err)
	}
	p, err := o.open(cmd, ref)
	if err != nil {
		return entry, err
	}
	if _, err := o.newServer(cmd.Context(), p, upstream.Options{}, nil); err != nil {
		return entry, err
	}
	if _, err := o.extraRoots(); err != nil {
		return entry, err
	}
	entry = mcpclient.Entry{Name: filepath.Base(p.Ref()), Args: []string{"serve", p.Ref()}, Env: environmentOf(p)}
	if o.demo {
		entry.Name += "-demo" // so that the real one can be added beside it
	}
	for i, word := range serveFlags {
		if file, ok := strings.CutPrefix(word, "--extra-ca="); ok {
			word = "--extra-ca=" + inFull(file)
		} else if i > 0 && serveFlags[i-1] == "--extra-ca" {
			word = inFull(word)
		}
		entry.Args = append(entry.Args, word)
	}
	entry.Command, err = ownPath()
	return entry, err
}

// environmentOf returns the variables by which a server finds the settings,
// findings and session that this terminal does.
func environmentOf(p *pack.Pack) map[string]string {
	env := map[string]string{}
	if os.Getenv("KALKA_HOME")+os.Getenv("XDG_CONFIG_HOME") != "" {
		home, _ := pack.DefaultHome() // the pack was opened in it
		env["KALKA_HOME"] = home.Dir()
	}
	if file := os.Getenv(p.Manifest.VaultEnv); file != "" && p.Builtin() {
		env[p.Manifest.VaultEnv] = inFull(file)
	}
	return env
}

func inFull(file string) string {
	abs, _ := filepath.Abs(file) // it fails only if the working folder has gone
	return cmp.Or(abs, file)
}

// ownPath prefers this program's name on PATH, which a package manager keeps
// through upgrades, to the file that the name now leads to.
func ownPath() (string, error) {
	own, err := os.Executable()
	if err != nil {
		return "", err
	}
	if named, err := exec.LookPath("kalka"); err == nil {
		a, errA := os.Stat(named)
		b, errB := os.Stat(own)
		if errA == nil && errB == nil && os.SameFile(a, b) {
			return named, nil
		}
	}
	return own, nil
}

func listClients(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "--client\tconfirming a payment")
	for _, name := range mcpclient.Names() {
		fmt.Fprintf(table, "%s\t%s\n", name, mcpclient.All[name].Confirms)
	}
	return table.Flush()
}
