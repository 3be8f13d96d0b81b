package main

import (
	"context"
	"net/http"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/pyaterochka"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
)

var pyaterochkaService = service{
	open: func(p *pack.Pack, opts upstream.Options, _ serviceEnv) (server.Service, error) {
		return pyaterochka.New(p, opts)
	},
	setup:     pyaterochka.Setup,
	abilities: pyaterochka.Abilities,
	paying:    "checkout",
	standIn:   func() http.Handler { return standin.New(standin.Options{}) },
	prepareDemo: func(ctx context.Context, p *pack.Pack, _ upstream.Options) error {
		return pyaterochka.PrepareDemo(ctx, p)
	},
}
