// Package replay is an offline stand-in for a pack's service.
//
// It answers each operation from its contract's shape, inside the pack's
// envelope, with made-up values that meet the contract. The same request always
// gets the same answer: there is no state, so a write changes no later read. A
// request that breaks its contract gets a 400, and an unknown route a 404 that
// names the nearest known one. Neither repeats a value of the request, and nor
// does the log.
//
// [Options] can make it misbehave, to show what a client does about drift,
// delay and lost answers.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// Options says how the stand-in misbehaves. The zero value is a sound service.
type Options struct {
	// Drift is applied to the answers, in order.
	Drift []Drift
	// Delay passes before each answer.
	Delay time.Duration
	// Drop names operations, or "*" for all, whose requests are taken and
	// whose connections are then closed unanswered. The handler does that by
	// panicking with [http.ErrAbortHandler], as an [http.Server] expects.
	Drop []string
	// Log, if set, is given one line for each request, one call at a time.
	Log func(line string)
}

type handler struct {
	router *router
	delay  time.Duration

	logging sync.Mutex
	log     func(string)
}

// New returns a stand-in for the pack as it stands now, safe for concurrent use.
// A fixture that has no contract yet is served too, under the name that accepting
// it would suggest. It is an error for o to name an unknown operation or field.
func New(ctx context.Context, p *pack.Pack, o Options) (http.Handler, error) {
	all, err := endpointsOf(ctx, p)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("the pack has no route to replay: run %s", p.Command("import-har", "FILE"))
	}
	if o.Delay < 0 {
		return nil, errors.New("the delay is negative: give one such as 500ms")
	}
	for _, operation := range o.Drop {
		found := all
		if operation != "*" {
			if found, err = named(all, operation); err != nil {
				return nil, fmt.Errorf("drop: %w", err)
			}
		}
		for _, ep := range found {
			ep.dropped = true
		}
	}
	for _, d := range o.Drift {
		if err := d.inject(all); err != nil {
			return nil, fmt.Errorf("drift %s: %w", d, err)
		}
	}
	return &handler{router: newRouter(all), delay: o.Delay, log: o.Log}, nil
}

// named returns the endpoints of one operation.
func named(all []*endpoint, operation string) ([]*endpoint, error) {
	found := slices.DeleteFunc(slices.Clone(all), func(ep *endpoint) bool { return ep.operation() != operation })
	if len(found) == 0 {
		likely := nearest(all, func(ep *endpoint) (string, string) { return ep.operation(), operation })
		return nil, fmt.Errorf("the pack has no operation %q with a known route: the nearest is %s", operation, likely.operation())
	}
	return found, nil
}

// maxLogged is the most runes of an unknown route in the log.
const maxLogged = 300

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ep, answer := h.answer(w, r)
	what := redact.Clean(r.Method+" "+fixtures.Guess(r.URL).Route("", "").Path, maxLogged)
	if ep != nil {
		what = ep.operation() + " " + ep.variant.Route.String()
	}
	h.note(what, answer)
	if h.delay > 0 {
		select {
		case <-time.After(h.delay):
		case <-r.Context().Done():
			panic(http.ErrAbortHandler) // returning would send an empty success
		}
	}
	if answer == nil {
		panic(http.ErrAbortHandler)
	}
	answer.write(w)
}

// answer returns the endpoint that a request is for, if any, and the reply,
// which is nil if it is to be dropped.
func (h *handler) answer(w http.ResponseWriter, r *http.Request) (*endpoint, *reply) {
	var body []byte
	if r.Body != nil {
		var err error
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, har.MaxBodySize))
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return nil, refusal(http.StatusRequestEntityTooLarge, codeBadRequest, "the body is larger than %d MiB", har.MaxBodySize>>20)
		} else if err != nil {
			return nil, refusal(http.StatusBadRequest, codeBadRequest, "the body was cut short")
		}
	}
	e := har.NewExchange(r, body, nil, nil, time.Time{})
	if calls := fixtures.Split(e, ""); fixtures.IsBatch(e, calls) && !h.router.takesWhole(e) {
		return h.answerBatch(calls)
	}
	return h.answerCall(e)
}

func (h *handler) answerCall(e *har.Exchange) (*endpoint, *reply) {
	candidates, refused := h.router.find(e)
	if refused != nil {
		return nil, refused
	}
	for _, ep := range candidates {
		params := ep.params(e.URL)
		switch err := ep.check(e, params); {
		case err == nil && ep.dropped:
			return ep, nil
		case err == nil:
			return ep, ep.withCallID(e, ep.answer(params, fixtures.Asked(e)))
		case refused == nil:
			refused = refusal(http.StatusBadRequest, codeBadRequest, "the request breaks the contract of %s: %v", ep.operation(), err)
		}
	}
	return candidates[0], refused
}

func (h *handler) note(what string, answer *reply) {
	if h.log == nil {
		return
	}
	outcome := "dropped"
	if answer != nil {
		outcome = strings.TrimSpace(fmt.Sprint(answer.status, " ", answer.note))
	}
	h.logging.Lock()
	defer h.logging.Unlock()
	h.log(what + ": " + outcome)
}
