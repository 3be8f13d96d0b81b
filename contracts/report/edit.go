package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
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

// maxChanges is the most changed fields shown of one contract.
const maxChanges = 60

var fieldChange = lazyregexp.New(`^. (\S+ )?(answer|args) `)

// shortened cuts a long list of changed fields, and keeps every other change.
func shortened(changes []string) []string {
	fields := 0
	kept := slices.DeleteFunc(changes, func(change string) bool {
		if !fieldChange.MatchString(change) {
			return false
		}
		fields++
		return fields > maxChanges
	})
	if fields > maxChanges {
		kept = append(kept, fmt.Sprintf("and %s, which the contract's file shows", Count(fields-maxChanges, "more field")))
	}
	return kept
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
