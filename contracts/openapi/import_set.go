package openapi

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// A draft is the contract of one operation, before it is named and linked to the others.
type draft struct {
	contracts.Contract
	op   *operation
	base *url.URL
	cut  bool // a limit cut its answer's shape short
}

func (d *draft) rank() int {
	if d.op.Contract == nil {
		return 0
	}
	return d.op.Contract.Rank
}

func (im *importer) note(c *contracts.Contract, format string, args ...any) {
	im.spec.Notes = append(im.spec.Notes, Remark{c.Operation, shown(fmt.Sprintf(format, args...))})
}

// assemble turns the drafts into a set of contracts.
func (im *importer) assemble() {
	byName := map[string]*contracts.Contract{}
	slices.SortStableFunc(im.drafts, func(a, b *draft) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, d := range im.drafts {
		switch first := byName[d.Operation]; {
		case d.op.Contract == nil:
		case first == nil:
			byName[d.Operation] = &d.Contract
		default:
			joined := *first
			joined.Variants = append(slices.Clip(first.Variants), d.Active())
			if err := joined.Validate(); err != nil {
				im.skip(d.Active().Route.String(), err)
			} else {
				*first = joined
			}
		}
	}
	// Names that the document gives go first, so that no made-up one takes them.
	taken := func(name string) bool { return byName[name] != nil }
	var unnamed []*draft
	for _, d := range im.drafts {
		switch name := snakeCase(d.op.OperationID); {
		case d.op.Contract != nil:
		case name == "" || taken(name):
			unnamed = append(unnamed, d)
		default:
			d.Operation, byName[name] = name, &d.Contract
		}
	}
	for _, d := range unnamed {
		d.Operation = contracts.Name(d.Active().Route, taken)
		byName[d.Operation] = &d.Contract
	}
	for _, name := range sortedKeys(byName) {
		im.spec.Contracts = append(im.spec.Contracts, byName[name])
	}
	reads := newReadIndex(im.spec.Contracts)
	for _, d := range im.drafts {
		if c := &d.Contract; byName[c.Operation] == c {
			im.remark(d)
			im.link(d, byName, reads)
		}
	}
}

const maxName = 64

var operationName = lazyregexp.New(`^[a-z][a-z0-9_]*$`)

// snakeCase returns an operationId as the name of an operation, or "" if it cannot be one.
func snakeCase(id string) string {
	for _, name := range []string{id, strings.Join(redact.Words(id), "_")} {
		if len(name) <= maxName && operationName.MatchString(name) {
			return name
		}
	}
	return ""
}

func (im *importer) remark(d *draft) {
	c, v := &d.Contract, d.Active()
	if d.cut {
		im.note(c, "its answer is too large to write out, so the deepest fields are not checked")
	}
	if d.op.Contract == nil && v.Evidence.Request == contracts.Assumed {
		im.note(c, "its body is no JSON or form of text, so it is checked but never sent")
	}
	if d.op.Effect == "" && c.Effect.Gated() && !effectOf(v.Route.Method).Gated() {
		im.note(c, "it is a %s, but its path has a verb that changes things, so it is taken for a write", v.Route.Method)
	}
	if !c.Effect.Gated() && effectOf(v.Route.Method).Gated() {
		im.note(c, "the file gives this %s the effect %s, so it is sent without the write gate", v.Route.Method, c.Effect)
	}
}

// link gives a write the reads that it needs.
func (im *importer) link(d *draft, byName map[string]*contracts.Contract, reads readIndex) {
	c := &d.Contract
	if c.Needs == nil && d.op.Contract == nil && c.Effect.Gated() {
		if read := contracts.NearestRead(c, reads.above(c)); read != nil {
			c.Needs = []string{read.Operation}
		}
	}
	c.Needs = slices.DeleteFunc(c.Needs, func(name string) bool {
		if need := byName[name]; need != nil && need.Effect == contracts.Read {
			return false
		}
		// Dropping the need alone would let the write go with less proof than before.
		for _, v := range c.Variants {
			v.Evidence.Request = contracts.Assumed
		}
		im.note(c, "it needs the read %s, which the file lacks, so it is not sent until you accept it", name)
		return true
	})
}

// A readIndex holds reads by their host and path, which keeps the search for a
// write's nearest read from growing with the document.
type readIndex map[string][]*contracts.Contract

func newReadIndex(set []*contracts.Contract) readIndex {
	index := readIndex{}
	for _, c := range set {
		if keys := pathKeys(c); c.Effect == contracts.Read {
			index[keys[len(keys)-1]] = append(index[keys[len(keys)-1]], c)
		}
	}
	return index
}

// above returns the reads on a contract's path and on its parents.
func (index readIndex) above(c *contracts.Contract) []*contracts.Contract {
	var found []*contracts.Contract
	for _, key := range pathKeys(c) {
		found = append(found, index[key]...)
	}
	return found
}

// pathKeys returns a key for each path from the root down to the contract's own.
func pathKeys(c *contracts.Contract) []string {
	route := c.Active().Route
	keys := []string{route.Host}
	for word := range strings.FieldsFuncSeq(strings.Join(route.Words(), "/"), func(r rune) bool { return r == '/' || r == ':' }) {
		keys = append(keys, keys[len(keys)-1]+"/"+word)
	}
	return keys
}
