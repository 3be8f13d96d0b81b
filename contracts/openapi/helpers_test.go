package openapi_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/openapi"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func open(t *testing.T, ref string) *pack.Pack {
	t.Helper()
	p, err := pack.OpenOrNew(ref, pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	return p
}

func traffic(t *testing.T, p *pack.Pack, file []byte) *pack.Traffic {
	t.Helper()
	seen := p.NewTraffic(pack.TrafficOptions{})
	assert.NilError(t, seen.Read(t.Context(), bytes.NewReader(file)))
	return seen
}

// fromHAR returns the accepted pack of a HAR file. manifest may be empty.
func fromHAR(t *testing.T, manifest string, file []byte) *pack.Pack {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "shop")
	if manifest != "" {
		assert.NilError(t, os.Mkdir(dir, 0o700))
		assert.NilError(t, os.WriteFile(filepath.Join(dir, "pack.json"), []byte(manifest), 0o600))
	}
	p := open(t, dir)
	_, err := p.Import(t.Context(), traffic(t, p, file), false)
	assert.NilError(t, err)
	_, err = p.Accept(t.Context())
	assert.NilError(t, err)
	return open(t, dir)
}

// fromSpec returns the pack of a document, as it is read back from disk.
func fromSpec(t *testing.T, doc string) (*pack.Pack, *openapi.Spec) {
	t.Helper()
	spec, err := openapi.Read(strings.NewReader(doc), openapi.Options{})
	assert.NilError(t, err)
	dir := filepath.Join(t.TempDir(), "shop")
	_, err = open(t, dir).Add(t.Context(), spec.Manifest, spec.Contracts)
	assert.NilError(t, err)
	return open(t, dir), spec
}

// export returns a pack's document, which kin-openapi must find valid.
func export(t *testing.T, p *pack.Pack) *openapi.Exported {
	t.Helper()
	done, err := openapi.Export(t.Context(), p)
	assert.NilError(t, err)
	validate(t, done.JSON)
	if done.Shared > 0 {
		validate(t, lifted(t, done.JSON))
	}
	return done
}

func validate(t *testing.T, text []byte) {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData(text)
	assert.NilError(t, err)
	assert.NilError(t, doc.Validate(t.Context()))
	assert.Equal(t, doc.OpenAPI, "3.1.0")
}

type object = map[string]jsontext.Value

func members(v jsontext.Value) object { return maps.Collect(fixtures.Members(v)) }

func encode(t *testing.T, v any) []byte {
	t.Helper()
	text, err := json.Marshal(v, json.Deterministic(true))
	assert.NilError(t, err)
	return text
}

// lifted gives a path of its own to each operation that lies in an extension,
// where a validator would not look.
func lifted(t *testing.T, text []byte) []byte {
	doc := members(text)
	paths := members(doc["paths"])
	for path, item := range fixtures.Members(doc["paths"]) {
		for _, op := range fixtures.Members(members(item)["x-kalka-operations"]) {
			paths[fmt.Sprint("/lifted", len(paths), path)] = encode(t, object{"post": op})
		}
	}
	doc["paths"] = encode(t, paths)
	return encode(t, doc)
}

// plain returns a document without kalka's extensions.
func plain(v jsontext.Value) jsontext.Value {
	if v.Kind() != '{' && v.Kind() != '[' {
		return v
	}
	out := contracts.NewComposite(v.Kind())
	for name, member := range fixtures.Members(v) {
		if !strings.HasPrefix(name, "x-kalka-") {
			out.Add(name, plain(member))
		}
	}
	return out.Value()
}

// at returns the compact JSON at a place in a document, without extensions.
func at(t *testing.T, doc []byte, names ...string) string {
	t.Helper()
	v := jsontext.Value(doc)
	for _, name := range names {
		v = members(v)[name]
		assert.Assert(t, v != nil, "there is no %s in %v", name, names)
	}
	return string(plain(v))
}

func verify(t *testing.T, p *pack.Pack, file []byte) *pack.Report {
	t.Helper()
	r, err := p.Verify(t.Context(), traffic(t, p, file).Fixtures())
	assert.NilError(t, err)
	return r
}

// alarms returns the rule and field of each finding that is more than information.
func alarms(r *pack.Report) []string {
	var keys []string
	for _, f := range r.Findings.Only(contracts.Breaking, contracts.Warning) {
		keys = append(keys, string(f.Severity)+" "+f.Key())
	}
	return slices.Sorted(slices.Values(keys))
}

func shopHAR(t *testing.T, drift bool) []byte {
	var file bytes.Buffer
	size := int64(1 << 19)
	if testing.Short() {
		size = 0
	}
	assert.NilError(t, hartest.Write(&file, hartest.Options{Bytes: size, Drift: drift}))
	return file.Bytes()
}

// eachCorpusPack runs a test on the pack of each real HAR that gives a contract.
func eachCorpusPack(t *testing.T, test func(t *testing.T, p *pack.Pack, file []byte)) {
	if testing.Short() {
		t.Skip("the real samples are for the full run")
	}
	names, err := filepath.Glob(hartest.Corpus(t, "har", "*.har"))
	assert.NilError(t, err)
	tested := 0
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			file, err := os.ReadFile(name)
			assert.NilError(t, err)
			if p := fromHAR(t, "", file); len(p.Contracts) > 0 {
				tested++
				test(t, p, file)
			}
		})
	}
	t.Logf("%d of %d files have contracts", tested, len(names))
	assert.Assert(t, tested > len(names)/2)
}
