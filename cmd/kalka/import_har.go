package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

type importOptions struct {
	ref                          *string
	hosts                        hostList
	replace, asJSON, saveSession bool
	split                        bool
	transport                    string
	learning                     learning
}

var transports = []string{"http", "chrome"}

func newImportHAR() *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "import-har FILE... --pack PACK",
		Short: "Add the outline of recorded traffic to a pack",
		Long: `Reads HAR files, or Burp "Save items" XML, into structure-only fixtures. A file may be
gzipped or in UTF-16, and "-" is standard input.

Importing adds to a pack, and the same traffic again adds nothing. Traffic that breaks
a contract is not merged: it is kept as pending, and blocks the writes that depend on it.`,
		Example: `  kalka import-har shop.har --pack shop
  kalka import-har shop.har --pack shop --host api.shop.example --save-session`,
		RunE: o.run,
	}
	o.ref = packFlag(cmd)
	o.learning.addFlags(cmd)
	cmd.Flags().Var(&o.hosts, "host", "take only this host, on any port; *.shop.example takes subdomains (repeatable)")
	cmd.Flags().BoolVar(&o.replace, "replace", false, "start the pack's fixtures afresh; pending traffic stays")
	cmd.Flags().BoolVar(&o.split, "split", false, "replace each contract that merges several RPC calls by the calls that this traffic shows")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print the summary as JSON")
	cmd.Flags().BoolVar(&o.saveSession, "save-session", false, "put the traffic's credentials in the vault, for kalka serve (the default for a built-in shop)")
	cmd.Flags().StringVar(&o.transport, "transport", "", "also set how requests are sent, by `name`: http or chrome")
	return cmd
}

func (o *importOptions) run(cmd *cobra.Command, files []string) error {
	if len(files) == 0 {
		return usageError(cmd, errors.New(`name a HAR file, or "-" for standard input`))
	}
	if o.transport != "" && !slices.Contains(transports, o.transport) {
		return usageError(cmd, errors.New("--transport is http or chrome"))
	}
	p, err := openOrNewPack(cmd, *o.ref, o.hosts)
	if err != nil {
		return err
	}
	if err := services[p.Ref()].check(pack.SettingTransport, o.transport); err != nil {
		return err
	}
	if err := o.learning.start(p, o.hosts...); err != nil {
		return err
	}
	if !cmd.Flags().Changed("save-session") {
		o.saveSession = p.Builtin() && !p.Manifest.Login
	}
	reader := p
	if o.split {
		reader = p.Splitting()
	}
	traffic := reader.NewTraffic(pack.TrafficOptions{Hosts: o.hosts, Session: o.saveSession})
	var seen firstHosts
	if err := readFiles(cmd, traffic, files, o.learning.add, seen.add); err != nil {
		return fmt.Errorf("%w\nNothing was imported", err)
	}
	ctx := cmd.Context()
	if o.split {
		if p, err = removeMerged(cmd, p, traffic); err != nil {
			return err
		}
	}
	done, err := o.take(ctx, p, traffic)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if o.asJSON {
		if err := report.JSON(out, done.Summary); err != nil {
			return err
		}
		out = cmd.ErrOrStderr()
	} else {
		printImport(out, p, done)
	}
	if o.transport != "" {
		if err := p.Configure(ctx, map[string]string{pack.SettingTransport: o.transport}); err != nil {
			return err
		}
	}
	if o.saveSession {
		if err := saveSession(ctx, out, p, traffic, fromFile); err != nil {
			return err
		}
	}
	if done.Imported > 0 {
		fmt.Fprintln(out, "\nThe pack holds structure only, but the HAR still holds your secrets: delete it, and never commit or share it.")
	} else if done.Skipped[pack.SkipOtherHost] > 0 {
		seen.advise(out, p)
	}
	if o.learning.on {
		return o.learning.finish(ctx, cmd, person(cmd), out)
	}
	printNotes(out, p.Advisories())
	printNextAfterImport(out, p, done)
	return nil
}

// take imports traffic. If a wrong file or host has left nothing of it, the pack
// is neither emptied nor made.
func (o *importOptions) take(ctx context.Context, p *pack.Pack, traffic *pack.Traffic) (*pack.Imported, error) {
	if summary := traffic.Summary(); summary.Imported == 0 && (o.replace || summary.Skipped[pack.SkipOtherHost] > 0) {
		return &pack.Imported{Summary: summary}, nil
	}
	return p.Import(ctx, traffic, o.replace)
}

// firstHosts are those that the traffic starts with, for when the pack wants none.
type firstHosts []string

const maxHostsNamed = 12

func (h *firstHosts) add(e *har.Exchange) {
	if len(*h) <= maxHostsNamed && !slices.Contains(*h, e.URL.Hostname()) {
		*h = append(*h, strings.Clone(e.URL.Hostname()))
	}
}

