package accounts

import (
	"context"
	"errors"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// MinimalOperations returns the operations to which the minimal profile's pack is sealed.
func MinimalOperations() []string { return []string{"accounts", "operations"} }

// Minimal returns the tools of the minimal profile. Each call is one request, and
// no result says anything of a card, not even after drift.
func Minimal(s *bank.Session) []server.Tool {
	t := tools{s}
	spec := func(name, description string) server.Spec {
		return server.Spec{Name: name, Description: description, Effect: contracts.Read, NoPartial: true}
	}
	return []server.Tool{
		server.NewTool(spec("list_accounts", aboutAccounts), once(s, t.list)),
		server.NewTool(spec("get_balances", aboutBalances), once(s, t.balances)),
		server.NewTool(spec("list_operations", "Operations from start to end, at most 31 days apart, newest first. Money out is negative. "+
			"Each page is fetched anew, so drop any id that repeats."), once(s, t.minimalOperations)),
	}
}

// once runs a tool on a session that cannot be renewed, and so words its end.
func once[In, Out any](s *bank.Session, run func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, err error) {
		if err = s.RequireLogin(); err == nil {
			out, err = run(ctx, in)
		}
		if e, ok := errors.AsType[*upstream.Error](err); ok && e.Code == upstream.SessionExpired {
			err = s.Reauth("The session has expired, and the minimal profile never renews one.")
		}
		return out, err
	}
}

type minimalArgs struct {
	Start     string      `json:"start" max:"40" about:"ISO 8601 with a zone"`
	End       string      `json:"end" max:"40" about:"ISO 8601 with a zone"`
	AccountID upstream.ID `json:"account_id,omitzero" about:"All accounts if left out"`
	Limit     int         `json:"limit" default:"100" min:"1" max:"1000"`
	Offset    int         `json:"offset" default:"0"`
}

type minimalStatement struct {
	Period           bank.Period      `json:"period"`
	MatchingReceived int              `json:"matching_received"`
	Truncated        bool             `json:"truncated"`
	NextOffset       *int             `json:"next_offset"`
	Coverage         string           `json:"coverage"`
	Operations       []bank.Operation `json:"operations"`
}

func (t tools) minimalOperations(ctx context.Context, a minimalArgs) (minimalStatement, error) {
	period, err := between(a.Start, a.End)
	if err != nil {
		return minimalStatement{}, err
	}
	if period.End.Sub(period.Start) > 31*24*time.Hour {
		return minimalStatement{}, server.Errorf(upstream.InvalidArgument, "start and end may be at most 31 days apart: ask for one month at a time.")
	}
	found, err := t.Operations(ctx, period, onAccount(a.AccountID))
	shown, page := bank.Cut(found, a.Offset, a.Limit)
	for i := range shown {
		shown[i].CardID = ""
	}
	out := minimalStatement{Period: period, MatchingReceived: page.Total, Truncated: page.Truncated, Coverage: bank.Coverage, Operations: shown}
	if page.Truncated {
		out.NextOffset = &page.NextOffset
	}
	return out, err
}
