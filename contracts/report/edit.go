package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// Edit words what accept, bind or learning did to one contract, or returns ""
// if it changed nothing that matters.
func Edit(e *pack.Edit) string {
	var b strings.Builder
	switch {
	case e.After == nil:
		fmt.Fprintf(&b, "removed  %s: its route is now under another template\n", e.Operation)
	case e.Before == nil:
		fmt.Fprintf(&b, "new      %s: %s (%s)\n", e.Operation, inert(e.After.Active().Route.String()), effect(e.After))
	default:
		if changes := contracts.Changes(e.Before, e.After); len(changes) > 0 {
			fmt.Fprintf(&b, "changed  %s\n    %s\n", e.Operation, strings.Join(each(shortened(changes), inert), "\n    "))
		}
	}
	return b.String()
}

// maxChanges is the most lines shown of one contract's changes.
const maxChanges = 60

// shortened keeps both ends of a long list, since what was added follows what was removed.
func shortened(changes []string) []string {
	if len(changes) <= maxChanges+1 {
		return changes
	}
	const half = maxChanges / 2
	gap := fmt.Sprintf("… and %d more changes, which the contract's file shows", len(changes)-maxChanges)
	return slices.Concat(changes[:half], []string{gap}, changes[len(changes)-half:])
}

func effect(c *contracts.Contract) string {
	text := string(c.Effect)
	switch {
	case !c.Effect.Gated():
	case len(c.Needs) > 0:
		text += ", needs " + strings.Join(c.Needs, ", ")
	default:
		text += "; no read on its path was seen, so it needs none"
	}
	if c.Active().Evidence.Request == contracts.Assumed {
		text += "; kalka cannot make its body"
	}
	return text
}
