package consent

import (
	"context"
	"crypto/sha256"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/locale"
)

// The codes with which a call ends for want of consent.
const (
	NotConfirmed = "NOT_CONFIRMED" // the person did not agree
	Changed      = "QUOTE_CHANGED" // what they agreed to is no longer what would be done
)

// An Asker puts requests to the person, in the way that they have chosen. The
// zero value draws a form in Russian.
type Asker struct {
	Language locale.Language
}

// AskerOf returns the asker that a pack's settings describe. section is the start
// of their keys: for "payments" they are payments.language and payments.confirm.
func AskerOf(p *pack.Pack, section string) (Asker, error) {
	config, err := p.Config()
	if err != nil {
		return Asker{}, err
	}
	return Asker{Language: locale.Parse(config.String(section + ".language"))}, nil
}

// CanAsk reports whether the running tool can put a request to the person.
func (a Asker) CanAsk(ctx context.Context) bool { return server.CanAsk(ctx) }

// Remedy returns the steps by which a person whose client cannot ask gets asked.
func (a Asker) Remedy() []string { return nil }

// CanPick reports whether the running tool can also offer a choice, in a form.
func (a Asker) CanPick(ctx context.Context) bool { return server.CanAsk(ctx) }

// Ask is [server.Ask] for a request. The tool returns the error, and runs again
// once the person has answered. [server.Answered] then gives it value and one answer.
func (a Asker) Ask(value any, r Request) error {
	return server.Ask(value, r.form(a.Language))
}

// Code returns what the person typed for a request with AsksCode.
func Code(answer server.Answer) string { return strings.TrimSpace(answer.Values[codeField]) }

// asked is kept with the question that [Asker.Obtain] puts.
type asked struct {
	request [sha256.Size]byte
	terms   string
}

// Obtain is the whole of consent for a write that has a cost but is no payment. Call
// it just before the write, and return any error as it is: it may be the question,
// after which the tool runs again. A request that has changed meanwhile is put anew.
// If terms, which may be "", have changed, the call fails.
//
// It returns nil if the person has agreed to this very request, and also if they
// cannot be asked. A tool that must not go on unasked checks [Asker.CanAsk] first.
func (a Asker) Obtain(ctx context.Context, r Request, terms string) error {
	now := asked{request: r.Digest(), terms: terms}
	before, answers, answered := server.Answered[asked](ctx)
	switch {
	case !answered && !a.CanAsk(ctx):
		return nil
	case !answered:
		return a.Ask(now, r)
	case answers[0].Action != server.Accepted:
		return server.Errorf(NotConfirmed, "Nothing was sent: the person did not agree. Do not ask again unless they say so.")
	case before.terms != now.terms:
		return server.Errorf(Changed, "Nothing was sent: the terms changed after they were agreed to. Start again.")
	case before.request != now.request:
		return a.Ask(now, r)
	}
	return nil
}
