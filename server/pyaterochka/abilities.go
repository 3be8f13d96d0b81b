package pyaterochka

import (
	"context"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server/setup"
)

// abilityTools names the tool on which each thing that a person may want depends.
var abilityTools = []struct{ what, tool string }{
	{"search and plan a shopping list", "plan_shopping"},
	{"fill the cart", "add_many_to_cart"},
	{"order and pay", "confirm_order"},
	{"read orders", "order_history"},
	{"cancel an order", "cancel_order"},
}

// Abilities says what a person can do with the pack as it stands, as pyaterochka_status does. It calls nothing.
func Abilities(ctx context.Context, p *pack.Pack) ([]setup.Ability, error) {
	s, err := newService(p, upstream.Options{})
	if err != nil {
		return nil, err
	}
	v, err := s.newVisit(ctx)
	if err != nil {
		return nil, err
	}
	status, err := v.status(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	var abilities []setup.Ability
	for _, a := range abilityTools {
		ability := setup.Ability{What: a.what}
		if i := slices.IndexFunc(status.Blocked, func(b blockedTools) bool { return slices.Contains(b.Tools, a.tool) }); i >= 0 {
			blocked := status.Blocked[i]
			ability.Lacks, ability.Next = strings.TrimSuffix(blocked.Message, "."), p.Command("setup")
			if len(blocked.Next) > 0 {
				ability.Next = blocked.Next[0]
			}
		}
		abilities = append(abilities, ability)
	}
	return abilities, nil
}
