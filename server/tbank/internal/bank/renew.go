package bank

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/messengerapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/sessionapi"
)

// ClientLevel is the level of a session that may see everything.
const ClientLevel = "CLIENT"

// Renew gets new tokens now, without an SMS.
func (s *Session) Renew(ctx context.Context) error {
	st, err := s.loggedIn()
	if err != nil {
		return err
	}
	return s.renew(ctx, st, s.refreshOrRelogin)
}

// lock keeps other goroutines and processes from changing the tokens. It is not
// the vault's own lock, which each call may take to keep a cookie.
func (s *Session) lock(ctx context.Context) (unlock func(), err error) {
	return vault.Lock(ctx, s.Pack.Vault().Path()+".renewal.lock")
}

// renew replaces the tokens of stale, unless someone has done so meanwhile. The
// refresh token works once, so whoever came second would be logged out.
func (s *Session) renew(ctx context.Context, stale state, how func(context.Context, state) error) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	st, err := s.loggedIn()
	switch {
	case err != nil || st.accessToken() != stale.accessToken():
		return err
	case !st.canRenew():
		return s.Reauth("The session needs renewing, and its login kept nothing to renew it with.")
	}
	if err := s.checkWritable(ctx); err != nil {
		return err
	}
	e := server.AsError(how(ctx, st)) // without what is intact of a drifted answer
	if e == nil {
		return nil
	}
	if e.Code == string(upstream.OutcomeUnknown) { // which would speak of money, and a renewal moves none
		e.Code, e.Fate = string(upstream.Unreachable), upstream.NotSent
		e.Message = "The session could not be renewed, since the bank gave no clear answer. Nothing else was sent: try again."
	}
	return e
}

func (s *Session) refreshOrRelogin(ctx context.Context, st state) error {
	if st.Values[keyRefreshToken] == "" {
		return s.relogin(ctx, st)
	}
	started := time.Now()
	answer, err := sessionapi.New(s.Upstream).AuthRefresh(ctx, sessionapi.AuthRefreshArgs{AppVersion: s.AppVersion(ctx)})
	if err == nil || drifted(err) {
		// The old refresh token is dead, whatever is wrong with the rest of the answer.
		if unsaved := s.save(ctx, st, func(now state) { now.setTokens(tokens(answer)) }); unsaved != nil {
			err = unsaved
		} else if answer.AccessToken != "" {
			err = nil
		}
	}
	note(ctx, "refresh", started, err)
	// Whatever went wrong, the refresh token may be spent.
	if expired(err) || failure(err) != nil && st.canRelogin() {
		return s.relogin(ctx, st)
	}
	return err
}

// relogin gets a new session from the login's cookies. It never asks for an SMS.
func (s *Session) relogin(ctx context.Context, st state) (err error) {
	if !st.canRelogin() {
		return s.Reauth("The session has expired.")
	}
	defer func(started time.Time) { note(ctx, "relogin", started, err) }(time.Now())
	l := &Login{session: s, device: st.device(), jar: &jar{Cookies: st.Cookies}}
	if err = l.authorize(ctx); err == nil && l.next == stepFingerprint {
		err = l.stepAndComplete(ctx, sessionapi.AuthStepArgs{Step: sessionapi.AuthStepArgsStepFingerprint, Fingerprint: upstream.Some(st.Values[keyFingerprint])})
	}
	if e := failure(err); e != nil && e.Fate == upstream.Refused || err == nil && l.code == "" {
		return s.Reauth("The session has expired, and the bank would not renew it.")
	}
	if err != nil {
		return err
	}
	answer, err := l.exchange(ctx)
	if err != nil {
		return err
	}
	if err = s.save(ctx, st, func(now state) {
		now.Cookies = l.jar.Cookies
		now.setTokens(answer)
		delete(now.Values, keyChatToken)
	}); err == nil {
		s.settle(ctx)
	}
	return err
}

// save changes the session that was stood for, and does not bring back one that has been logged out.
func (s *Session) save(ctx context.Context, was state, change func(state)) error {
	return s.Pack.Vault().Update(context.WithoutCancel(ctx), func(secrets *vault.Secrets) error {
		if secrets.Values[keyDeviceID] != was.Values[keyDeviceID] || secrets.Values[keyAccessToken] == "" {
			return s.Reauth("The session was ended meanwhile.")
		}
		change(state{secrets})
		return nil
	})
}

// settle waits out the seconds in which a new session is not yet accepted.
func (s *Session) settle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	for ctx.Err() == nil {
		pong, err := s.ping(ctx)
		if e := failure(err); pong.Level == ClientLevel || e != nil && e.ServiceCode != "INSUFFICIENT_PRIVILEGES" {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(300 * time.Millisecond):
		}
	}
}

// raise brings the session to the level CLIENT, which only new tokens do.
func (s *Session) raise(ctx context.Context, st state) error {
	pong, err := s.ping(ctx)
	if pong.Level == ClientLevel {
		return nil
	}
	// With no way to the bank, a renewal would only risk losing its answer.
	if e := failure(err); e != nil && e.Code == upstream.Unreachable {
		return err
	}
	if err := s.renew(ctx, st, s.refreshOrRelogin); err != nil {
		return err
	}
	_, _ = s.ping(ctx) // the call itself will show whether this worked
	return nil
}

// mintChatToken replaces the messenger's token of stale, unless someone has done so meanwhile.
func (s *Session) mintChatToken(ctx context.Context, stale state) error {
	unlock, err := vault.Lock(ctx, s.Pack.Vault().Path()+".messenger.lock")
	if err != nil {
		return err
	}
	defer unlock()
	st, err := s.loggedIn()
	if err != nil || st.hasChatToken() && st.Values[keyChatToken] != stale.Values[keyChatToken] {
		return err
	}
	answer, err := messengerapi.New(s.Upstream).MessengerToken(ctx)
	if e := failure(err); e != nil && e.Fate == upstream.Refused {
		// The messenger may refuse an access token that came from the refresh grant.
		if err := s.renew(ctx, st, s.relogin); err != nil {
			return err
		}
		answer, err = messengerapi.New(s.Upstream).MessengerToken(ctx)
	}
	if err != nil {
		return withoutAnswer(err)
	}
	redact.Remember(answer.JWT)
	return s.save(ctx, st, func(now state) { now.Values[keyChatToken] = answer.JWT })
}

// note logs how a step of the session ended.
func note(ctx context.Context, step string, started time.Time, err error) {
	details := map[string]string{"result": "OK", "blame": "ok", "ms": strconv.FormatInt(time.Since(started).Milliseconds(), 10)}
	if e := server.AsError(err); e != nil {
		details["result"], details["blame"], details["status"] = e.Code, Blame(e.Status, true), strconv.Itoa(e.Status)
		details["bank_said"] = cmp.Or(e.ServiceCode, "nothing")
		if e.Operation == "" {
			details["blame"] = "app"
		}
	}
	server.Note(ctx, step, details)
}

// Blame says where a request went wrong, given its HTTP status or 0 for none.
func Blame(status int, failed bool) string {
	switch {
	case !failed:
		return "ok"
	case status == 0:
		return "network"
	case status >= 500:
		return "backend"
	case status >= 400:
		return "client"
	}
	return "app"
}
