package pack

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/homes"
)

// A Home is the folder in which kalka keeps what belongs to one user: settings,
// sessions, overlays and findings.
type Home struct {
	root    string
	standIn bool
}

// HomeAt returns the home in dir, which is made when first needed.
func HomeAt(dir string) Home { return Home{root: dir} }

// DefaultHome returns the home that KALKA_HOME names, or else the folder kalka
// in the user's configuration folder. On Windows a new home is .kalka in the profile
// folder, and one that an earlier release made in AppData is used where it is.
func DefaultHome() (Home, error) {
	folders := homes.Of(os.Getenv)
	if dir := os.Getenv("KALKA_HOME"); dir != "" {
		if info, err := os.Stat(dir); err == nil && !info.IsDir() {
			return Home{}, fmt.Errorf("KALKA_HOME names the file %s: set it to a folder", dir)
		}
		abs, err := filepath.Abs(dir)
		return HomeAt(folders.Choose(abs)), err
	}
	if isWindows && folders.Shared != "" {
		return HomeAt(folders.Choose("")), nil
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return Home{}, fmt.Errorf("there is no folder for kalka's settings (%w): set KALKA_HOME to one", err)
	}
	return HomeAt(filepath.Join(dir, "kalka")), nil
}

// StandIn returns the home that is used while talking to a mock, so that real
// secrets never reach a mock and a mock never teaches the real home.
func (h Home) StandIn() Home { return Home{root: h.root, standIn: true} }

// IsStandIn reports whether h came from StandIn.
func (h Home) IsStandIn() bool { return h.standIn }

// Dir returns the home's folder.
func (h Home) Dir() string {
	if h.standIn {
		return filepath.Join(h.root, "stand-in")
	}
	return h.root
}
