package travel

import (
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// OrderKey returns one text for the spellings of an order's id that the bank may
// take as the same, so that another spelling is not another order.
func OrderKey(id upstream.ID) string {
	return Unpadded(strings.ToLower(strings.ReplaceAll(string(id), "-", "")))
}
