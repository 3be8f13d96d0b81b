package pack

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/redact/vault"
)

func TestTheSameTrafficAgainOrInAnotherOrderChangesNothing(t *testing.T) {
	a := []hartest.Entry{get(1, "/orders/1", `{"id":1,"note":"x"}`), get(2, "/orders/2", `{"id":2}`)}
	b := []hartest.Entry{get(3, "/orders/3", `{"id":3,"gift":true}`), get(4, "/news", `[]`)}
	one, other := newRig(t), newRig(t)
	one.add(a...)
	one.add(b...)
	want := one.files()
	one.add(a[1], a[0])
	assert.DeepEqual(t, one.files(), want)
	other.add(b...)
	other.add(a...)
	assert.DeepEqual(t, other.files(), want)
}

func TestImportsAtOnceLoseNothing(t *testing.T) {
	r := newRig(t)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() { r.add(hartest.Entry{URL: fmt.Sprintf("https://host%d.example/things", i), Answer: "{}"}) })
	}
	wg.Wait()
	assert.Equal(t, len(r.routes()), 8)
	assert.Equal(t, len(r.open().Manifest.Hosts), 8)
}

func TestAnInterruptedChangeIsAllOrNothing(t *testing.T) {
	for dir, wantRoutes := range map[string]int{".kalka-staging": 3, store.CommitDir: 4} {
		r := shopRig(t)
		left := filepath.Join(r.dir, dir, store.FixturesDir)
		assert.NilError(t, os.MkdirAll(left, 0o700))
		assert.NilError(t, os.WriteFile(filepath.Join(left, "new.json"), []byte(`{"format":1,"route":"GET shop.example/new","outcomes":{}}`), 0o600))

		assert.Equal(t, len(r.routes()), wantRoutes, dir)
		r.add(get(1, "/cart", soundCart))
		assert.Assert(t, !store.Exists(filepath.Join(r.dir, dir)))
	}
}

func TestHosts(t *testing.T) {
	entries := []hartest.Entry{
		{URL: "https://api.shop.example:8443/a", Answer: "{}"}, {URL: "https://ads.example/b", Answer: "{}"}, {URL: "http://127.0.0.1:81/c", Answer: "{}"},
	}
	r := newRig(t)
	r.add(entries...)
	assert.DeepEqual(t, r.open().Manifest.Hosts, []string{"127.0.0.1", "ads.example", "api.shop.example"})
	assert.DeepEqual(t, r.open().Manifest.PlainHTTP, []string{"127.0.0.1:81"})

	r.add(hartest.Entry{URL: "http://127.0.0.1:82/c", Answer: "{}"})
	assert.Equal(t, len(r.routes()), 4, "another port is another service, until a contract says otherwise")
	r.accept()
	assert.Equal(t, len(r.verify(hartest.Entry{URL: "http://127.0.0.1:83/c", Answer: "{}"}).Checked), 1)

	r = newRig(t)
	r.importWith(TrafficOptions{Hosts: []string{"*.shop.example"}}, false, entries...)
	done := r.add(entries...)
	assert.DeepEqual(t, done.Routes, []string{"GET api.shop.example:8443/a"})
	assert.DeepEqual(t, done.Skipped, map[string]int{SkipOtherHost: 2})
}

func TestReplaceStartsTheFixturesAfresh(t *testing.T) {
	r := newRig(t)
	r.add(get(1, "/old/7", "{}"), get(1, "/tags", `[{"slug":"fish"}]`), get(1, "/tags/fish", "{}"))
	r.importWith(TrafficOptions{}, true, get(2, "/tags/meat", "{}"))
	assert.DeepEqual(t, r.routes(), []string{"GET shop.example/tags/{tag_id}"})
	assert.Assert(t, !strings.Contains(r.files()[manifestFile], "/old/"))
}

func TestACorrectedTemplateTakesOverItsRoutes(t *testing.T) {
	r := newRig(t)
	entries := []hartest.Entry{get(1, "/users/maple/profile", `{"a":1}`), post(1, "/users/maple/profile", `{"a":1}`, `{}`)}
	r.add(entries...)
	r.accept()
	r.edit(manifestFile, "/users/maple/profile", "/users/{login}/profile")
	r.add(append(entries, get(2, "/users/birch/profile", `{"a":1}`))...)
	r.accept()
	for name, content := range r.files() {
		assert.Assert(t, !strings.Contains(name+content, "maple"), name)
	}
	assert.DeepEqual(t, r.open().Contract("post_user_profile").Needs, []string{"get_user_profile"})
	assert.DeepEqual(t, r.verify(get(3, "/users/aspen/profile", `{"a":1}`)).Checked, []string{"get_user_profile"})
}

