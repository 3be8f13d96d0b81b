package pack

import (
	"fmt"
	"net/http"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Guesses returns a line for each new contract whose effect was guessed from
// words, with the command that corrects it.
func (p *Pack) Guesses(edits []*Edit) []string {
	var lines []string
	for _, e := range edits {
		if e.Before != nil || e.After == nil {
			continue
		}
		v := e.After.Active()
		effect, why := contracts.GuessEffect(&fixtures.Fixture{Route: v.Route, Call: v.Call})
		if why == "" || v.IsGraphQL() || effect != e.After.Effect {
			continue
		}
		other := contracts.Write
		if effect == contracts.Write {
			other = contracts.Read
		}
		lines = append(lines, fmt.Sprintf("%s is taken for a %s: %s. If that is wrong:\n  %s",
			e.Operation, effect, why, p.Command("contracts set", e.Operation, "effect", string(other))))
	}
	return lines
}

// MayChange reports whether a contract is a read only because it was made from a
// GET before verbs were looked at, as one for GET /cart/clear is. It is served as
// before, but not where only reads are allowed.
func (p *Pack) MayChange(c *contracts.Contract) bool {
	v := c.Active()
	derived := !p.Builtin() && v.FollowsTraffic() && v.Evidence.Request == contracts.Observed && c.Result == nil
	plainGet := v.Route.Method == http.MethodGet && v.Route.Tag == "" && c.Effect == contracts.Read
	return derived && plainGet && !v.Traced() && v.Route.Verb() == fixtures.Changes
}

// Advisories returns the notes of [Pack.Merged], and one for each contract that [Pack.MayChange].
func (p *Pack) Advisories() []string {
	notes := p.Merged()
	for _, c := range p.Contracts {
		if p.MayChange(c) {
			notes = append(notes, fmt.Sprintf("%s (%s) is a read, but its name has a verb that changes things, so --read-only leaves it out. To make it a write:\n  %s",
				c.Operation, c.Active().Route, p.Command("contracts set", c.Operation, "effect", string(contracts.Write))))
		}
	}
	return notes
}
