package browser

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

func TestSomeoneElsesFolderIsNotAProfile(t *testing.T) {
	dir := t.TempDir()
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "Local State"), nil, 0o600))
	_, err := openProfile(dir)
	assert.ErrorContains(t, err, "name an empty or new folder")
}

func TestWithPreferenceKeepsTheRest(t *testing.T) {
	for before, after := range map[string]string{
		``:                                       `{"a":{"b":2}}`,
		`null`:                                   `{"a":{"b":2}}`,
		`{"a":{"b":1`:                            `{"a":{"b":2}}`,
		`{"a":7,"z":10.50}`:                      `{"a":{"b":2},"z":10.50}`,
		`{"a":{"c":"\ud800"}}`:                   `{"a":{"b":2,"c":"�"}}`,
		`{"a":{"b":1,"t":13370000000000000001}}`: `{"a":{"b":2,"t":13370000000000000001}}`,
	} {
		assert.Check(t, is.Equal(string(withPreference([]byte(before), preference{"a.b", "2"})), after))
	}
}

func TestCovers(t *testing.T) {
	hosts := []string{"shop.test", "*.api.test"}
	for host, want := range map[string]bool{
		"shop.test": true, "www.shop.test": false, "v2.api.test": true, "api.test": false, "notapi.test": false,
	} {
		assert.Check(t, is.Equal(covers(hosts, host), want), host)
	}
}

func FuzzParseActivePort(f *testing.F) {
	f.Add("9222\n/devtools/browser/abc")
	f.Add("80@example.org\n/")
	f.Add("9222\r\n//example.org/")
	f.Fuzz(func(t *testing.T, text string) {
		if socket, err := parseActivePort(text); err == nil {
			dialled, err := url.Parse(socket.String())
			assert.NilError(t, err)
			assert.Equal(t, dialled.Hostname(), "127.0.0.1")
		}
	})
}

// The guard must see the path that a server would, whatever "%" it holds.
func FuzzParseAsSent(f *testing.F) {
	f.Add("100%")
	f.Add("%4%41%zz%%")
	f.Fuzz(func(t *testing.T, rest string) {
		if strings.ContainsFunc(rest, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Skip("a browser escapes these")
		}
		u, err := parseAsSent("https://shop.test/api/%70ay/" + rest)
		assert.NilError(t, err)
		assert.Check(t, u.Host == "shop.test" && strings.HasPrefix(u.Path, "/api/pay/"))
	})
}
