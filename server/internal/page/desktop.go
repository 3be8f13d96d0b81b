package page

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// desktopNames are the variables by which a program finds the screen and the default browser.
var desktopNames = []string{
	"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "BROWSER",
	"XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE", "XDG_DATA_DIRS", "KDE_SESSION_VERSION",
}

// desktopVariables returns those of desktopNames that a browser needs beside this
// process's own. Codex starts a server without them, so on Linux they are taken from
// the processes that started this one, or else from the person's systemd session.
// No other variable is kept.
func desktopVariables() map[string]string {
	if runtime.GOOS != "linux" || hasScreen(desktopIn(os.Environ())) {
		return nil
	}
	found := inherited(os.DirFS("/proc"), os.Getppid())
	if found == nil {
		found = ofSession()
	}
	return found
}

func hasScreen(desktop map[string]string) bool {
	return cmp.Or(desktop["DISPLAY"], desktop["WAYLAND_DISPLAY"]) != ""
}

func desktopIn(environment []string) map[string]string {
	desktop := map[string]string{}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		if slices.Contains(desktopNames, name) {
			desktop[name] = value
		}
	}
	return desktop
}

// inherited returns the desktop of a process, or of its nearest ancestor that has a
// screen, or nil. One whose variables cannot be read is passed over.
func inherited(proc fs.FS, pid int) map[string]string {
	const generations = 4 // a wrapper script, the host, the host's own launcher and a shell
	for range generations {
		environ, _ := fs.ReadFile(proc, fmt.Sprintf("%d/environ", pid))
		desktop := desktopIn(strings.Split(string(environ), "\x00"))
		if hasScreen(desktop) {
			return desktop
		}
		status, _ := fs.ReadFile(proc, fmt.Sprintf("%d/status", pid))
		_, rest, _ := strings.Cut(string(status), "\nPPid:")
		parent, _, _ := strings.Cut(rest, "\n")
		pid, _ = strconv.Atoi(strings.TrimSpace(parent))
		if pid <= 1 {
			break
		}
	}
	return nil
}

// ofSession returns the desktop that the person's graphical session has told systemd of, or nil.
func ofSession() map[string]string {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "systemctl", "--user", "show-environment")
	cmd.Env = append([]string{fmt.Sprintf("XDG_RUNTIME_DIR=/run/user/%d", os.Getuid())}, os.Environ()...)
	listed, err := cmd.Output()
	if err != nil {
		return nil
	}
	return desktopIn(strings.Split(string(listed), "\n"))
}
