package browser

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/kalka-mcp/kalka/redact/vault"
)

// Our files in a profile, beside the browser's.
const (
	startLock = "kalka-start.lock" // held while starting or joining a browser; marks the folder as ours
	runLock   = "kalka-run.lock"   // held by the process whose browser is running
	ownerFile = "kalka-owner.json" // says which process that is
	cacheDir  = "kalka-cache"
	crashDir  = "kalka-crashes"
)

// A profile is the absolute path of the browser's user data folder.
type profile string

// An owner is the process that runs a profile's browser: a keeper, or a capture.
type owner struct {
	PID    int    `json:"pid"`
	Socket string `json:"socket,omitempty"` // where a keeper listens; a capture has none
}

// openProfile creates the folder, or checks that it is ours, and makes it owner-only.
func openProfile(dir string) (profile, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	var entries []os.DirEntry
	if err == nil {
		entries, err = os.ReadDir(dir)
	}
	if err != nil {
		return "", fmt.Errorf("opening the browser profile: %w", err)
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == startLock }) {
		return "", fmt.Errorf("%s holds files that are not kalka's, so it will not be used as a browser profile; name an empty or new folder", dir)
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return "", fmt.Errorf("making the browser profile private: %w", err)
	}
	return profile(dir), nil
}

func (p profile) path(elem ...string) string {
	return filepath.Join(append([]string{string(p)}, elem...)...)
}

// errOwnerChanging means that the profile is neither free nor ready to be joined.
var errOwnerChanging = errors.New("the profile's owner is starting or ending")

// withOwner calls visit under the start lock, with the profile's owner, or nil if
// it has none. While visit returns errOwnerChanging it is called again.
func (p profile) withOwner(ctx context.Context, visit func(context.Context, *owner) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute,
		fmt.Errorf("another kalka process holds the browser profile %s and does not answer; end it and try again", p))
	defer cancel()
	unlock, err := vault.Lock(ctx, p.path(startLock))
	if err != nil {
		return causeOr(ctx, err)
	}
	defer unlock()
	for {
		who, err := p.owner()
		if err == nil {
			err = visit(ctx, who)
		}
		if !errors.Is(err, errOwnerChanging) {
			return causeOr(ctx, err)
		}
		if err := pause(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

func (p profile) owner() (*owner, error) {
	unlock, err := p.tryLock()
	if err == nil {
		unlock()
		return nil, nil
	}
	if !errors.Is(err, errOwnerChanging) {
		return nil, err
	}
	who := new(owner)
	if data, err := os.ReadFile(p.path(ownerFile)); err != nil || json.Unmarshal(data, who) != nil {
		return nil, errOwnerChanging
	}
	return who, nil
}

// tryLock takes the run lock if it is free, and clears the last owner's record
// both then and on unlocking.
func (p profile) tryLock() (unlock func(), err error) {
	lock := flock.New(p.path(runLock), flock.SetPermissions(0o600))
	switch free, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("locking the browser profile: %w", err)
	case !free:
		return nil, errOwnerChanging
	}
	_ = os.Remove(p.path(ownerFile))
	return func() {
		_ = os.Remove(p.path(ownerFile))
		_ = lock.Unlock()
	}, nil
}

// claim makes this process the profile's owner until release is called.
func (p profile) claim(socket string) (release func(), err error) {
	release, err = p.tryLock()
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(owner{PID: os.Getpid(), Socket: socket})
	if err == nil {
		err = vault.WriteFile(p.path(ownerFile), data)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// take claims the profile for this process alone, from a keeper if need be.
func (p profile) take(ctx context.Context) (release func(), err error) {
	err = p.withOwner(ctx, func(ctx context.Context, who *owner) (err error) {
		switch {
		case who == nil:
			release, err = p.claim("")
			return err
		case who.Socket == "":
			return errCapturing(who)
		}
		dismissKeeper(ctx, who.Socket)
		return errOwnerChanging
	})
	return release, err
}

func errCapturing(who *owner) error {
	return fmt.Errorf("a capture (process %d) is using the browser profile; close its window, then try again", who.PID)
}

// prepare readies the folder for a start. Only its owner may call it.
func (p profile) prepare(roots []*x509.Certificate) error {
	// Old tabs must not come back and repeat what they were doing. A warm cache
	// would answer for the server, and leave a capture with no bodies.
	stale, _ := fs.Glob(os.DirFS(string(p)), "Default/Sessions*")
	for _, name := range append(stale, cacheDir) {
		if err := os.RemoveAll(p.path(name)); err != nil {
			return fmt.Errorf("clearing the browser profile: %w", err)
		}
	}
	trusted := [][]byte{}
	for _, root := range roots {
		trusted = append(trusted, root.Raw)
	}
	rootList, err := json.Marshal(trusted)
	if err != nil {
		return err
	}
	file := p.path("Default", "Preferences")
	prefs, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the browser's preferences: %w", err)
	}
	// Unlike the SPKI flag, this makes the browser verify a chain up to the root.
	prefs = withPreference(prefs, preference{"certificates.ca_certificates", string(rootList)})
	for _, pref := range preferences() {
		prefs = withPreference(prefs, pref)
	}
	return vault.WriteFile(file, prefs)
}
