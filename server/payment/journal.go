package payment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server"
)

// format is the version of a journal's lines. A reader ignores members that it
// does not know, so only a change of meaning needs a new one.
const format = 1

// An event is one line of the journal. An attempt is in the state of its last.
type event struct {
	Format  int       `json:"format"`
	Attempt string    `json:"attempt"`
	Time    time.Time `json:"time"`
	State   State     `json:"state"`
	By      Witness   `json:"by,omitzero"`

	Operation string            `json:"operation,omitzero"`
	Amount    *decimal.Decimal  `json:"amount,omitzero"`
	Currency  string            `json:"currency,omitzero"`
	Key       string            `json:"key,omitzero"`
	Account   string            `json:"account,omitzero"`
	Payees    []string          `json:"payees,omitempty"`
	Goods     []string          `json:"goods,omitempty"`
	Unasked   bool              `json:"unasked,omitzero"`
	Error     string            `json:"error,omitzero"`
	Refs      map[string]string `json:"refs,omitempty"`
}

// begins reports whether the event says all that the first of an attempt must.
func (e event) begins() bool { return e.Key != "" && e.Amount != nil && isAmount(*e.Amount) }

// A Journal is a pack's record of payment attempts: the file attempts.jsonl in
// its folder in the home, which is only ever added to. It is safe for use by
// many goroutines and processes.
type Journal struct {
	pack  *pack.Pack
	login Login
}

// JournalOf returns a pack's journal. It does no I/O.
func JournalOf(p *pack.Pack) *Journal { return &Journal{pack: p} }

// A Login knows whose account a session is for.
type Login interface {
	// AccountID returns the service's own id for the account, or "" if that is not known.
	AccountID() string
}

// For returns the journal as a login sees it: without the attempts that are known
// to be another account's. Those still count towards the ceilings.
func (j *Journal) For(login Login) *Journal { return &Journal{pack: j.pack, login: login} }

// account returns the digest of the login's account, or "".
func (j *Journal) account() string {
	if j.login == nil {
		return ""
	}
	id := j.login.AccountID()
	if id == "" {
		return ""
	}
	return digest(id, 8)
}

// Path returns where the journal is kept.
func (j *Journal) Path() string { return filepath.Join(j.pack.StateDir(), "attempts.jsonl") }

// Attempts returns every attempt, the oldest first. A line that a crash cut short
// is skipped. Any other damage is an error, since it could hide a payment.
func (j *Journal) Attempts() ([]Attempt, error) { return j.own(all) }

// Recent returns the attempts that are open, or have changed in the last [Day],
// the oldest first. Unlike [Journal.Attempts] it costs little in a long journal.
func (j *Journal) Recent() ([]Attempt, error) { return j.own(recent()) }

func recent() filter { return openOrSince(time.Now().Add(-Day)) }

// WithRef returns the attempts that have a ref of this name and value, the oldest first.
func (j *Journal) WithRef(name, value string) ([]Attempt, error) {
	attempts, err := j.own(containing(value))
	return slices.DeleteFunc(attempts, func(a Attempt) bool { return value == "" || a.Refs[name] != value }), err
}

// own is read, less the attempts of other accounts.
func (j *Journal) own(wanted filter) ([]Attempt, error) {
	attempts, err := j.read(wanted)
	account := j.account()
	if account == "" {
		return attempts, err
	}
	return slices.DeleteFunc(attempts, func(a Attempt) bool { return a.Account != "" && a.Account != account }), err
}

// read returns those of the whole home's attempts that a filter picks.
func (j *Journal) read(wanted filter) ([]Attempt, error) {
	x := indexOf(j.Path())
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(j.Path()); err != nil {
		return nil, fmt.Errorf("the journal of payments cannot be read: %w", err)
	}
	attempts, err := x.attempts(wanted)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.Path(), err)
	}
	return attempts, nil
}

// Attempt returns one attempt, or an error for a tool to return.
func (j *Journal) Attempt(id string) (Attempt, error) {
	attempts, err := j.own(containing(id))
	if err != nil {
		return Attempt{}, journalFault(err)
	}
	a, ok := find(attempts, id)
	if !ok {
		return Attempt{}, server.Errorf(NoSuchAttempt, "No attempt at a payment has that id.")
	}
	return a, nil
}

