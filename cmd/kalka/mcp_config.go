package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/mcpclient"
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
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
	shell := cmd.Flags().String("shell", "", "the `shell` to print a command for: sh, powershell or cmd (default: yours)")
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
		chosen := mcpclient.Shell(*shell)
		if chosen != "" && !slices.Contains(mcpclient.Shells, chosen) {
			return usageError(cmd, fmt.Errorf("--shell is sh, powershell or cmd, and not %q", *shell))
		}
		plan, err := planServer(cmd, args[0], args[1:])
		if err != nil {
			return err
		}
		entry := plan.entry
		entry.Shell = cmp.Or(chosen, entry.Shell)
		advice := pageAdvice(plan.pack, client, plan.tools) + toolsetAdvice(plan.tools, plan.toolsets)
		if strings.Contains(entry.Command, string(filepath.Separator)+"go-build") {
			fmt.Fprintln(cmd.ErrOrStderr(), "note: go run made this kalka, and will delete it. For an entry that lasts, run: go install ./cmd/kalka")
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Confirming a payment: %s\n%s%s\n\n", client.Forms, advice, client.Where)
		_, err = fmt.Fprintln(cmd.OutOrStdout(), client.Render(entry))
		return err
	}
	return cmd
}

// A serverPlan is a client's entry for a server, with what that server would serve.
type serverPlan struct {
	entry    mcpclient.Entry
	pack     *pack.Pack
	tools    []server.Tool
	toolsets []string // those that the flags choose
}

// serverEntry is planServer for the entry alone.
func serverEntry(cmd *cobra.Command, ref string, serveFlags []string) (mcpclient.Entry, error) {
	plan, err := planServer(cmd, ref, serveFlags)
	return plan.entry, err
}

// planServer spells out every path, since a client starts kalka in a folder and
// with an environment of its own. It refuses flags with which the server would
// not start: a client seldom shows why.
func planServer(cmd *cobra.Command, ref string, serveFlags []string) (plan serverPlan, err error) {
	var o serveOptions
	serve := o.command()
	err = cmp.Or(serve.ParseFlags(serveFlags), serve.ValidateFlagGroups())
	if err == nil && serve.Flags().NArg() > 0 {
		err = fmt.Errorf("%q is no flag", serve.Flags().Arg(0))
	}
	if err != nil {
		return plan, fmt.Errorf("what follows the pack must be flags of kalka serve, after --: %w\nFor those, run: kalka serve --help", err)
	}
	p, err := o.open(cmd, ref)
	if err != nil {
		return plan, err
	}
	srv, err := o.newServer(cmd.Context(), p, upstream.Options{}, nil)
	if err != nil {
		return plan, err
	}
	if _, err := o.extraRoots(); err != nil {
		return plan, err
	}
	entry := mcpclient.Entry{Name: filepath.Base(p.Ref()), Args: []string{"serve", p.Ref()}, Env: environmentOf(p), Reads: variablesOf(p)}
	entry.Shell = mcpclient.UsersShell(runtime.GOOS, os.Getenv)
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
	return serverPlan{entry: entry, pack: p, tools: srv.Tools(), toolsets: o.Toolsets}, err
}

// pageAdvice offers the confirmation page for a client whose forms cannot be relied on, if any tool asks.
func pageAdvice(p *pack.Pack, client mcpclient.Client, tools []server.Tool) string {
	section := services[p.Ref()].paying
	pays := slices.ContainsFunc(tools, func(t server.Tool) bool { return t.Effect == contracts.Money })
	if section == "" || !pays || !client.Forms.NeedsPage() {
		return ""
	}
	key := section + ".confirm"
	config, err := p.Config()
	if err == nil && config.String(key) == "page" {
		return "That is of its forms: you have chosen to confirm on a page in your browser, which works in any client.\n"
	}
	return "To confirm on a page in your browser instead, run: " + p.Command("config", key, "page") + "\n"
}

// toolsetAdvice says how to shorten a long list of tools.
func toolsetAdvice(tools []server.Tool, chosen []string) string {
	const long = 40
	var sets []string
	for _, t := range tools {
		if t.Toolset != "" && !slices.Contains(sets, t.Toolset) {
			sets = append(sets, t.Toolset)
		}
	}
	if len(tools) <= long || len(sets) < 2 || len(chosen) > 0 {
		return ""
	}
	return fmt.Sprintf("This serves %d tools. A long list costs the model context, and VS Code takes 128 from all servers together.\n"+
		"For fewer, add -- --toolsets %s,%s with those you need of: %s\n", len(tools), sets[0], sets[1], strings.Join(sets, ", "))
}

// variablesOf names the variables that a built-in service reads, or the browsers that it opens.
func variablesOf(p *pack.Pack) []string {
	if !p.Builtin() {
		return []string{"KALKA_BROWSER"}
	}
	names := slices.Concat(services[p.Ref()].variables, []string{"KALKA_BROWSER", "BROWSER"})
	if runtime.GOOS == "linux" {
		names = append(names, "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP", "XDG_DATA_DIRS")
	}
	return names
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
		fmt.Fprintf(table, "%s\t%s\n", name, mcpclient.All[name].Forms)
	}
	return table.Flush()
}
