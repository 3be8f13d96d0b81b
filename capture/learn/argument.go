package learn

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// An argument is something of a signature that a placeholder can name.
type argument struct {
	name string // such as cart_id or address.flat
	*contracts.Type
	optional bool // it, or an object around it
}

// argumentsOf lists a signature's arguments, each object before its fields.
func argumentsOf(c *contracts.Contract) []argument {
	var all []argument
	var walk func(t *contracts.Type, prefix string, optional bool)
	walk = func(t *contracts.Type, prefix string, optional bool) {
		for _, f := range t.Fields {
			all = append(all, argument{prefix + f.Name, f.Type, optional || f.Type.Optional})
			walk(f.Type, prefix+f.Name+".", optional || f.Type.Optional)
		}
	}
	walk(cmp.Or(c.Args, &contracts.Type{}), "", false)
	return all
}

func findArgument(args []argument, name string) (argument, bool) {
	if i := slices.IndexFunc(args, func(a argument) bool { return a.name == name }); i >= 0 {
		return args[i], true
	}
	return argument{}, false
}

// takes reports whether the argument could have this value.
func (a argument) takes(v jsontext.Value) bool {
	holder := &contracts.Contract{Args: &contracts.Type{Kind: contracts.TypeObject, Fields: []contracts.Field{{Name: "v", Type: a.Type}}}}
	args := contracts.NewComposite('{')
	args.Add("v", v)
	_, err := holder.CheckArgs(args.Value())
	return err == nil
}

// fits reports whether a leaf could be the argument.
func (a argument) fits(leaf *node) bool {
	v := leaf.value()
	text := fixtures.Text(v)
	switch {
	case leaf.part() == partPath:
		return !a.optional && a.IsScalar() && !strings.Contains(a.name, ".") && text != "" && a.takes(v)
	case text == "":
		return a.optional || a.takes(v)
	case v.Kind() == '"' && jsontext.Value(text).IsValid() && (!a.IsScalar() || a.Kind == contracts.TypeBool):
		return a.takes(jsontext.Value(text))
	case leaf.text && a.Kind == contracts.TypeList && v.Kind() == '"':
		return a.takes(jsontext.Value("[" + string(v) + "]")) // a name that can repeat
	}
	return a.takes(v)
}

// in returns the placeholder that sends the argument in the form that a leaf had.
func (a argument) in(leaf *node) string {
	v := leaf.value()
	number, form := a.Kind == contracts.TypeInt || a.Kind == contracts.TypeNumber, ""
	switch {
	case v.Kind() == '"' && !a.IsScalar() && (!leaf.text || strings.HasPrefix(fixtures.Text(v), "[")) && a.Kind != contracts.TypeRaw:
		form = ":json"
	case leaf.text:
	case v.Kind() == '0' && !number && a.IsScalar():
		form = ":number"
	case v.Kind() == '"' && (number || a.Kind == contracts.TypeBool):
		form = ":string"
	}
	return "{" + a.name + form + "}"
}

// usedBy reports whether the argument, or an object around it, is among some placeholders' names.
func (a argument) usedBy(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == a.name || strings.HasPrefix(a.name, name+".") || strings.HasPrefix(name, a.name+".")
	})
}

// placeholdersOf returns the names that a variant fills in.
func placeholdersOf(v *contracts.Variant) []string {
	_, body := v.Body()
	return placeholdersIn(v.Route.Path + string(slices.Concat(v.Query, v.Headers, body)))
}

// A match is a reason to take a leaf for an argument.
type match struct {
	arg   argument
	leaf  *node
	score float64
	why   string
}

// enough is the least score at which a match is proposed.
const enough = 0.45

// rate says how much speaks for a leaf being an argument.
func (os origins) rate(leaf *node, arg argument) match {
	m := match{arg: arg, leaf: leaf}
	if !arg.fits(leaf) {
		return m
	}
	if leaf.part() != partPath {
		m.score, m.why = alike(arg.name, leaf.at[1:]), "its name is alike"
	}
	if from, link := os.link(leaf, arg); link > 0 && (leaf.part() != partPath || leaf.isParam() || link > 0.5) {
		m.score, m.why = m.score+link*1.5, "it is the same as "+from.String()
	}
	return m
}

// matchArguments returns the argument that each leaf most likely is. Where two
// explanations are as good as each other, it gives neither.
func (os origins) matchArguments(leaves []*node, args []argument) map[*node]match {
	var all []match
	for _, leaf := range leaves {
		if leaf.part() == partPath && fixtures.IsVersion(leaf.name) {
			continue
		}
		for _, arg := range args {
			if m := os.rate(leaf, arg); m.score >= enough {
				all = append(all, m)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b match) int { return cmp.Compare(b.score, a.score) })
	found, taken := map[*node]match{}, map[string]*node{}
	// One value may be sent twice, as an id in both the path and the body.
	repeats := func(a, b *node) bool {
		text := fixtures.Text(a.value())
		return text == fixtures.Text(b.value()) && isDistinctive(text)
	}
	open := func(m match) bool {
		_, matched := found[m.leaf]
		return !matched && (taken[m.arg.name] == nil || repeats(taken[m.arg.name], m.leaf))
	}
	for _, m := range all {
		rival := slices.ContainsFunc(all, func(other match) bool {
			contests := other.leaf == m.leaf && other.arg.name != m.arg.name || other.leaf != m.leaf && other.arg.name == m.arg.name && !repeats(m.leaf, other.leaf)
			return contests && open(other) && other.score > m.score-0.05
		})
		if open(m) && !rival {
			found[m.leaf], taken[m.arg.name] = m, m.leaf
		}
	}
	return found
}
