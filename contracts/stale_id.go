package contracts

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// listingWords end the names of parameters that page, sort or format a list, and so name nothing in it.
var listingWords = strings.Fields(`limit offset page size count skip take top sort order by direction dir format fields
	lang language locale v version t ts time timestamp since until from to nocache`)

// namesSomething reports whether a request that failed may have named a thing that
// no longer exists. If it was kalka's own, the arguments say what it may have carried.
func (c *Contract) namesSomething(sent *fixtures.Outcome) bool {
	if sent.Query == nil {
		return c.argumentsName(c.Args, "", false)
	}
	if slices.ContainsFunc(sent.Query.Names(), mayName) || slices.ContainsFunc(sent.Header.Names(), isIDHeader) {
		return true
	}
	for at, s := range sent.Body.All() {
		if redact.IsIDName(at.Name()) || s.Count(fixtures.UUID) > 0 {
			return true
		}
		if c.Effect == Read && s.CountType(fixtures.String) > 0 && mayName(at.Name()) {
			return true
		}
	}
	return false
}

// mayName reports whether a parameter can pick out one thing, as folder does and limit does not.
func mayName(parameter string) bool {
	words := redact.Words(parameter)
	return len(words) > 0 && !slices.Contains(listingWords, words[len(words)-1]) && !redact.IsSecretName(parameter)
}

// isIDHeader reports whether a header names a thing, as X-Store-Id does, and not the caller or the request.
func isIDHeader(name string) bool {
	ofCaller := func(word string) bool { return slices.Contains([]string{"client", "device", "app", "user"}, word) }
	return redact.IsIDName(name) && !IsPerRequest(name) && !slices.ContainsFunc(redact.Words(name), ofCaller)
}

// argumentsName is namesSomething for the type of an argument. picks says that any parameter there may name a thing.
func (c *Contract) argumentsName(t *Type, name string, picks bool) bool {
	switch {
	case t == nil:
		return false
	case t.Kind == TypeID, t.Kind == TypeUUID, redact.IsIDName(name):
		return true
	case t.Kind == TypeString:
		return picks && mayName(name)
	}
	return c.argumentsName(t.Elem, name, picks) || slices.ContainsFunc(t.Fields, func(f Field) bool {
		derived := t == c.Args && (f.Name == argQuery || f.Name == argBody && c.Effect == Read)
		return c.argumentsName(f.Type, f.Name, picks || derived && f.Type.Kind == TypeObject)
	})
}
