// Package caller lets a payment, or another write that the person has agreed to, see whether
// a client's request still waits for the running tool. None does once the client has
// been told to call again.
package caller

import (
	"context"
	"errors"
)

// ErrGone is for a tool to return as it is. The tool then runs again from its start,
// with the same answers from the person, when the client repeats the call.
var ErrGone = errors.New("nothing was sent, because no call was waiting for it")

type key struct{}

// With returns a context for one run of a tool. waiting is done while no request waits for the run.
func With(ctx context.Context, waiting func() context.Context) context.Context {
	return context.WithValue(ctx, key{}, waiting)
}

// Check returns [ErrGone] if ctx is that of a tool for which no request waits.
func Check(ctx context.Context) error {
	waiting, inTool := ctx.Value(key{}).(func() context.Context)
	if inTool && waiting().Err() != nil {
		return ErrGone
	}
	return nil
}
