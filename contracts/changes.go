package contracts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
)

// Changes lists, a line each, how after differs from before in anything but
// counts of samples: "+ answer brand: string", "~ args body.qty: int -> number".
func Changes(before, after *Contract) []string {
	was, now := before.outline(), after.outline()
	all := maps.Clone(was)
	maps.Copy(all, now)
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(all)) {
		a, had := was[key]
		switch b, has := now[key]; {
		case !had:
			lines = append(lines, fmt.Sprintf("+ %s: %s", key, b))
		case !has:
			lines = append(lines, fmt.Sprintf("- %s: %s", key, a))
		case a != b:
			lines = append(lines, fmt.Sprintf("~ %s: %s -> %s", key, a, b))
		}
	}
	return lines
}

// outline flattens a contract into named facts.
func (c *Contract) outline() map[string]string {
	facts := map[string]string{}
	set := func(key, value string) {
		if value != "" {
			facts[key] = value
		}
	}
	set("effect", string(c.Effect))
	set("needs", strings.Join(c.Needs, ", "))
	if c.Args != nil {
		c.Args.outline(nil, func(p fixtures.Path, text string) { set("args "+p.String(), text) })
	}
	for _, v := range c.Variants {
		prefix := ""
		if len(c.Variants) > 1 {
			prefix = v.Name + " "
		}
		if v.Known() {
			set(prefix+"route", v.Route.String())
		}
		if kind, _ := v.Body(); kind != fixtures.NoBody {
			set(prefix+"body", string(kind))
		}
		set(prefix+"returns", string(v.Returns))
		set(prefix+"lacks", strings.Join(v.Lacks, ", "))
		for part, template := range map[string]jsontext.Value{"query": v.Query, "headers": v.Headers, "json": v.JSON, "form": v.Form} {
			if compact := template.Clone(); compact.Compact() == nil && !v.FollowsTraffic() {
				set(prefix+part, string(compact))
			}
		}
		if v.Absent {
			set(prefix+"absent", "from this account")
		}
		set(prefix+"session", strings.Join(v.Session, ", "))
		set(prefix+"errors", strings.Trim(fmt.Sprint(v.Errors), "[]"))
		set(prefix+"evidence", fmt.Sprintf("request %s, answer %s", v.Evidence.Request, v.Evidence.Answer))
		for field, source := range v.Bind {
			if facts[prefix+"bind "+field] = "nothing"; source != nil {
				set(prefix+"bind "+field, source.String())
			}
		}
		for p, s := range v.Answer.All() {
			text := s.Describe()
			if s.Absent() > 0 {
				text += ", optional"
			}
			set(prefix+"answer "+p.String(), text)
			var tags []string
			for _, tag := range s.Tags() {
				if tag != (fixtures.Tag{}) && s.Object() == s && c.Result == nil {
					tags = append(tags, tag.String())
				}
			}
			set(prefix+"cases of "+p.String(), strings.Join(tags, ", "))
		}
		if len(v.Shapes) > 1 {
			set(prefix+"shapes", fmt.Sprint(len(v.Shapes), " side by side"))
		}
		if v.OmitsEmpty {
			set(prefix+"empty lists", "may be left out")
		}
	}
	return facts
}

func (t *Type) outline(at fixtures.Path, fact func(fixtures.Path, string)) {
	for _, child := range childrenOf(t) {
		text := child.t.word()
		if child.t.Optional {
			text += "?"
		}
		fact(at.Then(child.step), text)
		child.t.outline(at.Then(child.step), fact)
	}
}
