package bank

import (
	"context"

	"github.com/kalka-mcp/kalka/server/tbank/internal/api/sessionapi"
)

// AccountID returns the bank's id for the person who is logged in, or "" if it has not given one.
func (s *Session) AccountID() string {
	st, err := s.read()
	if err != nil {
		return ""
	}
	return st.Values[keyUserID]
}

// ping asks for the session's level, and keeps the person's id. Below the level
// CLIENT the bank gives everyone the same one.
func (s *Session) ping(ctx context.Context) (sessionapi.PingResult, error) {
	st, err := s.read()
	if err != nil {
		return sessionapi.PingResult{}, err
	}
	pong, err := sessionapi.New(s.Upstream).Ping(ctx)
	id := string(Text(pong.UserID))
	isNew := id != "" && id != st.Values[keyUserID]
	if err == nil && pong.Level == ClientLevel && isNew {
		// Without it attempts count for every login, which is the safe side.
		_ = s.save(ctx, st, func(now state) {
			if now.accessToken() == st.accessToken() {
				now.Values[keyUserID] = id
			}
		})
	}
	return pong, err
}
