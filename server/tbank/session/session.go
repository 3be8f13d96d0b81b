// Package session is the toolset that logs in to T-Bank and keeps the session alive.
//
// It is not for use outside kalka.
package session

import (
	"context"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/sessionapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

const seenByModel = "The model and its provider see what is passed here: prefer `kalka login tbank` in a terminal, which hides it."

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := &tools{Session: s}
	return bank.Domain{
		Name: "session", About: "Login and the session",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "login", Effect: contracts.Session,
				Description: "Start a login: the bank sends a code by SMS or push. Returns the next step. Prefer `kalka login tbank` in a terminal."}, t.login),
			server.NewTool(server.Spec{Name: "confirm_otp", Effect: contracts.Session,
				Description: "Give the login's code. It cannot confirm a payment."}, t.confirmOTP),
			server.NewTool(server.Spec{Name: "confirm_password", Effect: contracts.Session,
				Description: "Give the password, when a login asks for it. " + seenByModel}, t.confirmPassword),
			server.NewTool(server.Spec{Name: "confirm_pin", Effect: contracts.Session,
				Description: "Give the app's PIN, when a login asks for it. " + seenByModel}, t.confirmPIN),
			server.NewTool(server.Spec{Name: "refresh_session", Effect: contracts.Session,
				Description: "Renew the session now, with no SMS. Other tools do so by themselves when it is needed."}, t.refresh),
			server.NewTool(server.Spec{Name: "session_status", Effect: contracts.Read,
				Description: "Check that the session works, renewing it if need be, and show its level."}, bank.Reading(s, bank.Client, t.status)),
			server.NewTool(server.Spec{Name: "keepalive", Effect: contracts.Read,
				Description: "Ping the bank without renewing. ANONYMOUS is normal from 11 minutes after a renewal, and is no logout."}, t.keepalive),
			server.NewTool(server.Spec{Name: "push_unread_count", Effect: contracts.Read,
				Description: "How many of the bank's notifications are unseen."}, bank.Reading(s, bank.Bearer, t.unseen)),
		},
		Flows: []bank.Flow{{
			Title:    "Login and session",
			Keywords: "login session otp sms password pin expired reauth refresh вход войти логин сессия код смс пароль пин",
			Text: "Ask the user to run `kalka login tbank` in a terminal: it hides the password, and a running server picks the session up. " +
				"Otherwise call login, and then the tool that each result names in next_tool: confirm_otp, confirm_password or confirm_pin. " +
				"Never call login in a loop, since each call sends an SMS. Tools renew the session by themselves; only REAUTH_REQUIRED needs a new login.",
		}},
	}
}

// maxStatus caps an answer that should be a few fields.
const maxStatus = 5000

type renewed struct {
	Renewed bool `json:"renewed"`
}

func (t *tools) refresh(ctx context.Context, _ struct{}) (renewed, error) {
	return renewed{true}, t.Renew(ctx)
}

func (t *tools) status(ctx context.Context, _ struct{}) (server.Excerpt, error) {
	answer, err := sessionapi.New(t.Upstream).SessionStatus(ctx)
	return server.NewExcerpt(answer, maxStatus), err
}

func (t *tools) unseen(ctx context.Context, _ struct{}) (server.Excerpt, error) {
	answer, err := sessionapi.New(t.Upstream).PushUnreadCount(ctx)
	return server.NewExcerpt(answer, maxStatus), err
}

type pong struct {
	Level       server.Text `json:"level"`
	SecondsLeft int64       `json:"level_seconds_left,omitzero"`
}

func (t *tools) keepalive(ctx context.Context, _ struct{}) (pong, error) {
	if err := t.RequireLogin(); err != nil {
		return pong{}, err
	}
	answer, err := sessionapi.New(t.Upstream).Ping(ctx)
	if e := server.AsError(err); e != nil && e.Code == string(upstream.SessionExpired) {
		e.Next = []string{"This need not mean a new login: keepalive never renews the session. Call session_status, which does."}
		return pong{}, e
	}
	return pong{server.Text(answer.Level), answer.SecondsLeft.Or(0)}, err
}
