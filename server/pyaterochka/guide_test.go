package pyaterochka

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/golden"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
)

func evidenceTable(p *pack.Pack, head, unknown string) string {
	table := "<!-- evidence -->\n" + head + "\n|---|---|---|---|---|---|\n"
	for _, c := range p.Contracts {
		root, _ := c.Uses(c.Active())
		var unbound []string
		for _, u := range root.All() {
			if u.Unbound {
				unbound = append(unbound, u.Field.String())
			}
		}
		first := []string{"`" + c.Operation + "`", string(c.Effect), strings.Join(unbound, ", ")}
		for _, v := range c.Variants {
			route, request, answer := unknown, "", ""
			if v.Known() {
				route = "`" + strings.Replace(v.Route.String(), "5d.5ka.ru/api", "", 1) + "`"
				request, answer = string(v.Evidence.Request), string(v.Evidence.Answer)
			}
			table += fmt.Sprintf("| %s | %s | %s | %s | %s | %s |\n", first[0], first[1], route, request, answer, first[2])
			first = make([]string, len(first))
		}
	}
	return table + "<!-- end -->"
}

// TestGuides checks the guides against the pack and the tools. -update rewrites their evidence tables.
func TestGuides(t *testing.T) {
	r := newRig(t, standin.Options{})
	for name, words := range map[string][2]string{
		"../../docs/pyaterochka.md":    {"| Operation | Effect | Route | Request | Answer | Fields to be taught |", "unknown"},
		"../../docs/pyaterochka.ru.md": {"| Операция | Действие | Маршрут | Запрос | Ответ | Неизвестные поля |", "неизвестен"},
	} {
		guide, err := os.ReadFile(name)
		assert.NilError(t, err)
		want := regexp.MustCompile(`(?s)<!-- evidence -->.*<!-- end -->`).ReplaceAllLiteral(guide, []byte(evidenceTable(r.pack, words[0], words[1])))
		if golden.FlagUpdate() {
			assert.NilError(t, os.WriteFile(name, want, 0o600))
			guide = want
		}
		assert.Check(t, is.Equal(string(guide), string(want)), "run: go test ./server/pyaterochka -run Guides -update")

		mentioned := append(r.Names(), "<!-- evidence -->")
		for key, s := range r.pack.Manifest.Settings {
			if !s.Tool {
				mentioned = append(mentioned, key)
			}
		}
		for _, w := range r.pack.Manifest.Walks {
			mentioned = append(mentioned, "--walk "+w.Name)
		}
		for _, text := range mentioned {
			assert.Check(t, strings.Contains(string(guide), text), "%s does not mention %s", name, text)
		}
	}
}
