package homes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/settings"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A Pack is what joining needs to know of the pack that a file belongs to.
type Pack struct {
	Settings map[string]settings.Setting
	LoggedIn func(*vault.Secrets) bool
}

// A joiner moves the contents of one home into another.
type joiner struct {
	from, to string
	packOf   func(key string) Pack
	say      func(string)
}

// Join moves everything in the other homes into the shared one, and says what it does.
//
// A file is removed only once the shared home has what it held, and taking it in
// twice changes nothing. So a join that is killed leaves two homes, in which nothing
// can be paid, and the next one finishes it. Each file is moved under the locks by
// which servers change it.
func (f Folders) Join(ctx context.Context, packOf func(key string) Pack, say func(string)) error {
	if len(f.old()) == 0 {
		return nil
	}
	unlock, err := vault.Lock(ctx, filepath.Join(f.Shared, "join.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	const rounds = 3 // a running server may save a file that has just been moved
	for range rounds {
		for _, dir := range f.old() {
			j := joiner{from: dir, to: f.Shared, packOf: packOf, say: say}
			if err := j.run(ctx); err != nil {
				return fmt.Errorf("%s is not yet joined: %w", dir, err)
			}
		}
		if others, _ := f.Others(f.Shared); len(others) == 0 {
			return nil
		}
	}
	return errors.New("a program keeps writing to an old home")
}

// old lists the folders to be joined.
func (f Folders) old() []string {
	return slices.DeleteFunc(f.existing(), func(dir string) bool { return isSameFile(dir, f.Shared) })
}

func (j joiner) run(ctx context.Context) error {
	names, err := j.list(ctx)
	if err != nil {
		return err
	}
	// Neither home may ever have the session without the findings that block its writes.
	for _, name := range names {
		if kindOf(name) != finding {
			continue
		}
		if err := j.locked(ctx, name, j.merge); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := j.locked(ctx, name, j.move); err != nil {
			return err
		}
	}
	j.tidy()
	if len(names) > 0 {
		j.say("Joined " + j.from)
	}
	return nil
}

// list returns the files to move, in order.
func (j joiner) list(ctx context.Context) ([]string, error) {
	var names []string
	for name, err := range entries(j.from) {
		if err != nil {
			return nil, err
		}
		if dir := lockedFolder(name); dir != "" && store.IsUnfinished(filepath.Join(j.from, dir)) {
			// Taking the lock finishes, or drops, a change that was cut short.
			unlock, err := store.Lock(ctx, filepath.Join(j.from, dir), true)
			if err != nil {
				return nil, err
			}
			unlock()
			return j.list(ctx)
		}
		if path.Base(name) == journalName+".lock" { // a first payment may be under way
			name = strings.TrimSuffix(name, ".lock")
		}
		if kindOf(name) != scratch {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(kindOf(a), kindOf(b)), strings.Compare(a, b)) })
	return slices.Compact(names), nil
}

// locked runs step on a file, while no other process changes it in either home.
func (j joiner) locked(ctx context.Context, name string, step func(name string) error) error {
	if isSameFile(filepath.Join(j.from, path.Dir(name)), filepath.Join(j.to, path.Dir(name))) {
		return nil // a link has made them one folder already
	}
	for _, home := range []string{j.from, j.to} {
		unlock, err := lock(ctx, home, name)
		if err != nil {
			return err
		}
		defer unlock()
	}
	return step(name)
}

// lock takes the lock under which a file is changed, if it has one.
func lock(ctx context.Context, home, name string) (unlock func(), err error) {
	if folder := lockedFolder(name); folder != "" {
		dir := filepath.Join(home, folder)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		return store.Lock(ctx, dir, true)
	}
	if slices.Contains([]kind{config, journal, session, log}, kindOf(name)) {
		return vault.Lock(ctx, filepath.Join(home, strings.TrimSuffix(name, ".1")+".lock"))
	}
	return func() {}, nil
}

func (j joiner) move(name string) error {
	if kindOf(name) == profile {
		return j.moveProfile(name)
	}
	if name != splitMark {
		if err := j.merge(name); err != nil {
			return err
		}
	}
	err := vault.WhileBusy(func() error { return os.Remove(filepath.Join(j.from, name)) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// moveProfile moves a browser profile. Of two, the one that was used last is kept in use.
func (j joiner) moveProfile(name string) error {
	from, to := filepath.Join(j.from, name), filepath.Join(j.to, name)
	theirs, err := os.Stat(from)
	if err != nil {
		return err
	}
	ours, err := os.Stat(to)
	if err != nil {
		return moveFolder(from, to)
	}
	older, used := from, theirs.ModTime()
	if used.After(ours.ModTime()) {
		older, used = to, ours.ModTime()
	}
	aside := j.asidePath(name, fmt.Sprint(used.UnixNano()))
	for store.Exists(aside) {
		aside += "+"
	}
	if err := moveFolder(older, aside); err != nil {
		return err
	}
	j.say(fmt.Sprintf("Both homes had %s. The other is now %s", name, aside))
	if older == from {
		return nil
	}
	return moveFolder(from, to)
}

// moveFolder moves a folder, also to another disk. Under either name it is whole or absent.
func moveFolder(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	err := store.Rename(from, to)
	if err == nil {
		return nil
	}
	partial := to + leftoverExt
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(from+leftoverExt)); err != nil {
		return err
	}
	if err := os.CopyFS(partial, os.DirFS(from)); err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	if err := store.Rename(partial, to); err != nil {
		return err
	}
	if err := store.Rename(from, from+leftoverExt); err != nil { // it is in use, and the next try copies it afresh
		return errors.Join(err, os.RemoveAll(to))
	}
	return nil
}

// tidy removes the locks and the empty folders of the old home. What stays does no harm.
func (j joiner) tidy() {
	var folders []string
	_ = fs.WalkDir(os.DirFS(j.from), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil: // the home itself has gone
		case kindOf(name) == scratch:
			_ = os.RemoveAll(filepath.Join(j.from, name))
		case entry.IsDir():
			folders = append(folders, name)
		}
		return nil
	})
	for _, name := range slices.Backward(folders) {
		_ = os.Remove(filepath.Join(j.from, name))
	}
}
