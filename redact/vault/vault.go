// Package vault keeps what may not leave the machine: tokens, cookies and keys.
//
// It is the only writer of secrets. A vault is one JSON file that only its
// owner can read. It is replaced atomically, under a lock that works across
// goroutines and processes, so a reader never waits and never sees half a
// write. A file that is damaged, or of a newer format, is never overwritten.
// The file is not encrypted.
package vault

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/kalka-mcp/kalka/redact"
)

// Vault is a file of secrets. It is safe for concurrent use.
type Vault struct {
	path string
	last atomic.Pointer[snapshot]
}

// A snapshot spares Read the parsing of bytes it has seen. Bytes are compared
// because two quick writes can leave the same size, time and inode.
type snapshot struct {
	data        []byte
	secrets     *Secrets
	credentials []string
}

// Open returns the vault at path, which need not exist. It does no I/O.
func Open(path string) *Vault { return &Vault{path: path} }

// Path returns the path given to Open.
func (v *Vault) Path() string { return v.path }

// Read returns the secrets as they are on disk now, in a copy that the caller
// owns and in which no map but Defaults is nil. A missing file is an empty vault. A file
// that others could read is made owner-only. The credentials in it are passed
// to [redact.Remember].
func (v *Vault) Read() (*Secrets, error) {
	s, err := v.View()
	if err == nil {
		s.Defaults = maps.Clone(s.Defaults)
	}
	return s, err
}

// View is [Vault.Read] for a caller that does not change Defaults, which grow with
// a pack and so are not copied.
func (v *Vault) View() (*Secrets, error) {
	last := v.last.Load()
	var known []byte
	if last != nil {
		known = last.data
	}
	data, err := readPrivate(v.path, maxFileSize, known)
	if errors.Is(err, fs.ErrNotExist) {
		return new(Secrets).clone(), nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the vault: %w", err)
	}
	if last == nil || !bytes.Equal(last.data, data) {
		s, err := decode(v.path, data)
		if err != nil {
			return nil, err
		}
		last = &snapshot{data: data, secrets: s, credentials: s.credentials()}
		v.last.Store(last)
	}
	redact.Remember(last.credentials...)
	return last.secrets.clone(), nil
}

// Update reads the secrets, lets change edit them and writes them back, all
// under the vault's lock. If change fails, nothing is written and its error is
// returned. change may be slow, and may call Read but not Update or Delete.
//
// ctx bounds only the wait for the lock: once change has succeeded its result
// is written, since a renewed token may be the only one that still works.
func (v *Vault) Update(ctx context.Context, change func(*Secrets) error) error {
	unlock, err := v.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	s, err := v.Read()
	if err != nil {
		return err
	}
	err = change(s)
	redact.Remember(s.credentials()...)
	if err != nil {
		return err
	}
	data, err := encode(s)
	if err != nil {
		return fmt.Errorf("vault %s was not changed: %w", v.path, err)
	}
	if err := removeLeftovers(v.path); err != nil {
		return err
	}
	return WriteFile(v.path, data)
}

// Delete removes the vault, even a damaged one, and any copy left by a writer
// that was killed. Deleting a missing vault is not an error.
func (v *Vault) Delete(ctx context.Context) error {
	dir := filepath.Dir(v.path)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	unlock, err := v.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	v.last.Store(nil)
	err = WhileBusy(func() error { return os.Remove(v.path) })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("delete the vault: %w", err)
	}
	if err := removeLeftovers(v.path); err != nil {
		return err
	}
	return syncDir(dir)
}

func (v *Vault) lock(ctx context.Context) (unlock func(), err error) {
	return Lock(ctx, v.path+".lock")
}
