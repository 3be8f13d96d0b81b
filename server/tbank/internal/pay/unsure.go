package pay

import (
	"net/http"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// unsureCode matches a code that speaks of a fault at the bank, or of a payment that
// exists. INTERNAL_ERROR is reported; the other words are assumed.
var unsureCode = lazyregexp.New(`(?i)internal|unavailable|unknown|unexpected|time.?out|timed.?out|duplicate|already|progress|processing|pending|waiting`)

// Unsure reports whether an error in answer to a payment leaves open that the money
// moved. The bank sends its own faults under HTTP 200 too, where they prove no more
// than a 5xx does; nor does an error with no code. [Run] holds every charge to it.
func Unsure(e *upstream.Error) bool {
	return e.Status < http.StatusBadRequest && (e.ServiceCode == "" || unsureCode.MatchString(e.ServiceCode))
}