func find(attempts []Attempt, id string) (Attempt, bool) {
	if i := slices.IndexFunc(attempts, func(a Attempt) bool { return a.ID == id }); i >= 0 {
		return attempts[i], true
	}
	return Attempt{}, false
}

// lock gives the caller its turn: to check, to write and to pay.
func (j *Journal) lock(ctx context.Context) (unlock func(), err error) {
	if unlock, err = vault.Lock(ctx, j.Path()+".lock"); err != nil {
		return nil, fmt.Errorf("the journal of payments cannot be locked: %w", err)
	}
	return unlock, nil
}

// record adds an event, which is on the disk when it returns. The caller holds the lock.
func (j *Journal) record(e *event) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the journal of payments cannot be written: %w", err)
		}
	}()
	e.Format, e.Time = format, time.Now().UTC()
	line, err := json.Marshal(e, json.Deterministic(true))
	if err != nil {
		return err
	}
	if _, err := os.Lstat(j.Path()); errors.Is(err, fs.ErrNotExist) {
		// This also makes the file's name outlast a power cut.
		if err := vault.WriteFile(j.Path(), nil); err != nil {
			return err
		}
	}
	var f *os.File
	err = vault.WhileBusy(func() (err error) {
		f, err = os.OpenFile(j.Path(), os.O_RDWR|os.O_APPEND, 0)
		return err
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if info.Size() > 0 {
		if _, err := f.ReadAt(last, info.Size()-1); err != nil {
			return err
		}
	}
	if last[0] != '\n' {
		line = slices.Insert(line, 0, '\n')
	}
	line = append(line, '\n')
	if _, err := f.Write(line); err != nil {
		return err
	}
	if grown, err := f.Stat(); err == nil && last[0] == '\n' {
		indexOf(j.Path()).appended(line, info, grown)
	}
	return f.Sync()
}

// Settle closes an open attempt, and returns it as it then stands. by is
// [ByPerson], or [ByRecords] for what the service's records show: that they show
// nothing settles nothing. It waits for a payment in flight.
func (j *Journal) Settle(ctx context.Context, id string, o Outcome, by Witness) (Attempt, error) {
	if o.State.Open() {
		return Attempt{}, errNoEnding
	}
	return j.amend(ctx, id, o, by, func(a Attempt) (bool, error) {
		if !a.State.Open() {
			return false, fmt.Errorf("attempt %s is settled already, as %s", id, a.State)
		}
		return true, nil
	})
}

var errNoEnding = fmt.Errorf("an attempt is settled as %s, %s or %s", Paid, Failed, Cancelled)

// Correct is [Journal.Settle] for an attempt that may be closed already: a new line
// corrects its ending. The person can give any attempt any ending. The records can
// also reopen a failed one as [Unknown], and overrule the person only to say that
// it was paid. An outcome that changes nothing is not written, and is no error.
func (j *Journal) Correct(ctx context.Context, id string, o Outcome, by Witness) (Attempt, error) {
	if by == ByPerson && o.State.Open() {
		return Attempt{}, errNoEnding
	}
	changes := func(a Attempt) (bool, error) { return a.isCorrectedBy(o.State, by), nil }
	// Most readings of the records confirm what is known, and need not wait for the lock.
	if a, err := j.Attempt(id); err == nil && !a.isCorrectedBy(o.State, by) {
		return a, nil
	}
	return j.amend(ctx, id, o, by, changes)
}

// amend adds an outcome to an attempt if, under the lock, it is due.
func (j *Journal) amend(ctx context.Context, id string, o Outcome, by Witness, due func(Attempt) (bool, error)) (Attempt, error) {
	unlock, err := j.lock(ctx)
	if err != nil {
		return Attempt{}, err
	}
	defer unlock()
	attempts, err := j.own(containing(id))
	if err != nil {
		return Attempt{}, err
	}
	a, ok := find(attempts, id)
	if !ok {
		return Attempt{}, fmt.Errorf("there is no attempt %q: to see those there are, run: %s", id, j.pack.Command("attempts"))
	}
	if ok, err := due(a); !ok {
		return a, err
	}
	e := event{Attempt: id, State: o.State, By: by, Refs: o.Refs}
	if err := j.record(&e); err != nil {
		return a, err
	}
	return a.after(e), nil
}