func (h *firstHosts) advise(w io.Writer, p *pack.Pack) {
	hosts := redact.Clean(strings.Join((*h)[:min(len(*h), maxHostsNamed)], ", "), 1000)
	if len(*h) > maxHostsNamed {
		hosts += " and more"
	}
	if p.Builtin() {
		fmt.Fprintf(w, "\nThe traffic is on %s, which %s does not cover: check the file, or name a folder with --pack.\n", hosts, p.Ref())
		return
	}
	fmt.Fprintf(w, "\nThe traffic is on %s, so name what you need with --host.\n", hosts)
}

// skipReasons says what each reason for skipping an entry means.
var skipReasons = map[string]string{
	"static_asset":     "scripts, styles, images and fonts",
	"page":             "web pages",
	"preflight":        "CORS preflights",
	"websocket":        "WebSocket handshakes",
	"unanswered":       "requests that got no answer",
	"not_http":         "data: and other URLs that are not HTTP",
	"malformed":        "entries with no usable method or URL",
	"too_large":        "entries past the size limit (see docs/import-formats.md)",
	"too_deep":         "bodies nested past the depth limit, and paths with too many segments (see docs/import-formats.md)",
	pack.SkipOtherHost: "hosts that are not the pack's; for a pack in a folder, --host adds one",
}

func printImport(w io.Writer, p *pack.Pack, done *pack.Imported) {
	fmt.Fprintf(w, "Imported %d of %s into %s: %s, %s (%d new).\n", done.Imported, report.Count(done.Entries, "entry"), p.Ref(),
		report.Count(done.JSONResponses, "JSON answer"), report.Count(len(done.Routes), "route"), len(done.New))
	host := ""
	for _, f := range done.Fixtures {
		if f.Route.Host != host {
			host = f.Route.Host
			fmt.Fprintf(w, "\n%s\n", host)
		}
		fmt.Fprintf(w, "  %-7s %s  (%s)\n", f.Route.Method, strings.TrimPrefix(f.Route.String(), f.Route.Method+" "+host), outcomes(f))
		printDoubts(w, f)
	}
	if len(done.Skipped) > 0 {
		fmt.Fprintln(w, "\nSkipped")
		for _, reason := range slices.Sorted(maps.Keys(done.Skipped)) {
			fmt.Fprintf(w, "  %5d %s: %s\n", done.Skipped[reason], reason, skipReasons[reason])
		}
	}
	for _, route := range done.Outdated {
		fmt.Fprintf(w, "\nLeft out: %s. This traffic is older than a change that you have accepted there.\n", route)
	}
	if len(done.PlainHTTP) > 0 {
		fmt.Fprintf(w, "\nRecorded over plain HTTP: %s. kalka calls other machines only with TLS, unless you allow a host.\n"+
			"Anyone on the network between could then read the session. If you trust that network, run:\n  %s\n",
			strings.Join(done.PlainHTTP, ", "), p.AllowPlainHTTPCommand(done.PlainHTTP...))
	}
	if len(done.New) > 0 && !p.Builtin() {
		fmt.Fprintln(w, "\nA lone plain word in a path, such as a login, cannot be told from a route word. If a route\nabove holds one, make it a {parameter} under templates in pack.json, and import again.")
		if slices.ContainsFunc(done.Fixtures, func(f *fixtures.Fixture) bool { return len(f.Doubts()) > 0 }) {
			fmt.Fprintln(w, "The keys and tags under a route are kept as structure too. If some keys are names of yours,\nlist their field under maps in pack.json, and import again with --replace.")
		}
	}
}

// outcomes words how a route's exchanges ended: "12 ok, 1 error".
func outcomes(f *fixtures.Fixture) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(f.Outcomes)) {
		part := fmt.Sprint(f.Outcomes[name].Samples(), " ", name)
		if name != fixtures.OK {
			parts = append(parts, part)
			continue
		}
		if o := f.Outcomes[name]; o.AnswerKinds.Most() == har.Unseen {
			part += ", body not saved"
		}
		parts = slices.Insert(parts, 0, part)
	}
	return strings.Join(parts, ", ")
}

func printNextAfterImport(w io.Writer, p *pack.Pack, done *pack.Imported) {
	switch {
	case len(done.Held) > 0:
		fmt.Fprintf(w, "\n%sThis traffic breaks contracts, so on their routes it was kept as pending and not merged.\n", report.Findings(done.Held))
	case done.Imported > 0 && done.JSONResponses == 0:
		fmt.Fprintln(w, "No answer held JSON. If some should have, export the HAR with content.")
	case len(done.New) > 0 && !p.Builtin():
		fmt.Fprintln(w, "Next:", p.Command("contracts accept"))
	}
}
