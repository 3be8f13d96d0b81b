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
	setup:        tbank.Setup,
	paying:       "payments",
	abilities:    tbank.Abilities,
	logout:       tbank.Logout,
	checkSetting: tbank.CheckSetting,
	standIn:      func() http.Handler { return standin.New(standin.Options{}) },
	prepareDemo:  tbank.PrepareDemo,
}
