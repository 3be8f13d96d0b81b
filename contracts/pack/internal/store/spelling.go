package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// AsStored returns an absolute path with each name spelt as its folder lists it.
// Many file systems, macOS's among them, open a name in any case and in either
// Unicode form. The part of the path that does not exist stays as it is.
func AsStored(path string) string {
	parent, name := filepath.Dir(path), filepath.Base(path)
	if parent == path {
		return plainRoot(path)
	}
	if hasOtherSpelling(parent, name) {
		name = spelling(name, namesIn(parent))
	}
	return filepath.Join(AsStored(parent), name)
}

// plainRoot spells the root of a Windows path without the prefix for long names,
// and its drive letter as a capital.
func plainRoot(root string) string {
	if share, ok := strings.CutPrefix(root, `\\?\UNC\`); ok {
		return `\\` + share
	}
	if drive := strings.TrimPrefix(root, `\\?\`); len(drive) == len(`C:\`) {
		return strings.ToUpper(drive)
	}
	return root
}

// hasOtherSpelling reports whether a file also opens under another spelling of its name.
func hasOtherSpelling(dir, name string) bool {
	info, err := os.Lstat(filepath.Join(dir, name))
	if err != nil {
		return false
	}
	others := []string{strings.ToUpper(name), strings.ToLower(name), norm.NFC.String(name), norm.NFD.String(name)}
	return slices.ContainsFunc(others, func(other string) bool {
		if other == name {
			return false
		}
		twin, err := os.Lstat(filepath.Join(dir, other))
		return err == nil && os.SameFile(info, twin)
	})
}

func namesIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // in a folder that cannot be listed, a name stays as it was typed
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// spelling returns the listed name that a typed one stands for.
func spelling(typed string, listed []string) string {
	i := slices.IndexFunc(listed, func(name string) bool { return strings.EqualFold(norm.NFC.String(name), norm.NFC.String(typed)) })
	if i < 0 || slices.Contains(listed, typed) {
		return typed
	}
	return listed[i]
}
