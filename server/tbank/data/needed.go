package data

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/cut"
)

// excerpt masks and cuts an answer as any other of unknown shape, but leaves whole
// what another tool takes as an argument, however much it looks like a phone or a tax number.
func excerpt(answer upstream.Raw, maxChars int) server.Excerpt {
	if len(answer) == 0 {
		return server.Excerpt{}
	}
	whole := place{}.restore(answer, redact.JSON(answer))
	short, losses := cut.JSON(whole, cmp.Or(maxChars, math.MaxInt32))
	e := server.Excerpt{Result: short}
	if len(losses) > 0 {
		e.Truncated = &server.Truncation{Bytes: len(whole), More: "For the whole, call again with max_chars=0."}
		for _, loss := range losses {
			e.Truncated.Cuts = append(e.Truncated.Cuts, server.Cut(loss))
		}
	}
	return e
}

// A place is where in an answer a value stands.
type place struct {
	name    string // its key or, for a "value", the label beside it
	payment bool   // inside a bill's paymentFields
}

var (
	// shortIDs are the keys of ids that list_accounts and list_cards show anyway.
	shortIDs = []string{"account", "accounts", "card", "ucid"}
	// transferFields are what a transfer takes from a lookup. The bank has masked the name already.
	transferFields = []string{"bankMemberId", "maskedFIO"}
)

// maxShortID is the length of an account's id. A card's or an account's number is longer.
const maxShortID = 10

func (p place) needs(text string) bool {
	return p.payment || slices.Contains(transferFields, p.name) ||
		slices.Contains(shortIDs, p.name) && len(text) <= maxShortID && strings.Trim(text, "0123456789") == ""
}

// guarded reports whether the place is for a credential or a card's number.
func (p place) guarded() bool {
	name := strings.ToLower(p.name)
	return redact.IsSecretName(p.name) || p.payment && (name == "pan" || strings.Contains(name, "card"))
}

// restore returns masked with the needed values of plain put back. The two have one structure.
func (p place) restore(plain, masked upstream.Raw) upstream.Raw {
	kind := plain.Kind()
	if p.guarded() {
		return masked
	}
	if kind != '{' && kind != '[' {
		switch text := fixtures.Text(plain); {
		case !p.needs(text) || redact.Secrets(text) != text:
			return masked
		case kind == '"':
			return contracts.Quote(text)
		}
		return plain
	}
	next, stop := iter.Pull2(fixtures.Members(plain))
	defer stop()
	out := contracts.NewComposite(kind)
	for shownKey, shown := range fixtures.Members(masked) {
		key, member, _ := next()
		at := p // the items of a list go by its name
		if kind == '{' {
			at = place{nameOf(key, plain), p.payment || key == "paymentFields"}
		}
		out.Add(shownKey, at.restore(member, shown))
	}
	return out.Value()
}

// nameOf reads {"name": "uin", "value": 1} as {"uin": 1}.
func nameOf(key string, object upstream.Raw) string {
	if key == "value" {
		for _, label := range []string{"id", "key", "name"} {
			if v := contracts.Argument(object, label); v.Kind() == '"' {
				return fixtures.Text(v)
			}
		}
	}
	return key
}
