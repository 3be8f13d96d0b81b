package openapi

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

const maxYAMLDepth = 1000

// yamlToJSON converts by nodes, so that a key such as 200 stays a name, digits
// stay as they are, and aliases expand only so far.
func yamlToJSON(data []byte) (jsontext.Value, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return nil, fmt.Errorf("it is neither JSON nor YAML (%s): correct that line, or name an OpenAPI 3 file", shown(strings.TrimPrefix(err.Error(), "yaml: ")))
	}
	c := converter{left: min(maxBytes, 1<<20+100*len(data))}
	err := c.value(&root, 0)
	return c.out, err
}

type converter struct {
	out  []byte
	left int // how much more it may write or visit
}

func (c *converter) enter(n *yaml.Node, depth int) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if c.left -= 4 + len(n.Value); c.left < 0 || depth > maxYAMLDepth {
		return nil, errors.New("its YAML aliases expand too far, or it is nested too deeply: use $ref in their place")
	}
	return n, nil
}

func (c *converter) value(n *yaml.Node, depth int) error {
	n, err := c.enter(n, depth)
	if err != nil {
		return err
	}
	switch {
	case n.Kind == yaml.DocumentNode && len(n.Content) > 0:
		return c.value(n.Content[0], depth)
	case n.Kind == yaml.SequenceNode:
		c.out = append(c.out, '[')
		for i, item := range n.Content {
			if i > 0 {
				c.out = append(c.out, ',')
			}
			if err := c.value(item, depth+1); err != nil {
				return err
			}
		}
		c.out = append(c.out, ']')
	case n.Kind == yaml.MappingNode:
		c.out = append(c.out, '{')
		err = c.members(n, map[string]bool{}, depth)
		c.out = append(c.out, '}')
	default:
		c.scalar(n)
	}
	return err
}

// members writes a mapping's own members and then those that it merges in with
// <<, leaving out the names that are already written.
func (c *converter) members(n *yaml.Node, written map[string]bool, depth int) error {
	var merged []*yaml.Node
	if n.Kind == yaml.SequenceNode {
		merged = n.Content
	}
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		switch key, err := c.enter(n.Content[i], depth); {
		case err != nil:
			return err
		case key.Value == "<<" && key.Style == 0:
			merged = append(merged, n.Content[i+1])
		case !written[key.Value]:
			if len(written) > 0 {
				c.out = append(c.out, ',')
			}
			written[key.Value] = true
			c.quote(key.Value)
			c.out = append(c.out, ':')
			if err := c.value(n.Content[i+1], depth+1); err != nil {
				return err
			}
		}
	}
	for _, from := range merged {
		from, err := c.enter(from, depth)
		if err == nil {
			err = c.members(from, written, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) scalar(n *yaml.Node) {
	switch tag, literal := n.ShortTag(), jsontext.Value(strings.ToLower(n.Value)); {
	case n.Kind != yaml.ScalarNode, tag == "!!null":
		c.out = append(c.out, "null"...)
	case (tag == "!!bool" || tag == "!!int" || tag == "!!float") && literal.IsValid():
		c.out = append(c.out, literal...)
	default:
		c.quote(n.Value)
	}
}

func (c *converter) quote(text string) {
	c.out, _ = jsontext.AppendQuote(c.out, text) // invalid UTF-8 is replaced
}
