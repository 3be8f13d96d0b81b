package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Drift is one way in which an operation's answers depart from its contract.
type Drift struct {
	Operation string
	Change    Change
	// Field is a path in the answer, inside its envelope, or a field of the
	// declared result. Gone and HTML have none.
	Field fixtures.Path
	// To is the field's new name, for Rename.
	To string
}

// A Change is a kind of drift.
type Change string

// The changes.
const (
	Remove Change = "remove" // the field is left out
	Retype Change = "retype" // the field has a JSON type that it never had
	Null   Change = "null"   // the field is null
	Rename Change = "rename" // the field has another name
	Gone   Change = "gone"   // the route answers 410, or 405 where a stale id would explain that
	HTML   Change = "html"   // the route answers with a web page
)

var errDriftForm = errors.New("write OPERATION:remove:FIELD, OPERATION:retype:FIELD, OPERATION:null:FIELD, " +
	"OPERATION:rename:FIELD=NAME, OPERATION:gone or OPERATION:html")

// ParseDrift reads the form that [Drift.String] writes:
//
//	get_cart:remove:total
//	get_cart:retype:items[].qty
//	get_cart:null:total
//	get_cart:rename:total=sum
//	get_cart:gone
//	get_cart:html
func ParseDrift(text string) (Drift, error) {
	operation, rest, _ := strings.Cut(text, ":")
	change, field, hasField := strings.Cut(rest, ":")
	d := Drift{Operation: operation, Change: Change(change)}
	if i := strings.LastIndexByte(field, '='); i >= 0 && d.Change == Rename {
		field, d.To = field[:i], field[i+1:]
	}
	var err error
	if hasField {
		d.Field, err = fixtures.ParsePath(field)
	}
	if err == nil {
		err = d.validate()
	}
	if err != nil {
		return Drift{}, fmt.Errorf("drift %q: %w", text, err)
	}
	return d, nil
}

func (d Drift) String() string {
	text := d.Operation + ":" + string(d.Change)
	if d.Field != nil {
		text += ":" + d.Field.String()
	}
	if d.To != "" {
		text += "=" + d.To
	}
	return text
}

func (d Drift) validate() error {
	wholeRoute := d.Change == Gone || d.Change == HTML
	switch {
	case d.Operation == "", !wholeRoute && !slices.Contains([]Change{Remove, Retype, Null, Rename}, d.Change),
		wholeRoute != (d.Field == nil), (d.Change == Rename) != (d.To != ""):
		return errDriftForm
	case (d.Change == Remove || d.Change == Rename) && !endsInField(d.Field):
		return fmt.Errorf("%s is no named field: give a path that ends in a name", d.Field)
	}
	return nil
}

func endsInField(p fixtures.Path) bool { return len(p) > 0 && p[len(p)-1].Into == fixtures.IntoField }

// inject adds the drift to its operation's endpoints, if it changes any's answer.
func (d Drift) inject(all []*endpoint) error {
	if err := d.validate(); err != nil {
		return err
	}
	found, err := named(all, d.Operation)
	if err != nil {
		return err
	}
	var faults []error
	for _, ep := range found {
		if err := d.try(ep); err != nil {
			faults = append(faults, err)
		}
		ep.drift = append(ep.drift, d)
	}
	if len(faults) == len(found) {
		return faults[0]
	}
	return nil
}

// try applies the drift to a sample answer, after the drift that came before it.
func (d Drift) try(ep *endpoint) error {
	if d.Field == nil {
		return nil
	}
	if !ep.holdsJSON() {
		return errors.New("the operation has no success in JSON, and so no fields: use gone or html")
	}
	doc := ep.document(nil)
	doc.readsAsOK(ep.variant)
	for _, earlier := range ep.drift {
		_ = earlier.apply(doc.payload, ep.uses) // it has had its own try
	}
	return d.apply(doc.payload, ep.uses)
}

// apply changes a payload, or says why it cannot.
func (d Drift) apply(payload *node, uses []*contracts.Use) error {
	if d.Field == nil {
		return nil
	}
	field := d.Field
	for _, u := range uses {
		if len(payload.at(field)) == 0 && !u.Unbound && slices.Equal(u.Field, d.Field) {
			field = u.Source
		}
	}
	nodes := payload.at(field)
	switch {
	case len(nodes) == 0:
		return fmt.Errorf("its answer has no such field: the nearest is %s", nearestField(payload, d.Field))
	case d.Change == Null || d.Change == Retype:
		for _, n := range nodes {
			if d.Change == Null {
				n.become(null())
			} else {
				n.become(retyped(*n))
			}
		}
		return nil
	case !endsInField(field):
		return fmt.Errorf("it is read from %s, which has no name to change", field)
	}
	holders, name := field[:len(field)-1], field.Name()
	if d.Change == Rename && len(payload.at(holders.Field(d.To))) > 0 {
		return fmt.Errorf("its answer already has %s: choose another name", holders.Field(d.To))
	}
	for _, holder := range payload.at(holders) {
		if member := holder.members[name]; member != nil && d.Change == Rename {
			holder.members[d.To] = member
		}
		delete(holder.members, name)
	}
	return nil
}

func nearestField(payload *node, field fixtures.Path) string {
	var paths []string
	payload.walk(nil, func(at fixtures.Path, _ *node) { paths = append(paths, at.String()) })
	slices.Sort(paths)
	if len(paths) > 1 {
		paths = slices.DeleteFunc(slices.Compact(paths), func(p string) bool { return p == "$" })
	}
	return nearest(paths, func(p string) (string, string) { return p, field.String() })
}

// retyped returns n's value in a JSON type that its contract does not have, the
// way that services tend to change: a number becomes text, and text a number.
// With no shape a contract takes either, so there the value is wrapped.
func retyped(n node) *node {
	var options []*node
	switch {
	case !n.isScalar() || n.shape == nil:
	case n.kind.Type() != fixtures.String:
		options = append(options, &node{kind: fixtures.String, text: n.text})
	default:
		number := &node{kind: fixtures.Number, text: "1"}
		if number.takes(n.text) {
			number.text = n.text
		}
		options = append(options, number)
	}
	options = append(options, object(map[string]*node{"value": &n}), &node{kind: fixtures.Array, items: []*node{&n}})
	for _, option := range options {
		if t := option.kind.Type(); t != n.kind.Type() && n.shape.CountType(t) == 0 {
			return option
		}
	}
	return &node{kind: fixtures.Boolean, text: "true"}
}
