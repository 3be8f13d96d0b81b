package messenger

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/messengerapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type chatArgs struct {
	ConversationID upstream.ID `json:"conversation_id" pattern:"[A-Za-z0-9_-]+"`
}

type messagesArgs struct {
	chatArgs
	Limit    int         `json:"limit" default:"20" about:"0 for the bank's whole page"`
	Offset   int         `json:"offset,omitzero" about:"Newest messages to skip"`
	MaxChars int         `json:"max_chars" default:"400" about:"Of each message; 0 for all"`
	BeforeID upstream.ID `json:"before_id,omitzero" pattern:"[A-Za-z0-9_-]+" about:"Read the page older than this message"`
}

type message struct {
	ID     upstream.ID `json:"id"`
	Time   server.Text `json:"time"`
	Type   server.Text `json:"type,omitzero"`
	Role   server.Text `json:"role,omitzero"`
	Author server.Text `json:"author,omitzero"`
	// Text is a plain string, since the caller chooses its length.
	Text     string      `json:"text,omitzero"`
	TextCut  bool        `json:"text_cut,omitzero"`
	FileID   server.Text `json:"file_id,omitzero"`
	FileName server.Text `json:"file_name,omitzero"`
	FileSize server.Text `json:"file_size,omitzero"`
}

type messageList struct {
	bank.Page
	BeforeID upstream.ID `json:"before_id,omitzero"`
	Messages []message   `json:"messages"`
}

func (t tools) messages(ctx context.Context, a messagesArgs) (messageList, error) {
	rows, err := messengerapi.New(t.Upstream).MessengerMessages(ctx, messengerapi.MessengerMessagesArgs{ConversationID: a.ConversationID, BeforeID: bank.Given(a.BeforeID)})
	if err != nil {
		return messageList{}, err
	}
	slices.SortStableFunc(rows, func(x, y messengerapi.MessengerMessagesResultItem) int { return compareTimes(y.Time, x.Time) })
	var out messageList
	shown, page := bank.Cut(rows, a.Offset, a.Limit)
	if out.Page = page; !page.Truncated && len(rows) > 0 {
		out.BeforeID = rows[len(rows)-1].ID
		out.More = "This is the end of the bank's page. For any older messages, call again with this before_id and no offset."
	}
	for _, row := range slices.Backward(shown) {
		m := message{
			ID: row.ID, Time: server.Text(bank.ISO(row.Time)), Type: bank.Text(row.Type), Role: bank.Text(row.Role), Author: bank.Text(row.Author),
			FileID: bank.Text(row.FileID), FileName: bank.Text(row.FileName), FileSize: bank.Text(row.FileSize),
		}
		m.Text, m.TextCut = bank.Shorten(row.Text.Or(""), a.MaxChars)
		out.Messages = append(out.Messages, m)
	}
	if slices.ContainsFunc(out.Messages, func(m message) bool { return m.TextCut }) {
		out.More += fmt.Sprintf(" Text is cut at %d characters: for more of one message, call again with its offset, limit=1 and a larger max_chars.", a.MaxChars)
	}
	return out, nil
}

// compareTimes does not go by the text, in which 00Z comes after 00.5Z.
func compareTimes(x, y string) int {
	first, firstOK := bank.ParseISO(x)
	second, secondOK := bank.ParseISO(y)
	if firstOK && secondOK {
		return first.Compare(second)
	}
	return strings.Compare(x, y)
}

type sendArgs struct {
	chatArgs
	Text string `json:"text" min:"1" max:"4000"`
}

type sent struct {
	Sent bool        `json:"sent"`
	ID   upstream.ID `json:"message_id"`
}

func (t tools) send(ctx context.Context, a sendArgs) (sent, error) {
	if strings.TrimSpace(a.Text) == "" {
		return sent{}, server.Errorf(upstream.InvalidArgument, "Nothing was sent: the text is empty.")
	}
	answer, err := bank.Do(ctx, t.Session, bank.Messenger, func(ctx context.Context) (messengerapi.MessengerSendResult, error) {
		// This read shows that the chat and the token are good, and the write gate asks for it.
		if _, err := messengerapi.New(t.Upstream).MessengerMessages(ctx, messengerapi.MessengerMessagesArgs{ConversationID: a.ConversationID}); err != nil {
			return messengerapi.MessengerSendResult{}, err
		}
		if err := t.maySend(ctx, a); err != nil {
			return messengerapi.MessengerSendResult{}, err
		}
		return messengerapi.New(t.Upstream).MessengerSend(ctx, messengerapi.MessengerSendArgs{ConversationID: a.ConversationID, Text: a.Text})
	})
	id := answer.ID.Or(answer.MessageID.Or(""))
	if err == nil && id == "" {
		e := server.Errorf(upstream.OutcomeUnknown, "The message was sent once, but the bank gave it no id, so delivery is unconfirmed. Do not send it again: read the chat.")
		e.Fate, err = upstream.Unknown, e
	}
	return sent{true, id}, err
}
