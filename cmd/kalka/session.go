package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
)

// What to do when traffic shows no login, by where the traffic came from.
const (
	fromFile = `Chrome leaves cookies and Authorization out of a HAR by default. To keep them, turn on
"Allow to generate HAR with sensitive data" in DevTools' settings (Preferences, Network),
log in, and choose "Export HAR (with sensitive data)".`
	fromCapture = "To get one, capture again and log in."
)

// saveSession stores the session that traffic shows, and says what it did
// without saying any of it.
func saveSession(ctx context.Context, w io.Writer, p *pack.Pack, t *pack.Traffic, advice string) error {
	saved, err := p.SaveSession(ctx, t)
	if err != nil {
		return fmt.Errorf("the fixtures were saved, but not the session: %w", err)
	}
	if saved.LoggedOut {
		fmt.Fprintf(w, "\nThe session was not saved, because you logged out meanwhile.\n%s\n", fromCapture)
		return nil
	}
	if saved.LoggedIn {
		fmt.Fprintf(w, "\nSaved the session (%s) in %s\n", report.Count(saved.Credentials, "credential"), p.Vault().Path())
	} else {
		fmt.Fprintf(w, "\nThe traffic shows no login, so any session that was saved before stays.\n%s\n", advice)
	}
	if len(saved.Settings) > 0 {
		fmt.Fprintf(w, "Took from the traffic: %s\n", strings.Join(saved.Settings, ", "))
	}
	return nil
}
