package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/cmd/kalka/internal/transport"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/contracts/upstream/certfile"
)

// network holds the flags of the commands that talk to a service.
type network struct {
	standIn standInURL
	extraCA []string
}

func (n *network) addFlags(cmd *cobra.Command) {
	cmd.Flags().Var(&n.standIn, upstreamFlag, "send every request to a stand-in server on this machine, and use the stand-in home")
	cmd.Flags().StringArrayVar(&n.extraCA, "extra-ca", nil, "also trust the root certificates in this `file`, PEM or DER (repeatable)")
}

// browserOptions says how a pack's service is reached, by a browser or without.
func (n *network) browserOptions(p *pack.Pack) (browser.Options, error) {
	if p.Home().IsStandIn() && n.standIn.URL == nil {
		return browser.Options{}, errors.New("the stand-in home never talks to the real service: add --upstream with the stand-in's URL")
	}
	config, err := p.Config()
	if err != nil {
		return browser.Options{}, err
	}
	o := browser.Options{Path: config.String(pack.SettingBrowser), Profile: p.BrowserProfile(), Upstream: n.standIn.URL}
	o.ExtraRoots, err = n.extraRoots()
	return o, err
}

func (n *network) extraRoots() (all []*x509.Certificate, _ error) {
	for _, name := range n.extraCA {
		roots, err := certfile.Read(name)
		if err != nil {
			return nil, fmt.Errorf("--extra-ca: %w", err)
		}
		all = append(all, roots...)
	}
	return all, nil
}

// connect returns the options of a client for p, and what to call when done with it.
func (n *network) connect(p *pack.Pack) (upstream.Options, func() error, error) {
	o, err := n.browserOptions(p)
	if err != nil {
		return upstream.Options{}, nil, err
	}
	chosen := transport.New(p, o)
	opts := upstream.Options{StandIn: o.Upstream, Roots: chosen.Roots(), Transport: chosen, Observe: chosen.Observe}
	return opts, chosen.Close, nil
}

// A standInURL is the value of --upstream. Its URL is nil if that was not given.
type standInURL struct{ *url.URL }

func (s *standInURL) Type() string { return "URL" }

func (s *standInURL) String() string {
	if s.URL == nil {
		return ""
	}
	return s.URL.String()
}

func (s *standInURL) Set(text string) (err error) {
	s.URL, err = upstream.ParseStandIn(text)
	return err
}
