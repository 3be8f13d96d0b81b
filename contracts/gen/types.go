package gen

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// maxTypeName is the length past which a type's name leaves out its parents'.
const maxTypeName = 64

var plainTypes = map[contracts.TypeKind]string{
	contracts.TypeID:       "upstream.ID",
	contracts.TypeInt:      "int64",
	contracts.TypeNumber:   "upstream.Decimal",
	contracts.TypeDecimal:  "upstream.Decimal",
	contracts.TypeString:   "string",
	contracts.TypeUUID:     "string",
	contracts.TypeDate:     "string",
	contracts.TypeDateTime: "string",
	contracts.TypeURL:      "string",
	contracts.TypeBool:     "bool",
	contracts.TypeRaw:      "upstream.Raw",
}

// formatNotes says what a Go string does not.
var formatNotes = map[contracts.TypeKind]string{
	contracts.TypeUUID:     "a UUID",
	contracts.TypeDate:     "a date such as 2026-01-31",
	contracts.TypeDateTime: "a time such as 2026-01-31T09:30:00Z",
	contracts.TypeURL:      "a URL",
}

// A declarer writes the Go types of one operation's arguments, or of its result.
type declarer struct {
	scope scope           // the package's
	root  string          // the name of the outermost type, already claimed
	about string          // what that type is, as the end of a sentence
	shape *fixtures.Shape // that the type was derived from, or nil
	names map[*contracts.Type]string
	decls []string // outermost first
	err   error
}

// A position is where a type stands below the root.
type position struct {
	path   fixtures.Path
	parent string // the name of the struct around it
	word   string // what it adds to that name
}

// declare returns the declarations of a root type and of all that it holds.
func declare(s scope, root, about string, t *contracts.Type, shape *fixtures.Shape) (string, error) {
	d := &declarer{scope: s, root: root, about: about, shape: shape, names: map[*contracts.Type]string{}}
	at := position{parent: root}
	if t.Optional {
		at.word = "Value"
	}
	if expr := d.expr(t, at); expr != root {
		d.decls = slices.Insert(d.decls, 0, comment(root+" is "+about+".")+"type "+root+" = "+expr+"\n")
	}
	return strings.Join(d.decls, "\n"), d.err
}

// expr returns the Go for a type, and declares what that names.
func (d *declarer) expr(t *contracts.Type, at position) string {
	expr := plainTypes[t.Kind]
	switch {
	case t.Same != nil:
		if expr = d.names[t.Same]; at.path[len(at.path)-1].Into == fixtures.IntoField {
			expr = "*" + expr // a struct cannot hold itself
		}
	case t.Kind == contracts.TypeList:
		expr = "[]" + d.expr(t.Elem, at.element(fixtures.IntoItems, "Item"))
	case t.Kind == contracts.TypeMap:
		expr = "map[string]" + d.expr(t.Elem, at.element(fixtures.IntoEntries, "Entry"))
	case t.Kind == contracts.TypeObject:
		expr = d.object(t, at)
	case t.Kind == contracts.TypeEnum:
		expr = d.enum(t, at)
	}
	if t.Optional {
		return "upstream.Optional[" + expr + "]"
	}
	return expr
}

func (at position) element(into fixtures.Into, noun string) position {
	return position{at.path.Then(fixtures.Step{Into: into}), at.parent, elementOf(at.word, noun)}
}

// name claims the name of the type at a place, and returns it with its doc comment.
func (d *declarer) name(at position) (name, doc string) {
	if at.word == "" {
		return d.root, comment(d.root + " is " + d.about + ".")
	}
	if name = at.parent + at.word; len(name) > maxTypeName {
		name = d.root + at.word
	}
	name = d.scope.claim(name)
	return name, comment(fmt.Sprintf("%s is %s in [%s].", name, cmp.Or(at.path.String(), "the value"), d.root))
}

func (d *declarer) object(t *contracts.Type, at position) string {
	name, doc := d.name(at)
	d.names[t] = name
	if len(t.Fields) == 0 {
		d.decls = append(d.decls, doc+"type "+name+" struct{}\n")
		return name
	}
	slot := len(d.decls)
	d.decls = append(d.decls, "")

	names := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		names[i] = f.Name
	}
	ids := newScope().claimAll(names, exported)
	cases := casesAt(d.shape.At(at.path))
	var b strings.Builder
	fmt.Fprintf(&b, "%stype %s struct {\n", doc, name)
	for _, f := range t.Fields {
		below := position{at.path.Field(f.Name), name, ids[f.Name]}
		fmt.Fprintf(&b, "%s %s %s", ids[f.Name], d.expr(f.Type, below), d.tag(f, below))
		notes := slices.DeleteFunc([]string{formatNotes[f.Type.Kind], cases.note(f.Name)}, func(note string) bool { return note == "" })
		if len(notes) > 0 {
			b.WriteString(" // " + strings.Join(notes, "; "))
		}
		b.WriteString("\n")
	}
	d.decls[slot] = b.String() + "}\n" + d.tagConstants(name, ids, cases)
	return name
}

// tag returns a field's struct tag. A JSON tag has no way to spell some names,
// which only a type written by hand can have.
func (d *declarer) tag(f contracts.Field, at position) string {
	name := f.Name
	if d.err == nil && (name == "" || strings.ContainsAny(name, ",\\'\"`")) {
		d.err = fmt.Errorf("a Go struct cannot have the field %q: give it a name that is not empty and has no comma, "+
			"backslash or quote, and keep the service's name in the variant's template or bind", at.path.String())
	}
	if f.Type.Optional {
		name += ",omitzero"
	} else if name == "-" {
		name += ",case:strict" // a dash alone would leave the field out
	}
	return "`json:" + strconv.Quote(name) + "`"
}

func (d *declarer) enum(t *contracts.Type, at position) string {
	name, doc := d.name(at)
	ids := d.scope.claimAll(t.Members, func(member string) string { return name + memberWord(member) })
	var b strings.Builder
	fmt.Fprintf(&b, "%stype %s string\n\n%sconst (\n", doc, name, comment("The values of ["+name+"]."))
	for i, member := range t.Members {
		if !slices.Contains(t.Members[:i], member) {
			fmt.Fprintf(&b, "%s %s = %s\n", ids[member], name, strconv.Quote(member))
		}
	}
	d.decls = append(d.decls, b.String()+")\n")
	return name
}
