// Package gen writes a typed Go client for a pack's contracts.
//
// The code comes from each contract's signature alone: its arguments, result,
// effect and needs. Routes, templates and bindings stay in the pack, where
// package upstream reads them at run time, so a variant of an operation that
// declares its result can be replaced with no rebuild.
//
// The same pack gives the same bytes on every machine. A file that this package
// did not write is never changed or removed.
package gen

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// Options configures the generated code. The zero value is right for most.
type Options struct {
	// Package names the Go package. By default it is that of the Go files
	// already in the folder, or else a valid name made from the folder's.
	Package string
	// Only limits the client to some operations. It holds names or patterns with
	// commas between them, such as "cart_*,ping". By default the client has all.
	Only string
}

// Operations returns the contracts that the client has a method for.
func (o Options) Operations(p *pack.Pack) ([]*contracts.Contract, error) {
	if o.Only == "" {
		return p.Contracts, nil
	}
	chosen := map[*contracts.Contract]bool{}
	for pattern := range strings.SplitSeq(o.Only, ",") {
		pattern = strings.TrimSpace(pattern)
		found := false
		for _, c := range p.Contracts {
			if ok, _ := path.Match(pattern, c.Operation); ok { // a malformed pattern matches nothing
				chosen[c], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("no operation matches %q: to see their names, run %s", pattern, p.Command("contracts list"))
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Contracts), func(c *contracts.Contract) bool { return !chosen[c] }), nil
}

// A ContradictionError says that contracts disagree with the fixtures that are
// stored with them, so that a client made from them would fail on known traffic.
type ContradictionError struct {
	Findings contracts.Findings
}

func (e *ContradictionError) Error() string {
	var b strings.Builder
	b.WriteString("the contracts contradict the pack's fixtures, so no client is made from them:")
	for _, f := range e.Findings {
		fmt.Fprintf(&b, "\n  %s", f)
		if f.Next != "" {
			fmt.Fprintf(&b, "\n    %s", f.Next)
		}
	}
	return b.String()
}

// Write makes the client in dir agree with the pack: it writes what differs, and
// removes the files that it once wrote for operations that are gone. It returns
// the paths, starting with dir, that it wrote or removed, sorted.
//
// If it refuses, as with a [*ContradictionError], it has changed nothing.
func Write(ctx context.Context, p *pack.Pack, dir string, o Options) (changed []string, err error) {
	edits, err := plan(ctx, p, dir, o)
	if err != nil {
		return nil, err
	}
	if err := stage(edits); err != nil {
		return nil, fmt.Errorf("the client cannot be written, so nothing was changed: %w", err)
	}
	for _, e := range edits {
		if err := e.apply(); err != nil {
			unstage(edits)
			return changed, fmt.Errorf("the client is only partly written: mend this and generate it again: %w", err)
		}
		changed = append(changed, e.path)
	}
	return changed, nil
}

// Check returns the paths that [Write] would change, and writes nothing.
func Check(ctx context.Context, p *pack.Pack, dir string, o Options) (stale []string, err error) {
	edits, err := plan(ctx, p, dir, o)
	for _, e := range edits {
		stale = append(stale, e.path)
	}
	return stale, err
}

func plan(ctx context.Context, p *pack.Pack, dir string, o Options) ([]edit, error) {
	if len(p.Contracts) == 0 {
		return nil, fmt.Errorf("the pack has no contracts to make a client from: run %s", p.Command("contracts accept"))
	}
	findings, err := p.Contradictions(ctx)
	if err != nil {
		return nil, err
	}
	if len(findings) > 0 {
		return nil, &ContradictionError{findings}
	}
	f, err := readFolder(filepath.Clean(dir))
	if err != nil {
		return nil, err
	}
	name, err := f.packageName(o.Package)
	if err != nil {
		return nil, err
	}
	operations, err := o.Operations(p)
	if err != nil {
		return nil, err
	}
	files, err := render(name, operations)
	if err != nil {
		return nil, err
	}
	return f.edits(files)
}
