package payment

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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
	Unasked   bool              `json:"unasked,omitzero"`
	Error     string            `json:"error,omitzero"`
	Refs      map[string]string `json:"refs,omitempty"`
}

// A Journal is a pack's record of payment attempts: the file attempts.jsonl in
// its folder in the home, which is only ever added to. It is safe for use by
// many goroutines and processes.
type Journal struct{ pack *pack.Pack }

// JournalOf returns a pack's journal. It does no I/O.
func JournalOf(p *pack.Pack) *Journal { return &Journal{p} }

// Path returns where the journal is kept.
func (j *Journal) Path() string { return filepath.Join(j.pack.StateDir(), "attempts.jsonl") }

// Attempts returns every attempt, the oldest first. A line that a crash cut short
// is skipped. Any other damage is an error, since it could hide a payment.
func (j *Journal) Attempts() ([]Attempt, error) {
	data, err := os.ReadFile(j.Path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the journal of payments cannot be read: %w", err)
	}
	attempts, err := replay(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.Path(), err)
	}
	return attempts, nil
}

// Attempt returns one attempt, or an error for a tool to return.
func (j *Journal) Attempt(id string) (Attempt, error) {
	attempts, err := j.Attempts()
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

func replay(data []byte) ([]Attempt, error) {
	var attempts []Attempt
	index, number := map[string]int{}, 0
	for line := range bytes.Lines(data) {
		number++
		if line = bytes.Trim(line, "\x00 \r\n"); isTorn(line) {
			continue
		}
		var version struct {
			Format int `json:"format"`
		}
		if json.Unmarshal(line, &version) == nil && version.Format > format {
			return nil, fmt.Errorf("line %d is of format %d, and this release reads format %d: upgrade kalka", number, version.Format, format)
		}
		var e event
		err := json.Unmarshal(line, &e)
		i, seen := index[e.Attempt]
		if err != nil || e.Format != format || e.Attempt == "" || e.State == "" || !seen && (e.Key == "" || e.Amount == nil || !isAmount(*e.Amount)) {
			return nil, fmt.Errorf("line %d is damaged, so no payment can be made: check your recent payments with the service, then mend or remove that line", number)
		}
		if !seen {
			i, index[e.Attempt] = len(attempts), len(attempts)
			attempts = append(attempts, Attempt{})
		}
		attempts[i] = attempts[i].after(e)
	}
	return attempts, nil
}

// isTorn reports whether a line is only the start of one. Nothing was done on
// the strength of such a line, since its write never returned.
func isTorn(line []byte) bool {
	_, err := jsontext.NewDecoder(bytes.NewReader(line)).ReadValue()
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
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
	f, err := os.OpenFile(j.Path(), os.O_RDWR|os.O_APPEND, 0)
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
	if _, err := f.Write(append(line, '\n')); err != nil {
		return err
	}
	return f.Sync()
}

// Settle closes an open attempt, and returns it as it then stands. by is
// [ByPerson], or [ByRecords] for what the service's records show: that they show
// nothing settles nothing. It waits for a payment in flight.
func (j *Journal) Settle(ctx context.Context, id string, o Outcome, by Witness) (Attempt, error) {
	if o.State.Open() {
		return Attempt{}, fmt.Errorf("an attempt is settled as %s, %s or %s", Paid, Failed, Cancelled)
	}
	unlock, err := j.lock(ctx)
	if err != nil {
		return Attempt{}, err
	}
	defer unlock()
	attempts, err := j.Attempts()
	if err != nil {
		return Attempt{}, err
	}
	a, ok := find(attempts, id)
	if !ok {
		return Attempt{}, fmt.Errorf("there is no attempt %q: to see those there are, run: %s", id, j.pack.Command("attempts"))
	}
	if !a.State.Open() {
		return a, fmt.Errorf("attempt %s is settled already, as %s", id, a.State)
	}
	e := event{Attempt: id, State: o.State, By: by, Refs: o.Refs}
	if err := j.record(&e); err != nil {
		return a, err
	}
	return a.after(e), nil
}
