package upstream

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// linkGroups returns a variant's links, those to one place together.
func linkGroups(v *contracts.Variant) [][]fixtures.Link {
	var groups [][]fixtures.Link
	for _, l := range v.Links {
		i := slices.IndexFunc(groups, func(g []fixtures.Link) bool { return slices.Equal(g[0].To, l.To) })
		if i < 0 {
			groups = append(groups, []fixtures.Link{l})
		} else {
			groups[i] = append(groups[i], l)
		}
	}
	return groups
}

// fill supplies what the caller left out and links explain: defaults, fresh
// values and versions. Tokens and cookies are added only as the request is built.
func (cl *call) fill(ctx context.Context) *Error {
	if len(cl.variant.Links) == 0 {
		return nil
	}
	secrets, err := cl.client.secrets(cl.pack)
	if err != nil {
		return notSent(SessionExpired, cl.contract.Operation, "%v", err).because(err)
	}
	for _, group := range linkGroups(cl.variant) {
		arg := cl.contract.ArgAt(group[0].To)
		if !cl.contract.Fills(group[0]) || arg != nil && isGiven(cl.args, arg) {
			continue
		}
		value, failure := cl.supply(ctx, group, secrets)
		switch {
		case failure != nil:
			return failure
		case value == nil:
		case arg == nil:
			cl.link(group[0], fixtures.Text(value))
		default:
			cl.args = contracts.WithArgument(cl.args, arg, cl.contract.AsArg(arg, value))
		}
	}
	return nil
}

// supply returns the value for one place, or nil if the request can do without.
func (cl *call) supply(ctx context.Context, group []fixtures.Link, secrets *vault.Secrets) (jsontext.Value, *Error) {
	switch l := group[0]; l.Kind {
	case fixtures.LinkFresh:
		return cl.fresh(l.Form), nil
	case fixtures.LinkVersion:
		return cl.version(ctx, group)
	case fixtures.LinkConstant, fixtures.LinkUsual:
		if value := defaultOf(cl.contract, l, secrets); value != nil || !isNeeded(cl.contract, l) {
			return value, nil
		}
		return nil, notSent(InvalidArgument, cl.contract.Operation, "the argument %s is missing, and no saved session has a default for it", cl.contract.ArgAt(l.To))
	default:
		return nil, nil
	}
}

// defaultOf returns the value that the vault has for a link, or nil.
func defaultOf(c *contracts.Contract, l fixtures.Link, secrets *vault.Secrets) jsontext.Value {
	value := jsontext.Value(secrets.Defaults[l.ValueKey(c.Active().Route)])
	if !c.Fills(l) || !value.IsValid() {
		return nil
	}
	return value
}

// isNeeded reports whether a call must give an argument whose default is missing.
// A read's plain settings may go unsent, and no argument fills a header.
func isNeeded(c *contracts.Contract, l fixtures.Link) bool {
	setting := c.Effect == contracts.Read && l.To.Part() == fixtures.PartQuery && len(l.To) == 2
	return c.ArgAt(l.To) != nil && !setting
}

func (cl *call) fresh(form fixtures.Form) jsontext.Value {
	switch form {
	case fixtures.FormMillis:
		return strconv.AppendInt(nil, cl.made.UnixMilli(), 10)
	case fixtures.FormSeconds:
		return strconv.AppendInt(nil, cl.made.Unix(), 10)
	case fixtures.FormTime:
		return contracts.Quote(cl.made.UTC().Format(time.RFC3339))
	default:
		return contracts.Quote(cl.uuid)
	}
}

// link notes the value of a place that no argument fills.
func (cl *call) link(l fixtures.Link, value string) {
	if cl.linked == nil {
		cl.linked = map[string]string{}
	}
	cl.linked[l.To.String()] = value
}

// isGiven reports whether the caller has decided on the value at a path: it is
// there, or something other than an object is on the way to it.
func isGiven(args jsontext.Value, at fixtures.Path) bool {
	for _, step := range at {
		if args.Kind() != '{' {
			return true
		}
		args = fixtures.Path{step}.First(args)
		if args == nil {
			return false
		}
	}
	return true
}
