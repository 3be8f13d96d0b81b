package upstream

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A Hint is what links and the vault know of one argument. It holds no secret.
type Hint struct {
	Arg fixtures.Path // in the arguments
	// Filled says that kalka supplies the value if it is left out, and Hidden that
	// it does so in any case, as for an anti-forgery token.
	Filled, Hidden bool
	// Required marks an argument that is optional in the contract, and whose default is missing.
	Required bool
	Default  jsontext.Value
	Choices  []string // the values that were seen; there may be others
	// Leading says that kalka puts a credential before the items of a list.
	Leading bool
	// Positions outlines a list of params whose items go by position, such as [string, number].
	Positions string
	// Source is the operation that gives the value, at Field in its result.
	Source string
	Field  fixtures.Path
}

// Hints returns what is known of an operation's arguments, beyond their types.
// If the pack or the vault cannot be read, that is left for a call to report.
func (c *Client) Hints(ctx context.Context, operation string) []Hint {
	p, err := c.PackFor(ctx, operation)
	if err != nil || p.Contract(operation) == nil {
		return nil
	}
	return c.HintsIn(p)(p.Contract(operation))
}

// HintsIn returns [Client.Hints] for the contracts of a pack, with one read of the vault for them all.
func (c *Client) HintsIn(p *pack.Pack) func(*contracts.Contract) []Hint {
	secrets, err := c.secrets(p)
	if err != nil {
		secrets = &vault.Secrets{}
	}
	return func(contract *contracts.Contract) []Hint {
		if !contract.Active().Traced() {
			return nil
		}
		var hints []Hint
		for _, group := range linkGroups(contract.Active()) {
			if contract.ArgAt(group[0].To) != nil {
				hints = append(hints, hintOf(p, contract, group, secrets))
			}
		}
		return withPositions(hints, contract, secrets)
	}
}

// withPositions adds the outline of an RPC call's params.
func withPositions(hints []Hint, c *contracts.Contract, secrets *vault.Secrets) []Hint {
	arg := fixtures.Path{{Name: fixtures.PartBody}, {Name: "params"}}
	positions := fixtures.Text(jsontext.Value(secrets.Defaults[c.Active().Route.PositionsKey()]))
	if positions == "" || c.ArgAt(arg) == nil {
		return hints
	}
	i := slices.IndexFunc(hints, func(h Hint) bool { return slices.Equal(h.Arg, arg) })
	if i < 0 {
		return append(hints, Hint{Arg: arg, Positions: positions})
	}
	hints[i].Positions, hints[i].Hidden = positions, hints[i].Leading && positions == "[]"
	return hints
}

func hintOf(p *pack.Pack, c *contracts.Contract, group []fixtures.Link, secrets *vault.Secrets) Hint {
	l, route := group[0], c.Active().Route
	h := Hint{Arg: c.ArgAt(l.To), Filled: c.Fills(l), Hidden: l.AntiForgery()}
	switch l.Kind {
	case fixtures.LinkConstant, fixtures.LinkUsual:
		h.Default = defaultOf(c, l, secrets)
		h.Filled = h.Default != nil
		h.Required = !h.Filled && c.Fills(l) && isNeeded(c, l)
		if l.Kind == fixtures.LinkConstant && !l.DescribesClient() {
			h.Default = nil
		}
		if seen := jsontext.Value(secrets.Defaults[l.ValueKey(route)]); l.Kind == fixtures.LinkUsual && seen.Kind() == '"' && l.To.Part() == fixtures.PartBody {
			h.Choices = []string{fixtures.Text(seen)}
		}
	case fixtures.LinkChoice:
		_ = json.Unmarshal([]byte(secrets.Defaults[l.ChoicesKey(route)]), &h.Choices) // without them, any value is taken
	case fixtures.LinkVersion:
		h.Filled = slices.ContainsFunc(group, func(l fixtures.Link) bool { return len(sourceReads(p, c, l)) > 0 })
		h.Required = !h.Filled
		h.Source, h.Field = sourceOf(p, group)
	case fixtures.LinkID:
		h.Source, h.Field = sourceOf(p, group)
	case fixtures.LinkToken:
		h.Leading = l.Form == fixtures.FormFirst
		h.Filled = h.Filled && !h.Leading
	default:
	}
	return h
}

// sourceOf returns the operation whose result holds a value: the first read among
// the links or, if there is none, the first of any effect.
func sourceOf(p *pack.Pack, group []fixtures.Link) (operation string, field fixtures.Path) {
	for _, l := range group {
		c := p.OnRoute(l.Route)
		if c == nil || c.Hidden || l.From.Part() != fixtures.PartAnswer {
			continue
		}
		if c.Effect == contracts.Read {
			return c.Operation, c.Active().InResult(l.From)
		}
		if operation == "" {
			operation, field = c.Operation, c.Active().InResult(l.From)
		}
	}
	return operation, field
}
