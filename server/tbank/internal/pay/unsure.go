package pay

import (
	"net/http"
	"regexp"

	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// unsureCode matches a code that speaks of a fault at the bank, or of a payment that
// exists. INTERNAL_ERROR is reported; the other words are assumed.
var unsureCode = regexp.MustCompile(`(?i)internal|unavailable|unknown|unexpected|time.?out|timed.?out|duplicate|already|progress|processing|pending|waiting`)

// isOwnFault reports whether an error is one of the bank's own faults, which it also
// sends under HTTP 200. There they prove no more than a 5xx does. [Run] doubts them in every charge.
func isOwnFault(e *upstream.Error) bool {
	return e.Status < http.StatusBadRequest && unsureCode.MatchString(e.ServiceCode)
}

// Unsure is for [payment.Charge.Doubting], on a route whose refusals have a code.
// It doubts the bank's own faults, and also an error under HTTP 200 that has none.
func Unsure(e *upstream.Error) bool {
	return isOwnFault(e) || e.Status < http.StatusBadRequest && e.ServiceCode == ""
}
