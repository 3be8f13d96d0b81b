package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/skills"
)

var (
	codeSpan  = regexp.MustCompile("`([^`]+)`")
	skillName = regexp.MustCompile(`\btbank-[a-z-]+`)
)

// In a skill, whatever stands in backticks is a call, tool(argument, ...), or an
// argument of a tool that the same skill calls.
func TestEveryToolAndArgumentThatASkillNamesExists(t *testing.T) {
	t.Parallel()
	for service, count := range map[string]int{"tbank": 11, "pyaterochka": 1} {
		flag := "--demo" // where payments are on, and so their tools are listed
		if service == "pyaterochka" {
			unused := httptest.NewServer(http.NotFoundHandler()) // its demo would first take every walk
			t.Cleanup(unused.Close)
			flag = "--upstream=" + unused.URL
		}
		client := newUser(t).serve(servertest.Options{}, service, flag)
		arguments := map[string][]string{}
		for _, tool := range client.Tools() {
			arguments[tool.Name] = []string{}
			for name := range fixtures.Members(fixtures.Path{{Name: "properties"}}.First(tool.InputSchema)) {
				arguments[tool.Name] = append(arguments[tool.Name], name)
			}
		}
		own := skills.Of(service)
		assert.Equal(t, len(own), count)
		for _, s := range own {
			assert.Check(t, strings.Contains(s.Description, "«"), "%s has no example request", s.Name)
			var known, bare []string
			for _, span := range codeSpan.FindAllStringSubmatch(s.Body, -1) {
				tool, list, isCall := strings.Cut(strings.TrimSuffix(span[1], ")"), "(")
				if !isCall {
					bare = append(bare, tool)
					continue
				}
				assert.Check(t, arguments[tool] != nil, "%s: there is no tool %s", s.Name, tool)
				known = append(known, arguments[tool]...)
				for name := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
					assert.Check(t, slices.Contains(arguments[tool], name), "%s: %s takes no %s", s.Name, tool, name)
				}
			}
			for _, name := range bare {
				assert.Check(t, slices.Contains(known, name), "%s: none of its tools takes %s", s.Name, name)
			}
			for _, name := range skillName.FindAllString(s.Body, -1) {
				assert.Check(t, slices.ContainsFunc(own, func(other skills.Skill) bool { return other.Name == name }), "%s: there is no skill %s", s.Name, name)
			}

			prompt, err := client.Session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: s.Name})
			assert.NilError(t, err)
			assert.Equal(t, prompt.Messages[0].Content.(*mcp.TextContent).Text, s.Body)
			if service == "tbank" {
				assert.Equal(t, client.OK("flows", `{"topic":"`+s.Name+`"}`).Get("skill"), s.Body)
			}
		}
	}
}

func TestSkillsInstallWhereThePluginHasThem(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = []string{"HOME=" + u.dir}
	assert.Equal(t, strings.Count(u.ok("skills", "install").stdout, "installed"), 12)
	assert.Equal(t, strings.Count(u.ok("skills", "install", "--target", ".claude/skills").stdout, "unchanged"), 12)

	var plugin struct {
		Skills string `json:"skills"`
	}
	manifest, err := os.ReadFile(filepath.Join(repository, ".claude-plugin", "plugin.json"))
	assert.NilError(t, err)
	assert.NilError(t, json.Unmarshal(manifest, &plugin))
	installed, shipped := filesIn(t, filepath.Join(u.dir, ".claude", "skills")), filesIn(t, filepath.Join(repository, plugin.Skills))
	assert.Equal(t, len(shipped), 12)
	for name, content := range shipped {
		assert.Equal(t, installed[name], content, name)
	}
}
