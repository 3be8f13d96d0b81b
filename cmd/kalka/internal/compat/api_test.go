package compat

import (
	"go/types"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
	"gotest.tools/v3/assert"
)

const (
	module     = "github.com/kalka-mcp/kalka"
	repository = "../../../.."
)

// corrected lists the constants whose released value was wrong. These sample invoices
// had wrong check digits, so a program that pays them works only with the new values.
var corrected = []string{"./server/tbank/standin.Invoice", "./server/tbank/standin.UtilityInvoice"}

func TestTheGoAPIHasOnlyGrown(t *testing.T) {
	before, now := importable(load(t, checkOut(t))), importable(load(t, repository))
	assert.Assert(t, len(before.Packages) > 40)
	for _, change := range apidiff.ModuleChanges(before, now).Changes {
		name, _, revalued := strings.Cut(change.Message, ": value changed from ")
		assert.Check(t, change.Compatible || revalued && slices.Contains(corrected, name), "since %s: %s", Released, change.Message)
	}
	keys := jsonKeys(now)
	for field, key := range jsonKeys(before) {
		assert.Check(t, keys[field] == key, "since %s: %s had the JSON key %q, and has %q", Released, field, key, keys[field])
	}
}

// checkOut returns a folder with the released source.
func checkOut(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	archive := exec.Command("git", "-C", repository, "archive", "--output", dir+"/source.tar", Released)
	if out, err := archive.CombinedOutput(); err != nil {
		const reason = "it needs a clone with the commit " + Released + "; in a shallow one, run git fetch --unshallow"
		assert.Assert(t, os.Getenv("KALKA_TEST_ALL") != "1", "%s: %s", reason, out)
		t.Skip(reason)
	}
	out, err := exec.Command("tar", "-C", dir, "-xf", dir+"/source.tar").CombinedOutput()
	assert.NilError(t, err, "%s", out)
	return dir
}

// importable returns the packages that another module can import.
func importable(all []*packages.Package) *apidiff.Module {
	m := &apidiff.Module{Path: module}
	for _, p := range all {
		if p.Name != "main" && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			m.Packages = append(m.Packages, p.Types)
		}
	}
	return m
}

// jsonKeys returns the key of each tagged field of an exported struct. apidiff does not compare tags.
func jsonKeys(m *apidiff.Module) map[string]string {
	keys := map[string]string{}
	for _, p := range m.Packages {
		for _, name := range p.Scope().Names() {
			object, isType := p.Scope().Lookup(name).(*types.TypeName)
			if !isType || !object.Exported() {
				continue
			}
			fields, isStruct := object.Type().Underlying().(*types.Struct)
			for i := 0; isStruct && i < fields.NumFields(); i++ {
				if key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); key != "" && key != "-" {
					keys[p.Path()+"."+name+"."+fields.Field(i).Name()] = key
				}
			}
		}
	}
	return keys
}
