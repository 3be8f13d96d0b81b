package homes

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/pending"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/settings"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A version is a file as one home has it.
type version struct {
	path    string
	data    []byte
	changed time.Time
}

func readVersion(home, name string) (version, error) {
	v := version{path: filepath.Join(home, name)}
	info, err := os.Stat(v.path)
	if err != nil {
		return v, err
	}
	v.changed = info.ModTime()
	v.data, err = os.ReadFile(v.path)
	return v, err
}

func (v version) folder() store.Folder { return store.At(filepath.Dir(v.path)) }

// write saves data with the time of its last change, which some files are read for.
func write(file string, data []byte, changed time.Time) error {
	if err := vault.WriteFile(file, data); err != nil {
		return err
	}
	return os.Chtimes(file, time.Time{}, changed)
}

// merge gives the shared home what the old one has in a file.
func (j joiner) merge(name string) error {
	theirs, err := readVersion(j.from, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	ours, err := readVersion(j.to, name)
	if errors.Is(err, fs.ErrNotExist) {
		return write(ours.path, theirs.data, theirs.changed)
	}
	if err != nil {
		return err
	}
	older, newer := theirs, ours
	if theirs.changed.After(ours.changed) {
		older, newer = ours, theirs
	}
	data, displaced := j.combine(name, older, newer)
	for _, v := range displaced {
		digest := sha256.Sum256(v.data)
		aside := j.asidePath(name, store.Letters(digest[:8]))
		if err := write(aside, v.data, v.changed); err != nil {
			return err
		}
		j.say(fmt.Sprintf("Both homes had %s. The other is now %s", name, aside))
	}
	return write(ours.path, data, newer.changed)
}

// asidePath returns where a displaced version of a file goes. A pack's go in its
// own folder, which a logout empties.
func (j joiner) asidePath(name, mark string) string {
	dir, key, _ := splitName(name)
	if key != "" {
		dir = path.Join(dir, "packs", key)
	}
	return filepath.Join(j.to, dir, SetAside, mark+"-"+path.Base(name))
}

// combine returns the file that two versions make, and those that it does not wholly contain.
func (j joiner) combine(name string, older, newer version) (data []byte, displaced []version) {
	if bytes.Equal(older.data, newer.data) {
		return newer.data, nil
	}
	_, key, _ := splitName(name)
	switch kindOf(name) {
	case journal, log:
		return mergeLines(older.data, newer.data), nil
	case config:
		return j.combineSettings(name, j.packOf(key), older, newer)
	case finding:
		return combineFindings(older, newer)
	case session:
		if p := j.packOf(key); isLoggedIn(p, older) && !isLoggedIn(p, newer) {
			return older.data, []version{newer}
		}
	}
	return newer.data, []version{older}
}

func isLoggedIn(p Pack, v version) bool {
	secrets, err := vault.Open(v.path).Read()
	return err == nil && p.LoggedIn(secrets)
}

// combineFindings keeps a file that cannot be read, since that too blocks a write, and says how to go on.
func combineFindings(older, newer version) (data []byte, displaced []version) {
	name := filepath.Base(newer.path)
	var files [2]pending.File
	if _, err := older.folder().Read(store.Pending, name, &files[0]); err != nil {
		return older.data, []version{newer}
	}
	if _, err := newer.folder().Read(store.Pending, name, &files[1]); err != nil {
		return newer.data, []version{older}
	}
	data, err := pending.Union(&files[0], &files[1])
	if err != nil {
		return newer.data, []version{older}
	}
	return data, nil
}

func (j joiner) combineSettings(name string, p Pack, older, newer version) (data []byte, displaced []version) {
	first, err := settings.Read(older.folder(), p.Settings)
	if err != nil {
		return newer.data, []version{older}
	}
	second, err := settings.Read(newer.folder(), p.Settings)
	if err != nil {
		return older.data, []version{newer}
	}
	fromOlder, fromNewer := second.TakeIn(first)
	data, err = second.Encode()
	if err != nil {
		return newer.data, []version{older}
	}
	if len(fromOlder) > 0 {
		displaced = append(displaced, newer)
	}
	if len(fromNewer) > 0 {
		displaced = append(displaced, older)
	}
	if disputed := slices.Concat(fromOlder, fromNewer); len(disputed) > 0 {
		j.say(fmt.Sprintf("The homes disagreed in %s on %s. A limit or a switch has the stricter value, and any other the later.",
			name, strings.Join(disputed, ", ")))
	}
	return data, displaced
}
