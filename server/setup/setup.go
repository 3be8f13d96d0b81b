// Package setup holds what the guided set-up of any service needs: the dialog with
// the person, the browser window, and the questions about paying.
//
// It is not for use outside kalka.
package setup

import (
	"cmp"
	"context"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server/locale"
)

// An Env is what the command gives a service's set-up.
type Env struct {
	Dialog *Dialog
	// Upstream is the options of a client for the pack.
	Upstream upstream.Options
	// OpenWindow opens the service's site, with every request passing through the run.
	OpenWindow func(*capture.Run) (*Window, error)
	// Quiet is how long a page must send nothing for a step to count as over.
	Quiet time.Duration
	// AddClient asks which MCP client the person uses, prints its entry and offers
	// to add it. It reports whether that client is known to show forms.
	AddClient func(context.Context) (showsForms bool, err error)
	// Cancelling asks for the part that teaches how an order is cancelled.
	Cancelling bool
}

// A Window is an open browser.
type Window struct {
	Done <-chan struct{}
	// Close may be called more than once.
	Close func() error
}

// An Obstacle ends a set-up early, and says why in the person's words.
type Obstacle struct {
	Why locale.Words
	// Cause, which may be nil, is for a bug report. It holds no value.
	Cause error
}

func (o *Obstacle) Error() string { return o.Why.EN }
func (o *Obstacle) Unwrap() error { return o.Cause }

// AskPaying asks for the ceilings, the client and the way to confirm, and stores them
// under a section of the settings, such as "checkout". It does not switch paying on.
func AskPaying(ctx context.Context, env Env, p *pack.Pack, section string) error {
	d := env.Dialog
	config, err := p.Config()
	if err != nil {
		return err
	}
	maxTotal, maxDaily, confirm := section+".max_total", section+".max_daily", section+".confirm"
	once, err := d.Amount(ctx, locale.Words{
		RU: "Сколько, самое большее, ассистент может заплатить за один раз?",
		EN: "What is the most that the assistant may pay at once?",
	}, decimal.NewFromInt(1), cmp.Or(config.String(maxTotal), "5000"))
	if err != nil {
		return err
	}
	usual, _ := ParseRoubles(config.String(maxDaily)) // 0 if it is not set
	if usual.LessThan(once) {
		usual = once.Mul(decimal.NewFromInt(3))
	}
	daily, err := d.Amount(ctx, locale.Words{RU: "А за сутки?", EN: "And in any 24 hours?"}, once, usual.String())
	if err != nil {
		return err
	}
	if err := p.Configure(ctx, map[string]string{maxTotal: once.String(), maxDaily: daily.String()}); err != nil {
		return err
	}
	showsForms, err := env.AddClient(ctx)
	if err != nil {
		return err
	}
	ways := []string{"page", "form"}
	menu := Menu{
		Question: locale.Words{RU: "Где вы будете подтверждать каждую оплату?", EN: "Where will you confirm each payment?"},
		Choices: []string{
			d.Language.Say(locale.Words{RU: "на странице в браузере: подходит для любой программы", EN: "on a page in your browser: works with any client"}),
			d.Language.Say(locale.Words{RU: "в окне самой программы: есть не у всех", EN: "in a dialog of the client itself: not every one has it"}),
		},
		Default: 1,
	}
	if showsForms {
		menu.Default = 2
	}
	way, err := d.Choose(ctx, menu)
	if err != nil {
		return err
	}
	return p.Configure(ctx, map[string]string{confirm: ways[way]})
}
