package generic

import (
	"context"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/cut"
	"github.com/kalka-mcp/kalka/server/internal/writeback"
)

// targetOf returns the object that a write edits and a read that it needs gives, or nil.
func targetOf(p *pack.Pack, write *contracts.Contract) *writeback.Target {
	var reads []*contracts.Contract
	for _, name := range write.Needs {
		if read := p.Contract(name); read != nil && read.Active().Known() {
			reads = append(reads, read)
		}
	}
	t := writeback.FindTarget(write, reads)
	if t != nil && write.Args.Field(writeback.Changes) != nil { // a path parameter has the name
		return nil
	}
	return t
}

// edit sends a write that changes an object, with that object's real values in
// place of what the caller saw masked or cut.
func (cl *call) edit(ctx context.Context, t *writeback.Target) (*upstream.Answer, error) {
	c := cl.contract
	e, err := cl.memory.NewEdit(t, cl.args, !traced(c))
	if err != nil {
		return nil, cl.refused(ctx, err)
	}
	loose := *c
	loose.Args = t.Loosen(c.Args)
	if !sendable(cl.pack, &loose, e.Args()) {
		return nil, cl.unsendable(ctx, &loose, e.Args())
	}
	reads, err := cl.client.ReadNeeds(ctx, c.Operation, e.Args())
	if err != nil {
		return nil, err
	}
	var fresh writeback.Fresh
	var readFailure error
	for _, read := range reads {
		switch {
		case read.Operation != t.Read:
		case read.Err == nil:
			fresh = cl.fresh(read)
		case !isNotFound(read.Err):
			readFailure = read.Err
		}
	}
	args, err := e.Finish(fresh)
	switch {
	case err != nil && readFailure != nil:
		return nil, cl.blocked(ctx, readFailure)
	case err != nil:
		return nil, cl.refused(ctx, err)
	case !traced(c):
		loose.Args = c.Args
	}
	answer, err := cl.client.DoTyped(ctx, c.Operation, args, loose.Args)
	if err == nil {
		e.Done()
		cl.completed = e.Completed
	}
	return answer, err
}

func isNotFound(err error) bool {
	failure, ok := errors.AsType[*upstream.Error](err)
	return ok && failure.Code == upstream.ServiceError && failure.Status == http.StatusNotFound
}

// fresh returns a read's answer beside what its tool would show of it.
func (cl *call) fresh(read upstream.FreshRead) writeback.Fresh {
	reader := *cl
	reader.contract = cl.pack.Contract(read.Operation)
	r := reader.unshortened(read.Answer)
	f := writeback.Fresh{Args: read.Args, Answer: r.answer, Masked: r.Result}
	reader.shorten(r)
	f.Shown = r.Result
	return f
}

// unsendable words why a write fails before its reads are made.
func (cl *call) unsendable(ctx context.Context, c *contracts.Contract, args jsontext.Value) error {
	if u := cl.pack.Unverified(cl.contract); u != nil {
		return u
	}
	_, err := c.CheckArgs(args)
	return cl.refused(ctx, err)
}

// drifted returns the error for a write that findings block, or nil. It comes
// before a fault in the arguments, which may well be following the service.
func (cl *call) drifted(ctx context.Context) *server.Error {
	if !cl.contract.Effect.Gated() {
		return nil
	}
	standing, _ := cl.pack.Blockers(ctx, cl.contract) // the gate reports a failure
	if len(standing) == 0 {
		return nil
	}
	e := cl.notSent(upstream.ContractDrift, "the service has changed in a way that this write depends on")
	e.Findings, e.Next = standing, report.Commands(standing)
	return e
}

// blocked words the failure of a write whose read failed.
func (cl *call) blocked(ctx context.Context, readFailure error) error {
	if e := cl.drifted(ctx); e != nil {
		return e
	}
	read := server.AsError(readFailure)
	e := cl.notSent(upstream.ContractUnverified, "it needs "+read.Operation+", which failed with "+read.Code)
	e.Message += " " + read.Message
	e.Next, e.Findings, e.ServiceCode, e.ServiceMessage = read.Next, read.Findings, read.ServiceCode, read.ServiceMessage
	return e
}

func (cl *call) notSent(code upstream.Code, why string) *server.Error {
	e := server.Errorf(code, "%s was not sent: %s.", cl.contract.Operation, why)
	e.Operation, e.Fate = cl.contract.Operation, upstream.NotSent
	return e
}

// refused words a fault in the arguments, and what the caller can do instead.
func (cl *call) refused(ctx context.Context, err error) error {
	if e := cl.drifted(ctx); e != nil {
		return e
	}
	e := cl.notSent(upstream.InvalidArgument, err.Error())
	refusal, ok := errors.AsType[*writeback.Refusal](err)
	if !ok || refusal.Reason == writeback.Invalid {
		return e
	}
	t := targetOf(cl.pack, cl.contract)
	if t != nil && traced(cl.contract) && t.TakesChanges() {
		e = e.Then("Give only what is to change, in the argument changes.")
	}
	switch refusal.Reason {
	case writeback.Stale:
		e.Code = editConflict
		return e.Then("Call " + t.Read + " again, and make the edit on its new result.")
	case writeback.Cut:
		if raise := raisingLimit(cl.pack, cut.ClientLimit); raise != "" {
			return e.Then("Read it whole. For longer results the person can run: " + raise)
		}
		return e.Then("Send what was cut exactly as it was shown, or read a smaller part, which comes whole.")
	}
	if t != nil {
		e = e.Then("Leave each mask as and where " + t.Read + " shows it, in an item that keeps its id.")
	}
	return e.Then("Ask the user for the real value, and give that.")
}

// editConflict is the code of a write that would undo someone else's edit.
const editConflict = "EDIT_CONFLICT"
