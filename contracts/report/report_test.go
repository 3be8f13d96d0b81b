package report

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/net/html"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/golden"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestGolden(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	assert.NilError(t, err)
	r := shop(t, drift...)
	style := regexp.MustCompile(`(?s)<style>.*</style>|sha256-[^']*`)
	for _, format := range Formats() {
		golden.Assert(t, style.ReplaceAllString(render(t, format, r, Options{}), "…"), filepath.Join(testdata, "drift."+format))
	}
}

// passes reads a report of each format the way its consumer does.
var passes = map[string]func(*testing.T, string) bool{
	"text":     func(_ *testing.T, out string) bool { return strings.Contains("\n"+out, "\nOK: ") },
	"markdown": func(_ *testing.T, out string) bool { return strings.Contains(out, "\n**OK: ") },
	"github":   func(_ *testing.T, out string) bool { return !strings.Contains("\n"+out, "\n::error ") },
	"html": func(t *testing.T, out string) bool {
		return elements(t, out, "h1")[0].FirstChild.Data == "OK"
	},
	"json": func(t *testing.T, out string) bool {
		var doc struct {
			OK bool `json:"ok"`
		}
		assert.NilError(t, json.Unmarshal([]byte(out), &doc))
		return doc.OK
	},
	"junit": func(t *testing.T, out string) bool {
		var doc junitSuites
		assert.NilError(t, xml.Unmarshal([]byte(out), &doc))
		counted := junitCounts{
			strings.Count(out, "<testcase "), strings.Count(out, "<failure "), strings.Count(out, "<error "), strings.Count(out, "<skipped "),
		}
		assert.Equal(t, doc.junitCounts, counted)
		assert.Equal(t, doc.Suite.junitCounts, counted)
		return doc.Failures+doc.Errors == 0
	},
	"sarif": func(t *testing.T, out string) bool {
		run := parseSARIF(t, out)
		return run.Invocations[0].Successful && !slices.ContainsFunc(run.Results, func(r sarifResult) bool { return r.Level == "error" })
	},
}

func parseSARIF(t *testing.T, out string) sarifRun {
	t.Helper()
	var doc sarifLog
	assert.NilError(t, json.Unmarshal([]byte(out), &doc, json.RejectUnknownMembers(true)))
	assert.Equal(t, doc.Version, "2.1.0")
	run, prints := doc.Runs[0], map[string]bool{}
	for _, result := range run.Results {
		assert.Equal(t, run.Tool.Driver.Rules[result.RuleIndex].ID, result.Rule)
		assert.Assert(t, result.Locations[0].Physical.Artifact.URI != "" && result.Locations[0].Physical.Region.Line > 0)
		assert.Assert(t, cmp.Len(result.Suppressions, 0), "GitHub would open an alert for it")
		prints[result.Fingerprints["kalkaFinding/v1"]] = true
		prints[result.Fingerprints["primaryLocationLineHash"]] = true
	}
	assert.Equal(t, len(prints), 2*len(run.Results))
	for i, rule := range contracts.Rules() {
		assert.Equal(t, run.Tool.Driver.Rules[i].ID, rule.ID)
	}
	return run
}

// elements returns those of a page that have a tag, or all for "".
func elements(t *testing.T, page, tag string) (found []*html.Node) {
	t.Helper()
	doc, err := html.Parse(strings.NewReader(page))
	assert.NilError(t, err)
	for n := range doc.Descendants() {
		if n.Type == html.ElementNode && (tag == "" || n.Data == tag) {
			found = append(found, n)
		}
	}
	return found
}

func TestEveryFormatAgreesWithJudge(t *testing.T) {
	all := Options{Strict: true, RequireAll: true}
	for name, c := range map[string]struct {
		traffic []hartest.Entry
		options Options
		want    Result
	}{
		"sound":              {[]hartest.Entry{cart, news, profile, addItem, logout}, all, Passed},
		"breaking":           {drift, Options{}, Failed},
		"warning":            {[]hartest.Entry{shortNews}, Options{}, Passed},
		"warning and strict": {[]hartest.Entry{shortNews}, Options{Strict: true}, Failed},
		"unseen and strict":  {[]hartest.Entry{cart}, Options{Strict: true}, Passed},
		"unseen, required":   {[]hartest.Entry{cart}, Options{RequireAll: true}, Failed},
		"ignored and strict": {[]hartest.Entry{{URL: cart.URL, Answer: strings.Replace(cart.Answer, `"coupon":"a",`, "", 1)}}, Options{Strict: true}, Passed},
		"no traffic":         {nil, Options{}, NothingChecked},
		"other routes":       {[]hartest.Entry{get("shop.example/offers", `{}`)}, all, NothingChecked},
	} {
		t.Run(name, func(t *testing.T) {
			r := shop(t, c.traffic...)
			assert.Equal(t, Judge(r, c.options), c.want)
			for _, format := range Formats() {
				out := render(t, format, r, c.options)
				assert.Equal(t, passes[format](t, out), c.want == Passed, "%s:\n%s", format, out)
				assert.Check(t, strings.Contains(out, "2020-01-31") && strings.Contains(out, "being migrated"), "%s lacks the expired ignore", format)
			}
		})
	}
}

