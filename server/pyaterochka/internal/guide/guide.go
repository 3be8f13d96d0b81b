// Package guide is kalka setup pyaterochka. It takes a person through one checkout in
// one window, and works out from their traffic what nobody has published.
//
// It goes by evidence, and asks last. A slot or a way to pay is the value that a
// request takes from an earlier list. The cart's fields are where those values show
// afterwards. The version is what changes with each write, and the sums are told by
// arithmetic. Names only break ties. The total and the Pay request are always
// confirmed by the person.
//
// A money route that has moved looks like any other write, so the run is sealed
// before the person is told to press Pay: from then on only reads are forwarded.
package guide

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/setup"
)

// The settings that set-up writes by itself.
const (
	settingEnabled  = "checkout.submit_enabled"
	settingMinTotal = "checkout.min_total"
	settingSlotKind = "delivery.slot_kind"
)

// A Shop is what set-up needs of the service's tools.
type Shop interface {
	// WayToPay says how the tools would pay by one of the account's methods.
	WayToPay(Method) Way
	// DoorSettings returns the settings that remember a door.
	DoorSettings(Door) map[string]string
	// Preview previews the cart as checkout_preview does. It fails if that could never be ready.
	Preview(context.Context) (Preview, error)
}

// A Method is a way to pay as the shop lists it.
type Method struct {
	ID, Type, Name string
	Linked         *bool // nil if the shop does not say
}

// A Way is a way to pay as the tools see it.
type Way struct {
	Operation string // "" if they cannot pay by it
	Name      string // masked
	Settings  map[string]string
}

// A Door is where in a house an order goes. A house with no flats has no Flat.
type Door struct {
	Address               jsontext.Value
	Flat, Entrance, Floor string
}

// A Preview is what the person compares with the site.
type Preview struct {
	Lines  []Line
	Total  decimal.Decimal
	Method string
}

// A Line is one product in a [Preview].
type Line struct {
	Name, Quantity string
	Total          decimal.Decimal
}

// A stage is the last part of set-up that is complete.
type stage int

const (
	begun stage = iota
	cartLearned
	checkoutLearned
	paymentLearned
	limitsSet
	finished
)

// progress is stored in setup.json, so that a set-up goes on from where it was stopped.
type progress struct {
	Format int   `json:"format"`
	Stage  stage `json:"stage"`
	// Mending says that a set-up has been finished before.
	Mending bool `json:"mending,omitzero"`
}

// A guide is one run of set-up.
type guide struct {
	*setup.Dialog
	env      setup.Env
	shop     Shop
	pack     *pack.Pack
	progress progress

	run      *capture.Run
	window   *setup.Window
	learner  *learn.Learner
	news     chan struct{}
	lastCall atomic.Int64 // in Unix nanoseconds

	mu      sync.Mutex
	unsaved *pack.Traffic

	step     int
	offered  map[string]bool // by operation
	declined bool            // the person said no to an offer
	sealedAt time.Time
}

// Run takes the person through what is left of set-up. After a finished one it starts
// again, which is how drift is mended. It ends early with a [*setup.Obstacle] or [setup.ErrStopped].
func Run(ctx context.Context, p *pack.Pack, shop Shop, env setup.Env) (err error) {
	g := &guide{
		Dialog: env.Dialog, env: env, shop: shop, pack: p, learner: learn.New(p, nil),
		news: make(chan struct{}, 1), unsaved: p.NewTraffic(pack.TrafficOptions{}), offered: map[string]bool{},
	}
	g.progress = recall(p)
	if err := g.reach(g.progress.Stage); err != nil {
		return err
	}
	if g.run, err = capture.NewRun(p, capture.RunOptions{Rehearse: true, Also: g.record}); err != nil {
		return err
	}
	g.Say(welcome)
	if g.progress.Stage >= paymentLearned && !env.Cancelling {
		g.seal()
	}
	if g.window, err = env.OpenWindow(g.run); err != nil {
		return err
	}
	defer func() {
		closeErr := g.window.Close()
		_, saveErr := p.SaveSession(context.WithoutCancel(ctx), g.run.Traffic())
		err = cmp.Or(err, saveErr, closeErr)
	}()
	if env.Cancelling {
		return g.cancelling(ctx)
	}
	resumedAt := g.progress.Stage
	if resumedAt > begun {
		g.Say(noteResuming)
	}
	for operation := range actions { // the person may have been asked to press Pay in the last sitting
		g.offered[operation] = resumedAt >= checkoutLearned
	}
	if resumedAt == cartLearned || resumedAt == checkoutLearned {
		if err := g.take(ctx, stepReturn); err != nil {
			return err
		}
	}
	for _, next := range []func(context.Context) error{g.cart, g.checkout, g.payment, g.limits, g.compare}[resumedAt:] {
		if err := next(ctx); err != nil {
			return err
		}
		if err := g.reach(g.progress.Stage + 1); err != nil {
			return err
		}
	}
	return nil
}

