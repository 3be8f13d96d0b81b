package contracts

import (
	"cmp"
	"net/http"

	"github.com/kalka-mcp/kalka/fixtures"
)

// GuessEffect returns the effect that traffic suggests. In doubt it takes the
// more dangerous. Where the guess goes by words, and so a person should look at
// it, why says which; otherwise it is "".
func GuessEffect(f *fixtures.Fixture) (effect Effect, why string) {
	route, style := f.Route, cmp.Or(f.Call, &fixtures.CallStyle{})
	fetches := route.Method == http.MethodGet || route.Method == http.MethodHead
	verb := route.Verb()
	switch {
	case f.GraphQL != nil && f.GraphQL.Mutation:
		return Write, ""
	case f.GraphQL != nil, route.Method == http.MethodOptions, style.Static:
		return Read, ""
	case fetches && verb == fixtures.Changes:
		return Write, "it is a " + route.Method + ", but its name has a verb that changes things"
	case fetches:
		return Read, ""
	case style.SignsIn && verb != fixtures.Changes:
		return Session, "it sends a credential and is given one"
	case route.Method != http.MethodPost || verb != fixtures.Reads || style.Dialect == fixtures.TRPC:
		return Write, ""
	case style.Selector != nil:
		return Read, "its selector has a verb that only reads"
	}
	return Write, "it is a POST, though it looks like a read"
}