func TestPackWithoutContractsDoesNotPass(t *testing.T) {
	p, err := pack.OpenOrNew(filepath.Join(t.TempDir(), "new"), pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	for _, format := range Formats() {
		assert.Check(t, !passes[format](t, render(t, format, p.ReportOn(t.Context(), &contracts.Verdict{}), Options{})), format)
	}
}

func TestAnnotationsStartAtTheCheckout(t *testing.T) {
	r := shop(t, drift...)
	dir, err := os.Getwd()
	assert.NilError(t, err)
	t.Setenv("GITHUB_WORKSPACE", filepath.Dir(dir))
	assert.Check(t, cmp.Contains(render(t, "github", r, Options{}), "::error file="+filepath.Base(dir)+"/shop/contracts/get_cart.json,line="))

	t.Setenv("GITHUB_WORKSPACE", t.TempDir())
	assert.Check(t, !strings.Contains(render(t, "github", r, Options{}), "file="))
	assert.Check(t, cmp.Contains(render(t, "sarif", r, Options{}), `"uri": "file:///`))

	uri := func() string {
		return parseSARIF(t, render(t, "sarif", r, Options{})).Results[0].Locations[0].Physical.Artifact.URI
	}
	t.Setenv("GITHUB_WORKFLOW_REF", "owner/repo/.github/workflows/check.yml@refs/heads/main")
	assert.Equal(t, uri(), ".github/workflows/check.yml")

	t.Setenv("GITHUB_WORKSPACE", "")
	assert.NilError(t, os.Mkdir(filepath.Join(dir, "..", ".git"), 0o700))
	assert.Equal(t, uri(), filepath.Base(dir)+"/shop/contracts/get_cart.json")
}

func TestBuiltinPack(t *testing.T) {
	p, err := pack.Open("pyaterochka", pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	r, err := p.VerifyOwn(t.Context())
	assert.NilError(t, err)
	o := Options{RequireAll: true}
	for _, format := range Formats() {
		out := render(t, format, r, o)
		assert.Equal(t, passes[format](t, out), Judge(r, o) == Passed, format)
		assert.Check(t, format == "json" || strings.Contains(out, "No new traffic was compared"), format)
		assert.Check(t, !strings.Contains(out, "file="), "%s points at a file that is not on disk", format)
	}
}

func TestPolicyAllowsOnlyThePagesOwnStyle(t *testing.T) {
	page := render(t, "html", shop(t, drift...), Options{})
	hash := sha256.Sum256([]byte(elements(t, page, "style")[0].FirstChild.Data))
	assert.DeepEqual(t, elements(t, page, "meta")[1].Attr, []html.Attribute{
		{Key: "http-equiv", Val: "Content-Security-Policy"},
		{Key: "content", Val: "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'; base-uri 'none'; form-action 'none'"},
	})
	for _, link := range elements(t, page, "a") {
		assert.Check(t, cmp.Contains(page, `id="`+strings.TrimPrefix(link.Attr[0].Val, "#")+`"`))
	}
}

func TestLongMarkdownListIsCut(t *testing.T) {
	r := shop(t, cart)
	r.Findings = nil
	for i := range maxItems + 7 {
		r.Findings = append(r.Findings, contracts.Finding{Rule: contracts.RouteAdded, Severity: contracts.Info, Route: fmt.Sprint("GET a/b", i)})
	}
	out := render(t, "markdown", r, Options{})
	assert.Equal(t, strings.Count(out, "ROUTE_ADDED"), maxItems)
	assert.Check(t, cmp.Contains(out, "and 7 more"))
}

func TestUnknownFormat(t *testing.T) {
	_, err := Format("pdf")
	assert.Error(t, err, `"pdf" is not a format: use one of github, html, json, junit, markdown, sarif, text`)
}
