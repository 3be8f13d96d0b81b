package contracts

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// A Composite builds a JSON object or array from values that are already JSON,
// so that their order and their digits stay as they are.
type Composite struct{ text []byte }

// NewComposite starts an object if open is '{', and otherwise an array.
func NewComposite(open jsontext.Kind) *Composite {
	if open != '{' {
		open = '['
	}
	return &Composite{[]byte{byte(open)}}
}

// Add appends a member. An array ignores the name.
func (c *Composite) Add(name string, v jsontext.Value) {
	c.text = slices.Grow(c.text, len(name)+len(v)+len(`,"":}`))
	if len(c.text) > 1 {
		c.text = append(c.text, ',')
	}
	if c.text[0] == '{' {
		c.text, _ = jsontext.AppendQuote(c.text, name) // bad UTF-8 is replaced
		c.text = append(c.text, ':')
	}
	c.text = append(c.text, v...)
}

// Value ends the object or array, and returns it.
func (c *Composite) Value() jsontext.Value {
	if c.text[0] == '{' {
		return append(c.text, '}')
	}
	return append(c.text, ']')
}

// Quote returns text as a JSON string, with any invalid UTF-8 replaced.
func Quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted
}
