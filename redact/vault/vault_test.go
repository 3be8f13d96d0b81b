package vault

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/redact"
)

func newVault(t testing.TB) *Vault {
	return Open(filepath.Join(t.TempDir(), "home", "pack", "vault.json"))
}

func read(t *testing.T, v *Vault) *Secrets {
	t.Helper()
	s, err := v.Read()
	assert.NilError(t, err)
	return s
}

func set(name, value string) func(*Secrets) error {
	return func(s *Secrets) error {
		s.Values[name] = value
		return nil
	}
}

func sample() *Secrets {
	return &Secrets{
		Values: map[string]string{"access_token": "plum-jam", "device_id": "0B9E6F0C-1B2D-4E3F-8A4B-5C6D7E8F9A0B", "app_version": "7.31.6"},
		Hosts: map[string]Host{"shop.example": {
			Headers: map[string]string{
				"X-Authorization": "Bearer pear-tart", "Cookie": "lang=russian; sid=lime-pie", "x-platform": "webapp",
				"User-Agent": "iPhone/iOS(17.5)/App/7.31.6(7316000)", "Accept": "application/json", "x-attributes": "k9Xq2Wm7Rt4Zx0bL",
			},
			Query: map[string]string{"sessionid": "fig.roll", "inache": "drivetransitt", "cart_id": "1b9e6f0c-1b2d-4e3f-8a4b-5c6d7e8f9a0b"},
		}},
		Cookies: []Cookie{
			{Name: "server_token", Value: "nut%20cake", Domain: "shop.example", Path: "/", HostOnly: true, Expires: time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)},
			{Name: "city", Value: "Moscow", Domain: "shop.example", Path: "/"},
		},
	}
}

func withSample(t testing.TB) *Vault {
	v := newVault(t)
	data, err := encode(sample())
	assert.NilError(t, err)
	assert.NilError(t, WriteFile(v.Path(), data))
	return v
}

