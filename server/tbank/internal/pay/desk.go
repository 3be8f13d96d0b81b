package pay

import (
	"context"
	"maps"
	"slices"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// A Desk gives a tool's quote the settings, the journal and the means to ask. It
// remembers what the person has picked from one run of the tool to the next.
type Desk struct {
	locale.Language
	Asker   consent.Asker
	Journal *payment.Journal

	session   *bank.Session
	allowance payment.Allowance
	force     bool
	picks     picks
}

// picks holds each choice by its picker's name.
type picks map[string]string

// picking is kept with a picker's question.
type picking struct {
	earlier picks
	name    string
}

const choiceField = "choice"

func openDesk(ctx context.Context, s *bank.Session, force bool) (*Desk, error) {
	config, err := s.Pack.Config()
	if err != nil {
		return nil, err
	}
	asker, err := AskerOf(s)
	if err != nil {
		return nil, err
	}
	d := &Desk{Language: asker.Language, Asker: asker, Journal: JournalOf(s), session: s, allowance: allowanceOf(config), force: force, picks: picks{}}
	if agreed, ok := payment.Memo[picks](ctx); ok {
		maps.Copy(d.picks, agreed)
	}
	if asked, answers, ok := server.Answered[picking](ctx); ok {
		if answers[0].Action != server.Accepted {
			return nil, server.Errorf(payment.NotConfirmed, "Nothing was sent: the person chose no %s. Do not ask again unless they say so.", asked.name)
		}
		maps.Copy(d.picks, asked.earlier)
		d.picks[asked.name] = answers[0].Values[choiceField]
	}
	return d, nil
}

// Pick returns the index of the choice that the person makes, or the question as
// an error. name, such as "bank", tells the pickers of one payment apart. Check
// [consent.Asker.CanPick] first, to give a client without forms the list instead.
func (d *Desk) Pick(name string, question locale.Words, choices []server.Choice) (int, error) {
	picked, ok := d.picks[name]
	if !ok {
		return 0, server.Ask(picking{d.picks, name}, server.Question{
			Message: d.Say(question), Fields: []server.Field{{Name: choiceField, Title: d.Say(locale.Words{RU: "Выбор", EN: "Choice"}), Choices: choices}},
		})
	}
	i := slices.IndexFunc(choices, func(c server.Choice) bool { return c.Value == picked })
	if i < 0 {
		return 0, server.Errorf(payment.QuoteChanged, "Nothing was sent: the %s that the person chose is no longer offered. Start again.", name)
	}
	return i, nil
}
