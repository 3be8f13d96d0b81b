package report

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

// hostile tries to leave its place in every format. Each try holds the word EVIL.
const hostile = `"'></code></style><script>EVIL</script><img src=x onerror=EVIL>]]></failure><EVIL/>&EVIL;` +
	"\n::error::EVIL\r::stop-commands::EVIL %0A::error::EVIL ,line=EVIL ##[error]EVIL ##vso[task.complete]EVIL [[ATTACHMENT|EVIL]]" +
	"\n\n# EVIL ` `` [EVIL](x) @EVIL | {0} \\" +
	"\x1b[2JEVIL \u009b2J \x00 \x7f \u202eEVIL \u2028 \U000e0041 \uffff `"

// hostileReport has that text wherever a service or a pack could put any.
func hostileReport(t *testing.T) *pack.Report {
	r := shop(t, drift...)
	route := fixtures.Route{Method: "GET", Host: hostile, Path: "/" + hostile, Tag: hostile}
	field := fixtures.Path{{Name: hostile}}
	for i, f := range r.Findings {
		if f.Rule == contracts.RouteAdded {
			r.Findings[i].Route, r.Verdict.Added[0].Route = route.String(), route
			continue
		}
		f.Field = field.Field(f.Field).String()
		f.Expected, f.Got, f.Likely, f.Next, f.File = hostile, hostile+"\xff", hostile, hostile, "shop/"+hostile
		if f.Ignored != "" {
			f.Ignored, f.Route = hostile, hostile
		}
		r.Findings[i] = f
	}
	r.Notes["get_profile"] = hostile
	r.Pack.Contract("get_cart").Summary = hostile
	r.Pack.Contract("get_cart").Active().Name = hostile
	r.Expired[0].Reason, r.Expired[0].Field, r.Expired[0].Route = hostile, field, route
	return r
}

func TestHostileText(t *testing.T) {
	r := hostileReport(t)
	out := map[string]string{}
	for _, format := range Formats() {
		text := render(t, format, r, Options{})
		out[format] = text
		assert.Check(t, !passes[format](t, text), format) // and it parses
		assert.Check(t, utf8.ValidString(text) && strings.Contains(text, "EVIL"), format)
		assert.Check(t, !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), format)
		assert.Check(t, !strings.Contains(text, "##[") && !strings.Contains(text, "##vso["), format)
		assert.Check(t, format == "github" || !regexp.MustCompile(`(?m)^\s*::`).MatchString(text), format)
	}

	t.Run("github", func(t *testing.T) {
		lines := strings.Split(strings.TrimSpace(out["github"]), "\n")
		assert.Equal(t, len(lines), len(entries(r, Options{}))+1)
		command := regexp.MustCompile(`^(::(error|warning|notice) file=[^,:]+,line=\d+,title=kalka [A-Z_]+::.+|unseen: \w+)$`)
		for _, line := range lines[:len(lines)-1] {
			assert.Check(t, cmp.Regexp(command, line))
			assert.Check(t, !strings.Contains(line, "%0A::"), line)
		}
	})
	t.Run("html", func(t *testing.T) {
		tags := strings.Fields("html head meta title style body header main footer section h1 h2 h3 p ul li dl dt dd details wbr summary div span a b i br code del")
		for _, n := range elements(t, out["html"], "") {
			assert.Check(t, slices.Contains(tags, n.Data), n.Data)
			for _, attr := range n.Attr {
				assert.Check(t, !strings.Contains(attr.Val, "EVIL"), "%v", attr)
			}
		}
		assert.Check(t, cmp.Contains(out["html"], "&lt;script&gt;EVIL"))
	})
	t.Run("junit", func(t *testing.T) {
		assert.Check(t, !strings.Contains(out["junit"], "<EVIL"))
		for _, body := range regexp.MustCompile(`>[^<]*<`).FindAllString(out["junit"], -1) {
			assert.Check(t, !strings.Contains(body, "[[ATTACHMENT|"))
		}
	})
	t.Run("markdown", func(t *testing.T) {
		for line := range strings.Lines(out["markdown"]) {
			assert.Check(t, !strings.Contains(outsideCode(line), "EVIL"), line)
		}
	})
	t.Run("sarif", func(t *testing.T) {
		for _, result := range parseSARIF(t, out["sarif"]).Results {
			bare := regexp.MustCompile(`\\.|\{\{|\}\}`).ReplaceAllString(result.Message.Text, "")
			assert.Check(t, !strings.ContainsAny(bare, "[]{}"), result.Message.Text)
			assert.Check(t, !strings.ContainsAny(result.Locations[0].Physical.Artifact.URI, ` <>"#`))
		}
	})
	t.Run("json loses nothing", func(t *testing.T) {
		var doc struct {
			Findings contracts.Findings `json:"findings"`
		}
		assert.NilError(t, json.Unmarshal([]byte(out["json"]), &doc))
		assert.Equal(t, doc.Findings[0].Expected, hostile)
	})
}

// outsideCode drops a line's code spans: as CommonMark has it, each runs from
// some backticks to the next run of just as many.
func outsideCode(line string) string {
	runs := regexp.MustCompile("`+").FindAllStringIndex(line, -1)
	for i, open := range runs {
		for _, end := range runs[i+1:] {
			if end[1]-end[0] == open[1]-open[0] {
				return line[:open[0]] + outsideCode(line[end[1]:])
			}
		}
	}
	return line
}

func TestHostileNameInAShape(t *testing.T) {
	text, err := json.Marshal(map[string]string{fixtures.Path{{Name: hostile}}.String(): "string"})
	assert.NilError(t, err)
	r := shop(t, cart)
	assert.NilError(t, json.Unmarshal(text, r.Pack.Contract("get_news").Active().Answer))
	page := render(t, "html", r, Options{})
	assert.Check(t, cmp.Contains(page, "&lt;script&gt;EVIL"))
	assert.Check(t, cmp.Len(elements(t, page, "script"), 0))
	assert.Check(t, !strings.ContainsAny(page, "\x1b\u202e"))
}
