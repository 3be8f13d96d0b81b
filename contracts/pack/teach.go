package pack

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Lesson is a variant learned from the user's own traffic.
type Lesson struct {
	Operation string
	// Variant replaces the one of the same name, or is added. Either way it is the one sent from now on.
	Variant *contracts.Variant
	// Fixture, if not nil, is the traffic that it was learned from. It takes the
	// place of whatever was pending on the route.
	Fixture *fixtures.Fixture
	// Replaces lists routes under which an import has recorded the same traffic,
	// with a plain word where the variant has a parameter.
	Replaces []fixtures.Route
}

// Teach stores lessons, all or none: in the overlay of a built-in pack, and in
// the contracts of any other. It changes no signature, and refuses a variant
// that leaves the allow-list or that its own traffic breaks.
func (p *Pack) Teach(ctx context.Context, lessons []Lesson) ([]*Edit, error) {
	return p.edit(ctx, func(ed *editor) error {
		for _, l := range lessons {
			if err := ed.teach(l); err != nil {
				return fmt.Errorf("%s was not learned, so nothing was changed: %w", l.Operation, err)
			}
		}
		ed.retemplate(lessons)
		return nil
	})
}

// retemplate makes the learned routes the pack's templates, and forgets the
// routes that they replace, whose fixed words were values.
func (ed *editor) retemplate(lessons []Lesson) {
	templates := slices.Concat(ed.Manifest.Templates, ed.overlay.Templates)
	var learned []fixtures.Template
	for _, l := range lessons {
		if l.Variant.Known() {
			learned = append(learned, l.Variant.Route.Template())
		}
		for _, route := range l.Replaces {
			if ed.onRoute[untagged(route)] == nil && untagged(route) != untagged(l.Variant.Route) {
				ed.fixtures.drop(route)
				templates = slices.DeleteFunc(templates, func(t fixtures.Template) bool { return untagged(t.Route(route.Method, "")) == untagged(route) })
			}
		}
	}
	ed.saveManifest(ed.change, *ed.Manifest, fixtures.JoinTemplates(learned, templates))
}

func (ed *editor) teach(l Lesson) error {
	before, err := ed.mustContract(l.Operation)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(ed.edits, func(e *Edit) bool { return e.Operation == l.Operation }) {
		return errors.New("it has two lessons")
	}
	v := *l.Variant
	if ed.Builtin() && ed.home.standIn {
		v.Evidence = standInEvidence(before.Active().Evidence, v.Evidence)
	}
	after := *withoutConfigVariant(before)
	after.Variants = slices.DeleteFunc(slices.Clone(after.Variants), func(old *contracts.Variant) bool { return old.Name == v.Name })
	after.Variants = slices.Insert(after.Variants, 0, &v)
	if err := ed.adopt(&after); err != nil {
		return err
	}
	ed.edits = append(ed.edits, &Edit{Operation: l.Operation, Before: before, After: &after})
	if !v.Known() {
		return nil
	}
	u := &url.URL{Host: v.Route.Host, Path: v.Route.Path}
	if !ed.Manifest.Allows(u) {
		return fmt.Errorf("%s is not one of the pack's hosts", v.Route.Host)
	}
	if after.Effect != contracts.Money && ed.isMoney(v.Route.Method, u) {
		return fmt.Errorf("%s is a money route, and the operation's effect is %s", v.Route, after.Effect)
	}
	if l.Fixture == nil {
		return nil
	}
	f := v.Conformed(l.Fixture)
	f.Route = after.RouteOf(&v)
	if broken := contracts.Check(&after, f).Findings.Only(contracts.Breaking); len(broken) > 0 {
		return fmt.Errorf("its own traffic breaks it: %s", broken[0])
	}
	ed.fixtures.put(ed.fixtures.get(f.Route).Replace(f))
	ed.settled = append(ed.settled, f.Route)
	if old := before.Active(); old.Known() {
		ed.settled = append(ed.settled, before.RouteOf(old))
	}
	return nil
}
