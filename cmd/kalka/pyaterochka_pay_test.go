package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

func payingAtMostOnce(t *testing.T, home string) {
	t.Parallel()
	t.Run("twenty calls from two processes", func(t *testing.T) {
		s := taughtShopper(t, home)
		clients := []*servertest.Client{s.client(servertest.Options{}), s.client(servertest.Options{Person: servertest.Accept})}
		args := shopFor(t, clients[0].OK)
		var wg sync.WaitGroup
		var paid atomic.Int32
		for i := range 20 {
			wg.Go(func() {
				if r, err := clients[i%2].Try(t.Context(), "confirm_order", args); assert.Check(t, err) && r.Get("outcome") == "paid" {
					paid.Add(1)
				}
			})
		}
		wg.Wait()
		assert.DeepEqual(t, []int{int(paid.Load()), s.shop.Payments()}, []int{1, 1})
	})
	for name, kind := range map[string]standin.FaultKind{"dropped": standin.Dropped, "5xx": standin.Failed, "page": standin.Page, "kill": standin.Dropped} {
		if testing.Short() && name != "kill" { // the others are also tested within one process
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := taughtShopper(t, home)
			s.ok("config", "pyaterochka", "--stand-in", "checkout.max_daily", "100000")
			survivor := s.client(servertest.Options{})
			for step := 1; step <= lastStep; step++ {
				if step == payStep || !testing.Short() {
					s.survives(mishap{step, standin.Fault{Kind: kind, Applied: true}, name == "kill"}, survivor)
				}
			}
			s.survives(mishap{payStep, standin.Fault{Kind: kind}, name == "kill"}, survivor)
			s.assertDiscreet()
		})
	}
}

// The requests of one confirm_order are three for each quote, the payment, and the order.
const payStep, lastStep = 7, 8

// A mishap strikes one request of confirm_order.
type mishap struct {
	step  int
	fault standin.Fault
	kill  bool // the server too, with SIGKILL
}

// survives orders once with a mishap. Then another process does what a model
// would: it confirms again, and previews and confirms once more.
func (s *shopper) survives(m mishap, survivor *servertest.Client) {
	t, what := s.t, fmt.Sprintf("%+v", m)
	before, charged := s.shop.Payments(), len(s.shop.Charges())
	// Each basket is like the one before, and force must not be what lets one be paid twice.
	force := func(args string) string { return `{"force":true,` + args[1:] }
	args := force(shopFor(t, survivor.OK))
	victim, process := survivor, (*os.Process)(nil)
	if m.kill {
		cmd := s.command("serve", "pyaterochka", "--upstream", s.url)
		victim = servertest.Start(t, cmd, servertest.Options{})
		process = cmd.Process
	}
	var requests atomic.Int32
	s.shop.Hook(func(string) standin.Fault {
		if int(requests.Add(1)) != m.step {
			return standin.Fault{}
		}
		if process != nil {
			assert.Check(t, process.Kill())
		}
		return m.fault
	})
	_, err := victim.Try(t.Context(), "confirm_order", args)
	s.awaitShop()
	assert.Equal(t, err != nil, m.kill, what)
	assert.Assert(t, int(requests.Load()) >= m.step, what)

	survivor.Call("confirm_order", args)
	preview := survivor.Call("checkout_preview", "")
	if preview.Get("ready_for_submit") == "true" {
		survivor.Call("confirm_order", force(confirming(preview)))
	}
	s.shop.Hook(nil)
	assert.Equal(t, s.shop.Payments(), before+1, what)

	if m.step < payStep {
		assert.Equal(t, len(s.shop.Charges()), charged+1, what)
		return
	}
	listed := s.ok("attempts", "pyaterochka", "--stand-in").stdout
	if m.fault.Applied {
		assert.Assert(t, !strings.Contains(listed, "is open"), "%s: the order settles it:\n%s", what, listed)
	} else {
		// The payment never took effect, which only the person can vouch for.
		lines := strings.Split(strings.TrimSpace(listed), "\n")
		s.follow(lines[len(lines)-1])
	}
	if m.step == payStep && m.fault.Kind == standin.Page {
		s.ok("contracts", "reset", "--pack", "pyaterochka", "--stand-in", "--pending", "pay_linked_card")
	}
	if !m.fault.Applied {
		survivor.OK("confirm_order", force(confirming(survivor.OK("checkout_preview", ""))))
	}
	assert.Equal(t, len(s.shop.Charges()), charged+1, what)
}
