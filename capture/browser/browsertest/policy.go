package browsertest

import (
	"net/http"
	"strings"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/har"
)

// Policy is what a pack would know about the shop: [PayPath] is money by any
// method, GET, HEAD and OPTIONS are reads, and the other routes that the shop's
// page uses are harmless.
type Policy struct{}

// Captures says yes for [Hosts].
func (Policy) Captures(host string) bool { return host == Host || host == APIHost || host == FrameHost }

// Opens says no: the shop has no login or asset host.
func (Policy) Opens(string) bool { return false }

// Classify judges a request by its path and method.
func (Policy) Classify(e *har.Exchange) capture.Class {
	switch path := e.URL.Path; {
	case strings.HasPrefix(path, PayPath):
		return capture.Money
	case e.Method == http.MethodGet, e.Method == http.MethodHead, e.Method == http.MethodOptions:
		return capture.Read
	case path == "/api/login", path == "/api/checkout", strings.HasPrefix(path, "/api/cart"):
		return capture.Harmless
	}
	return capture.Write
}
