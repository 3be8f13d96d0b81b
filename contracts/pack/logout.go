package pack

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/homes"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// logoutPath is a file that each logout fills with a new random mark. Traffic
// notes the mark when it begins, and so can tell that the session which it has
// gathered has been ended since, by any process.
func (p *Pack) logoutPath() string { return filepath.Join(p.StateDir(), "logout") }

func (p *Pack) logoutMark() string {
	mark, _ := os.ReadFile(p.logoutPath()) // there is none before the first logout
	return string(mark)
}

// Logout deletes the saved session. No traffic that began before it can save one again.
func (p *Pack) Logout(ctx context.Context) error {
	unlock, err := vault.Lock(ctx, p.logoutPath()+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	// The vault goes first, so that a full disk does not keep the session.
	if err := p.Vault().Delete(ctx); err != nil {
		return err
	}
	// A join of two homes may have set another session aside.
	if err := os.RemoveAll(filepath.Join(p.StateDir(), homes.SetAside)); err != nil {
		return err
	}
	return vault.WriteFile(p.logoutPath(), []byte(rand.Text()))
}

// UnlessLoggedOut calls save, which stores secrets taken from the traffic, unless
// the person has logged out since the traffic began. It reports whether it did.
func (t *Traffic) UnlessLoggedOut(ctx context.Context, save func() error) (bool, error) {
	unlock, err := vault.Lock(ctx, t.pack.logoutPath()+".lock")
	if err != nil {
		return false, err
	}
	defer unlock()
	if t.pack.logoutMark() != t.logoutMark {
		return false, nil
	}
	return true, save()
}
