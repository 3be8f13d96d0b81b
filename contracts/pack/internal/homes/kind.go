package homes

import (
	"path"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/settings"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
)

// Names in a pack's folder in the home.
const (
	// SetAside is the folder for a file that had to give way when two homes were joined.
	SetAside    = "set-aside"
	journalName = "attempts.jsonl"
	profileName = "browser"
)

// leftoverExt ends the name of a folder that is only part of a copy.
const leftoverExt = ".kalka-partial"

// A kind is a sort of file in a home. They are in the order in which files are moved.
// Settings go first, so that a server of an earlier release that still runs in the
// old home finds paying switched off before it can find its journal gone.
type kind int

const (
	config kind = iota
	journal
	session
	finding
	other
	log
	profile
	scratch // a lock, or what a killed process has left
)

// isState reports whether a file of this kind makes its folder a home. A server
// that outlives a join goes on writing locks and logs where it was started.
func (k kind) isState() bool { return k != log && k != scratch }

func kindOf(name string) kind {
	_, key, inPack := splitName(name)
	base := path.Base(name)
	isUnfinished := strings.HasPrefix(base, ".") && strings.Contains(base, ".tmp-")
	switch {
	case path.Ext(name) == ".lock", path.Ext(name) == leftoverExt, isUnfinished:
		return scratch
	case inPack == settings.FileName:
		return config
	case inPack == journalName:
		return journal
	case inPack == profileName:
		return profile
	case inPack == base && strings.Contains(base, ".jsonl"):
		return log
	case key != "" && inPack == "":
		return session
	case path.Base(path.Dir(name)) == store.PendingDir && lockedFolder(name) != "":
		return finding
	}
	return other
}

// splitName splits the name of a file into its side of the home ("." or the
// stand-in's folder), its pack's key, and its name in that pack's folder. A vault
// has only the first two, and a file of no pack only the first.
func splitName(name string) (side, key, inPack string) {
	side = "."
	if rest, ok := strings.CutPrefix(name, "stand-in/"); ok {
		side, name = "stand-in", rest
	}
	switch top, rest, _ := strings.Cut(name, "/"); top {
	case "packs":
		key, inPack, _ = strings.Cut(rest, "/")
	case "vault":
		key, _, _ = strings.Cut(rest, ".")
	}
	return side, key, inPack
}

// lockedFolder returns the folder whose [store.Lock] covers a file, or "".
func lockedFolder(name string) string {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if slices.Contains([]string{"findings", "overlay", "baseline"}, path.Base(dir)) {
			return dir
		}
	}
	return ""
}
