package bank

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
)

// SettingDownloads names the folder that files are saved in.
const SettingDownloads = "download_dir"

// FileExists is the code of a save that would have replaced a file unasked.
const FileExists = "FILE_EXISTS"

const maxFileName = 200 // bytes

// SaveArgs are the arguments of a tool that saves a file. Embed them.
type SaveArgs struct {
	SaveTo    string `json:"save_to,omitzero" about:"A name or path inside the download folder"`
	Overwrite bool   `json:"overwrite,omitzero"`
}

// Saved is the result of a tool that saves a file.
type Saved struct {
	Path  string `json:"path"`
	Bytes int    `json:"bytes"`
}

// A Destination is a place inside the download folder.
type Destination struct {
	dir, name string // name is relative to dir, and "" or ends in a separator if it is a folder
	overwrite bool
}

// Destination checks where a file is to go, before anything is fetched.
func (s *Session) Destination(args SaveArgs) (Destination, error) {
	config, err := s.Pack.Config()
	if err != nil {
		return Destination{}, err
	}
	dir := config.String(SettingDownloads)
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		home, _ := os.UserHomeDir() // without one, the path is not absolute
		dir = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(dir) {
		return Destination{}, server.Errorf(upstream.NotAllowed, "No download folder is set, and only the person can choose one.").
			Then(s.Pack.Command("config", SettingDownloads, "FOLDER"))
	}
	d := Destination{dir: dir, name: args.SaveTo, overwrite: args.Overwrite}
	if d.name == "" {
		return d, nil
	}
	if filepath.IsAbs(d.name) {
		d.name, _ = filepath.Rel(dir, d.name) // on failure it is empty, which is not local
	}
	if !filepath.IsLocal(d.name) {
		return d, server.Errorf(upstream.NotAllowed, "save_to must stay inside the download folder: give a plain name such as receipt.pdf.")
	}
	if d.name = filepath.Clean(d.name); d.name == "." {
		d.name = ""
	} else if os.IsPathSeparator(args.SaveTo[len(args.SaveTo)-1]) {
		d.name += string(filepath.Separator)
	}
	return d, nil
}

// Save writes an owner-only file, through no symbolic link. suggested, which is
// not trusted, is its name if the destination has none.
func (d Destination) Save(suggested string, data []byte) (Saved, error) {
	folder, name := filepath.Split(d.name)
	name = filepath.Join(folder, cmp.Or(name, FileName(suggested)))
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return Saved{}, err
	}
	root, err := os.OpenRoot(d.dir)
	if err != nil {
		return Saved{}, err
	}
	defer func() { _ = root.Close() }()
	for at := name; at != "."; at = filepath.Dir(at) {
		if info, err := root.Lstat(at); err == nil && (at == name && !info.Mode().IsRegular() || at != name && !info.IsDir()) {
			return Saved{}, server.Errorf(upstream.NotAllowed, "Nothing was saved: save_to leads through a link, or to something that is not a file.")
		}
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return Saved{}, err
	}
	if d.overwrite {
		err = replace(root, name, data)
	} else if err = create(root, name, data); errors.Is(err, fs.ErrExist) {
		err = server.Errorf(FileExists, "Nothing was saved: the file is there already. Give another save_to, or overwrite=true.")
	}
	return Saved{filepath.Join(d.dir, name), len(data)}, err
}

func create(root *os.Root, name string, data []byte) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = root.Remove(name)
	}
	return err
}

// replace keeps the old file until the new one is whole, and does not inherit its mode.
func replace(root *os.Root, name string, data []byte) error {
	temporary := filepath.Join(filepath.Dir(name), ".kalka-"+rand.Text())
	if err := create(root, temporary, data); err != nil {
		return err
	}
	err := root.Rename(temporary, name)
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}

// FileName makes a name from a service safe on any system. A long one keeps its
// extension, and stays unlike others that start the same.
func FileName(name string) string {
	safe := strings.Map(func(r rune) rune {
		if strings.ContainsRune(`<>:"|?*`, r) {
			return '_'
		}
		return r
	}, redact.Clean(name[strings.LastIndexAny(name, `/\`)+1:], 4096))
	if safe = cmp.Or(strings.Trim(safe, ". "), "file"); !filepath.IsLocal(safe) { // such as NUL on Windows
		safe = "_" + safe
	}
	if len(safe) <= maxFileName {
		return safe
	}
	extension := filepath.Ext(safe)
	if len(extension) > 20 {
		extension = ""
	}
	sum := sha256.Sum256([]byte(name))
	tail := fmt.Sprintf("-%x%s", sum[:4], extension)
	return strings.ToValidUTF8(safe[:maxFileName-len(tail)], "") + tail
}
