package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// An overlay is what a user's traffic has added to a built-in manifest.
type overlay struct {
	Format    int                 `json:"format"`
	Templates []fixtures.Template `json:"templates,omitempty"`
	// Generation is the API generation that the account's traffic last showed, and Seen when.
	Generation string    `json:"generation,omitzero"`
	Seen       time.Time `json:"seen,omitzero"`
}

// An overlayContract holds a user's variants of a built-in operation. They come
// before the built-in ones, and replace those of the same name.
type overlayContract struct {
	Format    int                  `json:"format"`
	Operation string               `json:"operation"`
	Variants  []*contracts.Variant `json:"variants"`
}

func contractFile(operation string) string { return path.Join(store.ContractsDir, operation+".json") }

func (p *Pack) loadOverlay() error {
	p.overlay = &overlay{}
	if !p.Builtin() || p.IsSealed() {
		return nil
	}
	top := p.top()
	if _, err := top.Read(store.Overlay, overlayFile, p.overlay); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	names, err := top.List(store.ContractsDir)
	for i, c := range p.Contracts {
		if name := contractFile(c.Operation); slices.Contains(names, name) {
			p.Contracts[i], p.sources[c.Operation].misfit = p.overlaid(c, name)
		}
		p.preferGeneration(p.Contracts[i])
	}
	return err
}

// Generation returns the account's generation of the API: the one that its
// traffic has shown, or else the newest. It is "" for a pack that has only one.
func (p *Pack) Generation() string {
	if slices.Contains(p.Manifest.Generations, p.overlay.Generation) || len(p.Manifest.Generations) == 0 {
		return p.overlay.Generation
	}
	return p.Manifest.Generations[0]
}

// preferGeneration puts the variants of other generations last.
func (p *Pack) preferGeneration(c *contracts.Contract) {
	rank := func(v *contracts.Variant) int {
		if v.Generation == "" || v.Generation == p.Generation() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(c.Variants, func(a, b *contracts.Variant) int { return rank(a) - rank(b) })
}

// noteGeneration takes the generation from the newest traffic that shows one.
func (o *overlay) noteGeneration(verdict *contracts.Verdict) {
	for _, ch := range verdict.Checked {
		own := ch.Contract.VariantOn(ch.Fixture.Route) != nil
		if own && ch.Variant.Generation != "" && ch.Unseen == "" && !ch.Fixture.Time.Before(o.Seen) {
			o.Generation, o.Seen = ch.Variant.Generation, ch.Fixture.Time
		}
	}
}

// overlaid returns c with the overlay's variants or, if they do not fit, c
// itself and the reason.
func (p *Pack) overlaid(c *contracts.Contract, name string) (*contracts.Contract, error) {
	var own overlayContract
	text, err := p.top().Read(store.OverlayContract, name, &own)
	if err != nil {
		return c, err
	}
	merged := *c
	merged.Variants = nil
	for _, v := range own.Variants {
		merged.Variants = append(merged.Variants, withNewerBindings(c, v))
	}
	src := &source{name: name, shown: p.top().Show(name), text: text}
	if err := p.adopt(&merged); err != nil {
		return c, fmt.Errorf("%s: %w", src.shown, err)
	}
	for _, v := range own.Variants {
		if v.Known() && !p.Manifest.Allows(&url.URL{Host: v.Route.Host}) {
			return c, fmt.Errorf("%s: %s is not one of the pack's hosts", src.shown, v.Route.Host)
		}
		src.own = append(src.own, v.Name)
	}
	for _, v := range c.Variants {
		if !slices.Contains(src.own, v.Name) {
			merged.Variants = append(merged.Variants, v)
		}
	}
	*p.sources[c.Operation] = *src
	return &merged, nil
}

// saveContract stores a contract in which some variants have changed. Of a
// built-in one it stores only those, with the user's earlier ones.
func (p *Pack) saveContract(ch *store.Change, c *contracts.Contract) {
	src, old := p.sources[c.Operation], p.Contract(c.Operation)
	c = withoutConfigVariant(c)
	switch {
	case src == nil:
		ch.Put(store.Contract, contractFile(c.Operation), c)
	case !p.Builtin():
		ch.Put(store.Contract, src.name, c)
	default:
		own := overlayContract{Operation: c.Operation}
		for _, v := range c.Variants {
			if slices.Contains(src.own, v.Name) || !slices.Contains(old.Variants, v) {
				own.Variants = append(own.Variants, v)
			}
		}
		ch.Put(store.OverlayContract, contractFile(c.Operation), own)
	}
}

// withNewerBindings returns a user's variant with the built-in one's bindings for
// the fields that the result has gained since the variant was saved. Without them
// such a field would be looked for under its own name, and never be found.
func withNewerBindings(builtin *contracts.Contract, v *contracts.Variant) *contracts.Variant {
	i := slices.IndexFunc(builtin.Variants, func(b *contracts.Variant) bool { return v != nil && b.Name == v.Name })
	if i < 0 {
		return v
	}
	shipped := builtin.Variants[i].Bind
	for _, field := range slices.Sorted(maps.Keys(shipped)) { // parents first
		source := shipped[field]
		if _, bound := v.Bind[field]; bound || source == nil || foundUnderOwnName(builtin, v, field, *source) {
			continue
		}
		wider := *v
		wider.Bind = map[string]*fixtures.Path{field: source}
		maps.Copy(wider.Bind, v.Bind)
		if _, err := builtin.Uses(&wider); err == nil { // or else its parent has moved
			v = &wider
		}
	}
	return v
}

// foundUnderOwnName reports whether the variant's accepted answer has a field where
// no binding is needed, and not merely on the way to source.
func foundUnderOwnName(c *contracts.Contract, v *contracts.Variant, field string, source fixtures.Path) bool {
	root, _ := c.Uses(v) // a fault is reported when the variant is adopted
	return slices.ContainsFunc(root.All(), func(u *contracts.Use) bool {
		_, onTheWay := source.CutPrefix(u.Source)
		return u.Field.String() == field && !onTheWay && v.Answer.At(u.Source) != nil
	})
}
