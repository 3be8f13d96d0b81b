package payment

import (
	"os"
	"runtime"
	"testing"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact/vault"
)

const (
	begun = `{"format":1,"attempt":"a","time":"2026-01-01T00:00:00Z","state":"sending","operation":"pay","amount":"10.5","currency":"RUB","key":"счёт 1"}` + "\n"
	ended = `{"format":1,"attempt":"a","time":"2026-01-01T00:00:01Z","state":"failed","by":"person","refs":{"заказ":"1"}}` + "\n"
)

func replay(journal []byte) ([]Attempt, error) { return (&index{data: journal}).attempts(all) }

func newJournal(t *testing.T) *Journal {
	p, err := pack.Open("pyaterochka", pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	return JournalOf(p)
}

func TestATornLineLosesNothingElse(t *testing.T) {
	for cut := range len(ended) - 1 {
		for _, padding := range []string{"", "\x00\x00\x00", "\n"} {
			attempts, err := replay([]byte(begun + ended[:cut] + padding))
			assert.NilError(t, err, "cut at %d", cut)
			assert.Equal(t, attempts[0].State, Sending)
		}
	}
	j := newJournal(t)
	assert.NilError(t, vault.WriteFile(j.Path(), []byte(begun+ended[:40])))
	_, err := j.Settle(t.Context(), "a", Outcome{State: Paid}, ByRecords)
	assert.NilError(t, err)
	attempts, err := j.Attempts()
	assert.NilError(t, err)
	assert.Equal(t, len(attempts), 1)
	assert.Equal(t, attempts[0].State, Paid)
	assert.Equal(t, attempts[0].Amount.String(), "10.5")
}

func TestDamageIsNotSkipped(t *testing.T) {
	for journal, want := range map[string]string{
		begun + "nonsense\n":           "line 2 is damaged",
		ended:                          "line 1 is damaged",
		begun[:len(begun)-1] + ended:   "line 1 is damaged",
		begun + `{"format":1}`:         "line 2 is damaged",
		begun + `{"format":2,"a":[1]}`: "line 2 is of format 2, and this release reads format 1: upgrade kalka",
	} {
		_, err := replay([]byte(journal))
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatALaterReleaseAddsStaysSafe(t *testing.T) {
	attempts, err := replay([]byte(begun + `{"format":1,"attempt":"a","time":"2026-01-01T00:00:01Z","state":"held","forced":true}`))
	assert.NilError(t, err)
	assert.Assert(t, attempts[0].State.Open())
}

func TestOnlyItsOwnerReadsIt(t *testing.T) {
	j := newJournal(t)
	assert.NilError(t, j.record(&event{Attempt: "a", State: Sending, Key: "k", Amount: new(decimal.NewFromInt(1))}))
	info, err := os.Stat(j.Path())
	assert.NilError(t, err)
	assert.Assert(t, info.Mode().Perm() == 0o600 || runtime.GOOS == "windows", info.Mode())
}

func FuzzReplay(f *testing.F) {
	f.Add([]byte(begun + ended))
	f.Add([]byte(begun + ended[:50]))
	f.Fuzz(func(t *testing.T, journal []byte) {
		attempts, _ := replay(journal)
		for _, a := range attempts {
			assert.Assert(t, a.ID != "" && a.Key != "" && a.Amount.IsPositive())
		}
	})
}
