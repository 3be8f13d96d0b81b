package consent

import (
	"context"
	"crypto/sha256"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/caller"
	"github.com/kalka-mcp/kalka/server/internal/page"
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

	onPage  bool
	browser string
	// The commands by which the person chooses the page, and its browser.
	choosePage, chooseBrowser string
}

// AskerOf returns the asker that a pack's settings describe. section is the start
// of their keys: for "payments" they are payments.language and payments.confirm.
func AskerOf(p *pack.Pack, section string) (Asker, error) {
	config, err := p.Config()
	if err != nil {
		return Asker{}, err
	}
	return Asker{
		Language:      locale.Parse(config.String(section + ".language")),
		onPage:        config.String(section+".confirm") == "page",
		browser:       config.String(pack.SettingBrowser),
		choosePage:    p.Command("config", section+".confirm", "page"),
		chooseBrowser: p.Command("config", pack.SettingBrowser, "PATH"),
	}, nil
}

// CanAsk reports whether the running tool can put a request to the person.
func (a Asker) CanAsk(ctx context.Context) bool { return a.onPage || server.CanAsk(ctx) }

// CanPick reports whether the running tool can also offer a choice, which takes a
// form. A person who has chosen the page is shown none: their client may not show it.
func (a Asker) CanPick(ctx context.Context) bool { return !a.onPage && server.CanAsk(ctx) }

// Remedy returns the command, if there is one, by which a person whose client shows
// no forms gets asked on a page.
func (a Asker) Remedy() []string {
	if a.onPage || a.choosePage == "" {
		return nil
	}
	return []string{a.choosePage}
}

// Refusal returns the error for an answer that is not a yes. A client may refuse a
// form by itself, as Codex does in Full Access, so it also says how to be asked on a page.
func (a Asker) Refusal(answer server.Answer) *server.Error {
	if a.onPage && answer.Action == server.Dismissed {
		return server.Errorf(NotConfirmed, "Nothing was sent: the confirmation page expired with no answer. Do not ask again unless the person says so.")
	}
	e := server.Errorf(NotConfirmed, "Nothing was sent: the person did not confirm. Do not ask again unless they say so.")
	if a.Remedy() != nil {
		e.Message += " If they saw no question, their client hides forms, and they can choose a confirmation page."
	}
	return e.Then(a.Remedy()...)
}

// Ask is [server.Ask] for a request. The tool returns the error, and runs again
// once the person has answered. [server.Answered] then gives it value and one answer.
func (a Asker) Ask(value any, r Request) error {
	if a.onPage {
		return &page.Question{Sheet: r.sheet(a.Language), Value: value, Browser: a.browser, Remedy: []string{a.chooseBrowser}}
	}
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
		return a.Refusal(answers[0])
	case before.terms != now.terms:
		return server.Errorf(Changed, "Nothing was sent: the terms changed after they were agreed to. Start again.")
	case before.request != now.request:
		return a.Ask(now, r)
	}
	return caller.Check(ctx)
}
