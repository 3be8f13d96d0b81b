package gen

import (
	"cmp"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// initialisms are the words that Go writes in capitals. Adding one renames
// identifiers in users' code.
var initialisms = strings.Fields(`acl amqp api ascii bic cpu css csrf csv db dns ean eof gid guid html http https iban id
	inn ip iso json jwt kpp mcc otp pdf plu qps qr ram rpc rtp sbp sip sku sla sms smtp sql ssh sso tcp tls ts ttl udp ui uid
	uri url utc utf8 uuid vat vm xml xmpp xsrf xss`)

// vetMethods are the names that go vet wants to have a standard signature.
var vetMethods = strings.Fields(`GobDecode GobEncode MarshalJSON MarshalXML ReadByte ReadRune
	UnmarshalJSON UnmarshalXML UnreadByte UnreadRune WriteByte`)

// camel joins words as part of an identifier: user, ids gives UserIDs.
func camel(words []string) string {
	var b strings.Builder
	for _, word := range words {
		word = strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return r
			}
			return -1
		}, word)
		stem := strings.TrimSuffix(word, "s")
		switch first, size := utf8.DecodeRuneInString(word); {
		case word == "":
		case slices.Contains(initialisms, word), slices.Contains(initialisms, strings.TrimRight(word, "0123456789")):
			b.WriteString(strings.ToUpper(word))
		case slices.Contains(initialisms, stem):
			b.WriteString(strings.ToUpper(stem) + "s")
		default:
			b.WriteString(string(unicode.ToUpper(first)) + word[size:])
		}
	}
	return b.String()
}

// exported turns any name into an exported identifier. One that starts with a
// digit, or with a letter that has no capital, gets an X before it.
func exported(name string) string {
	id := camel(redact.Words(name))
	if !token.IsExported(id) {
		return "X" + id
	}
	return id
}

// elementOf names one element of a list or a map: Products gives Product, and
// Data gives DataItem.
func elementOf(name, noun string) string {
	words := redact.Words(name)
	if n := len(words); n > 0 && fixtures.Singular(words[n-1]) != words[n-1] {
		words[n-1] = fixtures.Singular(words[n-1])
		return camel(words)
	}
	return name + noun
}

// A scope holds the identifiers that are taken.
type scope map[string]bool

func newScope(taken ...string) scope {
	s := scope{}
	for _, id := range taken {
		s[id] = true
	}
	return s
}

// claim takes id or, if that is taken, id with the first free number.
func (s scope) claim(id string) string {
	stem := id
	if last, _ := utf8.DecodeLastRuneInString(id); unicode.IsDigit(last) {
		stem += "x" // V1x2, which nobody takes for V12
	}
	for n := 2; s[id]; n++ {
		id = stem + strconv.Itoa(n)
	}
	s[id] = true
	return id
}

// claimAll gives each name an identifier of its own. Where several want one, it
// goes to the plainest, whatever their order: type is Type, and @type is Type2.
func (s scope) claimAll(names []string, want func(name string) string) map[string]string {
	marked := func(name string) int {
		if first, _ := utf8.DecodeRuneInString(name); unicode.IsLetter(first) {
			return 0
		}
		return 1
	}
	names = slices.SortedFunc(slices.Values(names), func(a, b string) int {
		return cmp.Or(marked(a)-marked(b), strings.Compare(b, a))
	})
	ids := map[string]string{}
	for _, name := range names {
		if id := want(name); !s[id] {
			ids[name] = s.claim(id)
		}
	}
	for _, name := range names {
		if ids[name] == "" {
			ids[name] = s.claim(want(name))
		}
	}
	return ids
}

// packageFor makes a package's name from its folder's.
func packageFor(folder string) string {
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(folder))
	if !token.IsIdentifier(name) || name == "main" || name == "init" { // neither could be imported
		return "api" + name
	}
	return name
}

// memberWord is what a member of an enum adds to the name of its type.
func memberWord(member string) string {
	if member == "" {
		return "Empty"
	}
	return cmp.Or(camel(redact.Words(member)), "X")
}
