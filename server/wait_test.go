package server_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/caller"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// slowTool returns the number of its run after two minutes, unless it is cut off.
func slowTool(effect contracts.Effect, runs *atomic.Int32) server.Tool {
	return server.NewTool(spec("slow", effect), func(ctx context.Context, _ page) (int32, error) {
		n := runs.Add(1)
		server.Progress(ctx, 1, 2, "half")
		select {
		case <-time.After(2 * time.Minute):
			server.Progress(ctx, 2, 2, "all")
			return n, nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	})
}

func TestASlowWriteRunsOnceHoweverOftenItIsAskedFor(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		synctest.Test(t, func(t *testing.T) {
			var runs atomic.Int32
			log := server.OpenLog(t.TempDir(), server.LogOptions{})
			c := servertest.Connect(t, service(slowTool(contracts.Write, &runs)), servertest.Options{Era: era, Server: server.Options{Log: log}})
			started := time.Now()
			first := c.Fails("slow", "", server.StillRunning)
			assert.Equal(t, time.Since(started), 50*time.Second)
			assert.Check(t, is.Contains(first.Text, "exactly the same arguments"))
			assert.Check(t, len(first.Progress) >= 10)
			c.Fails("slow", "", server.StillRunning)
			last := c.OK("slow", "")
			assert.Equal(t, last.Text, `{"result":1}`)
			assert.Equal(t, time.Since(started), 2*time.Minute)
			for _, reports := range [][]servertest.Progress{first.Progress, last.Progress} {
				for i := 1; i < len(reports); i++ {
					assert.Check(t, reports[i].Done > reports[i-1].Done && reports[i].Done <= reports[i].Total, "%v", reports)
				}
			}

			// That result has been given, so this is a new write. Its own waits, however long.
			c.Fails("slow", "", server.StillRunning)
			time.Sleep(24 * time.Hour)
			late := c.OK("slow", "")
			assert.Equal(t, late.Get("result"), "2")
			assert.Check(t, is.Contains(late.Get("earlier_call"), "ended 23h58m50s ago"))
			assert.Equal(t, late.Text, string(late.JSON))

			// A write that outlasts its client is still logged.
			c.Fails("slow", "", server.StillRunning)
			var logged []string
			events, _, err := log.Events(0)
			assert.NilError(t, err)
			for _, e := range events {
				logged = append(logged, e.Step+e.Code)
			}
			assert.Equal(t, strings.Join(logged, " "), "still_running still_running OK still_running OK still_running")
			c.Close()
			events, _, err = log.Events(1)
			assert.NilError(t, err)
			assert.Check(t, events[0].Code != "")
		})
	})
}

func TestASlowReadIsNotKeptOnceItIsStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		c := connect(t, slowTool(contracts.Read, &runs), echo[none](spec("write", contracts.Write)))
		runsAfter := func(args string) int32 {
			c.Call("slow", args)
			return runs.Load()
		}
		assert.Equal(t, runsAfter(`{"limit":1}`), int32(1))
		assert.Equal(t, runsAfter(`{ "limit": 1 }`), int32(1))
		assert.Equal(t, runsAfter(`{"limit":2}`), int32(2), "other arguments")
		c.OK("write", "")
		assert.Equal(t, runsAfter(`{"limit":2}`), int32(3), "after a write")
		time.Sleep(5 * time.Minute)
		assert.Equal(t, runsAfter(`{"limit":2}`), int32(4), "minutes later")
	})
}

func TestALaterCallTakesOverTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		c := connect(t, slowTool(contracts.Write, &runs))
		c.Fails("slow", "", server.StillRunning)
		time.Sleep(30 * time.Second)
		go func() {
			r, err := c.Try(t.Context(), "slow", "")
			assert.Check(t, err == nil && r.Code() == server.StillRunning)
		}()
		time.Sleep(time.Second)
		assert.Equal(t, c.OK("slow", "").Get("result"), "1")
	})
}

func slowPerson(f servertest.Form) servertest.Reply {
	time.Sleep(3 * time.Minute)
	return servertest.Accept(f)
}

func TestAnOpenFormKeepsItsCallWithProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := servertest.Connect(t, new(till).service(consent), servertest.Options{Era: servertest.Legacy, Person: slowPerson})
		r := c.OK("pay", transferArgs)
		assert.Equal(t, actionOf(r), server.Accepted)
		assert.Check(t, len(r.Progress) >= 35)
	})
}

