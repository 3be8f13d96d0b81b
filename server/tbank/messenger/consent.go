package messenger

import (
	"context"

	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// maySend returns nil once the person has agreed to the message, or cannot be asked.
func (t tools) maySend(ctx context.Context, a sendArgs) error {
	asker, err := pay.AskerOf(t.Session)
	if err != nil {
		return err
	}
	return asker.Obtain(ctx, consent.Request{
		Title:   locale.Words{RU: "Отправить это от вашего имени?", EN: "Send this in your name?"},
		Action:  locale.Words{RU: "Отправить сообщение", EN: "Send the message"},
		Payee:   asker.Language.Say(locale.Words{RU: "чат Т-Банка", EN: "a T-Bank chat"}),
		Text:    a.Text,
		Details: []consent.Line{consent.NewLine("Чат", "Chat", string(a.ConversationID))},
		Caution: locale.Words{RU: "Отозвать сообщение нельзя.", EN: "It cannot be taken back."},
	}, "")
}
