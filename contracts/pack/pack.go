package pack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/pending"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// The files at the top of a pack's folder, and of an overlay.
const (
	manifestFile = "pack.json"
	overlayFile  = "overlay.json"
)

// A Pack is one service as it stood when it was opened. Nothing that it exposes
// may be modified.
type Pack struct {
	Manifest  *Manifest
	Contracts []*contracts.Contract // sorted by operation

	location
	profiles map[string]*contracts.Profile
	overlay  *overlay
	sources  map[string]*source // by operation
	router   *fixtures.Router
	onRoute  map[string][]binding        // by the key of an untagged route
	stale    map[*contracts.Variant]bool // made under a template that has since been corrected
	money    []contracts.Pattern
	lookups  lookups
	naming   selectorIndex
	closed   closedSetCache
	vaults   vaultCache
	stamps   map[string]stamp // of the files that it was made from, by name
	swept    atomic.Value     // the time.Time at which all the stamps were last found to stand
	// whole, in a pack from [OpenManifest], holds the latest snapshot with contracts.
	whole *atomic.Value // of *Pack
}

// A location says where a pack's parts are.
type location struct {
	ref     string // what follows --pack
	home    Home
	key     string           // its folder's name in the home
	base    *store.Folder    // of a built-in pack
	dir     string           // where changes go: the pack's own folder, or its overlay
	create  bool             // a folder without a manifest is a new pack
	sealed  []string         // the only operations of a pack that ignores the home
	locked  bool             // this snapshot belongs to an update, which holds dir's lock
	unsaved *pending.Unsaved // shared by all the snapshots of one Open
	// builtins names the built-in packs that ref was not among, for a message.
	builtins []string
}

// Ref returns the name or folder by which the pack was opened.
func (at location) Ref() string { return at.ref }

// Builtin reports whether the pack is embedded, so that changes go to an overlay.
func (at location) Builtin() bool { return at.base != nil }

// Home returns the home in which the pack was opened.
func (at location) Home() Home { return at.home }

// StateDir returns the pack's own folder in the home.
func (at location) StateDir() string { return filepath.Join(at.home.Dir(), "packs", at.key) }

// Vault returns the vault that holds the pack's session.
func (p *Pack) Vault() *vault.Vault {
	if moved := os.Getenv(p.Manifest.VaultEnv); moved != "" && p.Builtin() && !p.home.standIn {
		return p.vaults.open(moved)
	}
	return p.vaults.open(p.vaultPath())
}

// A vaultCache keeps the last vault that was opened, which parses its file only when that has changed.
type vaultCache struct{ last atomic.Value }

func (c *vaultCache) open(path string) *vault.Vault {
	v, _ := c.last.Load().(*vault.Vault)
	if v == nil || v.Path() != path {
		v = vault.Open(path)
		c.last.Store(v)
	}
	return v
}

func (at location) vaultPath() string { return filepath.Join(at.home.Dir(), "vault", at.key+".json") }

// CAVault returns the vault that holds the key of the capture proxy's CA. It is
// apart from the session, which comes and goes.
func (at location) CAVault() *vault.Vault {
	return vault.Open(filepath.Join(at.home.Dir(), "vault", at.key+".ca.json"))
}

// BrowserProfile returns the folder of the browser profile that captures and the tab transport share.
func (at location) BrowserProfile() string { return filepath.Join(at.StateDir(), "browser") }

// Sealed returns a built-in pack exactly as it was shipped, cut down to the named
// operations. It reads no overlay, setting or finding, and keeps none.
func (p *Pack) Sealed(ctx context.Context, operations ...string) (*Pack, error) {
	if !p.Builtin() || len(operations) == 0 {
		return nil, errors.New("only a built-in pack can be sealed, to at least one operation")
	}
	at := p.location
	at.sealed = operations
	return at.load(ctx)
}

// IsSealed reports whether the pack came from Sealed.
func (at location) IsSealed() bool { return at.sealed != nil }

func (at location) state() store.Folder { return store.At(at.StateDir()) }

// top returns the layer that changes go to.
func (at location) top() store.Folder {
	if at.Builtin() {
		return store.At(at.dir)
	}
	return store.Folder{FS: os.DirFS(at.dir), Shown: at.ref}
}

// reading runs read while no change is being made to the pack.
func (at location) reading(ctx context.Context, read func() error) error {
	if at.locked || at.IsSealed() {
		return read()
	}
	return store.Reading(ctx, at.dir, read)
}

// update runs edit on the pack as it now stands, and commits what edit asks
// for. Nobody else changes the pack meanwhile.
func (at location) update(ctx context.Context, edit func(p *Pack, c *store.Change) error) error {
	mode := fs.FileMode(0o777)
	if at.Builtin() {
		mode = 0o700
	}
	if err := os.MkdirAll(at.dir, mode); err != nil {
		return fmt.Errorf("the pack's folder cannot be made: %w", err)
	}
	at.locked = true
	return store.Update(ctx, at.dir, at.Builtin(), func(c *store.Change) error {
		p, err := at.load(ctx)
		if err != nil {
			return err
		}
		return edit(p, c)
	})
}

// Contract returns an operation's contract, or nil.
func (p *Pack) Contract(operation string) *contracts.Contract {
	i, ok := slices.BinarySearchFunc(p.Contracts, operation, func(c *contracts.Contract, name string) int {
		return strings.Compare(c.Operation, name)
	})
	if !ok {
		return nil
	}
	return p.Contracts[i]
}

func (p *Pack) mustContract(operation string) (*contracts.Contract, error) {
	if c := p.Contract(operation); c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("the pack has no operation %q: to see those it has, run: %s", operation, p.Command("contracts list"))
}
