package gen_test

import (
	"go/build"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/gen"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// fieldsOf maps the JSON names of a struct's fields to their Go names.
func fieldsOf(pkg *types.Package, name string) map[string]string {
	s := pkg.Scope().Lookup(name).Type().Underlying().(*types.Struct)
	fields := map[string]string{}
	for i := range s.NumFields() {
		fields[reflect.StructTag(s.Tag(i)).Get("json")] = s.Field(i).Name()
	}
	return fields
}

func TestFieldNames(t *testing.T) {
	want := map[string]string{
		"id": "ID", "imageUrl": "ImageURL", "order_uuid": "OrderUUID", "user_ids": "UserIDs", "HTTPStatus": "HTTPStatus",
		"цена_товара": "ЦенаТовара", "价格": "X价格", "3ds": "X3ds", "%": "X", "$": "X2", "func": "Func",
		"type": "Type", "type2": "Type2", "@type": "Type3", "user_id": "UserID", "userId": "UserID2",
		"v_1": "V1", "v1": "V1x2", "a b": "AB", "line\nbreak */": "LineBreak", "\ufeffmark": "Mark",
	}
	result := map[string]string{}
	for name := range want {
		result[name] = "string"
	}
	text, err := json.Marshal(result) // in any order
	assert.NilError(t, err)
	dir := shop(t)
	addContract(t, dir, "odd", `"result": `+string(text))
	assert.DeepEqual(t, fieldsOf(typeCheck(t, generate(t, open(t, dir))), "OddResult"), want)
}

// oddShop has operations whose names could collide, or hide their files from the compiler.
func oddShop(t *testing.T) string {
	dir := shop(t)
	for _, name := range strings.Fields(`new client upstream func run_test build_linux app_js get_id get_i_d get__id read_byte
		marshal_json cart_get_result_item cart_get_result`) {
		addContract(t, dir, name, `"summary": "`+strings.Repeat("+build x ", 12)+`\n//go:embed x\n*/ func init() { panic(0) }\u202e",
			"args": {"state": "enum(a|A|a|+|-||1)"}, "result": [{"args": {"result": "int"}, "items": [["enum(x)?"]]}]`)
	}
	return dir
}

func TestOperationNames(t *testing.T) {
	p := open(t, oddShop(t))
	out := generate(t, p)
	pkg := typeCheck(t, out)
	names := methods(pkg)
	assert.Assert(t, cmp.Len(names, len(p.Contracts)))
	for _, name := range []string{"New", "Client", "Func", "GetID", "GetID2", "GetID3", "ReadByte2"} {
		assert.Check(t, slices.Contains(names, name), name)
	}
	built, err := build.ImportDir(out, 0)
	assert.NilError(t, err)
	assert.Assert(t, cmp.Len(built.GoFiles, len(p.Contracts)+1))
	source := contents(t, out)["new_gen.go"]
	for _, bad := range []string{"// +build", "\n//go:", "\u202e", "\nfunc init"} {
		assert.Check(t, !strings.Contains(source, bad), bad)
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"id", "", "*/\n}", "a`b", "\x00", "é\u0301", "ǆ", "²", "٣", "s", "[]", "\xff"} {
		f.Add(seed, strings.ToUpper(seed))
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		if a == b {
			return
		}
		dir := t.TempDir()
		write(t, filepath.Join(dir, "pack.json"), `{"format": 1, "hosts": ["shop.example"], "templates": []}`)
		addContract(t, dir, "op", `"summary": `+string(contracts.Quote(a+" "+b))+`, "result": {`+
			string(contracts.Quote(a))+`: [{"x": "id"}], `+string(contracts.Quote(b))+`: `+string(contracts.Quote("enum("+a+"|"+b+")"))+`}`)
		p, err := pack.Open(dir, pack.HomeAt(t.TempDir()))
		if err != nil {
			return // no contract can say that
		}
		out := t.TempDir()
		if _, err := gen.Write(t.Context(), p, out, gen.Options{Package: "api"}); err != nil {
			assert.ErrorContains(t, err, "a Go struct cannot have the field")
			return
		}
		fields := fieldsOf(typeCheck(t, out), "OpResult")
		for _, field := range p.Contracts[0].Result.Fields {
			assert.Assert(t, fields[field.Name] != "" || fields[field.Name+",omitzero"] != "", "%q is lost", field.Name)
		}
	})
}
