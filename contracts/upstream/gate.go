package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
)

// admit decides whether a request may leave. Every request passes through it.
func (cl *call) admit(ctx context.Context, request *har.Exchange) *Error {
	if failure := cl.admitURL(request); failure != nil || !cl.contract.Effect.Gated() {
		return failure
	}
	name, s := cl.contract.Operation, scopeOf(ctx)
	if cl.contract.Effect.Above(s.limit) {
		return notSent(NotAllowed, name, "its effect is %s, and the caller declared no more than %s", cl.contract.Effect, s.limit)
	}
	if earlier := s.unknownWrite(); earlier != "" {
		return notSent(OutcomeUnknown, name, "it is not known whether %s took effect just before; read the state back first", earlier)
	}
	standing, err := cl.pack.Blockers(ctx, cl.contract)
	if err != nil {
		return unverified(name, err)
	}
	if len(standing) > 0 {
		return notSent(ContractDrift, name, "the service has changed in a way that this write depends on").with(standing)
	}
	for _, need := range cl.contract.Needs {
		switch r, ok := s.lastRead(cl, cl.pack.Contract(need)); {
		case !ok:
			return notSent(ContractUnverified, name, "it needs %s to be called first, for the same ids and in the same scope", need)
		case r.failure != nil && !cl.creates(cl.pack.Contract(need), r):
			return blockedBy(name, r.failure)
		}
	}
	return nil
}

// creates reports whether the call is a PUT to a URL at which a read has just found nothing.
func (cl *call) creates(need *contracts.Contract, r read) bool {
	route := need.Active().Route
	route.Method = http.MethodPut
	missing := r.failure != nil && r.failure.Code == ServiceError && r.failure.Status == http.StatusNotFound
	return missing && cl.variant.Traced() && route.Key() == cl.variant.Route.Key()
}

// admitURL checks the request against the allow-list, and against what its operation
// claims to be: an argument must not steer it to something more dangerous.
func (cl *call) admitURL(request *har.Exchange) *Error {
	name, effect := cl.contract.Operation, cl.contract.Effect
	if !cl.pack.Manifest.Allows(request.URL) {
		return notSent(NotAllowed, name, "%s is not one of the pack's hosts", request.URL.Hostname())
	}
	if failure := cl.admitCall(request); failure != nil {
		return failure
	}
	if actual := cl.pack.EffectOf(request); actual.Above(effect) && actual.Gated() {
		return notSent(ContractUnverified, name, "it is declared as %s, but its request is one of effect %s", effect, actual).
			then(cl.pack.Command("contracts list"))
	}
	if found := cl.pack.ContractsOf(request); effect.Gated() && len(found) > 0 && !slices.Contains(found, cl.contract) {
		return notSent(InvalidArgument, name, "with these arguments its request would be that of %s", found[0].Operation)
	}
	return nil
}

// blockedBy words the failure of a write whose read failed.
func blockedBy(write string, read *Error) *Error {
	if read.Code == ContractDrift {
		return notSent(ContractDrift, write, "it needs %s, whose answer has changed", read.Operation).with(read.Findings)
	}
	failure := notSent(ContractUnverified, write, "it needs %s, which failed with %s", read.Operation, read.Code)
	failure.Message += " " + read.Message
	failure.Next, failure.ServiceCode, failure.ServiceMessage = read.Next, read.ServiceCode, read.ServiceMessage
	return failure
}

func unverified(operation string, err error) *Error {
	u, ok := errors.AsType[*pack.Unverified](err)
	switch {
	case !ok:
		return notSent(ContractUnverified, operation, "%v", err).because(err)
	case u.Operation == operation:
		return notSent(ContractUnverified, operation, "it %s", u.Reason).then(u.Next)
	}
	return notSent(ContractUnverified, operation, "it needs %s, which %s", u.Operation, u.Reason).then(u.Next)
}
