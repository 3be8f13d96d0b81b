package bank

import (
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
)

// A Domain is one part of the bank, served as a toolset.
type Domain struct {
	// Name is given to each tool as its toolset.
	Name  string
	About string
	Tools []server.Tool
	Flows []Flow
}

// A Flow is a section of the guide that the flows tool gives a model.
type Flow struct {
	Title string `json:"title"`
	// Keywords are whole words in lower case, English and Russian, with spaces between them.
	Keywords string `json:"-"`
	Text     string `json:"text"`
}

// Given makes an optional argument of the client from one of a tool, which is empty if it was left out.
func Given[T ~string](value T) upstream.Optional[T] {
	if value == "" {
		return upstream.Optional[T]{}
	}
	return upstream.Some(value)
}
