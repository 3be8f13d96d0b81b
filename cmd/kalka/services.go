package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/terminal"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/setup"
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
	// login is nil for a service that takes its session from a capture.
	login func(ctx context.Context, p *pack.Pack, opts upstream.Options, prompter *terminal.Prompter, o loginOptions) error
	// logout, which may be nil, deletes whatever else holds a login, beside the
	// vault and the browser profile that every pack has.
	logout func(p *pack.Pack) error
	// setup, which may be nil, is the guided set-up. paying names the section of the
	// settings that holds the ceilings and the language.
	setup  func(ctx context.Context, p *pack.Pack, env setup.Env) error
	paying string
	// abilities, which may be nil, says what a person can do now.
	abilities func(ctx context.Context, p *pack.Pack) ([]setup.Ability, error)
	// checkSetting, which may be nil, refuses a value that the service cannot obey.
	checkSetting func(key, value string) error
	// variables names those of the environment that its server reads, for kalka mcp-config.
	variables []string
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

// loginOptions are the arguments and flags of kalka login.
type loginOptions struct {
	phone, rootCA string
	minimal       bool
}

// services holds the service of each built-in pack, by name. Any other pack gets
// the zero service: generic tools, and no hooks.
var services = map[string]service{
	"pyaterochka": pyaterochkaService,
	"tbank":       tbankService,
}

// check refuses a value of a setting that the service cannot obey.
func (s service) check(key, value string) error {
	if s.checkSetting == nil {
		return nil
	}
	return s.checkSetting(key, value)
}

// noteUnusedSettings names each stored value that the service cannot obey.
func (s service) noteUnusedSettings(w io.Writer, p *pack.Pack) {
	if s.checkSetting == nil {
		return
	}
	config, err := p.Config()
	if err != nil {
		return // the first call reports it
	}
	for _, key := range slices.Sorted(maps.Keys(p.Settings())) {
		if err := s.checkSetting(key, config.String(key)); err != nil {
			fmt.Fprintf(w, "kalka: the setting %s is not used: %v. To remove it, run: %s\n", key, err, p.Command("config", "--unset", key))
		}
	}
}