func TestMissingVaultIsEmpty(t *testing.T) {
	v := newVault(t)
	s := read(t, v)
	assert.Check(t, s.Empty() && s.Values != nil && s.Hosts != nil)
	assert.NilError(t, v.Delete(t.Context()))
	_, err := os.Stat(filepath.Dir(v.Path()))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestUpdateAndRead(t *testing.T) {
	v := newVault(t)
	assert.NilError(t, v.Update(t.Context(), func(s *Secrets) error { *s = *sample(); return nil }))
	s := read(t, v)
	assert.DeepEqual(t, s, sample())
	assert.Check(t, !s.Empty())

	s.Values["access_token"], s.Hosts["shop.example"].Query["sessionid"], s.Cookies[0].Value = "", "", ""
	assert.DeepEqual(t, read(t, v), sample())

	// Writes of one size, in quick succession, through another handle.
	for i := range 5 {
		assert.NilError(t, Open(v.Path()).Update(t.Context(), set("n", fmt.Sprint(i))))
		assert.Equal(t, read(t, v).Values["n"], fmt.Sprint(i))
	}
}

func TestFailedUpdateWritesNothing(t *testing.T) {
	v := withSample(t)
	refused := errors.New("refused")
	assert.ErrorIs(t, v.Update(t.Context(), func(s *Secrets) error { clear(s.Values); return refused }), refused)
	assert.ErrorContains(t, v.Update(t.Context(), set("key", "\xff")), "base64")
	assert.Check(t, cmp.Panics(func() { _ = v.Update(t.Context(), func(*Secrets) error { panic("oops") }) }))
	assert.DeepEqual(t, read(t, v), sample())
	assert.NilError(t, v.Update(t.Context(), set("lock", "free")))
}

func TestRenewalOutlivesItsContext(t *testing.T) {
	v := newVault(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	assert.NilError(t, v.Update(ctx, func(s *Secrets) error { cancel(); return set("n", "new")(s) }))
	assert.ErrorIs(t, v.Update(ctx, set("n", "late")), context.Canceled)
	assert.Equal(t, read(t, v).Values["n"], "new")
}

func TestUnreadableVaultIsKept(t *testing.T) {
	for content, want := range map[string]string{
		``:                              "damaged",
		`{"format":1,"values":{"hush":`: "invalid JSON at byte",
		`{"format":1,"values":{"hush":"a","hush":"b"}}`: "invalid JSON at byte",
		`{"format":1,"values":{"hush":1}}`:              "unexpected content at byte",
		`{"format":1,"cookies":[{"expires":"hush"}]}`:   "unexpected content at byte",
		`{"format":1,"hush":{}}`:                        "unexpected content at byte",
		`{"values":{"a":"hush"}}`:                       "no format version",
		`{"format":3,"values":["hush"]}`:                "has format 3, and this kalka reads up to format 2",
	} {
		v := newVault(t)
		assert.NilError(t, WriteFile(v.Path(), []byte(content)))
		_, readErr := v.Read()
		for _, err := range []error{readErr, v.Update(t.Context(), set("a", "b"))} {
			assert.ErrorContains(t, err, want)
			assert.Check(t, !strings.Contains(err.Error(), "hush"), err)
			assert.Equal(t, redact.Text(err.Error()), err.Error())
		}
		kept, err := os.ReadFile(v.Path())
		assert.NilError(t, err)
		assert.Equal(t, string(kept), content)
		assert.NilError(t, v.Delete(t.Context()))
		assert.Check(t, read(t, v).Empty())
	}
}

func TestDeleteLeavesNoCopy(t *testing.T) {
	v := withSample(t)
	dir := filepath.Dir(v.Path())
	assert.NilError(t, os.WriteFile(filepath.Join(dir, tempPrefix(v.Path())+"1"), []byte("hush"), 0o600))
	assert.NilError(t, v.Delete(t.Context()))
	assert.DeepEqual(t, names(t, dir), []string{"vault.json.lock"})
}

func names(t *testing.T, dir string) (found []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	assert.NilError(t, err)
	for _, e := range entries {
		found = append(found, e.Name())
	}
	return found
}

func TestFailedWriteLeavesNoCopy(t *testing.T) {
	dir := t.TempDir()
	assert.NilError(t, WriteFile(filepath.Join(dir, "folder", "file"), nil))
	assert.ErrorContains(t, WriteFile(filepath.Join(dir, "folder"), []byte("hush")), "folder")
	assert.DeepEqual(t, names(t, dir), []string{"folder"})
}

func skipOnWindows(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits, and links need a privilege")
	}
}

func TestOwnerOnly(t *testing.T) {
	skipOnWindows(t)
	v := newVault(t)
	check := func(path string, want os.FileMode) {
		t.Helper()
		info, err := os.Stat(path)
		assert.NilError(t, err)
		assert.Equal(t, info.Mode().Perm(), want, path)
	}
	assert.NilError(t, v.Update(t.Context(), set("a", "b")))
	check(v.Path(), 0o600)
	check(v.Path()+".lock", 0o600)
	check(filepath.Dir(v.Path()), 0o700)
	check(filepath.Dir(filepath.Dir(v.Path())), 0o700)

	read(t, v)
	assert.NilError(t, os.Chmod(v.Path(), 0o664))
	read(t, v)
	check(v.Path(), 0o600)
}

func TestLinksAreNotFollowed(t *testing.T) {
	skipOnWindows(t)
	target := withSample(t)
	link := filepath.Join(t.TempDir(), "link")
	assert.NilError(t, os.Symlink(target.Path(), link))
	_, err := Open(link).Read()
	assert.ErrorContains(t, err, "is a symbolic link")
	_, err = Lock(t.Context(), link)
	assert.ErrorContains(t, err, "symbolic link")
	assert.NilError(t, WriteFile(link, []byte("other")))
	assert.DeepEqual(t, read(t, target), sample())
}

func TestReadRemembersCredentials(t *testing.T) {
	read(t, withSample(t))
	for _, secret := range []string{"plum-jam", "pear-tart", "lime-pie", "fig.roll", "nut cake", "k9Xq2Wm7Rt4Zx0bL", "0B9E6F0C-1B2D-4E3F-8A4B-5C6D7E8F9A0B"} {
		assert.Check(t, cmp.Equal(redact.Text("saw "+secret), "saw [redacted]"))
	}
	const harmless = "webapp russian Moscow 7.31.6 drivetransitt application/json iPhone/iOS(17.5)/App/7.31.6(7316000) 1b9e6f0c-1b2d-4e3f-8a4b-5c6d7e8f9a0b"
	assert.Equal(t, redact.Text(harmless), harmless)
}

func TestSecretsDoNotPrint(t *testing.T) {
	v := withSample(t)
	s := read(t, v)
	var out bytes.Buffer
	for _, value := range []any{v, s, *s, s.Hosts, s.Cookies, &s.Cookies[0], struct{ S *Secrets }{s}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
			fmt.Fprintf(&out, verb+"\n", value)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", value)
	}
	for _, secret := range []string{"plum", "pear", "fig.", "cake"} {
		assert.Check(t, !strings.Contains(out.String(), secret), out.String())
	}
}

func FuzzDecode(f *testing.F) {
	seed, err := encode(sample())
	assert.NilError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := decode("v", data)
		if err != nil {
			return
		}
		s.credentials()
		if data, err = encode(s); err == nil {
			_, err = decode("v", data)
			assert.NilError(t, err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	v := withSample(b)
	for b.Loop() {
		if _, err := v.Read(); err != nil {
			b.Fatal(err)
		}
	}
}

func TestALargeVaultShowsAChangeAnywhereInIt(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "vault.json")
	reader, long := Open(path), strings.Repeat("a", 40_000)
	for _, value := range []string{long + "a", long + "b", long + "bc", long} {
		assert.NilError(t, Open(path).Update(t.Context(), func(s *Secrets) error {
			s.Defaults = map[string]string{"language": value}
			return nil
		}))
		owned, err := reader.Read()
		assert.NilError(t, err)
		clear(owned.Defaults)
		viewed, err := reader.View()
		assert.NilError(t, err)
		assert.Assert(t, viewed.Defaults["language"] == value)
	}
}
