package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/cmd/kalka/internal/mcpclient"
	"github.com/kalka-mcp/kalka/cmd/kalka/internal/terminal"
	"github.com/kalka-mcp/kalka/cmd/kalka/internal/transport"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/setup"
)

// pageQuiet is how long a page must send nothing for set-up to take a step for over.
const pageQuiet = time.Second

type setupOptions struct {
	window       captureOptions
	lang, client string
	cancelling   bool
}

func newSetup() *cobra.Command {
	o := setupOptions{window: captureOptions{listen: "127.0.0.1:0", rehearse: true}}
	cmd := &cobra.Command{
		Use:   "setup SERVICE",
		Short: "Set a service up in one sitting: log in, teach it, set limits, add it to a client",
		Long: `Guides you in Russian or English, and orders or pays nothing.

For pyaterochka it opens a browser window for one checkout, in which Pay is held back, and
ends on a preview to compare with the site. After the site has changed, run it again.
For tbank it offers to download the bank's root certificate, asks for your phone, and logs in.

Both set the ceilings and the way to confirm, and print the entry for your MCP client.
If it is stopped, it exits with 2, and the next run goes on from there.
See docs/pyaterochka.md and docs/tbank.md.`,
		Example: `  kalka setup pyaterochka
  kalka setup tbank --lang en --client claude-desktop
  kalka setup pyaterochka --cancel`,
		Args: takes(1, 1),
		RunE: o.run,
	}
	o.window.network.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.lang, "lang", "", "the `language`, ru or en, if not that of your locale")
	flags.StringVar(&o.client, "client", "", "the MCP client's `name`, as for mcp-config, in place of being asked")
	flags.BoolVar(&o.cancelling, "cancel", false, "teach only cancelling, on an order that is under way and that stays")
	flags.StringVar(&o.window.browser, "browser", "", "the browser's `path`, if not the first that kalka finds")
	flags.BoolVar(&o.window.noProxy, "no-proxy", false, "watch through the browser's DevTools, for a site that refuses the proxy")
	flags.BoolVar(&o.window.headless, "headless", false, "open no window, for a page that drives itself")
	return cmd
}

func (o *setupOptions) check(name string) error {
	_, known := mcpclient.All[o.client]
	switch {
	case services[name].setup == nil:
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(services)), func(name string) bool { return services[name].setup == nil })
		return fmt.Errorf("there is no guided set-up for %q, only for %s", name, strings.Join(names, ", "))
	case o.cancelling && services[name].login != nil:
		return fmt.Errorf("--cancel is for a service that is taught in a browser, and %s is not", name)
	case o.lang != "" && o.lang != "ru" && o.lang != "en":
		return fmt.Errorf("--lang %q: use ru or en", o.lang)
	case o.client != "" && !known:
		return fmt.Errorf("--client %q: use one of %s", o.client, strings.Join(mcpclient.Names(), ", "))
	}
	return nil
}

func (o *setupOptions) run(cmd *cobra.Command, args []string) error {
	name := args[0]
	if err := o.check(name); err != nil {
		return usageError(cmd, err)
	}
	p, err := openPack(cmd, name)
	if err != nil {
		return err
	}
	if services[name].login != nil && terminal.WouldEcho(cmd.InOrStdin()) { // before the service is made to send a code
		return terminal.ErrWouldEcho
	}
	opts, disconnect, err := o.window.network.connect(p)
	if err != nil {
		return err
	}
	language, err := o.language(cmd.Context(), p, services[name].paying)
	if err != nil {
		return errors.Join(err, disconnect())
	}
	d := newDialog(cmd, language, services[name].login != nil)
	err = services[name].setup(cmd.Context(), p, setup.Env{
		Dialog: d, Upstream: opts, Quiet: pageQuiet, Cancelling: o.cancelling,
		OpenWindow: func(run *capture.Run) (*setup.Window, error) { return o.open(cmd.Context(), p, run) },
		AddClient:  func(ctx context.Context) (bool, error) { return o.addClient(ctx, cmd, d, name) },
	})
	return errors.Join(o.ending(d, p, err), disconnect())
}

