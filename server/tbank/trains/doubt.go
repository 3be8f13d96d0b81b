package trains

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// A doubt keeps a write with no idempotency key from being made again while it may
// have taken effect. It is an empty file that is made before the write, so it holds
// across processes and outlasts a crash.
type doubt struct {
	path   string
	lasts  time.Duration
	advice string
}

func (t tools) doubt(lasts time.Duration, advice string, about ...string) doubt {
	name := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", about)))
	return doubt{filepath.Join(t.Pack.StateDir(), "rail-writes", name[:32]), lasts, advice}
}

// check fails while the doubt stands.
func (d doubt) check() error {
	info, err := os.Stat(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if until := info.ModTime().Add(d.lasts); time.Now().Before(until) {
		e := server.Errorf(upstream.OutcomeUnknown, "Nothing was sent now: an earlier request may have taken effect, so it is not made again before %s. %s", bank.Time(until), d.advice)
		e.Fate = upstream.NotSent
		return e
	}
	return nil
}

// around makes the write in doubt, and lifts it if the write was clearly not made.
func (d doubt) around(ctx context.Context, write func() error) error {
	if err := d.raise(ctx); err != nil {
		return err
	}
	err := write()
	if e, ok := errors.AsType[*upstream.Error](err); ok && (e.Fate == upstream.NotSent || e.Fate == upstream.Refused) {
		d.lift()
	} else if err != nil {
		return server.AsError(err).Then(d.advice)
	}
	return err
}

func (d doubt) raise(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(d.path), 0o700); err != nil {
		return err
	}
	unlock, err := vault.Lock(ctx, filepath.Dir(d.path)+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if err := d.check(); err != nil {
		return err
	}
	d.lift() // one that has lapsed
	return os.WriteFile(d.path, nil, 0o600)
}

// lift may fail, and the doubt then lapses by itself.
func (d doubt) lift() { _ = os.Remove(d.path) }
