package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A node is one place in a shape, as the HTML page draws it.
type node struct {
	Name, Type string
	Share      string // how often an optional field was there
	Used       bool   // by the contract's result
	Marks      contracts.Findings
	Open       bool // something below it is marked, or it is no field
	Children   []*node

	below map[fixtures.Step]*node
}

func newTree(name string) *node { return &node{Name: name, Open: true} }

var stepNames = map[fixtures.Into]string{
	fixtures.IntoItems: "[] each item", fixtures.IntoEntries: "{} each value", fixtures.IntoJSON: "(json) inside",
}

// at returns the node at a path, adding what is missing on the way.
func (n *node) at(path fixtures.Path) *node {
	for _, step := range path {
		if n.below[step] == nil {
			if n.below == nil {
				n.below = map[fixtures.Step]*node{}
			}
			name := cmp.Or(stepNames[step.Into], inert(fixtures.Path{step}.String()))
			n.below[step] = &node{Name: name, Open: step.Into != fixtures.IntoField}
			n.Children = append(n.Children, n.below[step])
		}
		n = n.below[step]
	}
	return n
}

func (n *node) addShape(s *fixtures.Shape) *node {
	for path, shape := range s.All() {
		at := n.at(path)
		at.Type = shape.Describe()
		if shape.Object() != shape {
			at.Type += ", recursive"
		}
		if shape.Absent() > 0 {
			at.Share = fmt.Sprintf("in %d of %d", shape.Present(), shape.Present()+shape.Absent())
		}
	}
	return n
}

// addUses marks what a result reads, and adds what the accepted shape does not show of it.
func (n *node) addUses(root *contracts.Use) {
	for _, use := range root.All() {
		if !use.Unbound && len(use.Children) == 0 {
			at := n.at(use.Source)
			at.Used, at.Type = true, cmp.Or(at.Type, string(use.Type.Kind))
		}
	}
}

// mark puts a finding on its field, and opens the way to it.
func (n *node) mark(f contracts.Finding) {
	path, err := fixtures.ParsePath(f.Field)
	if f.Field == "" || err != nil {
		return // it is about the whole route
	}
	for i := range path {
		n.at(path[:i]).Open = true
	}
	at := n.at(path)
	if !slices.ContainsFunc(at.Marks, func(m contracts.Finding) bool { return m.Rule == f.Rule }) {
		at.Marks = append(at.Marks, inertFinding(f))
	}
}

// Empty reports whether there is nothing to draw.
func (n *node) Empty() bool { return n.Type == "" && len(n.Children)+len(n.Marks) == 0 }

// Tone is the style of the node's line: that of its gravest mark.
func (n *node) Tone() string {
	if len(n.Marks) == 0 {
		return ""
	}
	return toneOf(n.Marks[0])
}

// Gone reports whether the field is no longer there.
func (n *node) Gone() bool {
	return slices.ContainsFunc(n.Marks, func(f contracts.Finding) bool { return f.Rule.Mark() == contracts.MarkRemoved })
}

func toneOf(f contracts.Finding) string {
	if f.Rule.Mark() == contracts.MarkAdded && f.Rule.Part() == contracts.InAnswer && f.Ignored == "" {
		return "added"
	}
	return string(f.Severity)
}

// changeOf words a finding's rule for the line of its field.
func changeOf(f contracts.Finding) string { return f.Rule.Mark() }
