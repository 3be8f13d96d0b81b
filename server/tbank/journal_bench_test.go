package tbank_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// longJournal returns so many lines of paid transfers, an hour apart, which end two days ago.
func longJournal(lines int) []byte {
	var journal bytes.Buffer
	for n := range lines / 2 {
		at := time.Now().Add(-2*payment.Day - time.Duration(lines/2-n)*time.Hour).UTC()
		fmt.Fprintf(&journal, `{"format":1,"attempt":"%010d","time":%q,"state":"sending","operation":"transfer_pay","amount":"100","currency":"RUB",`+
			`"key":"pay %016[1]x","account":"0f1e2d3c","payees":["4b5a69"],"refs":{"account":"4567","provider":"p2p-anybank","user_payment_id":"%[3]d"}}`+"\n",
			n, at.Format(time.RFC3339Nano), at.UnixMilli())
		fmt.Fprintf(&journal, `{"format":1,"attempt":"%010d","time":%q,"state":"paid","by":"answer","refs":{"charged":"100.00","payment_id":"77%010[1]d"}}`+"\n",
			n, at.Format(time.RFC3339Nano))
	}
	return journal.Bytes()
}

// BenchmarkLongJournal compares the CPU time of a server with 100,000 lines in its
// journal to that of one with 100: from its start to its exit, with one transfer and with twenty.
func BenchmarkLongJournal(b *testing.B) {
	short, long := longJournal(100), longJournal(100_000)
	for _, transfers := range []int{1, 20} {
		b.Run(fmt.Sprint(transfers, " transfers"), func(b *testing.B) {
			r := banktest.New(b)
			cpu := func(journal []byte) time.Duration {
				assert.NilError(b, vault.WriteFile(payment.JournalOf(r.Pack).Path(), journal))
				server := r.Command()
				c := servertest.Start(b, server, servertest.Options{Person: servertest.Accept})
				for n := range transfers {
					c.OK("transfer", toFriend(fmt.Sprint(1+n)))
				}
				c.Close()
				return server.ProcessState.UserTime() + server.ProcessState.SystemTime()
			}
			var withShort, withLong time.Duration
			for b.Loop() {
				withShort += cpu(short)
				withLong += cpu(long)
			}
			b.ReportMetric(withShort.Seconds()*1000/float64(b.N), "cpu-ms/100-lines")
			b.ReportMetric(withLong.Seconds()*1000/float64(b.N), "cpu-ms/100000-lines")
			b.ReportMetric(withLong.Seconds()/withShort.Seconds(), "ratio")
		})
	}
}
