// Package homes finds a person's home on Windows, and joins several into one.
//
// A packaged (MSIX) app such as Claude Desktop, and every server that it starts,
// has what it creates under AppData redirected to a private copy. A home in AppData
// can therefore become two, each with a payment journal that the other does not
// count. A new home goes in the profile folder, which is not redirected.
package homes

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Folders are the places in which a home can be. The zero value has none.
type Folders struct {
	// Shared is where a new home goes, and where the others are joined.
	Shared string
	// roaming is where earlier releases put the home. Inside a packaged app it shows
	// that app's private copy, laid over the real folder.
	roaming string
	// packages holds the folder of each packaged app.
	packages string
}

// Of returns the folders that Windows' variables name. Without USERPROFILE there are none.
func Of(getenv func(string) string) Folders {
	profile := getenv("USERPROFILE")
	if !filepath.IsAbs(profile) {
		return Folders{}
	}
	roaming := cmp.Or(getenv("APPDATA"), filepath.Join(profile, "AppData", "Roaming"))
	local := cmp.Or(getenv("LOCALAPPDATA"), filepath.Join(profile, "AppData", "Local"))
	return Folders{
		Shared:   filepath.Join(profile, ".kalka"),
		roaming:  filepath.Join(roaming, "kalka"),
		packages: filepath.Join(local, "Packages"),
	}
}

// privateCopy is where a packaged app's folder has its copy of the roaming one.
var privateCopy = filepath.Join("LocalCache", "Roaming", "kalka")

// Has reports whether dir is one of the folders, whether or not it exists.
func (f Folders) Has(dir string) bool {
	if f.Shared == "" {
		return false
	}
	app := filepath.Base(filepath.Join(dir, "..", "..", ".."))
	return isSame(dir, f.Shared) || isSame(dir, f.roaming) || isSame(dir, filepath.Join(f.packages, app, privateCopy))
}

// isSame reports whether two paths name one folder, as Windows compares them.
func isSame(a, b string) bool { return strings.EqualFold(filepath.Clean(a), filepath.Clean(b)) }

// existing lists the folders that exist. The roaming one is last, since it may only show another.
func (f Folders) existing() []string {
	if f.Shared == "" {
		return nil
	}
	dirs := []string{f.Shared}
	apps, _ := os.ReadDir(f.packages) // there may be no packaged app
	for _, app := range apps {
		dirs = append(dirs, filepath.Join(f.packages, app.Name(), privateCopy))
	}
	return slices.DeleteFunc(append(dirs, f.roaming), func(dir string) bool {
		info, err := os.Stat(dir)
		return err != nil || !info.IsDir()
	})
}

// InUse lists the folders that have something of their own, the one to use first.
func (f Folders) InUse() []string {
	var used []string
	for _, dir := range f.existing() {
		if hasOwnState(dir, used) {
			used = append(used, dir)
		}
	}
	rank := func(dir string) int { return slices.Index([]string{f.roaming, f.Shared}, dir) }
	slices.SortStableFunc(used, func(a, b string) int { return rank(b) - rank(a) })
	return used
}

// splitMark is an empty file in the roaming folder. A private copy can hide every
// other file there from its app's servers, which would then see only one home.
const splitMark = "two-homes"

// Choose returns the home to use. named is the one that the person has asked for,
// or "". It is used unless it is an old folder whose contents are now in another.
func (f Folders) Choose(named string) string {
	if named != "" && !f.Has(named) {
		return named
	}
	used := f.InUse()
	if len(used) > 1 && slices.Contains(used, f.roaming) {
		_ = os.WriteFile(filepath.Join(f.roaming, splitMark), nil, 0o600) // this process refuses to pay in any case
	}
	isNamed := func(dir string) bool { return isSame(dir, named) }
	if len(used) == 0 || isNamed(f.Shared) || slices.ContainsFunc(used, isNamed) {
		return cmp.Or(named, f.Shared)
	}
	return used[0]
}

// Others lists the homes in use beside dir, and reports whether all that was in dir has been joined into them.
func (f Folders) Others(dir string) (others []string, moved bool) {
	if !f.Has(dir) {
		return nil, false
	}
	used := f.InUse()
	others = slices.DeleteFunc(slices.Clone(used), func(other string) bool { return isSame(other, dir) })
	return others, len(used) == 1 && slices.Equal(others, []string{f.Shared})
}

// hasOwnState reports whether a home has state that is not simply another's, seen
// through a link or an app's redirection. One that cannot be read may have.
func hasOwnState(dir string, others []string) bool {
	for name, err := range entries(dir) {
		if err != nil {
			return true
		}
		isShown := func(other string) bool { return isSameFile(filepath.Join(dir, name), filepath.Join(other, name)) }
		if kindOf(name).isState() && !slices.ContainsFunc(others, isShown) {
			return true
		}
	}
	return false
}

func isSameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// entries yields the slash-separated names of a home's files. A browser profile counts as one file.
func entries(dir string) func(yield func(string, error) bool) {
	return func(yield func(string, error) bool) {
		// The only errors are those that yield is given.
		_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case os.IsNotExist(err): // another process has just removed it
				return nil
			case err == nil && entry.IsDir() && !isWholeFolder(name):
				return nil
			case !yield(name, err):
				return fs.SkipAll
			case err == nil && entry.IsDir():
				return fs.SkipDir
			}
			return nil
		})
	}
}

// isWholeFolder reports whether a folder's files make sense only together.
func isWholeFolder(name string) bool {
	_, _, inPack := splitName(name)
	return inPack == profileName || path.Ext(name) == leftoverExt
}