// newDialog listens all the time, as a walk in a window needs, unless secrets will be typed.
func newDialog(cmd *cobra.Command, language locale.Language, hasSecrets bool) *setup.Dialog {
	in := cmd.InOrStdin()
	d := &setup.Dialog{Language: language, Out: cmd.OutOrStdout(), Live: terminal.IsTyped(in)}
	if !hasSecrets {
		d.Lines = readLines(in)
		return d
	}
	prompter := terminal.NewPrompter(in, d.Out)
	d.Ask = func(ctx context.Context, prompt string, hidden bool) (string, error) {
		line, err := prompter.Ask(ctx, prompt, hidden)
		if errors.Is(err, terminal.ErrAbandoned) {
			err = setup.ErrStopped
		}
		return line, err
	}
	return d
}

// language is the flag's, the stored one or the locale's, and is stored for the questions about payments.
func (o *setupOptions) language(ctx context.Context, p *pack.Pack, section string) (locale.Language, error) {
	config, err := p.Config()
	if err != nil {
		return 0, err
	}
	key := section + ".language"
	usual, stored := config.Lookup(key)
	if !stored {
		usual = locale.System(os.Getenv).String()
	}
	language := locale.Parse(cmp.Or(o.lang, usual))
	return language, p.Configure(ctx, map[string]string{key: language.String()})
}

func (o *setupOptions) open(ctx context.Context, p *pack.Pack, run *capture.Run) (*setup.Window, error) {
	opts, err := o.window.network.browserOptions(p)
	if err != nil {
		return nil, err
	}
	if _, err := browser.Find(cmp.Or(o.window.browser, opts.Path)); err != nil {
		return nil, &setup.Obstacle{Cause: err, Why: locale.Words{
			RU: "Не найден браузер. Установите Google Chrome или Chromium либо укажите путь к своему: --browser ПУТЬ.",
			EN: "No browser was found. Install Google Chrome or Chromium, or name yours: --browser PATH.",
		}}
	}
	if !o.window.headless && !transport.HasDisplay() {
		return nil, &setup.Obstacle{Why: locale.Words{
			RU: "Здесь негде открыть окно. Запустите настройку на компьютере с экраном.",
			EN: "There is no display to open a window on. Run set-up on a computer with a screen.",
		}}
	}
	// What a capture says of its proxy is not for a shopper.
	quiet := &cobra.Command{}
	quiet.SetContext(ctx)
	quiet.SetErr(io.Discard)
	source, err := o.window.open(quiet, p, run)
	if err != nil {
		return nil, err
	}
	return &setup.Window{Done: source.done, Close: sync.OnceValue(source.close)}, nil
}

// ending says in the person's words why set-up ended early, and how to go on.
func (o *setupOptions) ending(d *setup.Dialog, p *pack.Pack, err error) error {
	obstacle, blocked := errors.AsType[*setup.Obstacle](err)
	switch {
	case blocked:
		d.Heading(locale.Verbatim("%s"), d.Language.Say(obstacle.Why))
		if obstacle.Cause != nil {
			d.Say(locale.Words{RU: "Подробности для разработчиков: %v", EN: "Details for a bug report: %v"}, redact.Error(obstacle.Cause))
		}
	case errors.Is(err, setup.ErrStopped), errors.Is(err, context.Canceled):
		d.Heading(locale.Words{RU: "Настройка прервана.", EN: "Set-up was stopped."})
	default:
		return err
	}
	var flags []string
	if o.cancelling {
		flags = append(flags, "--cancel")
	}
	if url := o.window.network.standIn.String(); url != "" {
		flags = append(flags, "--"+upstreamFlag, url)
	}
	again := p.Command("setup", flags...)
	d.Say(locale.Words{RU: "Ничего не заказано и не оплачено. Чтобы продолжить, выполните: %s", EN: "Nothing was ordered or paid. To go on, run: %s"}, again)
	return exitBadInput
}
