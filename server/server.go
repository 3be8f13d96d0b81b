package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// A Service is everything that one server offers.
type Service struct {
	Name string
	// Instructions tell the model how the tools go together.
	Instructions string
	Tools        []Tool
	Prompts      []Prompt
	// Reload, if not nil, returns the tools as they stand now, if they have changed.
	// It is called before each request for tools and every few seconds, never
	// twice at once.
	Reload func(context.Context) (tools []Tool, changed bool)
	// ReloadFor, if not nil, takes the place of Reload before a call of a tool. It
	// need notice only the changes that bear on that call.
	ReloadFor func(ctx context.Context, tool string) (tools []Tool, changed bool)
	// MaxPartial, if not nil, returns the most bytes of an error with findings, and
	// of the result of a read whose answer has drifted. The default is 40,000.
	MaxPartial func(context.Context) int
	// Close, if not nil, is called when [Server.Serve] ends.
	Close func() error
}

// A Prompt is a text that the person can put before the model.
type Prompt struct {
	Name, Description, Text string
}

// Options says how much of a service is served. The zero value serves all of it.
type Options struct {
	// ReadOnly serves only the tools whose effect is read.
	ReadOnly bool
	// Toolsets, if not empty, serves only those toolsets.
	Toolsets []string
	// Version is the version that clients are told.
	Version string
	// Log, which may be nil, records each tool call.
	Log *Log
}

// A Server serves one service.
type Server struct {
	service Service
	options Options
}

// New returns a server for a service. It refuses a tool with no effect or with an
// input that cannot be bounded, a name used twice, and an unknown toolset.
func New(s Service, o Options) (*Server, error) {
	if err := errors.Join(checkTools(s.Tools), checkPrompts(s.Prompts)); err != nil {
		return nil, err
	}
	var known []string
	for _, t := range s.Tools {
		if t.Toolset != "" {
			known = append(known, t.Toolset)
		}
	}
	slices.Sort(known)
	known = slices.Compact(known)
	for _, name := range o.Toolsets {
		switch {
		case len(known) == 0:
			return nil, fmt.Errorf("unknown toolset %q: %s has no toolsets", name, s.Name)
		case !slices.Contains(known, name):
			return nil, fmt.Errorf("unknown toolset %q: %s has %s", name, s.Name, strings.Join(known, ", "))
		}
	}
	return &Server{s, o}, nil
}

func checkTools(tools []Tool) error {
	var faults []error
	seen := map[string]bool{}
	for _, t := range tools {
		if err := t.validate(); err != nil {
			faults = append(faults, fmt.Errorf("tool %q: %w", t.Name, err))
		}
		if seen[t.Name] {
			faults = append(faults, fmt.Errorf("tool %q is in the table twice", t.Name))
		}
		seen[t.Name] = true
	}
	return errors.Join(faults...)
}

func checkPrompts(prompts []Prompt) error {
	seen := map[string]bool{}
	for _, p := range prompts {
		if p.Name == "" || seen[p.Name] {
			return fmt.Errorf("prompt %q needs a name of its own", p.Name)
		}
		seen[p.Name] = true
	}
	return nil
}

// Tools returns the tools that are served at the start, in the table's order.
func (s *Server) Tools() []Tool {
	return slices.DeleteFunc(slices.Clone(s.service.Tools), func(t Tool) bool { return s.refusal(t) != nil })
}

// refusal returns why a tool is not served, or nil if it is.
func (s *Server) refusal(t Tool) *Error {
	switch o := s.options; {
	case o.ReadOnly && t.Effect != contracts.Read:
		return Errorf(upstream.NotAllowed, "%s is not served: its effect is %s, and the server was started with --read-only.", t.Name, t.Effect)
	case len(o.Toolsets) > 0 && t.Toolset != "" && !slices.ContainsFunc(o.Toolsets, func(picked string) bool {
		return picked == t.Toolset || slices.Contains(t.AlsoIn, picked)
	}):
		return Errorf(upstream.NotAllowed, "%s is not served: the person can start the server again with --toolsets %s,%s.",
			t.Name, strings.Join(o.Toolsets, ","), t.Toolset)
	}
	return t.withheld
}
