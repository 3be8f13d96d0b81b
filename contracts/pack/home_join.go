package pack

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/homes"
	"github.com/kalka-mcp/kalka/fixtures/packs"
)

// joinCommand is the command that calls [Home.Join].
const joinCommand = "kalka home join"

// CheckSingle returns an error, which names the next step, unless h is the person's
// only home. On Windows a packaged app can have given its servers another, whose
// payments h's journal does not count. Nothing may be paid after an error.
func (h Home) CheckSingle() error {
	switch others, moved := homes.Of(os.Getenv).Others(h.root); {
	case moved:
		return fmt.Errorf("kalka's home has moved to %s since this program started: restart it, or the app that runs it", others[0])
	case len(others) > 0:
		return fmt.Errorf("kalka has more than one home (%s and %s), and pays nothing until one journal counts every payment. In a terminal, run: %s",
			h.root, strings.Join(others, " and "), joinCommand)
	}
	return nil
}

// Join moves all of a person's homes on Windows into the one that every program
// sees, and returns that. It calls say with a sentence for each thing that the person
// should know. It loses nothing, and finishes a join that was cut short. A home
// that the person has put elsewhere is left as it is.
func (h Home) Join(ctx context.Context, say func(sentence string)) (Home, error) {
	folders := homes.Of(os.Getenv)
	if !folders.Has(h.root) {
		return h, nil
	}
	if err := folders.Join(ctx, h.packToJoin, say); err != nil {
		return h, fmt.Errorf("%w. Nothing is lost. Close kalka's browser and the apps that run kalka, and again run: %s", err, joinCommand)
	}
	h.root = folders.Shared
	return h, nil
}

// packToJoin describes the pack whose state has this key. Of a pack in a folder it
// knows only what all packs share.
func (h Home) packToJoin(key string) homes.Pack {
	p := &Pack{Manifest: &Manifest{}}
	if slices.Contains(packs.Names(), key) {
		if builtin, err := OpenManifest(key, h); err == nil {
			p = builtin
		}
	}
	return homes.Pack{Settings: p.declared(), LoggedIn: p.LoggedIn}
}
