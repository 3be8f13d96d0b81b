package browser

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

// fakeProgram writes a shell script at path.
func fakeProgram(t *testing.T, path, script string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("this test needs a shell")
	}
	assert.NilError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NilError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	return path
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	chrome := fakeProgram(t, filepath.Join(dir, "google-chrome"), "")
	yandex := fakeProgram(t, filepath.Join(dir, "yandex-browser"), "")
	fakeProgram(t, filepath.Join(dir, "Microsoft Edge.app", "Contents", "MacOS", "Helper"), "")
	bundled := fakeProgram(t, filepath.Join(dir, "Microsoft Edge.app", "Contents", "MacOS", "Microsoft Edge"), "")
	t.Setenv("PATH", dir)
	t.Chdir(dir)

	for _, c := range []struct{ setting, variable, want string }{
		{"./google-chrome", yandex, chrome},
		{"", "yandex-browser", yandex},
		{"Microsoft Edge.app/", "", bundled},
	} {
		t.Setenv(browserVariable, c.variable)
		got, err := Find(c.setting)
		assert.Check(t, err)
		assert.Check(t, is.Equal(got, c.want))
	}
	if runtime.GOOS == "linux" {
		got, _ := Find("")
		assert.Check(t, is.Equal(got, chrome))
	}

	// A wrong setting is an error, and not a reason to open some other browser.
	t.Setenv(browserVariable, "missing")
	_, err := Find("")
	assert.Check(t, is.ErrorContains(err, `KALKA_BROWSER is "missing", which cannot be run`))
	_, err = Find(dir)
	assert.Check(t, is.ErrorContains(err, "the browser setting is"))
}

func TestUsualPlaces(t *testing.T) {
	env := map[string]string{"HOME": "/Users/me", "LocalAppData": `C:\Users\me\AppData\Local`, "ProgramFiles(x86)": `C:\Program Files (x86)`}
	for goos, wanted := range map[string][]string{
		"linux":  {"chromium", "microsoft-edge", "yandex-browser"},
		"darwin": {"/Applications/Google Chrome.app", "/Users/me/Applications/Yandex.app"},
		"windows": {
			`C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe`,
			`C:\Users\me\AppData\Local\Yandex\YandexBrowser\Application\browser.exe`,
		},
	} {
		places := usualPlaces(goos, func(name string) string { return env[name] })
		for _, want := range wanted {
			assert.Check(t, is.Contains(places, want))
		}
	}
	assert.DeepEqual(t, usualPlaces("windows", func(string) string { return "" }), []string{"chrome.exe", "msedge.exe"})
}

func TestABrowserThatDoesNotStartSaysWhy(t *testing.T) {
	o := Options{Profile: t.TempDir(), Headless: true}
	o.Path = fakeProgram(t, filepath.Join(t.TempDir(), "broken"), `printf 'libnss3.so:\033[1m not found' >&2; exit 127`)
	const want = "did not start (exit status 127): libnss3.so:[1m not found; set KALKA_BROWSER"
	_, err := OpenProxied(t.Context(), o, "https://shop.test/", "127.0.0.1:1", "spki")
	assert.Check(t, is.ErrorContains(err, want))

	// The profile is free again, and a keeper passes the same words on.
	tab := NewTab(TabOptions{Options: o, Page: "https://shop.test/"})
	assert.Check(t, is.ErrorContains(tab.Show(t.Context()), want))
	assert.NilError(t, tab.Close())

	if runtime.GOOS == "linux" {
		t.Setenv("DISPLAY", "")
		t.Setenv("WAYLAND_DISPLAY", "")
		o.Headless = false
		_, err = OpenProxied(t.Context(), o, "https://shop.test/", "127.0.0.1:1", "spki")
		assert.Check(t, is.ErrorContains(err, "no display"))
	}
}
