package main

import (
	"context"
	"net/http"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/terminal"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

var tbankService = service{
	open: func(p *pack.Pack, opts upstream.Options, env serviceEnv) (server.Service, error) {
		return tbank.New(p, opts, tbank.Options{Minimal: env.minimal, Log: env.log, Stderr: env.stderr})
	},
	hasMinimal:      true,
	defersContracts: true,
	logOptions:      tbank.LogOptions,
	prepareProbe:    tbank.PrepareProbe,
	login: func(ctx context.Context, p *pack.Pack, opts upstream.Options, prompter *terminal.Prompter, o loginOptions) error {
		return tbank.Login(ctx, p, opts, prompter, tbank.LoginOptions{Phone: o.phone, Minimal: o.minimal, RootCA: o.rootCA})
	},
	setup:     tbank.Setup,
	paying:    "payments",
	abilities: tbank.Abilities,
	variables: []string{
		"TBANK_CONFIRM_ABOVE", "TBANK_EXTRA_CA", "TBANK_TRACE", "TBANK_TRACE_FILE",
		"TBANK_DEVICE_MODEL", "TBANK_DEVICE_OS_VERSION", "TBANK_DEVICE_SCREEN", "TBANK_DEVICE_SCREEN_WIDTH", "TBANK_DEVICE_SCREEN_HEIGHT", "TBANK_DEVICE_LANGUAGE", "TBANK_DEVICE_TIMEZONE",
	},
	logout:       tbank.Logout,
	checkSetting: tbank.CheckSetting,
	standIn:      func() http.Handler { return standin.New(standin.Options{}) },
	prepareDemo:  tbank.PrepareDemo,
}
