package payments

import (
	"context"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

var meanings = map[pay.Match]string{
	pay.Certain:    "An operation has this payment's own id, and its status is OK.",
	pay.Declined:   "The operation with this payment's own id is listed as FAILED.",
	pay.Likely:     "One operation fits this payment, but nothing proves that it is the same one and has gone through.",
	pay.Ambiguous:  "Several operations fit the account, the sum and the time.",
	pay.NotFound:   "No operation fits. That does not prove that no money moved: the bank may list it later.",
	pay.NotChecked: "The account's operations could not be read.",
}

type statusArgs struct {
	AttemptID string `json:"attempt_id" max:"64"`
}

type statusView struct {
	attemptView
	Match      pay.Match        `json:"in_operations"`
	Meaning    string           `json:"meaning"`
	Operations []bank.Operation `json:"operations,omitempty"`
	Unchecked  *server.Error    `json:"unchecked,omitzero"`
}

func (t tools) status(ctx context.Context, args statusArgs) (statusView, error) {
	a, err := t.journal.Attempt(args.AttemptID)
	if err != nil {
		return statusView{}, err
	}
	records, err := pay.ReadRecords(ctx, t.Session, a)
	v := statusView{Match: records.Match, Operations: records.Operations, Unchecked: server.AsError(err)}
	if records.Outcome.State != "" {
		// If this cannot be written, the attempt is reported as the journal has it.
		if corrected, _ := t.journal.Correct(ctx, a.ID, records.Outcome, payment.ByRecords); corrected.ID != "" {
			a = corrected
		}
	}
	v.attemptView, v.Meaning = viewOf(a), meanings[v.Match]
	switch {
	case a.State == payment.Held:
		v.Next = "It waits for the bank's code: call confirm_payment. " + pay.IfNoCode(t.journal, a)
	case a.State.Open() && v.Store != "" && v.OrderID != "":
		v.Next = "Do not order again. Call grocery_order_status with this order_id: it settles the attempt once the order is paid or cancelled. " + pay.WayOut(t.journal, a)
	case a.State.Open():
		v.Next = "Do not pay again. " + pay.WayOut(t.journal, a)
	case a.State == payment.Failed && v.Match == pay.Likely, a.State == payment.Paid && v.Match == pay.Declined:
		v.Next = "The operations disagree with how the user settled it. Tell them. " + pay.WayOut(t.journal, a)
	}
	return v, nil
}
