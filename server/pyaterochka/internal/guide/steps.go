package guide

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/setup"
)

// A step is one thing for the person to do in the window.
type step struct {
	do   locale.Words
	done func(*survey) bool
	// optional lets one Enter pass it. Any other takes two.
	optional bool
}

var (
	stepLogin = step{do: doLogin, done: func(s *survey) bool { return s.cartID != "" }}
	stepFill  = step{do: doFill, done: func(s *survey) bool {
		return len(s.passed(opAdd))+len(s.passed(opSet)) > 0 || len(s.updates()) > 0
	}}
	stepEdit = step{do: doEdit, optional: true, done: func(s *survey) bool { return len(s.passed(opSet)) > 0 && len(s.passed(opDelete)) > 0 }}
	stepSlot = step{do: doSlot, optional: true, done: func(s *survey) bool {
		_, chosen := s.slotChoice()
		return chosen
	}}
	stepDetails = step{do: doDetails, optional: true, done: func(s *survey) bool {
		calls := s.updates()
		return len(calls) > 0 && slices.ContainsFunc(s.typed(calls, s.deliveryArguments(calls, s.version())), func(v learn.Value) bool { return v.Text != "" })
	}}
	stepMethod = step{do: doMethod, optional: true, done: func(s *survey) bool { return len(s.methodChoices()) > 0 }}
	// A page may read the cart after each write, so only a list shows that it was loaded anew.
	stepReload = step{do: doReload, optional: true, done: func(s *survey) bool {
		write := newest(s.history(false).Writes)
		since := func(calls []*learn.Call) bool { return len(calls) > 0 && (write == nil || newest(calls).After(write)) }
		return since(s.reads) && (since(s.passed(opMethods)) || since(s.passed(opList)))
	}}
	stepReturn = step{do: doReturn, done: func(s *survey) bool { return len(s.reads) > 0 && len(s.passed(opMethods)) > 0 }}
	stepOrder  = step{do: doOpenOrder, done: func(s *survey) bool {
		return len(s.passed("order_get"))+len(s.passed("active_orders")) > 0
	}}
	stepCancel = step{do: doCancel, done: func(s *survey) bool {
		_, seen := s.cancellation()
		return seen
	}}
)

func (g *guide) stepPay() step {
	return step{do: doPay, done: func(s *survey) bool {
		// A choice of card that was held back before this step is no reason to stop waiting.
		return slices.ContainsFunc(s.payRequests(g.sealedAt), func(c *learn.Call) bool {
			return s.mayPay(c) || !c.Time.Before(g.sealedAt) || g.declined
		})
	}}
}

// take shows each step and waits until the traffic shows it done, or the person moves on.
func (g *guide) take(ctx context.Context, steps ...step) error {
	for _, st := range steps {
		g.step++
		g.Heading(locale.Words{RU: "Шаг %d. %s", EN: "Step %d. %s"}, g.step, g.Language.Say(st.do))
		if err := g.await(ctx, st); err != nil {
			return err
		}
	}
	return nil
}

func (g *guide) await(ctx context.Context, st step) error {
	lines, warned, movingOn := g.Lines, st.optional, false
	for {
		if err := g.settle(ctx); err != nil {
			return err
		}
		closed := isClosed(g.window.Done)
		s, err := g.survey(ctx)
		if err != nil {
			return err
		}
		if st.done(s) {
			g.Say(noteSeen)
			return nil
		}
		if closed {
			return obstacle(whyClosed, nil)
		}
		allowed, err := g.offer(ctx, s)
		if err != nil || movingOn && !allowed || g.declined && st.optional {
			return err
		}
		movingOn = false
		select {
		case <-g.news:
		case <-g.window.Done:
		case <-ctx.Done():
		case line, open := <-lines:
			switch {
			case !open:
				lines = nil // the steps need no keys
			case strings.TrimSpace(line) != "":
				g.Keep(line)
			case warned:
				movingOn = true
			default:
				warned = true
				g.Say(noteNotSeen)
			}
		}
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// settle waits until the page has gone quiet, though not for one that never does.
func (g *guide) settle(ctx context.Context) error {
	const mostRounds = 4
	for range mostRounds {
		quiet := time.Until(time.Unix(0, g.lastCall.Load()).Add(g.env.Quiet))
		if quiet <= 0 {
			break
		}
		select {
		case <-time.After(quiet):
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return setup.ErrStopped
	}
	return nil
}

// offer asks about a write that was held back, that the run needs, and that the evidence
// shows to be harmless. Each operation is offered once. A no seals the run, since it
// may mean that the person has pressed Pay.
func (g *guide) offer(ctx context.Context, s *survey) (allowed bool, err error) {
	if !g.sealedAt.IsZero() {
		return false, nil
	}
	for _, c := range s.Calls {
		if !c.Withheld || len(s.known[c]) > 0 {
			continue
		}
		operation := s.role(c)
		needed := len(s.passed(operation)) == 0 && (operation != opSelect || len(s.methodChoices()) == 0)
		if operation == "" || g.offered[operation] || !needed {
			continue
		}
		g.offered[operation] = true
		hold := g.run.Guard().Request(c.Exchange)
		if hold == nil {
			continue // its route has been allowed since
		}
		yes, err := g.Confirm(ctx, askAllow, g.Language.Say(actions[operation]))
		if err != nil {
			return false, err
		}
		if !yes {
			g.declined = true
			g.seal()
			return false, nil
		}
		if _, err := g.run.Guard().Allow(hold.ID); err != nil {
			return false, obstacle(whyNotLearned, err)
		}
		g.Say(doAgain)
		return true, nil
	}
	return false, nil
}

// seal has nothing but reads forwarded from now on.
func (g *guide) seal() {
	if g.sealedAt.IsZero() {
		g.run.Seal()
		g.sealedAt = time.Now()
	}
}
