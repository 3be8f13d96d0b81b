package generic

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// hasMask reports whether any key or string in v holds a mask.
func hasMask(v jsontext.Value) bool {
	for name, member := range fixtures.Members(v) {
		if redact.HasMask(name) || hasMask(member) {
			return true
		}
	}
	return v.Kind() == '"' && redact.HasMask(fixtures.Text(v))
}
