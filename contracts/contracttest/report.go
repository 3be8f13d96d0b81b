package contracttest

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

func report(t testing.TB, p *pack.Pack, verdict *contracts.Verdict) {
	t.Helper()
	seen := false
	var unseen strings.Builder
	for _, ch := range verdict.Checked {
		if ch.Unseen == "" {
			seen = true
		} else {
			fmt.Fprintf(&unseen, "\n%s: %s", ch.Contract.Operation, ch.Unseen)
		}
		findings := p.Advise(ch.Findings.Only(contracts.Breaking, contracts.Warning))
		switch {
		case findings.Break():
			t.Errorf("%s has drifted from its contract:\n%s", ch.Contract.Operation, describe(ch, findings))
		case len(findings) > 0:
			t.Logf("%s may have drifted from its contract:\n%s", ch.Contract.Operation, describe(ch, findings))
		}
	}
	if !seen {
		for _, f := range verdict.Added {
			fmt.Fprintf(&unseen, "\n%s: it has no contract", f.Route)
		}
		t.Errorf("contracttest: nothing was checked, since the test's traffic showed no operation of the pack %s%s", p.Ref(), &unseen)
	}
}

// describe leaves out the findings' next steps, which are about a home that ends with the test.
func describe(ch *contracts.Checked, findings contracts.Findings) string {
	var b strings.Builder
	for _, f := range findings {
		if f.File != "" {
			fmt.Fprintf(&b, "%s:%d: ", f.File, max(f.Line, 1))
		}
		fmt.Fprintf(&b, "%s\n", f)
	}
	if diff := cmp.Diff(outlines(ch)); diff != "" {
		b.WriteString("the answer's shape (-contract +traffic):\n" + diff)
	}
	return b.String()
}

// outlines returns the type at each path of the answer, as promised and as seen.
// They differ only where a finding says so, since an optional field that a test
// happens not to show is no difference.
func outlines(ch *contracts.Checked) (want, got map[string]string) {
	ok := ch.Variant.Conformed(ch.Fixture).Outcomes[fixtures.OK]
	if ok == nil || ok.Answer == nil {
		return nil, nil
	}
	now, _ := ch.Variant.Envelope().UnwrapShape(ok.Answer)
	want = map[string]string{}
	root := ch.Uses()
	for _, u := range root.All() {
		if !u.Unbound && len(u.Steps) > 0 {
			want[u.Source.String()] = string(u.Type.Kind)
		}
	}
	maps.Copy(want, outline(ch.Variant.Answer, nil))
	got = maps.Clone(want)
	for _, f := range ch.Findings {
		if !f.Rule.Reshapes() {
			continue
		}
		for _, text := range []string{f.Field, f.Likely} {
			if at, err := fixtures.ParsePath(text); err == nil {
				maps.DeleteFunc(got, func(text, _ string) bool { return isBelow(text, at) })
				maps.Copy(got, outline(now.At(at), at))
			}
		}
	}
	return want, got
}

func outline(s *fixtures.Shape, at fixtures.Path) map[string]string {
	lines := map[string]string{}
	for below, shape := range s.All() {
		line := shape.Describe()
		if shape.Absent() > 0 {
			line += " or absent"
		}
		lines[at.Then(below...).String()] = line
	}
	return lines
}

func isBelow(text string, at fixtures.Path) bool {
	p, _ := fixtures.ParsePath(text) // a path's own text
	_, below := p.CutPrefix(at)
	return below
}
