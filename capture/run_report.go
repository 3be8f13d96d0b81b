package capture

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/vault"
)

const reportFormat = 1

// runReport is capture-report.json. It holds structure only, so it can go with a bug report.
type runReport struct {
	Format     int                `json:"format"`
	Generation string             `json:"generation,omitzero"`
	Recognised []string           `json:"recognised"`
	Unseen     []string           `json:"unseen"`
	Held       []string           `json:"held"`
	Findings   contracts.Findings `json:"findings"`
	Routes     []reportedRoute    `json:"routes"`
}

type reportedRoute struct {
	Route      fixtures.Route               `json:"route"`
	Operations []string                     `json:"operations"`
	Outcomes   map[string]*fixtures.Outcome `json:"outcomes"`
}

// Verify checks the saved run against the pack as it now stands, and writes
// capture-report.json, whose path it returns.
func (r *Run) Verify(ctx context.Context) (*pack.Report, string, error) {
	p, err := r.pack.Current(ctx)
	if err != nil {
		return nil, "", err
	}
	seen := r.traffic.Fixtures()
	verified, err := p.Verify(ctx, seen)
	if err != nil {
		return nil, "", err
	}
	doc := runReport{Format: reportFormat, Generation: p.Generation(), Recognised: verified.Checked, Unseen: verified.Unseen}
	for _, f := range verified.Findings {
		f.File, f.Line, f.Next = "", 0, "" // they hold this machine's paths
		doc.Findings = append(doc.Findings, f)
	}
	for _, f := range seen {
		route := reportedRoute{Route: f.Route}
		for _, c := range p.Contracts {
			if v := c.VariantOn(f.Route); v != nil {
				route.Operations = append(route.Operations, c.Operation)
				f = v.Conformed(f) // the keys of its maps are data
			}
		}
		route.Outcomes = f.Outcomes
		doc.Routes = append(doc.Routes, route)
		// A fixture's route has had its values taken out by all that the run showed, and a hold's has not.
		if f.Outcomes[fixtures.Withheld] != nil {
			doc.Held = append(doc.Held, f.Route.String())
		}
	}
	slices.Sort(doc.Held)

	var data bytes.Buffer
	if err := report.JSON(&data, doc); err != nil {
		return nil, "", err
	}
	path := filepath.Join(p.StateDir(), "capture-report.json")
	return verified, path, vault.WriteFile(path, data.Bytes())
}
