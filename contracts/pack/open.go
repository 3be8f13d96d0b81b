package pack

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/pending"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures/packs"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// Open opens a pack: ref is a folder, or the name of a built-in pack.
func Open(ref string, home Home) (*Pack, error) {
	return OpenContext(context.Background(), ref, home, OpenOptions{})
}

// OpenOrNew is Open, but takes a folder that holds no pack for a new one. It
// makes nothing on disk.
func OpenOrNew(ref string, home Home) (*Pack, error) {
	return OpenContext(context.Background(), ref, home, OpenOptions{OrNew: true})
}

// OpenManifest is Open for a server that must start at once. A built-in pack comes
// with its manifest, settings and vault, and no contracts: [Pack.Current], which
// a client asks before each call, reads them and reports any fault in the overlay.
func OpenManifest(ref string, home Home) (*Pack, error) {
	return OpenContext(context.Background(), ref, home, OpenOptions{ManifestOnly: true})
}

// OpenOptions says how [OpenContext] opens a pack.
type OpenOptions struct {
	OrNew        bool // as [OpenOrNew] does
	ManifestOnly bool // as [OpenManifest] does
}

// NotifyWait returns a context under which notify is called, on another goroutine,
// when another process has kept one of a pack's folders locked for a second.
func NotifyWait(ctx context.Context, notify func(dir string)) context.Context {
	return store.NotifyWait(ctx, notify)
}

// OpenContext is [Open] that stops waiting for the pack's lock when ctx ends.
func OpenContext(ctx context.Context, ref string, home Home, o OpenOptions) (*Pack, error) {
	at, err := locate(ref, home)
	if err != nil {
		return nil, err
	}
	at.create = o.OrNew
	if !o.ManifestOnly || !at.Builtin() {
		return at.load(ctx)
	}
	p := &Pack{location: at, Manifest: &Manifest{}, whole: new(atomic.Value)}
	if _, err := at.base.Read(store.Manifest, manifestFile, p.Manifest); err != nil {
		return nil, err
	}
	if p.profiles, err = p.Manifest.inherit(); err != nil {
		return nil, err
	}
	p.overrideProfiles()
	return p, nil
}

func locate(ref string, home Home) (location, error) {
	if ref == "" {
		return location{}, fmt.Errorf("no pack was named: give a folder, or one of %s", strings.Join(packs.Names(), ", "))
	}
	if slices.Contains(packs.Names(), ref) {
		fsys, err := fs.Sub(packs.FS(), ref)
		return embedded(ref, fsys, home), err
	}
	at, err := locateDir(ref, home)
	at.builtins = packs.Names()
	return at, err
}

// OpenDir is Open for a pack in a folder, whatever its name. A program that
// opens packs only with OpenDir and [OpenFS] does not link the built-in ones.
func OpenDir(dir string, home Home) (*Pack, error) {
	at, err := locateDir(dir, home)
	if err != nil {
		return nil, err
	}
	return at.load(context.Background())
}

func locateDir(ref string, home Home) (location, error) {
	if strings.EqualFold(filepath.Base(ref), manifestFile) {
		ref = filepath.Dir(ref)
	}
	dir, err := realPath(ref)
	if err != nil {
		return location{}, err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return location{}, fmt.Errorf("%s is a file, and a pack is a folder: name the folder that holds %s", ref, manifestFile)
	}
	at := location{ref: ref, home: home, dir: store.AsStored(dir), unsaved: pending.NewUnsaved(home.Dir())}
	at.key = keyOf(at.dir)
	// Earlier releases named the state after the path as it was typed.
	typed := at
	typed.key = keyOf(dir)
	if typed.key != at.key && typed.hasState() && !at.hasState() {
		return typed, nil
	}
	return at, nil
}

// keyOf names a pack's state in the home after its folder.
func keyOf(dir string) string {
	digest := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%.40s-%s", unsafeInName.ReplaceAllString(filepath.Base(dir), "_"), store.Letters(digest[:10]))
}

func (at location) hasState() bool {
	return store.Exists(at.StateDir()) || store.Exists(at.vaultPath())
}

var unsafeInName = lazyregexp.New(`[^\w-]`)

// OpenFS opens a pack that a program embeds, and treats it as a built-in one.
func OpenFS(name string, fsys fs.FS, home Home) (*Pack, error) {
	if name == "" || unsafeInName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a pack: use letters, digits, - and _", name)
	}
	return embedded(name, fsys, home).load(context.Background())
}

func embedded(name string, fsys fs.FS, home Home) location {
	at := location{ref: name, home: home, key: name, base: &store.Folder{FS: fsys, Shown: name}, unsaved: pending.NewUnsaved(home.Dir())}
	at.dir = filepath.Join(at.StateDir(), "overlay")
	return at
}

// realPath resolves links, so that a pack has one state however it is reached,
// also before its folder exists.
func realPath(name string) (string, error) {
	abs, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	if resolved, err := filepath.EvalSymlinks(abs); err == nil || filepath.Dir(abs) == abs {
		return resolved, err
	}
	parent, err := realPath(filepath.Dir(abs))
	return filepath.Join(parent, filepath.Base(abs)), err
}
