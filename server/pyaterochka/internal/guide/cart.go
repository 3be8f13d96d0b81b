package guide

import (
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/contracts"
)

// mendedSurvey saves the traffic so far, and mends the published operations that it shows to have changed.
func (g *guide) mendedSurvey(ctx context.Context) (*survey, error) {
	if err := g.save(ctx); err != nil {
		return nil, err
	}
	s, err := g.survey(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range s.pack.Contracts {
		conclusion, due, err := s.mend(ctx, c)
		if err == nil && due {
			err = s.concludeAll(ctx, conclusion)
		}
		if err != nil {
			return nil, err
		}
	}
	return g.survey(ctx)
}

// mend returns what to conclude of a published operation, and whether anything is due.
func (s *survey) mend(ctx context.Context, c *contracts.Contract) (conclusion learn.Conclusion, due bool, err error) {
	conclusion.Operation = c.Operation
	last := newest(s.passed(c.Operation))
	switch c.Operation {
	case opUpdate, opIntervals, opDays, opSelect, opRevise, opCreate:
		return conclusion, false, nil // they are learned by evidence
	case "order_get", "order_cancel":
		return conclusion, false, nil // they are learned on a real order
	case opGet: // it is learned by evidence, once its lines can be read
		read, lines := newest(s.reads), s.source(opGet, "basket.lines[].product_id")
		return conclusion, read != nil && textAt(read.Answer, lines) == "" && len(s.passed(opAdd)) > 0, nil
	case opMethods:
		if last == nil {
			return conclusion, len(s.updates()) > 0, nil // the checkout page has read it, so it has moved
		}
	}
	if last == nil {
		return conclusion, false, nil
	}
	if len(s.known[last]) == 0 {
		conclusion.Calls = onNewestRoute(s.passed(c.Operation))
	}
	standing, err := s.pack.Standing(ctx, c)
	return conclusion, len(standing) > 0 || c.VariantOn(last.Route) == nil, err
}

// learnCart learns what the first steps have shown.
func (g *guide) learnCart(ctx context.Context) error {
	s, err := g.mendedSurvey(ctx)
	if err != nil {
		return err
	}
	if s.cartID == "" {
		return obstacle(whyNoCart, nil)
	}
	if err := s.learnCreate(ctx); err != nil {
		return err
	}
	// Deleting each line does as well, and spares the person a step.
	if empty := s.pack.Contract("cart_clear"); !empty.Active().Known() {
		return s.concludeAll(ctx, learn.Conclusion{Operation: empty.Operation, Absent: true})
	}
	return nil
}

// learnCreate learns how a cart is started, if that is not known and the site has started one.
func (s *survey) learnCreate(ctx context.Context) error {
	made := onNewestRoute(s.passed(opCreate))
	if len(made) == 0 {
		return nil
	}
	c := s.pack.Contract(opCreate)
	standing, err := s.pack.Blockers(ctx, c)
	if err == nil && len(standing) == 0 && c.VariantOn(newest(made).Route) == c.Active() {
		return nil
	}
	return s.concludeAll(ctx, learn.Conclusion{Operation: opCreate, Calls: made, Arguments: s.addressArguments(made)})
}

// addressArguments marks the values of a request for a new cart by where the cart and the store show them.
func (s *survey) addressArguments(made []*learn.Call) map[string]string {
	byValue := map[string]string{}
	for _, c := range slices.Concat(made, s.reads) {
		for _, name := range []string{"city", "street", "house", "lat", "lon"} {
			byValue[textAt(c.Answer, s.source(opGet, "address").Field(name))] = name
		}
		byValue[textAt(c.Answer, s.source(opGet, "order_store_id"))] = "store_id"
	}
	for _, c := range s.passed("store_find") {
		byValue[textAt(c.Answer, s.source("store_find", "store_id"))] = "store_id"
		byValue[textAt(c.Answer, s.source("store_find", "address"))] = "store_address"
	}
	arguments := marking(made, byValue)
	for _, v := range fields(newest(made)) {
		for name, arg := range map[string]string{"city": "city", "street": "street", "house": "house", "lat": "lat", "lon": "lon", "sap_code": "store_id", "shop_address": "store_address"} {
			if _, marked := arguments[v.Place.String()]; !marked && v.Place.Name() == name {
				arguments[v.Place.String()] = arg
			}
		}
	}
	leaveOutTheRest(made, arguments)
	return arguments
}

// allowNewCarts is for an account that had a cart all along, so that the site never
// showed how it starts one. The next order needs that, and only the person can open an assumed request.
func (g *guide) allowNewCarts(ctx context.Context) error {
	p, err := g.pack.Current(ctx)
	if err != nil || p.Contract(opCreate).Active().Evidence.Request != contracts.Assumed {
		return err
	}
	yes, err := g.Confirm(ctx, askNewCart)
	if yes {
		_, err = p.Accept(ctx, opCreate)
	}
	return err
}
