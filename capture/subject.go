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

// A namer is a [Policy] that knows its service's calls and routes.
type namer interface {
	calls(*har.Exchange) []fixtures.Call
	template(*har.Exchange) fixtures.Route
}

// subjects returns what is held of a request of some class: each of its calls
// that has that class, since a batch is its members.
func (g *Guard) subjects(kind HoldKind, class Class, method string, e *har.Exchange) []subject {
	var calls []fixtures.Call
	if n, ok := g.policy.(namer); ok {
		calls = n.calls(e)
	} else {
		calls = fixtures.Split(e, "")
	}
	var all, ofClass []subject
	for _, call := range calls {
		s := subject{kind: kind, name: g.name(method, call)}
		all = append(all, s)
		if own, _ := g.classify(call.Exchange); own == class {
			ofClass = append(ofClass, s)
		}
	}
	if ofClass == nil {
		return all
	}
	return ofClass
}

// name names a call by its route and by what it asks that route to do. Were it
// the route alone, allowing a GraphQL cart would also allow the payment.
func (g *Guard) name(method string, call fixtures.Call) string {
	name := route(method, call.URL)
	if n, ok := g.policy.(namer); ok {
		name = method + " " + call.URL.Host + n.template(call.Exchange).Path
	}
	var actions []string
	findFields(call.Exchange, actionFields, func(field, value string) {
		printable := len(value) <= maxAction && actionWord.MatchString(value) && !slices.ContainsFunc(strings.Split(value, "/"), redact.IsDataKey)
		if printable && value != call.Tag {
			actions = append(actions, field+"="+value)
		}
	})
	if slices.Sort(actions); len(actions) > 0 {
		name += "?" + strings.Join(slices.Compact(actions), "&")
	}
	if call.Tag != "" {
		name += "#" + call.Tag
	}
	return name
}

func faultOn(e *har.Exchange) subject { return subject{HeldFault, route(e.Method, e.URL)} }
