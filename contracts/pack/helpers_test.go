package pack

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// A rig is one pack and one home. Each of its methods opens the pack anew, as a command does.
type rig struct {
	t    *testing.T
	dir  string
	home Home
	fsys fs.FS // of a built-in pack
}

func newRig(t *testing.T) *rig {
	return &rig{t: t, dir: filepath.Join(t.TempDir(), "shop"), home: HomeAt(t.TempDir())}
}

func newBuiltinRig(t *testing.T, files map[string]string) *rig {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return &rig{t: t, home: HomeAt(t.TempDir()), fsys: fsys}
}

func (r *rig) open() *Pack {
	r.t.Helper()
	open := func() (*Pack, error) { return OpenOrNew(r.dir, r.home) }
	if r.fsys != nil {
		open = func() (*Pack, error) { return OpenFS("shop", r.fsys, r.home) }
	}
	p, err := open()
	assert.NilError(r.t, err)
	return p
}

func (r *rig) traffic(p *Pack, opts TrafficOptions, entries []hartest.Entry) *Traffic {
	r.t.Helper()
	traffic := p.NewTraffic(opts)
	assert.NilError(r.t, traffic.Read(r.t.Context(), bytes.NewReader(hartest.HAR(entries...))))
	return traffic
}

func (r *rig) importWith(opts TrafficOptions, replace bool, entries ...hartest.Entry) *Imported {
	r.t.Helper()
	p := r.open()
	done, err := p.Import(r.t.Context(), r.traffic(p, opts, entries), replace)
	assert.NilError(r.t, err)
	return done
}

func (r *rig) add(entries ...hartest.Entry) *Imported {
	r.t.Helper()
	return r.importWith(TrafficOptions{}, false, entries...)
}

func (r *rig) accept(operations ...string) []*Edit {
	r.t.Helper()
	edits, err := r.open().Accept(r.t.Context(), operations...)
	assert.NilError(r.t, err)
	return edits
}

func (r *rig) verify(entries ...hartest.Entry) *Report {
	r.t.Helper()
	p := r.open()
	report, err := p.Verify(r.t.Context(), r.traffic(p, TrafficOptions{}, entries).Fixtures())
	assert.NilError(r.t, err)
	return report
}

func (r *rig) bind(operation, field, source string) (*Edit, error) {
	return r.open().Bind(r.t.Context(), operation, r.path(field), r.path(source))
}

func (r *rig) path(text string) fixtures.Path {
	p, err := fixtures.ParsePath(text)
	assert.NilError(r.t, err)
	return p
}

// blockers returns the keys of the findings that block an operation, or the error that does.
func (r *rig) blockers(operation string) string {
	r.t.Helper()
	p := r.open()
	findings, err := p.Blockers(r.t.Context(), p.Contract(operation))
	if err != nil {
		return err.Error()
	}
	return keys(findings)
}

func keys(findings contracts.Findings) string {
	var list []string
	for _, f := range findings {
		list = append(list, f.Key())
	}
	return strings.Join(list, ", ")
}

// edit replaces text in one of the pack's files, as a person would.
func (r *rig) edit(name, old, replacement string) {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.dir, name))
	assert.NilError(r.t, err)
	assert.Assert(r.t, strings.Contains(string(data), old), "%s", data)
	assert.NilError(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(strings.Replace(string(data), old, replacement, 1)), 0o600))
}

func (r *rig) files() map[string]string {
	files := map[string]string{}
	assert.NilError(r.t, fs.WalkDir(os.DirFS(r.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(r.dir, name))
			files[name] = string(data)
		}
		return err
	}))
	return files
}

func (r *rig) routes() []string {
	all, err := r.open().Fixtures(r.t.Context())
	assert.NilError(r.t, err)
	var routes []string
	for _, f := range all {
		routes = append(routes, f.Route.String())
	}
	return routes
}

func day(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }

func get(on int, path, answer string) hartest.Entry {
	return hartest.Entry{Time: day(on), URL: "https://shop.example" + path, Answer: answer}
}

func post(on int, path, body, answer string) hartest.Entry {
	return hartest.Entry{Time: day(on), Method: http.MethodPost, URL: "https://shop.example" + path, Body: body, Answer: answer}
}

const (
	soundCart = `{"total":"1.50","count":1,"items":[{"sku":"a"}]}`
	addItem   = "post_cart_items"
)

// shopRig has get_cart, get_news, and a write that needs the first.
func shopRig(t *testing.T) *rig {
	r := newRig(t)
	r.add(get(1, "/cart", soundCart), get(1, "/news", `{"title":"x"}`), post(1, "/cart/items", `{"sku":"a"}`, `{}`))
	r.accept()
	return r
}