func progressPath(p *pack.Pack) string { return filepath.Join(p.StateDir(), "setup.json") }

// Begun reports whether set-up has ever been started in a pack's home.
func Begun(p *pack.Pack) bool {
	_, err := os.Stat(progressPath(p))
	return err == nil
}

// Unfinished reports whether a first set-up has been started and has not come to its end.
func Unfinished(p *pack.Pack) bool { return Begun(p) && !recall(p).Mending }

// recall returns where the next set-up starts. It takes progress that cannot be
// read for none, which only repeats some steps.
func recall(p *pack.Pack) progress {
	var stored progress
	data, err := os.ReadFile(progressPath(p))
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Format != 1 || stored.Stage < begun {
		return progress{Format: 1}
	}
	if stored.Stage >= finished {
		stored.Stage, stored.Mending = begun, true
	}
	return stored
}

func (g *guide) reach(s stage) error {
	g.progress.Stage = s
	data, err := json.Marshal(g.progress)
	if err != nil {
		return err
	}
	return vault.WriteFile(progressPath(g.pack), append(data, '\n'))
}

func (g *guide) record(e *har.Exchange) {
	g.learner.Add(e)
	g.mu.Lock()
	_ = g.unsaved.Add(e) // past its limit of routes it keeps what it has
	g.mu.Unlock()
	if e.Method == http.MethodGet && e.Response.Body.Kind != har.JSON {
		return // pictures and scripts say nothing of a step
	}
	g.lastCall.Store(time.Now().UnixNano())
	select {
	case g.news <- struct{}{}:
	default:
	}
}

// save stores the session, and imports the traffic since the last time. None is
// imported twice, since by then it may have been learned under another route.
func (g *guide) save(ctx context.Context) error {
	p, err := g.pack.Current(ctx)
	if err != nil {
		return err
	}
	g.mu.Lock()
	traffic := g.unsaved
	g.unsaved = p.NewTraffic(pack.TrafficOptions{})
	g.mu.Unlock()
	if _, err := p.Import(ctx, traffic, false); err != nil {
		return err
	}
	_, err = p.SaveSession(ctx, g.run.Traffic())
	return err
}

func (g *guide) survey(ctx context.Context) (*survey, error) {
	p, err := g.pack.Current(ctx)
	if err != nil {
		return nil, err
	}
	return newSurvey(g.learner, p), nil
}

func obstacle(why locale.Words, cause error) error { return &setup.Obstacle{Why: why, Cause: cause} }

func (g *guide) cart(ctx context.Context) error {
	if err := g.take(ctx, stepLogin); err != nil {
		return err
	}
	// The site starts a cart only once, so that is stored before the person can stop.
	s, err := g.survey(ctx)
	if err != nil {
		return err
	}
	if err := s.learnCreate(ctx); err != nil {
		return err
	}
	steps := []step{stepFill}
	if g.progress.Mending {
		steps = append(steps, stepEdit)
	}
	if err := g.take(ctx, steps...); err != nil {
		return err
	}
	return g.learnCart(ctx)
}

