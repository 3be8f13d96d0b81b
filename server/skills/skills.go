// Package skills holds the guides that teach an agent to use the built-in
// services. They are embedded once, and reach an agent as MCP prompts, through
// the tool flows, as the skills of a Claude Code plugin, or by [Install].
package skills

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/kalka-mcp/kalka/server"
)

//go:embed library
var library embed.FS

const fileName = "SKILL.md"

// A Skill is one guide.
type Skill struct {
	Name string
	// Description says when to use it, with example requests.
	Description string
	Body        string

	file []byte
}

// All returns every skill, sorted by name.
func All() []Skill {
	names, _ := fs.Glob(library, path.Join("library", "*", fileName)) // the pattern is sound
	all := make([]Skill, len(names))
	for i, name := range names {
		file, _ := library.ReadFile(name) // it is embedded
		head, body, _ := strings.Cut(strings.TrimPrefix(string(file), "---\n"), "\n---\n")
		_, description, _ := strings.Cut(head, "description: ")
		all[i] = Skill{path.Base(path.Dir(name)), description, strings.TrimSpace(body), file}
	}
	return all
}

// Of returns the skills of one service: the one of its name, and those whose names start with it.
func Of(service string) []Skill {
	var own []Skill
	for _, s := range All() {
		if s.Name == service || strings.HasPrefix(s.Name, service+"-") {
			own = append(own, s)
		}
	}
	return own
}

// Prompts returns the skills of one service as MCP prompts.
func Prompts(service string) []server.Prompt {
	var prompts []server.Prompt
	for _, s := range Of(service) {
		prompts = append(prompts, server.Prompt{Name: s.Name, Description: s.Description, Text: s.Body})
	}
	return prompts
}