func TestSavingTrafficAsItGrowsEndsLikeOneImport(t *testing.T) {
	const full = `{"total":"1.50","count":1,"items":[]}`
	parts := [][]hartest.Entry{
		{get(2, "/people/maple", `{}`), get(2, "/cart", `{"count":1,"items":[]}`)},
		{get(3, "/me", `{"login":"maple"}`), get(3, "/cart", full), get(3, "/cart", full)},
	}
	whole, piecemeal := shopRig(t), shopRig(t)
	whole.add(append(parts[0], parts[1]...)...)
	p := piecemeal.open()
	traffic := p.NewTraffic(TrafficOptions{})
	for i, part := range parts {
		assert.NilError(t, p.NewTraffic(TrafficOptions{}).Read(t.Context(), bytes.NewReader(hartest.HAR(part...)), func(e *har.Exchange) {
			assert.NilError(t, traffic.Add(e))
		}))
		done, err := p.Import(t.Context(), traffic, false)
		assert.NilError(t, err)
		assert.Equal(t, len(done.Held), 1-i)
	}
	assert.DeepEqual(t, piecemeal.files(), whole.files())
}

func TestFilesThatCannotBeRead(t *testing.T) {
	for _, tc := range [][4]string{
		{manifestFile, `"format": 1`, `"format": 3`, "pack.json has format 3, and this kalka reads format 1 or 2: upgrade kalka"},
		{manifestFile, `"format": 1`, `"format": 1.0`, `pack.json:2: /format has the wrong type of value`},
		{manifestFile, `"hosts"`, `"hots"`, `pack.json:3: "hots" is not a key here`},
		{manifestFile, `"shop.example/cart",`, `"shop.example/{a}{b}",`, "at most one between two slashes"},
		{"contracts/get_cart.json", `"read",`, `"read"`, "get_cart.json:5: this is not valid JSON"},
		{"contracts/get_cart.json", `"get_cart"`, `"get_news"`, "are both the operation get_news"},
		{"contracts/get_cart.json", `"name"`, `"profile": "web", "name"`, `there is no profile "web"`},
	} {
		r := shopRig(t)
		r.edit(tc[0], tc[1], tc[2])
		_, err := Open(r.dir, r.home)
		assert.ErrorContains(t, err, tc[3])
	}
	_, err := Open(t.TempDir(), HomeAt(t.TempDir()))
	assert.ErrorContains(t, err, "is not a pack")
}

func TestFilesAsWindowsEditorsSaveThem(t *testing.T) {
	r := shopRig(t)
	text := strings.ReplaceAll(r.files()[manifestFile], "\n", "\r\n")
	wide := []byte{0xff, 0xfe}
	for _, c := range []byte(text) {
		wide = append(wide, c, 0)
	}
	for _, data := range [][]byte{[]byte("\ufeff" + text), wide} {
		assert.NilError(t, os.WriteFile(filepath.Join(r.dir, manifestFile), data, 0o600))
		assert.DeepEqual(t, r.open().Manifest.Hosts, []string{"shop.example"})
	}
}

func TestSession(t *testing.T) {
	call := func(on int, token, version string) hartest.Entry {
		e := get(on, "/cart?api_key=key-"+token+"&limit=5", "{}")
		e.Header = http.Header{
			"Authorization": {"Bearer " + token}, "Cookie": {"sid=" + token}, "X-Client": {"web"},
			"X-Cart-Version": {version}, "Idempotency-Key": {"k"}, "Referer": {"https://shop.example/"},
		}
		return e
	}
	r := newRig(t)
	save := func(entries ...hartest.Entry) SavedSession {
		p := r.open()
		saved, err := p.SaveSession(t.Context(), r.traffic(p, TrafficOptions{Session: true}, entries))
		assert.NilError(t, err)
		return saved
	}
	assert.DeepEqual(t, save(call(2, "newer", "2"), call(1, "older", "1")), SavedSession{LoggedIn: true, Credentials: 3})
	sanitised := get(3, "/cart", "{}")
	sanitised.Header = http.Header{"X-Client": {"app"}}
	assert.Assert(t, !save(sanitised).LoggedIn)

	secrets, err := r.open().Vault().Read()
	assert.NilError(t, err)
	assert.DeepEqual(t, secrets.Hosts["shop.example"].Headers, map[string]string{"authorization": "Bearer newer", "x-client": "web"})
	assert.DeepEqual(t, secrets.Hosts["shop.example"].Query, map[string]string{"api_key": "key-newer"})
	assert.DeepEqual(t, secrets.Cookies, []vault.Cookie{{Name: "sid", Value: "newer", Domain: "shop.example", Path: "/", HostOnly: true}})
}
