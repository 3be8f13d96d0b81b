package pack

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
)

// A setter changes one key in c, which is the editor's own copy of a contract.
type setter func(ed *editor, c *contracts.Contract, value string) error

var setters = map[string]setter{
	"effect":  (*editor).setEffect,
	"name":    (*editor).setName,
	"summary": (*editor).setSummary,
	"needs":   (*editor).setNeeds,
	"hidden":  (*editor).setHidden,
}

// Set corrects one key of an operation's contract: effect, name, summary, needs
// (reads, separated by commas) or hidden. It never lowers the effect money, and
// changes no built-in pack. The first edit is the operation's own, and any others
// are of the writes that need it.
func (p *Pack) Set(ctx context.Context, operation, key, value string) ([]*Edit, error) {
	set := setters[key]
	if set == nil {
		return nil, fmt.Errorf("%q cannot be set: name effect, name, summary, needs or hidden", key)
	}
	if p.Builtin() {
		return nil, fmt.Errorf("%s is built in, and its operations cannot be changed so; to mend one, run: %s", p.ref, p.TeachCommand(operation))
	}
	var ed *editor
	err := p.update(ctx, func(p *Pack, change *store.Change) error {
		before, err := p.mustContract(operation)
		if err != nil {
			return err
		}
		after := *before
		ed = &editor{Pack: p, ctx: ctx, change: change, edits: []*Edit{{Operation: operation, Before: before, After: &after}}}
		if err := set(ed, &after, value); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		for _, e := range ed.edits {
			p.saveContract(change, e.After)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return ed.edits, nil
}

func (ed *editor) setEffect(c *contracts.Contract, value string) error {
	was, effect := c.Effect, contracts.Effect(strings.ToLower(value))
	switch {
	case !effect.Valid():
		return fmt.Errorf("%q is not an effect: use read, session, write or money", value)
	case effect != contracts.Money && (was == contracts.Money || ed.onMoneyRoute(c)):
		return fmt.Errorf("%s moves money, and kalka never lowers that effect", c.Operation)
	}
	c.Effect = effect
	if was == contracts.Read && effect != contracts.Read {
		ed.replaceNeed(c.Operation)
	}
	if was != contracts.Read && effect == contracts.Read {
		ed.offerRead(c)
	}
	if !effect.Gated() {
		c.Needs = nil
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(ed.Contracts), func(other *contracts.Contract) bool { return other.Operation == c.Operation })
	if !was.Gated() {
		c.Needs = contracts.IndexReads(others).Needs(c)
	}
	return nil
}

// offerRead gives a new read to the traced writes that it can check, and that were
// left without one only because none was known.
func (ed *editor) offerRead(read *contracts.Contract) {
	before, after := contracts.IndexReads(ed.Contracts), contracts.IndexReads(append(slices.Clone(ed.Contracts), read))
	for _, c := range ed.Contracts {
		unchecked := c.Effect.Gated() && len(c.Needs) == 0 && c.Active().Traced()
		if !unchecked || c.Operation == read.Operation || before.Needs(c) != nil {
			continue
		}
		if needs := after.Needs(c); needs != nil {
			checked := *c
			checked.Needs = needs
			ed.edits = append(ed.edits, &Edit{Operation: c.Operation, Before: c, After: &checked})
		}
	}
}

func (ed *editor) onMoneyRoute(c *contracts.Contract) bool {
	return slices.ContainsFunc(c.Variants, func(v *contracts.Variant) bool {
		return v.Known() && ed.isMoney(v.Route.Method, &url.URL{Host: v.Route.Host, Path: v.Route.Path})
	})
}

// replaceNeed edits the other operations that need a read, so that they need those given instead.
func (ed *editor) replaceNeed(read string, instead ...string) {
	for _, c := range ed.Contracts {
		if i := slices.Index(c.Needs, read); i >= 0 && c.Operation != read {
			after := *c
			after.Needs = slices.Replace(slices.Clone(c.Needs), i, i+1, instead...)
			ed.edits = append(ed.edits, &Edit{Operation: c.Operation, Before: c, After: &after})
		}
	}
}

func (ed *editor) setSummary(c *contracts.Contract, value string) error {
	c.Summary = strings.Join(strings.Fields(strings.ToValidUTF8(value, "")), " ")
	return nil
}

func (ed *editor) setHidden(c *contracts.Contract, value string) error {
	hidden, err := strconv.ParseBool(value)
	if err != nil {
		return errors.New("hidden is true or false")
	}
	c.Hidden = hidden
	return nil
}

func (ed *editor) setNeeds(c *contracts.Contract, value string) error {
	names := strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if value == "none" && ed.Contract(value) == nil {
		names = nil
	}
	if len(names) > 0 && !c.Effect.Gated() {
		return fmt.Errorf("%s has the effect %s, and only a write needs reads", c.Operation, c.Effect)
	}
	c.Needs = nil
	for _, name := range names {
		need, err := ed.mustContract(name)
		if err != nil {
			return err
		}
		if need.Effect != contracts.Read {
			return fmt.Errorf("%s has the effect %s, and only a read can be needed", name, need.Effect)
		}
		if !slices.Contains(c.Needs, name) {
			c.Needs = append(c.Needs, name)
		}
	}
	return nil
}

// setName renames an operation, its file, and its mentions in the pack.
func (ed *editor) setName(c *contracts.Contract, name string) error {
	old := c.Operation
	if name == old {
		return nil
	}
	if ed.overrides(settingEndpoints)[old] != nil {
		return fmt.Errorf("the endpoints setting names %s: take it out first, with: %s", old, ed.Command("config", settingEndpoints, "JSON"))
	}
	// A variant that matches constants has its traffic kept under the operation's name.
	c.Variants = slices.Clone(c.Variants)
	for i, v := range c.Variants {
		pinned := *v
		pinned.Route = c.RouteOf(v)
		c.Variants[i] = &pinned
	}
	c.Operation = name
	if err := c.Validate(); err != nil {
		return err
	}
	for operation, src := range ed.sources {
		if operation == name || src.name == contractFile(name) && operation != old {
			return fmt.Errorf("the name %s is taken, by %s", name, src.shown)
		}
	}
	ed.change.Remove(ed.sources[old].name)
	ed.edits[0].Operation = name
	ed.replaceNeed(old, name)
	if ed.Manifest.rename(old, name) {
		ed.change.Put(store.Manifest, manifestFile, ed.Manifest)
	}
	return nil
}

// rename changes the mentions of an operation, and reports whether there were any.
func (m *Manifest) rename(old, name string) (changed bool) {
	mention := func(operation *string) {
		if *operation == old {
			*operation, changed = name, true
		}
	}
	list := func(operations []string) {
		for i := range operations {
			mention(&operations[i])
		}
	}
	if refusals, listed := m.Refusals[old]; listed {
		delete(m.Refusals, old)
		m.Refusals[name], changed = refusals, true
	}
	list(m.Capture.Harmless)
	for _, sources := range m.Capture.Settings {
		for i := range sources {
			mention(&sources[i].Operation)
		}
	}
	for _, walk := range m.Walks {
		list(walk.Forward)
		for _, step := range walk.Steps {
			list(step.Reveals)
		}
	}
	for i := range m.Probes {
		probe := &m.Probes[i]
		mention(&probe.Operation)
		if args := strings.ReplaceAll(string(probe.Args), `"{`+old+":", `"{`+name+":"); args != string(probe.Args) {
			probe.Args, changed = []byte(args), true
		}
	}
	return changed
}
