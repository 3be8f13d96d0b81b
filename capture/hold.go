package capture

import (
	"fmt"
	"html"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

const (
	maxWhat    = 200  // runes shown of a route or host
	maxSubject = 2048 // bytes of a route or host that can be remembered and allowed
)

// A HoldKind says why something was held back.
type HoldKind int

// The reasons for a [Hold].
const (
	HeldMoney HoldKind = iota + 1 // a money route; can never be allowed
	HeldWrite                     // a write, while rehearsing
	HeldHost                      // an undeclared host or a socket, while rehearsing
	HeldFault                     // the guard could not judge it; can never be allowed
)

// String returns "money", "write", "host" or "fault".
func (k HoldKind) String() string {
	switch k {
	case HeldMoney:
		return "money"
	case HeldWrite:
		return "write"
	case HeldHost:
		return "host"
	case HeldFault:
		return "fault"
	}
	return "HoldKind(" + strconv.Itoa(int(k)) + ")"
}

// A Hold is a request or a tunnel that a [Guard] did not let through.
type Hold struct {
	// ID names the hold to [Guard.Allow]. The same route or host keeps the same ID.
	// It is zero past 10,000 different holds, or for a route over 2,048 bytes.
	ID   int
	Kind HoldKind
	// What is "POST host/path/{id}", with data segments replaced, or a host. Of the
	// query and body it has only what names the operation, as in "#AddToCart".
	// Of a batch it names the first call that may not leave. It is safe to print.
	What string
}

// Refusal returns the answer to give in place of the server's: a 403, which no
// browser retries, in HTML for a navigation and otherwise in JSON. A page on
// another origin can read it. For that to work, a preflight is answered with 204.
func (h *Hold) Refusal(requestHeader http.Header) (status int, header http.Header, body []byte) {
	if method := requestHeader.Get("Access-Control-Request-Method"); method != "" && h.Kind == HeldHost {
		header = readableBy(requestHeader)
		header.Set("Access-Control-Allow-Methods", method)
		header.Set("Access-Control-Max-Age", "0")
		if names := requestHeader.Get("Access-Control-Request-Headers"); names != "" {
			header.Set("Access-Control-Allow-Headers", names)
		}
		return http.StatusNoContent, header, nil
	}
	header, body = notice{Error: "KALKA_HELD", Kind: h.Kind.String(), Message: h.reason()}.render(requestHeader)
	header.Set("Kalka-Held", h.Kind.String())
	return http.StatusForbidden, header, body
}

// paymentName matches what a payment is commonly called.
var paymentName = lazyregexp.New(`(?i)pay|charge|checkout|purchase|transfer|acquir|` +
	`(place|submit|confirm|create)\W?_?order|order.*(place|submit|confirm)|/orders?/?$`)

// mayPay reports whether a hold that can be allowed is named like a payment. A money
// route that has moved is held as any other write, and its gateway as any other host.
func (h *Hold) mayPay() bool {
	return (h.Kind == HeldWrite || h.Kind == HeldHost) && paymentName.MatchString(h.What)
}

// mayRead reports whether a held write is a POST that is named like a read.
func (h *Hold) mayRead() bool {
	route, err := fixtures.ParseRoute(h.What)
	return h.Kind == HeldWrite && err == nil && route.Method == http.MethodPost && route.Verb() == fixtures.Reads
}

func (h *Hold) reason() string {
	const unsent = " Nothing was sent."
	allow := ""
	if h.ID != 0 {
		allow = fmt.Sprintf(" To let it through, allow number %d in kalka's terminal and try again.", h.ID)
	}
	if h.mayPay() {
		allow = " It is named like a payment, so letting it through may spend real money." + allow
	}
	if h.mayRead() {
		allow = " It looks like a read, but no accepted contract says that it is one." + allow
	}
	switch h.Kind {
	case HeldMoney:
		return "kalka held back " + h.What + " because it moves money." + unsent + " To pay, use a browser that kalka is not capturing."
	case HeldWrite:
		return "kalka held back " + h.What + " because this run is a rehearsal." + unsent + allow
	case HeldHost:
		return "kalka held back a connection to " + h.What + " because this run is a rehearsal." + unsent + allow
	}
	return "kalka held back " + h.What + " because it could not be checked." + unsent
}

// A notice is an answer that comes from kalka and not from the server.
type notice struct {
	Error   string `json:"error"`
	Kind    string `json:"kind,omitempty"`
	Message string `json:"message"`
}

func (n notice) render(requestHeader http.Header) (http.Header, []byte) {
	header := readableBy(requestHeader)
	header.Set("X-Content-Type-Options", "nosniff")
	if isNavigation(requestHeader) {
		header.Set("Content-Type", "text/html; charset=utf-8")
		header.Set("Content-Security-Policy", "default-src 'none'")
		return header, []byte("<!doctype html>\n<html lang=\"en\">\n<title>kalka</title>\n<h1>" +
			n.Error + "</h1>\n<p>" + html.EscapeString(n.Message) + "</p>\n</html>\n")
	}
	header.Set("Content-Type", "application/json")
	n.Message = strings.ToValidUTF8(n.Message, "\uFFFD")
	body, _ := json.Marshal(n) // valid strings always encode
	return header, append(body, '\n')
}

// readableBy returns the headers that let the page behind a request read its
// answer, and keep that answer out of caches.
func readableBy(requestHeader http.Header) http.Header {
	header := http.Header{"Cache-Control": {"no-store"}}
	if origin := requestHeader.Get("Origin"); origin != "" {
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Allow-Credentials", "true")
		header.Set("Access-Control-Expose-Headers", "Kalka-Held")
	}
	return header
}

func isNavigation(h http.Header) bool {
	if mode := h.Get("Sec-Fetch-Mode"); mode != "" {
		return mode == "navigate"
	}
	return strings.HasPrefix(h.Get("Accept"), "text/html")
}

func printable(s string) string { return redact.Clean(redact.Text(s), maxWhat) }
