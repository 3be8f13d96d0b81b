package main

import (
	"context"
	"io"
	"net/http"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
)

// A service is the hand-written server of a built-in pack.
type service struct {
	open func(p *pack.Pack, opts upstream.Options, env serviceEnv) (server.Service, error)
	// hasMinimal says that it takes --minimal.
	hasMinimal bool
	// defersContracts says that it can start from [pack.OpenManifest].
	defersContracts bool
	// logOptions may be nil.
	logOptions func() server.LogOptions
	// prepareProbe, which may be nil, makes a client's options fit for probes: it
	// adds the service's own trust, and renews its session.
	prepareProbe func(ctx context.Context, p *pack.Pack, opts upstream.Options) (upstream.Options, error)
	// standIn and prepareDemo are for --demo: a made-up server, and whatever the
	// stand-in home needs before the whole flow works against it.
	standIn     func() http.Handler
	prepareDemo func(ctx context.Context, p *pack.Pack, opts upstream.Options) error
}

// serviceEnv is what kalka serve gives a service beside its client's options.
type serviceEnv struct {
	minimal bool
	log     *server.Log
	stderr  io.Writer
}

// services holds the service of each built-in pack, by name. Any other pack gets generic tools.
var services = map[string]service{
	"pyaterochka": pyaterochkaService,
	"tbank":       tbankService,
}
