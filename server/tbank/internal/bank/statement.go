package bank

import (
	"slices"

	"github.com/kalka-mcp/kalka/server"
)

// StatementArgs say how much of a list of operations is shown. Embed them.
type StatementArgs struct {
	Limit   int `json:"limit" default:"50" about:"0 for all"`
	Offset  int `json:"offset,omitzero"`
	DescLen int `json:"desc_len" default:"40" about:"Characters of each description; 0 for all"`
}

// A Statement is a page of operations, with totals over all of them.
type Statement struct {
	Period Period `json:"period"`
	Page
	// Coverage is always [Coverage].
	Coverage string `json:"coverage"`
	// Counted is how many operations are in the totals.
	Counted  int     `json:"counted"`
	Spent    []Money `json:"spent"`
	Received []Money `json:"received"`
	// Unposted is the part of Spent that is only set aside so far.
	Unposted []Money `json:"spent_not_yet_posted,omitempty"`
	// These movements of the person's own money are in neither Spent nor Received.
	InnerOut     []Money `json:"moved_to_own_accounts,omitempty"`
	InnerIn      []Money `json:"moved_from_own_accounts,omitempty"`
	OutsideCards []Money `json:"taken_from_other_banks_cards,omitempty"`
	Failed       int     `json:"failed_not_in_totals,omitzero"`
	// Unsure is how many of the counted operations have no status, and so may have been declined.
	Unsure     int         `json:"counted_but_may_be_declined,omitzero"`
	Operations []Operation `json:"operations"`
}

// Coverage says that nothing shows whether the bank answers a period in full.
const Coverage = "bank_completeness_unknown"

// NewStatement adds up the operations of a period, and cuts them.
func NewStatement(p Period, all []Operation, a StatementArgs) Statement {
	counted := slices.DeleteFunc(slices.Clone(all), Operation.Failed)
	total := func(is func(Operation) bool) []Money {
		totals := Totals{}
		for _, o := range counted {
			if is(o) {
				totals.Add(o.Unsigned())
			}
		}
		return totals.List()
	}
	st := Statement{
		Period: p, Coverage: Coverage, Counted: len(counted), Failed: len(all) - len(counted),
		Spent:        total(Operation.Spending),
		Received:     total(func(o Operation) bool { return !o.out() && !o.Inner && !o.OutsideCard }),
		Unposted:     total(func(o Operation) bool { return o.Spending() && o.Unposted }),
		InnerOut:     total(func(o Operation) bool { return o.Inner && o.out() }),
		InnerIn:      total(func(o Operation) bool { return o.Inner && !o.out() }),
		OutsideCards: total(func(o Operation) bool { return o.OutsideCard && !o.Inner && o.out() }),
	}
	for _, o := range counted {
		if o.Status == "" {
			st.Unsure++
		}
	}
	st.Operations, st.Page = Cut(all, a.Offset, a.Limit)
	for i, o := range st.Operations {
		short, _ := Shorten(string(o.Description), a.DescLen)
		st.Operations[i].Description = server.LongText(short)
	}
	return st
}