func TestAYesOnAFormSendsNothingWhileNoCallWaits(t *testing.T) {
	for pause, want := range map[time.Duration]int32{5 * time.Minute: 1, time.Hour: 0} {
		synctest.Test(t, func(t *testing.T) {
			var b till
			c := servertest.Connect(t, b.service(consent), servertest.Options{Era: servertest.Legacy, Person: slowPerson})
			withNoProgress := func() *mcp.CallToolResult {
				r, err := c.Session.CallTool(t.Context(), &mcp.CallToolParams{Name: "pay", Arguments: map[string]int{"to": 1, "amount": 5}})
				assert.NilError(t, err)
				return r
			}
			assert.Check(t, withNoProgress().IsError)
			assert.Check(t, is.Contains(c.Stdout(), "STILL_RUNNING: pay is waiting for the person's answer"))
			time.Sleep(pause)
			assert.Equal(t, b.paid.Load(), int32(0))
			withNoProgress()
			assert.Equal(t, b.paid.Load(), want)
			assert.Equal(t, len(c.Forms()), int(2-want), "an answer that has expired is asked for again")
			time.Sleep(3 * time.Minute) // for the person to finish
		})
	}
}

func TestAToolThatFindsItsCallerGoneRunsAgainWithTheSameAnswer(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		synctest.Test(t, func(t *testing.T) {
			var quotes, paid atomic.Int32
			pay := server.NewTool(spec("pay", contracts.Money), func(ctx context.Context, _ none) (int32, error) {
				if _, _, ok := server.Answered[none](ctx); !ok {
					return 0, server.Ask(none{}, consent)
				}
				if quotes.Add(1) == 1 {
					time.Sleep(time.Minute)
				}
				if err := caller.Check(ctx); err != nil {
					return 0, err
				}
				return paid.Add(1), nil
			})
			c := servertest.Connect(t, service(pay), servertest.Options{Era: era, Person: servertest.Accept})
			c.Fails("pay", "", server.StillRunning)
			time.Sleep(time.Minute)
			assert.Equal(t, paid.Load(), int32(0))
			assert.Equal(t, c.OK("pay", "").Get("result"), "1")
			assert.Equal(t, quotes.Load(), int32(2))
			assert.Check(t, is.Len(c.Forms(), 1))
		})
	})
}

func TestAReloadThatWaitsForALockKeepsNoRequestWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := service(slowTool(contracts.Read, new(atomic.Int32)))
		s.Reload = func(ctx context.Context) ([]server.Tool, bool) {
			<-ctx.Done()
			return nil, false
		}
		c := servertest.Connect(t, s, servertest.Options{})
		assert.DeepEqual(t, c.Names(), []string{"slow"})
		started := time.Now()
		c.Fails("slow", "", server.StillRunning)
		assert.Equal(t, time.Since(started), 50*time.Second)
	})
}

func TestAReadThatOverlapsAWriteIsNotPickedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		c := connect(t, slowTool(contracts.Read, &runs), echo[none](spec("write", contracts.Write)))
		go func() {
			time.Sleep(time.Second)
			c.OK("write", "")
		}()
		c.Fails("slow", "", server.StillRunning)
		c.Call("slow", "")
		assert.Equal(t, runs.Load(), int32(2))
	})
}

func TestACallThatIsCancelledBeforeItStartsDoesNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		s := service(slowTool(contracts.Write, &runs))
		s.Reload = func(ctx context.Context) ([]server.Tool, bool) {
			<-ctx.Done()
			return nil, false
		}
		c := servertest.Connect(t, s, servertest.Options{})
		for range 200 { // the cancellation must not race with the job
			callAndCancel(t, c, "slow")
		}
		assert.Equal(t, runs.Load(), int32(0))
	})
}

func callAndCancel(t *testing.T, c *servertest.Client, tool string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := c.Try(ctx, tool, "")
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	synctest.Wait()
}

func TestACancelledReadIsNotPickedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, slowTool(contracts.Read, new(atomic.Int32)))
		c.Fails("slow", "", server.StillRunning)
		callAndCancel(t, c, "slow")
		c.Fails("slow", "", server.StillRunning)
	})
}

func TestAQuestionThatWasNeverDeliveredIsAskedAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var quotes atomic.Int32
		pay := server.NewTool(spec("pay", contracts.Money), func(ctx context.Context, _ none) (int32, error) {
			if quote, _, ok := server.Answered[int32](ctx); ok {
				return quote, nil
			}
			quote := quotes.Add(1)
			if quote == 1 {
				time.Sleep(time.Minute)
			}
			return 0, server.Ask(quote, consent)
		})
		c := servertest.Connect(t, service(pay), servertest.Options{Person: servertest.Accept})
		c.Fails("pay", "", server.StillRunning)
		time.Sleep(time.Hour)
		assert.Equal(t, c.OK("pay", "").Get("result"), "2")
	})
}
