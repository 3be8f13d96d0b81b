package page

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// A launcher is a private file that sends a browser on to a page's address. The
// browser is given the file, since anyone on the machine can read its arguments.
type launcher struct{ folder string }

func (l *launcher) remove() { _ = os.RemoveAll(l.folder) } // what is left holds an address that no longer works

// launch opens an address in a browser. failed is called, on another goroutine, if
// the program starts and then fails. Neither error holds the address.
func launch(browser, address string, failed func(error)) (*launcher, error) {
	folder, err := os.MkdirTemp(readableByBrowsers(), "kalka-confirm-")
	if err != nil {
		return nil, err
	}
	l := &launcher{folder: folder}
	file := filepath.Join(folder, "confirm.html")
	redirect := `<!doctype html><meta charset="utf-8"><title>kalka</title><meta http-equiv="refresh" content="0;url=` + address + `">`
	if err := os.WriteFile(file, []byte(redirect), 0o600); err != nil {
		l.remove()
		return nil, err
	}

	desktop := desktopVariables()
	line := openCommand(runtime.GOOS, cmp.Or(browser, os.Getenv("KALKA_BROWSER"), preferredBrowser(desktop)), file)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env = os.Environ()
	for name, value := range desktop {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	detach(cmd)
	if err := cmd.Start(); err != nil {
		l.remove()
		return nil, err
	}
	go func() {
		if err := cmd.Wait(); err != nil {
			failed(fmt.Errorf("%s ended with %w", filepath.Base(line[0]), err))
		}
	}()
	return l, nil
}

// readableByBrowsers returns the folder for a launcher, or "" for the temporary one.
// A snap has a temporary folder of its own, and so has a packaged Windows app.
func readableByBrowsers() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	_, err = os.Stat(filepath.Join(home, "snap"))
	if err == nil || runtime.GOOS == "windows" {
		return home
	}
	return ""
}

// preferredBrowser returns the first program in BROWSER that is installed, or "".
func preferredBrowser(desktop map[string]string) string {
	for _, name := range filepath.SplitList(cmp.Or(os.Getenv("BROWSER"), desktop["BROWSER"])) {
		path, err := exec.LookPath(name)
		if err == nil {
			return path
		}
	}
	return ""
}

// openCommand returns the command that opens a file in a browser, or in the system's default one.
func openCommand(goos, browser, file string) []string {
	switch {
	case goos == "darwin" && strings.HasSuffix(filepath.Clean(browser), ".app"):
		return []string{"/usr/bin/open", "-a", browser, file}
	case browser != "":
		return []string{browser, file}
	case goos == "darwin":
		return []string{"/usr/bin/open", file}
	case goos == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler", file}
	}
	return []string{"xdg-open", file}
}
