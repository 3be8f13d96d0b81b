package pyaterochka

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
)

// PrepareDemo makes the stand-in home ready for the shop that standin.New makes
// of the zero Options: it takes the three walks there with no browser, and leaves
// checkout on and a card and a flat remembered, unless the person has set them. It refuses any other home.
func PrepareDemo(ctx context.Context, p *pack.Pack) error {
	if !p.Home().IsStandIn() {
		return errors.New("the demo's made-up routes must not be taught to the real home")
	}
	unlock, err := vault.Lock(ctx, filepath.Join(p.StateDir(), "demo.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	shop := standin.New(standin.Options{NoCart: true})
	if err := teach(ctx, p, shop, shop.Answers(), "cart", "checkout", "cancel"); err != nil {
		return fmt.Errorf("the demo could not be prepared: %w. To start afresh, remove %s", err, p.StateDir())
	}
	config, err := p.Config()
	if err != nil {
		return err
	}
	values := map[string]string{pack.SettingTransport: ""}
	for key, value := range map[string]string{
		settingEnabled: "true", settingMaxTotal: "5000", settingMethod: standin.SavedCard,
		settingFlat: "12", settingHouse: digestOfHouse(standin.Address()),
	} {
		if _, set := config.Lookup(key); !set {
			values[key] = value
		}
	}
	return p.Configure(ctx, values)
}

// teach does for walks on a stand-in what kalka capture --learn does, with script for --answers.
func teach(ctx context.Context, p *pack.Pack, shop *standin.Shop, script []byte, walks ...string) error {
	p, err := p.Current(ctx)
	if err != nil {
		return err
	}
	answers := filepath.Join(p.StateDir(), "demo-answers.json")
	if err := vault.WriteFile(answers, script); err != nil {
		return err
	}
	teacher, err := learn.Script(answers)
	if err != nil {
		return err
	}
	traffic, learner := p.NewTraffic(pack.TrafficOptions{Session: true}), learn.New(p, nil)
	for _, walk := range walks {
		for _, e := range shop.Rehearse(walk) {
			learner.Add(e)
			if err := traffic.Add(e); err != nil {
				return err
			}
		}
	}
	if _, err := p.Import(ctx, traffic, false); err != nil {
		return err
	}
	if _, err := p.SaveSession(ctx, traffic); err != nil {
		return err
	}
	_, err = learner.Learn(ctx, teacher)
	return err
}
