package openapi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Exported is a pack as OpenAPI.
type Exported struct {
	JSON []byte
	// Operations counts the variants that were written. Shared counts those of
	// them that only kalka reads, since OpenAPI has no free key for their method.
	Operations, Shared int
	// LeftOut names each variant whose route is unknown, as operation/variant.
	LeftOut []string
}

type exporter struct {
	doc      document
	done     Exported
	fixtures map[string]*fixtures.Fixture // by the key of their route
	paths    map[string]fixtures.Route    // the spelling of each path, by its words
	ids      map[string]bool              // the operationIds that are taken
}

// Export describes a pack's contracts in OpenAPI 3.1, with one operation for
// each variant. Its fixtures supply statuses, envelopes and errors.
func Export(ctx context.Context, p *pack.Pack) (*Exported, error) {
	if len(p.Contracts) == 0 {
		return nil, fmt.Errorf("the pack has no contracts to export: to make them from its fixtures, run: %s", p.Command("contracts accept"))
	}
	stored, err := p.Fixtures(ctx)
	if err != nil {
		return nil, err
	}
	x := newExporter(p)
	for _, f := range stored {
		x.fixtures[f.Route.Key()] = f
	}
	// Active variants go first, so that they get the keys that every tool reads.
	set := p.Stored()
	for _, c := range set {
		x.add(c, 0)
	}
	for _, c := range set {
		for rank := 1; rank < len(c.Variants); rank++ {
			x.add(c, rank)
		}
	}
	x.doc.LeftOut = x.done.LeftOut
	x.shareServer()

	// A pack has no version, so the document's follows its content.
	text, err := json.Marshal(x.doc, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	x.doc.Info.Version = fmt.Sprintf("0.0.0+%.4x", sha256.Sum256(text))
	x.done.JSON, err = json.Marshal(x.doc, json.Deterministic(true), jsontext.WithIndent("  "))
	x.done.JSON = append(x.done.JSON, '\n')
	return &x.done, err
}

func newExporter(p *pack.Pack) *exporter {
	m, title := p.Manifest, p.Ref()
	if abs, err := filepath.Abs(title); err == nil && !p.Builtin() {
		title = filepath.Base(abs)
	}
	x := &exporter{fixtures: map[string]*fixtures.Fixture{}, paths: map[string]fixtures.Route{}, ids: map[string]bool{}}
	x.doc = document{
		OpenAPI:    "3.1.0",
		Info:       info{Title: title, Description: "Exported by kalka from a pack of contracts. It is not the service's own description."},
		Paths:      map[string]*pathItem{},
		Components: components{map[string]*schema{}, map[string]securityScheme{}},
		Pack:       portable(m),
	}
	for _, c := range p.Contracts {
		x.ids[c.Operation] = true
		x.doc.Pack.Format = max(x.doc.Pack.Format, c.Format)
	}
	return x
}

// portable returns the part of a manifest by which traffic is read and sent.
func portable(m *pack.Manifest) *pack.Manifest {
	return &pack.Manifest{
		Format: m.Format, Hosts: m.Hosts, PlainHTTP: m.PlainHTTP, Templates: m.Templates, Selectors: m.Selectors, Maps: m.Maps, MoneyRoutes: m.MoneyRoutes,
		Envelopes: m.Envelopes, Profiles: m.Profiles, Refusals: m.Refusals, Ignore: m.Ignore, Generations: m.Generations,
	}
}

func (x *exporter) add(c *contracts.Contract, rank int) {
	v := c.Variants[rank]
	if !v.Known() {
		x.done.LeftOut = append(x.done.LeftOut, c.Operation+"/"+v.Name)
		return
	}
	w := &written{
		Operation: c.Operation, Args: c.Args, Result: c.Result, Sometimes: c.Sometimes, Rows: c.Rows, Hidden: c.Hidden,
		Rank: rank, Tag: v.Route.Tag, Variant: *v,
	}
	w.Variant.Route, w.Variant.Answer = fixtures.Route{}, nil
	op := &operation{
		OperationID: c.Operation, Summary: c.Summary, Servers: []server{x.server(v.Route.Host)},
		Effect: c.Effect, Needs: c.Needs, Contract: w,
	}
	if rank > 0 {
		op.OperationID = unique(c.Operation+"_"+plainName(v.Name), func(id string) bool { return x.ids[id] })
		x.ids[op.OperationID] = true
	}

	// OpenAPI takes two paths that differ only in their parameters' names for one.
	// Nor has it a parameter that takes several segments.
	plain := v.Route
	plain.Path = strings.ReplaceAll(plain.Path, "...}", "}")
	words := strings.Join(plain.Words(), "/")
	spelled, ok := x.paths[words]
	if !ok {
		spelled, x.paths[words] = plain, plain
		x.doc.Paths[spelled.Path] = &pathItem{ByMethod: map[string]*operation{}}
	}
	if spelled.Path != v.Route.Path {
		w.Path = v.Route.Path
	}
	f := x.fixtures[c.RouteOf(v).Key()]
	if f == nil {
		f = &fixtures.Fixture{}
	}
	x.request(op, c, v, spelled, f)
	x.responses(op, c, v, f)

	x.done.Operations++
	item, method := x.doc.Paths[spelled.Path], strings.ToLower(v.Route.Method)
	if slices.Contains(methods, method) && item.ByMethod[method] == nil {
		item.ByMethod[method] = op
		return
	}
	op.Method, item.More = v.Route.Method, append(item.More, op)
	x.done.Shared++
}

func (x *exporter) server(host string) server {
	s := server{URL: "https://" + host}
	if slices.Contains(x.doc.Pack.PlainHTTP, host) {
		s.URL = "http://" + host
	}
	if !slices.ContainsFunc(x.doc.Servers, func(known server) bool { return known.URL == s.URL }) {
		x.doc.Servers = append(x.doc.Servers, s)
	}
	return s
}

// shareServer names a lone host once, rather than on each operation.
func (x *exporter) shareServer() {
	slices.SortFunc(x.doc.Servers, func(a, b server) int { return strings.Compare(a.URL, b.URL) })
	if len(x.doc.Servers) > 1 {
		return
	}
	for _, item := range x.doc.Paths {
		for _, op := range item.ByMethod {
			op.Servers = nil
		}
		for _, op := range item.More {
			op.Servers = nil
		}
	}
}

const schemasAt = "#/components/schemas/"

// component stores a schema under a free name like the given one, and returns a reference to it.
func (x *exporter) component(name string, s *schema) *schema {
	name = unique(plainName(name), func(name string) bool { return x.doc.Components.Schemas[name] != nil })
	x.doc.Components.Schemas[name] = s
	return &schema{Ref: schemasAt + name}
}

// plainName replaces all but ASCII letters and digits with underscores.
func plainName(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, text)
}

// unique returns name or, if that is taken, name with the lowest free number.
func unique(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	return free
}
