package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har/hartest"
)

var anyParam = regexp.MustCompile(`\{\w+\}`)

// importJSON imports files into a pack, and returns the summary with each parameter as {}.
func (u *user) importJSON(ref string, files ...string) pack.Summary {
	u.t.Helper()
	var s pack.Summary
	assert.NilError(u.t, json.Unmarshal([]byte(u.ok(append([]string{"import-har", "--json", "--pack", ref}, files...)...).stdout), &s))
	for i := range s.Routes {
		s.Routes[i] = anyParam.ReplaceAllString(s.Routes[i], "{}")
	}
	slices.Sort(s.Routes)
	return s
}

// verifyJSON runs verify, which must end with the given status, and returns its findings.
func (u *user) verifyJSON(status int, ref string, args ...string) contracts.Findings {
	u.t.Helper()
	var report struct {
		Findings contracts.Findings `json:"findings"`
	}
	r := u.exits(status, append([]string{"contracts", "verify", "--format", "json", "--pack", ref}, args...)...)
	assert.NilError(u.t, json.Unmarshal([]byte(r.stdout), &report))
	return report.Findings
}

func briefly(findings contracts.Findings) []string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprint(f.Operation, " ", f.Rule, " ", f.Field))
	}
	return lines
}

func TestRealHARsImportAndVerifyAgainstThemselves(t *testing.T) {
	skipIfShort(t, "it starts kalka for each file of the corpus")
	t.Parallel()
	table, err := os.ReadFile(hartest.Corpus(t, "har", "expected.tsv"))
	assert.NilError(t, err)
	decodedToo := map[string]int{"browsermob-brotli-not-decoded.har": 1, "firefox146-xssi-data-url.har": 1}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		row := strings.Fields(line)
		t.Run(row[0], func(t *testing.T) {
			u, file := newUser(t), hartest.Corpus(t, "har", row[0])
			s := u.importJSON("p", file)
			accounted := s.Imported
			for _, n := range s.Skipped {
				accounted += n
			}
			assert.DeepEqual(t, []string{strconv.Itoa(s.Entries), strconv.Itoa(s.Entries - s.Skipped["not_http"]), strconv.Itoa(s.JSONResponses - decodedToo[row[0]])}, row[1:])
			assert.Equal(t, accounted, s.Entries)
			if s.JSONResponses > 0 {
				u.ok("contracts", "accept", "--pack", "p")
				assert.Equal(t, len(u.verifyJSON(0, "p", "--har", file, "--strict")), 0)
			}
		})
	}
}

func TestSmallCases(t *testing.T) {
	t.Parallel()
	planted := regexp.MustCompile(`(?i)canary|7357|eyJ`)
	for name, tc := range map[string]struct {
		routes int
		holds  []string // in the pack's files
		after  int      // the status of verifying the second file of a pair
	}{
		"bom":                    {2, []string{`"ok": "boolean 1"`, `"name": "string 1"`}, 0},
		"entry-without-response": {1, []string{`"items[].sku"`}, 0},
		"form-params-only":       {1, []string{`"login"`, `auth:pin`, `"role[]": "string 2"`}, 0},
		"json-inside-form":       {1, []string{`client:secret`, `"payload(json).card.number"`}, 0},
		"tokens-in-response":     {2, []string{`"access_token": "string 1"`, `"expires_in": "integer 1"`}, 0},
		"redirect-location":      {3, []string{`"302": 1`}, 0},
		"secrets-in-url":         {6, []string{`"limit"`, `/hooks/{hook_id}/events`, `/people/{`, `/phones/{phone_id}/verify`, `/confirm/{`}, 0},
		"path-ids":               {4, []string{`/orders/{`, `/files/{`, `/drafts/{`, `/v2/oauth2/sha256`}, 0},
		"sibling-paths":          {7, []string{`/articles/{article_id}/votes`, `/api/v1/regions`}, 0},
		"graphql-operations":     {2, []string{`graphql#Basket`, `graphql#SignIn`}, 0},
		"already-decompressed":   {2, []string{`"eur": "number 1"`, `"zones[]"`}, 0},
		"data-as-keys.before":    {1, []string{`"byId{}.role"`, `"byUuid{}.on"`, `"byEmail{}.seats"`}, 0},
		"empty-array.before":     {1, []string{`"alerts[].level"`}, 0},
		"body-not-saved.before":  {2, []string{`"plans[].tier"`}, int(exitNothingChecked)},
		"mixed-array-items.before": {1, []string{
			`"[].note": "string 1, null 1"`, `"[].price": "integer 1, number 1"`, `"[].badge": "string 1, absent 1"`, `"[].parts[].code": "string 1"`,
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			u, file := newUser(t), hartest.Corpus(t, "cases", name+".har")
			said := u.ok("import-har", file, "--pack", "p").output() + u.ok("contracts", "accept", "--pack", "p").output()
			assert.Equal(t, len(u.importJSON("p", file).Routes), tc.routes)
			stored := fmt.Sprint(filesIn(t, filepath.Join(u.dir, "p")))
			for _, want := range tc.holds {
				assert.Assert(t, strings.Contains(stored, want), "no %s in %s", want, stored)
			}
			if after := strings.Replace(file, ".before.", ".after.", 1); after != file {
				assert.Equal(t, len(u.verifyJSON(tc.after, "p", "--har", after)), 0)
				said += u.ok("import-har", after, "--pack", "p").output()
				u.verifyJSON(0, "p", "--strict")
			}
			assert.Assert(t, !planted.MatchString(said), said)
			assertNoneOnDisk(t, filepath.Dir(u.dir), planted)
		})
	}
}