func (g *guide) checkout(ctx context.Context) error {
	if err := g.take(ctx, stepSlot, stepDetails, stepMethod); err != nil {
		return err
	}
	g.offered[opSelect] = true // after its step, a request that names a way to pay is more likely Pay
	if err := g.take(ctx, stepReload); err != nil {
		return err
	}
	g.seal()
	return g.learnCheckout(ctx)
}

func (g *guide) payment(ctx context.Context) error {
	g.seal()
	err := g.take(ctx, g.stepPay())
	if err == nil {
		err = g.learnPayment(ctx)
	}
	// These are mended only by choosing the way to pay again.
	if o, ok := errors.AsType[*setup.Obstacle](err); ok && (o.Why == whyChoiceHeld || o.Why == whyNoMethod) {
		return errors.Join(err, g.reach(cartLearned))
	}
	return err
}

func (g *guide) limits(ctx context.Context) error {
	if err := g.allowNewCarts(ctx); err != nil || g.progress.Mending {
		return err
	}
	return setup.AskPaying(ctx, g.env, g.pack, "checkout")
}

// compare ends set-up on a preview of kalka's own. Paying is on only once the person finds it right.
func (g *guide) compare(ctx context.Context) error {
	preview, err := g.preview(ctx)
	if errors.Is(err, setup.ErrStopped) || ctx.Err() != nil {
		return setup.ErrStopped
	}
	if err != nil || len(preview.Lines) == 0 {
		return errors.Join(obstacle(whyNoPreview, err), g.reach(begun))
	}
	g.Heading(notePreview)
	for _, l := range preview.Lines {
		g.Say(locale.Verbatim("  %s × %s: %s"), l.Name, l.Quantity, g.Language.Roubles(l.Total))
	}
	g.Say(notePreviewTotal, strings.TrimSpace(g.Language.Roubles(preview.Total)+"  "+preview.Method))
	same, err := g.Confirm(ctx, askSame)
	if err != nil {
		return err
	}
	if !same {
		g.progress.Mending = false // so that the next set-up switches it on again
		return errors.Join(obstacle(whyDiffers, nil), g.pack.Configure(ctx, map[string]string{settingEnabled: "false"}), g.reach(begun))
	}
	if !g.progress.Mending { // a mend leaves paying off if the person has switched it off
		if err := g.pack.Configure(ctx, map[string]string{settingEnabled: "true"}); err != nil {
			return err
		}
	}
	g.Heading(noteDone, g.pack.TeachCommand("order_cancel"))
	return nil
}

// ErrTurnedAway is for a [Shop] to wrap when the shop takes no request from outside a browser.
var ErrTurnedAway = errors.New("the shop turned the request away")

// preview offers to send from the browser if the shop turns kalka away. That needs the window's profile.
func (g *guide) preview(ctx context.Context) (Preview, error) {
	if _, err := g.pack.SaveSession(ctx, g.run.Traffic()); err != nil {
		return Preview{}, err
	}
	config, err := g.pack.Config()
	if err != nil {
		return Preview{}, err
	}
	if config.String(pack.SettingTransport) != "chrome" {
		preview, refusal := g.shop.Preview(ctx)
		if !errors.Is(refusal, ErrTurnedAway) {
			return preview, refusal
		}
		if yes, err := g.Confirm(ctx, askBrowser); !yes {
			return preview, cmp.Or(err, refusal)
		}
		if err := g.pack.Configure(ctx, map[string]string{pack.SettingTransport: "chrome"}); err != nil {
			return preview, err
		}
	}
	if err := g.window.Close(); err != nil {
		return Preview{}, err
	}
	return g.shop.Preview(ctx)
}

// cancelling needs an order that is under way. The run is sealed before the person presses Cancel.
func (g *guide) cancelling(ctx context.Context) error {
	if err := g.take(ctx, stepOrder); err != nil {
		return err
	}
	g.seal()
	if err := g.take(ctx, stepCancel); err != nil {
		return err
	}
	if err := g.learnCancelling(ctx); err != nil {
		return err
	}
	g.Heading(noteCancelLearned)
	return nil
}
