package gen

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
)

// objectCases are the cases of one struct, which has the fields of them all.
type objectCases struct {
	field  string // the tag's
	values []string
	shapes []*fixtures.Shape
}

// casesAt returns the cases that one field tells apart in the objects at s, if any.
func casesAt(s *fixtures.Shape) objectCases {
	var cases objectCases
	for _, tag := range s.Tags() {
		if tag.Sure() && (cases.field == "" || cases.field == tag.Field) {
			cases.field = tag.Field
			cases.values, cases.shapes = append(cases.values, tag.Value), append(cases.shapes, s.Case(tag))
		}
	}
	return cases
}

// note says which cases have a field, unless all or none do.
func (c objectCases) note(field string) string {
	var having []string
	for i, shape := range c.shapes {
		if shape.Field(field) != nil {
			having = append(having, strconv.Quote(c.values[i]))
		}
	}
	if len(having) == 0 || len(having) == len(c.values) {
		return ""
	}
	return fmt.Sprintf("when %s is %s", c.field, strings.Join(having, " or "))
}

// tagConstants declares the known values of a struct's tag. They have no type, so
// that the field stays a string, which a case that is new also fits.
func (d *declarer) tagConstants(structName string, ids map[string]string, c objectCases) string {
	id := ids[c.field]
	if id == "" || len(c.values) == 0 {
		return ""
	}
	names := d.scope.claimAll(c.values, func(value string) string { return structName + id + memberWord(value) })
	var b strings.Builder
	fmt.Fprintf(&b, "\n%sconst (\n", comment(fmt.Sprintf("The known values of [%s.%s]. The service may add others.", structName, id)))
	for _, value := range c.values {
		fmt.Fprintf(&b, "%s = %s\n", names[value], strconv.Quote(value))
	}
	return b.String() + ")\n"
}
