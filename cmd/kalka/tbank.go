package main

import (
	"net/http"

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
	standIn:         func() http.Handler { return standin.New(standin.Options{}) },
	prepareDemo:     tbank.PrepareDemo,
}
