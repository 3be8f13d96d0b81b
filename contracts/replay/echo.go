package replay

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// wrappers hold the thing that was asked for, and have no id of their own.
var wrappers = strings.Fields("data result payload response item")

// echo puts a path's id into the fields that stand for it, under the answer's
// names or the declared result's. A field that it would not fit keeps its value.
func (p param) echo(payload *node, uses []*contracts.Use) {
	set := func(n *node) {
		if !n.isTag && n.meets(p.value) {
			n.text = p.value
		}
	}
	payload.walk(nil, func(at fixtures.Path, n *node) {
		if p.standsAt(at) {
			set(n)
		}
	})
	for _, u := range uses {
		if !u.Unbound && p.standsAt(u.Field) {
			for _, n := range payload.at(u.Source) {
				set(n)
			}
		}
	}
}

// standsAt reports whether a field holds the parameter. For order_id, that is
// orderId and order.id wherever they are, and the answer's own id if the path
// ends in the parameter.
func (p param) standsAt(at fixtures.Path) bool {
	if len(at) == 0 || at[len(at)-1].Into != fixtures.IntoField {
		return false
	}
	words := redact.Words(p.name)
	if len(words) == 0 {
		return false
	}
	noun, tail := strings.Join(words[:len(words)-1], ""), words[len(words)-1]
	if noun == "" {
		noun = fixtures.Singular(flat(p.after))
	}
	name, holder := flat(at.Name()), at[:len(at)-1]
	inList := slices.ContainsFunc(holder, fixtures.Step.Repeats)
	switch {
	case noun != "" && name == noun+tail:
		// A list of products holds other products than the one in the path.
		return !inList || fixtures.Singular(flat(holder.Name())) != noun
	case name != tail || inList:
		return false
	case len(holder) > 0 && flat(holder.Name()) == noun:
		return true
	}
	own := !slices.ContainsFunc(holder, func(s fixtures.Step) bool { return !slices.Contains(wrappers, flat(s.Name)) })
	return own && (p.last || len(words) == 1 && tail != "id")
}

func flat(name string) string { return strings.Join(redact.Words(name), "") }
