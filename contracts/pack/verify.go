package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/pending"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Report is the result of a verify.
type Report struct {
	Checked  []string // operations that the traffic showed
	Unseen   []string // the others
	Findings contracts.Findings
	// Notes says, by operation, why traffic on its route showed nothing.
	Notes map[string]string
	// Blocked lists the writes that standing findings now block.
	Blocked []string
	// OwnFixtures says that no new traffic was compared.
	OwnFixtures bool
	// Unkept says why the findings could not be kept in the home. They block
	// this process, and others only if an empty file could still be made there.
	Unkept error
	// Expired lists the pack's ignores whose date has passed.
	Expired contracts.Ignores
	// Skipped counts, by reason, the entries of the traffic that were not checked.
	// Whoever read the traffic sets it, from [Traffic.Summary].
	Skipped map[string]int

	// Pack and Verdict are what the report was made from.
	Pack    *Pack
	Verdict *contracts.Verdict
}

// And returns the report of r's traffic and, after it, other's.
func (r *Report) And(other *Report) *Report {
	both := &Report{Findings: slices.Concat(r.Findings, other.Findings).Sort(), Notes: map[string]string{}, Blocked: other.Blocked}
	both.Expired, both.Pack, both.Unkept = other.Expired, other.Pack, errors.Join(r.Unkept, other.Unkept)
	both.Skipped = map[string]int{}
	for _, part := range []*Report{r, other} {
		for reason, n := range part.Skipped {
			both.Skipped[reason] += n
		}
	}
	both.Verdict = &contracts.Verdict{
		Checked: slices.Concat(r.Verdict.Checked, other.Verdict.Checked), Added: slices.Concat(r.Verdict.Added, other.Verdict.Added),
	}
	both.Checked = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Checked, other.Checked))))
	alsoUnseen := setOf(other.Unseen)
	for _, name := range r.Unseen {
		if alsoUnseen[name] {
			both.Unseen = append(both.Unseen, name)
			if note := cmp.Or(other.Notes[name], r.Notes[name]); note != "" {
				both.Notes[name] = note
			}
		}
	}
	return both
}

// Verify checks new traffic against the contracts, each source by itself. It
// changes nothing in the pack: what it finds is kept in the home, where the
// write gate looks.
func (p *Pack) Verify(ctx context.Context, sources ...[]*fixtures.Fixture) (*Report, error) {
	set, err := p.loadFixtures(ctx)
	if err != nil {
		return nil, err
	}
	rehomed := make([][]*fixtures.Fixture, len(sources))
	for i, source := range sources {
		own := &fixtureSet{byKey: map[string]*fixtures.Fixture{}, own: map[string]bool{}}
		for _, f := range source {
			moved := *f // Join copies the rest
			moved.Route = p.router.Rehome(f.Route)
			own.put(own.get(moved.Route).Join(&moved))
		}
		rehomed[i] = own.sorted()
	}
	verdict := p.verifyEach(rehomed, func(r fixtures.Route) bool { return set.get(r) != nil })
	unkept := p.Remember(ctx, verdict.Checked, contracts.Breaking)
	r := p.ReportOn(ctx, verdict)
	r.Unkept = unkept
	return r, nil
}

func (p *Pack) verifyEach(sources [][]*fixtures.Fixture, known func(fixtures.Route) bool) *contracts.Verdict {
	all := &contracts.Verdict{}
	for _, source := range sources {
		verdict := contracts.Verify(p.Contracts, source, known)
		all.Checked, all.Added = append(all.Checked, verdict.Checked...), append(all.Added, verdict.Added...)
	}
	return all
}

// VerifyOwn checks the contracts against the pack's own fixtures, pending ones included.
func (p *Pack) VerifyOwn(ctx context.Context) (*Report, error) {
	verdict, err := p.checkOwn(ctx)
	if err != nil {
		return nil, err
	}
	verdict.Checked = append(verdict.Checked, p.checkBaselines()...)
	known := p.newStandings()
	r := p.reportOn(ctx, verdict, known)
	r.OwnFixtures = true
	checked := setOf(r.Checked)
	for _, c := range p.Contracts {
		standing, err := known.of(ctx, c)
		if err != nil {
			return nil, err
		}
		if len(standing) > 0 && !checked[c.Operation] {
			r.Checked, checked[c.Operation] = append(r.Checked, c.Operation), true
		}
		r.Findings = append(r.Findings, standing...)
	}
	r.Unseen = slices.DeleteFunc(r.Unseen, func(name string) bool { return checked[name] })
	r.Findings = r.Findings.Sort()
	return r, nil
}

func (p *Pack) checkOwn(ctx context.Context) (*contracts.Verdict, error) {
	own, err := p.Fixtures(ctx)
	return contracts.Verify(p.Contracts, own, func(fixtures.Route) bool { return true }), err
}

// ReportOn makes the report of a verdict on this pack's contracts.
func (p *Pack) ReportOn(ctx context.Context, verdict *contracts.Verdict) *Report {
	return p.reportOn(ctx, verdict, p.newStandings())
}

func (p *Pack) reportOn(ctx context.Context, verdict *contracts.Verdict, known standings) *Report {
	r := &Report{Findings: p.Advise(verdict.Findings()), Notes: map[string]string{}, Pack: p, Verdict: verdict}
	r.Expired = p.Manifest.Ignore.Expired(time.Now())
	r.Findings = slices.DeleteFunc(r.Findings, func(f contracts.Finding) bool {
		return f.Rule == contracts.RouteAdded && p.Manifest.Ignore.Apply(&f, time.Now())
	})
	seen := map[string]bool{}
	for _, ch := range verdict.Checked {
		if ch.Unseen == "" {
			seen[ch.Contract.Operation] = true
		} else {
			r.Notes[ch.Contract.Operation] = ch.Unseen
		}
	}
	maps.DeleteFunc(r.Notes, func(operation, _ string) bool { return seen[operation] })
	for _, c := range p.Contracts {
		if seen[c.Operation] {
			r.Checked = append(r.Checked, c.Operation)
		} else {
			r.Unseen = append(r.Unseen, c.Operation)
		}
		if standing, _ := known.blockers(ctx, c); len(standing) > 0 { // what is blocked for other reasons is not drift
			r.Blocked = append(r.Blocked, c.Operation)
		}
	}
	return r
}

// Contradictions returns where the contracts disagree with the fixtures that are
// stored with them, pending ones included. It ignores the home, so that it gives
// the same answer on every machine.
func (p *Pack) Contradictions(ctx context.Context) (contracts.Findings, error) {
	verdict, err := p.checkOwn(ctx)
	if err != nil {
		return nil, err
	}
	found := verdict.Findings()
	for _, c := range p.Contracts {
		for _, name := range c.Needs {
			if need := p.Contract(name); need == nil || need.Effect != contracts.Read {
				err = errors.Join(err, fmt.Errorf("%s: it needs %s, which is not a read of this pack: correct its needs", p.sources[c.Operation].shown, name))
			}
		}
		for _, v := range c.Variants {
			if !v.Known() {
				continue
			}
			pd, readErr := pending.Read(p.top(), c.RouteOf(v))
			if readErr != nil {
				return nil, readErr
			}
			for _, s := range pd.Samples {
				found = append(found, s.Open(c, nil)...)
			}
		}
	}
	return p.Advise(found.Only(contracts.Breaking).Sort()), err
}
