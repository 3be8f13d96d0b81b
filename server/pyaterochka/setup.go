package pyaterochka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/guide"
	"github.com/kalka-mcp/kalka/server/setup"
)

// Setup is kalka setup pyaterochka: one sitting in the browser, after which the tools can order.
func Setup(ctx context.Context, p *pack.Pack, env setup.Env) error {
	s, err := newService(p, env.Upstream)
	if err != nil {
		return err
	}
	return guide.Run(ctx, p, guidedShop{service: s, pack: p}, env)
}

// guidedShop is the service as set-up sees it.
type guidedShop struct {
	*service
	pack *pack.Pack
}

func (s guidedShop) WayToPay(listed guide.Method) guide.Way {
	from := api.PaymentMethodsResultMethod{ID: upstream.ID(listed.ID), Type: listed.Type, Name: upstream.Some(listed.Name)}
	if listed.Linked != nil {
		from.Linked = upstream.Some(*listed.Linked)
	}
	m := (&visit{pack: s.pack}).toMethod(from)
	way := guide.Way{Operation: m.operation(), Name: cmp.Or(m.name, m.kind), Settings: map[string]string{settingMethod: ""}}
	if m.linked {
		way.Settings[settingMethod] = listed.ID
	}
	return way
}

func (guidedShop) DoorSettings(d guide.Door) map[string]string {
	return map[string]string{
		settingHouse: digestOfAddress(d.Address), settingFlat: d.Flat, settingNoFlat: strconv.FormatBool(d.Flat == ""),
		settingEntrance: d.Entrance, settingFloor: d.Floor,
	}
}

func (s guidedShop) Preview(ctx context.Context) (guide.Preview, error) {
	v, err := s.newVisit(ctx)
	if err != nil {
		return guide.Preview{}, err
	}
	if err := v.canBeReady(ctx); err != nil {
		return guide.Preview{}, err
	}
	view, err := v.preview(upstream.Scope(ctx, contracts.Write), struct{}{})
	if e, ok := errors.AsType[*upstream.Error](err); ok && isTurnedAway(e) {
		err = fmt.Errorf("%w: %w", guide.ErrTurnedAway, err)
	}
	if err != nil {
		return guide.Preview{}, err
	}
	for _, missing := range view.Missing {
		// What is merely not chosen yet, or not switched on, is no fault of set-up.
		if missing.Code != codeNotReady && missing.Name != "payment_allowed" {
			return guide.Preview{}, errors.New(missing.Message)
		}
	}
	preview := guide.Preview{Total: view.Total.Number()}
	if view.Method != nil {
		preview.Method = string(view.Method.Name)
	}
	for _, l := range view.Items {
		preview.Lines = append(preview.Lines, guide.Line{
			Name: redact.Clean(string(cmp.Or(l.Name, l.ProductID)), 80), Quantity: l.Quantity.String() + " " + word(l.Unit), Total: l.Total.Number(),
		})
	}
	return preview, nil
}
