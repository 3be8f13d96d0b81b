package tbank_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// The server runs in this process, so that its clock can be a made-up one.
func TestALateYesPaysNothing(t *testing.T) {
	t.Parallel()
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		r := banktest.New(t)
		openBills(t, r)
		r.Intercept(func(w http.ResponseWriter, req *http.Request, bank http.Handler) {
			w.Header().Set("Connection", "close") // that clock stands still while a connection is open
			bank.ServeHTTP(w, req)
		})
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(2 * 365 * 24 * time.Hour) // it starts in 2000, when a payment's id had too few digits
			service, err := tbank.New(r.Pack, r.Options, tbank.Options{})
			assert.NilError(t, err)
			after := func(thinking time.Duration) *servertest.Client {
				return servertest.Connect(t, service, servertest.Options{Era: era, Person: func(f servertest.Form) servertest.Reply {
					time.Sleep(thinking)
					return servertest.Accept(f)
				}})
			}
			late, inTime := after(10*time.Minute+time.Second), after(10*time.Minute-time.Second)
			for tool, args := range eachWayToPay {
				late.Fails(tool, fmt.Sprintf(args, "100"), "ANSWER_INVALID")
			}
			time.Sleep(time.Minute) // by when the last yes has come
			assertUnpaid(t, r)
			for tool, args := range eachWayToPay {
				inTime.OK(tool, fmt.Sprintf(args, "100"))
			}
			assert.Equal(t, len(r.Charges()), len(eachWayToPay))
			time.Sleep(time.Minute) // by when the timer that bounds a field's pattern has stopped
		})
	})
}
