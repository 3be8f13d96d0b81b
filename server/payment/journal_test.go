package payment

import (
	"os"
	"runtime"
	"strings"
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

func TestWhoCanCorrectWhat(t *testing.T) {
	j := newJournal(t)
	assert.NilError(t, vault.WriteFile(j.Path(), []byte(begun)))
	for i, step := range []struct {
		by          Witness
		says, leads State
	}{
		{ByRecords, Unknown, Sending},
		{ByRecords, Paid, Paid},
		{ByRecords, Unknown, Paid},
		{ByRecords, Failed, Failed},
		{ByRecords, Cancelled, Failed},
		{ByRecords, Unknown, Unknown},
		{ByPerson, Failed, Failed},
		{ByRecords, Unknown, Failed},
		{ByRecords, Paid, Paid},
		{ByPerson, Cancelled, Cancelled},
		{ByPerson, Paid, Paid},
		{ByRecords, Failed, Paid},
	} {
		a, err := j.Correct(t.Context(), "a", Outcome{State: step.says}, step.by)
		assert.NilError(t, err)
		assert.Equal(t, a.State, step.leads, "step %d", i)
	}
	_, err := j.Correct(t.Context(), "a", Outcome{State: Held}, ByPerson)
	assert.ErrorIs(t, err, errNoEnding)
}

type loginAs string

func (l loginAs) AccountID() string { return string(l) }

func TestAnAttemptWithNoAccountCountsForEveryone(t *testing.T) {
	j := newJournal(t)
	for _, account := range []loginAs{"", "anna", "boris"} {
		e := event{Attempt: "of " + string(account), State: Unknown, Key: "k", Amount: new(decimal.NewFromInt(1)), Account: j.For(account).account()}
		assert.NilError(t, j.record(&e))
	}
	for account, want := range map[loginAs]int{"": 3, "anna": 2, "vera": 1} {
		blocking, err := j.For(account).Blocking(Limits{}, "k")
		assert.NilError(t, err)
		assert.Equal(t, len(blocking), want)
		spent, err := j.For(account).SpentToday()
		assert.NilError(t, err)
		assert.Equal(t, spent.String(), "3")
	}
}

func TestAPaymentDecodesNoOldAttempt(t *testing.T) {
	j := newJournal(t)
	assert.NilError(t, vault.WriteFile(j.Path(), []byte(begun+ended)))
	_, err := j.earlier(Limits{PaidBlocksFor: Day}, Quote{Key: "счёт 1"})
	assert.NilError(t, err)
	x := indexOf(j.Path())
	scanned := &x.entries[0].lines[0]
	assert.NilError(t, j.record(&event{Attempt: "b", State: Sending, Key: "k", Amount: new(decimal.NewFromInt(1))}))
	recent, err := j.Recent()
	assert.NilError(t, err)
	assert.Equal(t, len(recent), 1)
	assert.Assert(t, x.entries[0].decoded == nil && &x.entries[0].lines[0] == scanned)
}

func TestAnEditedJournalIsReadAgain(t *testing.T) {
	j := newJournal(t)
	for _, step := range []struct {
		journal string
		want    State
	}{
		{begun + ended[:40], Sending},
		{begun + ended, Failed},
		{begun + strings.Replace(ended, "failed", "cancelled", 1), Cancelled},
		{begun, Sending},
	} {
		assert.NilError(t, vault.WriteFile(j.Path(), []byte(step.journal)))
		a, err := j.Attempt("a")
		assert.NilError(t, err)
		assert.Equal(t, a.State, step.want)
	}
}
