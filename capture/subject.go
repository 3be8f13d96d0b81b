package capture

import (
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// A subject is one call or host, held for one reason. It is what the person allows.
type subject struct {
	kind HoldKind
	name string
}

// route names a request without its values.
func route(method string, u *url.URL) string {
	return fixtures.Guess(u).Route(method, "").String()
}

var (
	// actionFields are those by which one route commonly serves many operations.
	actionFields = []string{"act", "action", "cmd", "command", "do", "method", "op", "operation"}
	actionWord   = lazyregexp.New(`^[A-Za-z][\w./:-]*$`)
)

const maxAction = 60 // bytes

// call names a request by its route and by what it asks that route to do. Were
// it the route alone, allowing a GraphQL cart would also allow the payment.
func call(method string, e *har.Exchange) string {
	name := route(method, e.URL)
	var actions []string
	findFields(e, actionFields, func(field, value string) {
		if len(value) <= maxAction && actionWord.MatchString(value) && !slices.ContainsFunc(strings.Split(value, "/"), redact.IsDataKey) {
			actions = append(actions, field+"="+value)
		}
	})
	if slices.Sort(actions); len(actions) > 0 {
		name += "?" + strings.Join(slices.Compact(actions), "&")
	}
	if tag, _ := fixtures.TagOf(e); tag != "" {
		name += "#" + tag
	}
	return name
}

func faultOn(e *har.Exchange) subject { return subject{HeldFault, route(e.Method, e.URL)} }
