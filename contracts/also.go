package contracts

import (
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// Also returns the shapes of a variant with the answers of some traffic accepted
// beside them. The result is for [Variant.Shapes].
func (c *Contract) Also(v *Variant, traffic *fixtures.Fixture) []*fixtures.Shape {
	shapes := slices.Clone(v.Shapes)
	ok := traffic.Outcomes[fixtures.OK]
	if c.Result != nil || v.Answer == nil || ok == nil || ok.Answer == nil {
		return shapes
	}
	ch := &Checked{Contract: c, Variant: v, Fixture: traffic}
	now := v.payloadOf(ok.Answer)
	switch found := ch.everyField(ok); {
	case found.Break() && len(shapes) == 0:
		return []*fixtures.Shape{v.Answer, now.Clone()}
	case found.Break():
		return append(shapes, now.Clone())
	case len(shapes) > 0:
		return widened(shapes, now)
	}
	return nil
}

// widened returns the shapes with answers that break none of them added to the
// nearest. Answers of several shapes at once are left out, since they would blur them.
func widened(shapes []*fixtures.Shape, now *fixtures.Shape) []*fixtures.Shape {
	var shown []int
	for i, shape := range shapes {
		if showsSigns(now, shape, slices.Delete(slices.Clone(shapes), i, i+1)) {
			shown = append(shown, i)
		}
	}
	for i := 0; len(shown) == 0 && i < len(shapes); i++ {
		if !(differ{whole: shapes[i]}).compareAligned(shapes[i], now).findings.Break() {
			shown = append(shown, i)
		}
	}
	if len(shown) == 1 {
		shapes[shown[0]] = shapes[shown[0]].Join(now)
	}
	return shapes
}
