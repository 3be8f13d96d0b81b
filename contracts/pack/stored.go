package pack

import "github.com/kalka-mcp/kalka/contracts"

// Stored returns the pack's contracts as its files have them, without the
// variants that come from a person's endpoints setting.
func (p *Pack) Stored() []*contracts.Contract {
	stored := make([]*contracts.Contract, len(p.Contracts))
	for i, c := range p.Contracts {
		stored[i] = withoutConfigVariant(c)
	}
	return stored
}
