package accounts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// periodArgs name an account and a stretch of time.
type periodArgs struct {
	AccountID upstream.ID `json:"account_id,omitzero" about:"All accounts if left out"`
	Days      int         `json:"days,omitzero" min:"1" max:"3660" about:"30 if there is no start"`
	Start     string      `json:"start,omitzero" max:"40" about:"ISO 8601 with a zone, or a day in Moscow"`
	End       string      `json:"end,omitzero" max:"40" about:"Likewise; a day is included"`
}

type operationsArgs struct {
	periodArgs
	Query string `json:"query,omitzero" max:"200" about:"Only operations with all these words in the description, merchant or category"`
	bank.StatementArgs
}

func (a periodArgs) period() (bank.Period, error) {
	switch {
	case a.Start == "" && a.End == "":
		return bank.LastDays(cmp.Or(a.Days, 30)), nil
	case a.Days != 0 || a.Start == "" || a.End == "":
		return bank.Period{}, server.Errorf(upstream.InvalidArgument, "Give either days, or both start and end.")
	}
	if day, err := time.ParseInLocation(time.DateOnly, a.Start, bank.Moscow); err == nil {
		a.Start = bank.Time(day)
	}
	if day, err := time.ParseInLocation(time.DateOnly, a.End, bank.Moscow); err == nil {
		a.End = day.AddDate(0, 0, 1).Add(-time.Millisecond).Format(time.RFC3339Nano)
	}
	return between(a.Start, a.End)
}

func between(start, end string) (bank.Period, error) {
	from, fromOK := bank.ParseISO(start)
	to, toOK := bank.ParseISO(end)
	if !fromOK || !toOK || !from.Before(to) {
		return bank.Period{}, server.Errorf(upstream.InvalidArgument, "start and end must be times with a zone, such as 2026-01-31T00:00:00+03:00, and start the earlier.")
	}
	return bank.Period{Start: from, End: to}, nil
}

func onAccount(id upstream.ID) func(bank.Operation) bool {
	return func(o bank.Operation) bool { return id == "" || o.AccountID == id }
}

func (t tools) operations(ctx context.Context, a operationsArgs) (bank.Statement, error) {
	period, err := a.period()
	if err != nil {
		return bank.Statement{}, err
	}
	found, err := t.operationsOn(ctx, a.AccountID, period)
	wanted := strings.Fields(bank.Fold(a.Query))
	found = slices.DeleteFunc(found, func(o bank.Operation) bool {
		text := bank.Fold(fmt.Sprintln(string(o.Description), string(o.Merchant), string(o.Category)))
		return slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(text, word) })
	})
	return bank.NewStatement(period, found, a.StatementArgs), err
}

// operationsOn returns the operations of one account, or of all if id is empty.
func (t tools) operationsOn(ctx context.Context, id upstream.ID, period bank.Period) ([]bank.Operation, error) {
	found, err := t.Operations(ctx, period, onAccount(id))
	if err == nil && len(found) == 0 && id != "" {
		err = t.checkAccount(ctx, id)
	}
	return found, err
}