func TestAnImaginaryShop(t *testing.T) {
	skipIfShort(t, "it reads 36 MB")
	t.Parallel()
	u := newUser(t)
	generate := func(name string, seed uint64, drift bool) string {
		var data bytes.Buffer
		assert.NilError(t, hartest.Write(&data, hartest.Options{Bytes: 12e6, Seed: seed, Drift: drift}))
		return u.write(name, data.Bytes())
	}
	var want []string
	for _, route := range hartest.Routes() {
		want = append(want, anyParam.ReplaceAllString(strings.Replace(route, " ", " shop.example", 1), "{}"))
	}
	slices.Sort(want)
	assert.DeepEqual(t, u.importJSON("p", generate("one.har", 1, false)).Routes, want)
	u.ok("contracts", "accept", "--pack", "p")
	u.verifyJSON(0, "p", "--har", generate("other.har", 2, false))
	assert.DeepEqual(t, briefly(u.verifyJSON(1, "p", "--har", generate("drift.har", 1, true))), []string{
		"get_me FIELD_NOW_NULLABLE email", "get_order FIELD_TYPE_CHANGED total.amount", "get_product FIELD_REMOVED brand",
	})
	for _, dir := range []string{filepath.Join(u.dir, "p"), u.home} {
		assertNoneOnDisk(t, dir, regexp.MustCompile("PLANTED"))
	}
}

func TestRealCatalogues(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	wrap := func(name string, answer []byte) string {
		return u.har(name, hartest.Entry{URL: "https://shop.example/products", Answer: string(answer)})
	}
	read := func(pair, side string) []byte {
		data, err := os.ReadFile(hartest.Corpus(t, "pyaterochka", "drift", pair, side+".json"))
		assert.NilError(t, err)
		return data
	}
	for _, pair := range []string{"search", "products_list"} {
		for from, to := range map[string]string{"before": "after", "after": "before"} {
			u.ok("import-har", wrap("a.har", read(pair, from)), "--pack", pair+from)
			u.ok("contracts", "accept", "--pack", pair+from)
			u.verifyJSON(0, pair+from, "--har", wrap("b.har", read(pair, to)))
		}
	}
	for rule, value := range map[string]jsontext.Value{"FIELD_REMOVED": nil, "FIELD_TYPE_CHANGED": []byte("1"), "FIELD_NOW_NULLABLE": []byte("null")} {
		var page struct {
			Products []map[string]jsontext.Value `json:"products"`
			Rest     jsontext.Value              `json:",embed"` //nolint:staticcheck // the linter does not know this option of the json package
		}
		assert.NilError(t, json.Unmarshal(read("products_list", "after"), &page))
		for _, product := range page.Products {
			if product["uom"] = value; value == nil {
				delete(product, "uom")
			}
		}
		changed, err := json.Marshal(page)
		assert.NilError(t, err)
		found := u.verifyJSON(1, "products_listbefore", "--har", wrap("b.har", changed))
		assert.DeepEqual(t, briefly(found.Only(contracts.Breaking)), []string{"get_products " + rule + " products[].uom"})
	}
}
