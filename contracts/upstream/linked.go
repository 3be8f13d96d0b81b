package upstream

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// linkValue returns what goes at a link's place: what was read or made for this
// call, or else what the session has. It is "" if there is neither.
func (b builder) linkValue(l fixtures.Link) string {
	return cmp.Or(b.linked[l.To.String()], b.keptValue(l))
}

// keptValue returns the session's value for a link to a cookie or a token.
func (b builder) keptValue(l fixtures.Link) string {
	part, name := l.To.Part(), l.To.Name()
	switch {
	case l.Kind == fixtures.LinkCookie:
		if c, ok := b.linkedCookie(l); ok {
			return l.Form.Apply(c.Value)
		}
		return ""
	case l.Kind != fixtures.LinkToken:
		return ""
	case part == fixtures.PartBody:
		return b.secrets.Values[l.TokenKey(b.variant.Route)]
	case part == fixtures.PartQuery:
		return b.host().Query[name]
	}
	return b.host().Headers[wholeName(name, b.host().Headers)]
}

// linkedCookie finds a link's cookie. Of several whose names end in data, it
// takes the one that ends as the saved header's name does.
func (b builder) linkedCookie(l fixtures.Link) (vault.Cookie, bool) {
	u := b.origin()
	u.Path = b.variant.Route.Path
	cookies := slices.DeleteFunc(b.secrets.CookiesFor(u, b.made), func(c vault.Cookie) bool { return !fixtures.MatchName(l.From.Name(), c.Name) })
	if len(cookies) == 0 {
		return vault.Cookie{}, false
	}
	header := wholeName(l.To.Name(), b.host().Headers)
	i := slices.IndexFunc(cookies, func(c vault.Cookie) bool { return strings.HasSuffix(header, nameEnding(l.From.Name(), c.Name)) })
	return cookies[max(i, 0)], true
}

// nameEnding returns, in lower case, what a name has in place of its pattern's "*".
func nameEnding(pattern, name string) string {
	return strings.ToLower(name[min(len(name), len(strings.TrimSuffix(pattern, "*"))):])
}

// wireName returns the whole name of a link's header or query parameter.
func (b builder) wireName(l fixtures.Link) string {
	stem, wild := strings.CutSuffix(l.To.Name(), "*")
	if wild && l.Kind == fixtures.LinkCookie && strings.HasSuffix(l.From.Name(), "*") {
		if c, ok := b.linkedCookie(l); ok {
			return stem + nameEnding(l.From.Name(), c.Name)
		}
	}
	return wholeName(l.To.Name(), b.host().Headers)
}

// addLinked lays the values of links over those saved for one part of the
// request. A credential from the environment stands, unless it was read afresh.
func (b builder) addLinked(part string, values map[string]string) {
	for _, l := range b.variant.Links {
		if l.To.Part() != part || b.contract.ArgAt(l.To) != nil {
			continue
		}
		name := b.wireName(l)
		value := cmp.Or(b.fromEnvironment(part, name), b.linkValue(l), b.ownOrigin(l))
		if l.Kind != fixtures.LinkConstant {
			value = cmp.Or(b.linked[l.To.String()], value)
		}
		if value != "" && !strings.HasSuffix(name, "*") {
			maps.DeleteFunc(values, func(saved, _ string) bool { return fixtures.MatchName(l.To.Name(), saved) })
			values[name] = value
		}
	}
}

// ownOrigin is the default for an Origin or a Referer that the vault lacks.
func (b builder) ownOrigin(l fixtures.Link) string {
	switch l.To.String() {
	case "header.origin":
		return b.origin().String()
	case "header.referer":
		return b.origin().String() + "/"
	}
	return ""
}

// takes reports whether a traced request carries a header that was saved for its
// host. One that it was never seen with could change the answer.
func (b builder) takes(header string) bool {
	if strings.HasPrefix(header, "if-") {
		return false
	}
	if slices.ContainsFunc(b.sessionNames(fixtures.PartHeader), func(name string) bool { return fixtures.MatchName(name, header) }) {
		return true
	}
	link := fixtures.Link{Kind: fixtures.LinkToken, To: fixtures.Path{{Name: header}}}
	return header == "user-agent" || redact.IsDataKey(header) || redact.IsSecretName(header) && !link.AntiForgery()
}

// argsWithTokens returns the arguments with the cookies and tokens that go in
// them. The caller's own value stands, but for an anti-forgery token.
func (b builder) argsWithTokens() (jsontext.Value, error) {
	args := b.args
	for _, group := range linkGroups(b.variant) {
		l := group[0]
		arg := b.contract.ArgAt(l.To)
		if arg == nil || b.secrets == nil || l.Kind != fixtures.LinkCookie && l.Kind != fixtures.LinkToken {
			continue
		}
		given, value := isGiven(args, arg), b.linkValue(l)
		if b.isOfObject(l) {
			value = b.linked[l.To.String()]
			if value == "" {
				continue
			}
		}
		if value == "" && (b.madeUp() || b.pack.IsSealed()) {
			value = madeUp
		}
		switch {
		case value == "" && (!given || l.Form == fixtures.FormFirst):
			return nil, errNoToken{arg}
		case l.Form == fixtures.FormFirst:
			args = contracts.WithArgument(args, arg, withFirst(value, arg.First(args)))
		case value != "" && (!given || l.AntiForgery()):
			args = contracts.WithArgument(args, arg, b.contract.AsArg(arg, contracts.Quote(value)))
		}
	}
	return args, nil
}

// isOfObject reports whether a write's token comes from the read of the object that
// it writes. The last one that the session saw may be another object's.
func (b builder) isOfObject(l fixtures.Link) bool {
	if l.Kind != fixtures.LinkToken || l.AntiForgery() || l.From.Part() != fixtures.PartAnswer {
		return false
	}
	source := b.pack.OnRoute(l.Route)
	return source != nil && slices.Contains(b.contract.Needs, source.Operation)
}

// withFirst returns a list with a credential such as token:s3cret before its items.
// A caller who knows the protocol may have put a guess there, which gives way.
func withFirst(credential string, list jsontext.Value) jsontext.Value {
	label, _, _ := strings.Cut(credential, ":")
	out, first := contracts.NewComposite('['), true
	out.Add("", contracts.Quote(credential))
	for _, item := range fixtures.Members(list) {
		if !first || !strings.HasPrefix(fixtures.Text(item), label+":") {
			out.Add("", item)
		}
		first = false
	}
	return out.Value()
}

// errNoToken is the cause when the session lacks a value that a request takes from it.
type errNoToken struct{ arg fixtures.Path }

func (e errNoToken) Error() string {
	return "the session has no value for " + e.arg.String() + ", and the service gave none"
}
