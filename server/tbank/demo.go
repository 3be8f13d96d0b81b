package tbank

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// PrepareDemo logs in to the stand-in bank at opts.StandIn.
// Where the stand-in home has none, it also sets a made-up device and a download
// folder, and switches payments on.
func PrepareDemo(ctx context.Context, p *pack.Pack, opts upstream.Options) error {
	if !p.Home().IsStandIn() || opts.StandIn == nil {
		return errors.New("a demo needs the stand-in home and a stand-in bank")
	}
	config, err := p.Config()
	if err != nil {
		return err
	}
	device := bank.MadeUpDevice
	settings := map[string]string{
		bank.SettingDownloads: filepath.Join(p.StateDir(), "downloads"),
		bank.SettingModel:     device.Model, bank.SettingLanguage: device.Language, bank.SettingTimezone: device.Timezone,
		bank.SettingWidth: strconv.Itoa(device.Width), bank.SettingHeight: strconv.Itoa(device.Height),
		pay.SettingEnabled: "true", pay.SettingMaxTotal: "100000", pay.SettingMaxDaily: "300000",
	}
	// The demo's own download folder follows the home when that is moved.
	ownFolder := filepath.Join("stand-in", "packs", "tbank", "downloads")
	for key := range settings {
		if value, set := config.Lookup(key); set && !strings.HasSuffix(value, ownFolder) {
			delete(settings, key)
		}
	}
	if err := p.Configure(ctx, settings); err != nil {
		return err
	}
	s, err := bank.Open(p, opts, nil)
	if err != nil {
		return err
	}
	answers := map[bank.Step]string{bank.StepOTP: standin.OTP, bank.StepPassword: standin.Password, bank.StepPIN: standin.PIN}
	login, err := s.Login(ctx, standin.Phone, device, false)
	for err == nil && login.Next() != bank.Done {
		err = login.Answer(ctx, login.Next(), answers[login.Next()])
	}
	return err
}
