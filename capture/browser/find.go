package browser

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const browserVariable = "KALKA_BROWSER"

// Find returns the absolute path of a browser's program. It takes setting, or
// else the KALKA_BROWSER variable: a path, a command on PATH or a macOS .app.
// With neither, it looks for Chrome, Chromium, Edge and Yandex Browser, in that
// order, where they are usually installed.
func Find(setting string) (string, error) {
	source := "the browser setting"
	if setting == "" {
		setting, source = os.Getenv(browserVariable), browserVariable
	}
	if setting != "" {
		path, err := program(setting)
		if err != nil {
			return "", fmt.Errorf("%s is %q, which cannot be run (%w); give the path of Chrome, Chromium, Edge or Yandex Browser, or unset it", source, setting, err)
		}
		return path, nil
	}
	for _, place := range usualPlaces(runtime.GOOS, os.Getenv) {
		if path, err := program(place); err == nil {
			return path, nil
		}
	}
	return "", errors.New("no browser found: install Google Chrome, Chromium, Microsoft Edge or Yandex Browser, or set " + browserVariable + " to the path of one")
}

// program resolves name to an executable file.
func program(name string) (string, error) {
	if filepath.Ext(filepath.Clean(name)) == ".app" {
		if inside, _ := os.ReadDir(filepath.Join(name, "Contents", "MacOS")); len(inside) > 0 {
			name = filepath.Join(name, "Contents", "MacOS", bundleProgram(name, inside))
		}
	}
	path, err := exec.LookPath(name)
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		return "", lookup.Err
	} else if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// bundleProgram picks the program that is named after its bundle, or else the first.
func bundleProgram(bundle string, inside []os.DirEntry) string {
	for _, entry := range inside {
		if entry.Name()+".app" == filepath.Base(bundle) {
			return entry.Name()
		}
	}
	return inside[0].Name()
}

// usualPlaces lists commands and paths to try on a system, best first.
func usualPlaces(goos string, getenv func(string) string) []string {
	var places []string
	switch goos {
	case "darwin":
		for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge", "Yandex"} {
			places = append(places, "/Applications/"+app+".app")
			if home := getenv("HOME"); home != "" {
				places = append(places, home+"/Applications/"+app+".app")
			}
		}
	case "windows":
		for _, exe := range []string{
			`Google\Chrome\Application\chrome.exe`,
			`Chromium\Application\chrome.exe`,
			`Microsoft\Edge\Application\msedge.exe`,
			`Yandex\YandexBrowser\Application\browser.exe`,
		} {
			for _, root := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
				if dir := getenv(root); dir != "" {
					places = append(places, dir+`\`+exe)
				}
			}
		}
		places = append(places, "chrome.exe", "msedge.exe")
	default:
		// The full paths serve an MCP client that starts us with a bare PATH.
		places = []string{
			"google-chrome", "google-chrome-stable", "/opt/google/chrome/google-chrome",
			"chromium", "chromium-browser", "/usr/bin/chromium", "/usr/bin/chromium-browser",
			"microsoft-edge", "microsoft-edge-stable", "/opt/microsoft/msedge/microsoft-edge",
			"yandex-browser", "yandex-browser-stable", "/opt/yandex/browser/yandex-browser",
		}
	}
	return places
}
