// Package bank is what the domains of the T-Bank server share: the session, with
// its login and renewal, and the forms in which money, times, long lists and
// files are handed over.
//
// A domain is a package with one function from a [*Session] to a [Domain]. Its
// tools call the bank through its generated client, inside [Do] or [Reading].
package bank

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
)

// ReauthRequired is the code of a failure that only a new login mends.
const ReauthRequired = "REAUTH_REQUIRED"

// A Session calls the bank as the person who is logged in. Its state is in the
// vault, and is read anew for each call, so several processes can share it. It is
// safe for concurrent use.
type Session struct {
	// Upstream is what a domain's generated client calls through.
	Upstream *upstream.Client
	// Pack is the pack as it was opened. Its Config and Vault read the disk.
	Pack *pack.Pack
	// Log may be nil.
	Log *server.Log
	// Options are those of Upstream, for making another client like it.
	Options upstream.Options

	signers map[string]Signer
}

// A Signer adds a signature to a request that is otherwise complete.
type Signer func(req *http.Request, body []byte) error

// Open returns the session of a pack. It sends over its own connections, whatever
// opts.Transport is. On a sealed pack it is never renewed, and no request is repeated.
func Open(p *pack.Pack, opts upstream.Options, log *server.Log) (*Session, error) {
	trust, err := newTrust(p, opts)
	if err != nil {
		return nil, err
	}
	s := &Session{Pack: p, Log: log, signers: map[string]Signer{}}
	opts.Transport, opts.Environment, opts.Sign = transport{next: trust, once: p.IsSealed()}, false, s.finish
	if s.Upstream, err = upstream.New(p, opts); err != nil {
		return nil, err
	}
	s.Options = opts
	return s, nil
}

// SignWith has an operation's requests signed. Call it while the domain is made.
func (s *Session) SignWith(operation string, sign Signer) { s.signers[operation] = sign }

func (s *Session) finish(operation string, req *http.Request, body []byte) error {
	s.alignVersion(req)
	if sign := s.signers[operation]; sign != nil {
		return sign(req, body)
	}
	return nil
}

// A Level is what a call needs of the session.
type Level int

// The levels.
const (
	// Bearer is an access token that has not run out, which is all that most routes look at.
	Bearer Level = iota
	// Client is also the level CLIENT, which lasts about 11 minutes from a renewal.
	Client
	// Messenger is also the messenger's own token.
	Messenger
)

// Ready brings the session to a level. It is for work that must not be repeated,
// such as a payment; anything else belongs in [Do].
func (s *Session) Ready(ctx context.Context, level Level) error {
	_, err := s.prepare(ctx, level)
	return err
}

// Do brings the session to a level and calls run. If the bank then clearly turns
// the session down, Do renews it and calls run once more, so run must hold no
// write but as its last call.
func Do[R any](ctx context.Context, s *Session, level Level, run func(context.Context) (R, error)) (R, error) {
	var result R
	ran, err := s.do(ctx, level, func() (err error) {
		result, err = run(ctx)
		return err
	})
	if !ran {
		var none R
		return none, err
	}
	return result, err
}

// do is [Do] without the result. ran says that err is from the last call of run.
func (s *Session) do(ctx context.Context, level Level, run func() error) (ran bool, err error) {
	used, err := s.prepare(ctx, level)
	if err != nil {
		return false, err
	}
	err = run()
	if expired(err) && s.renewable(used) {
		if level == Messenger {
			err = s.mintChatToken(ctx, used)
		} else {
			err = s.renew(ctx, used, s.refreshOrRelogin)
		}
		if err != nil {
			return false, err
		}
		err = run()
	}
	if e := failure(err); e != nil && level == Client && slices.Contains(tooLowCodes, e.ServiceCode) {
		err = server.AsError(err).Then("The bank also says this, and not only what it seems to, when the session is below the level CLIENT. Call refresh_session, and try once more.")
	}
	return true, err
}

// tooLowCodes are the misleading codes with which routes refuse an ANONYMOUS session.
var tooLowCodes = []string{"REQUEST_RATE_LIMIT_EXCEEDED", "INSUFFICIENT_PRIVILEGES", "OPERATION_REJECTED", "INTERNAL_ERROR", "AccessDenied"}

// Reading returns a tool's function that runs inside [Do].
func Reading[In, Out any](s *Session, level Level, run func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		return Do(ctx, s, level, func(ctx context.Context) (Out, error) { return run(ctx, in) })
	}
}

// prepare returns the state with which calls will be made.
func (s *Session) prepare(ctx context.Context, level Level) (state, error) {
	st, err := s.loggedIn()
	if err != nil || !s.renewable(st) {
		return st, err
	}
	if st.due() && st.canRenew() {
		// A token falls due well before it runs out, so a failed renewal need not fail the call.
		if err := s.renew(ctx, st, s.refreshOrRelogin); err != nil && st.spent() {
			return st, err
		}
		if st, err = s.loggedIn(); err != nil {
			return st, err
		}
	}
	switch {
	case level == Client:
		err = s.raise(ctx, st)
	case level == Messenger && !st.hasChatToken():
		err = s.mintChatToken(ctx, st)
	default:
		return st, nil
	}
	if err != nil {
		return st, err
	}
	return s.loggedIn()
}

// RequireLogin fails if nobody is logged in. It sends nothing.
func (s *Session) RequireLogin() error {
	_, err := s.loggedIn()
	return err
}

func (s *Session) loggedIn() (state, error) {
	st, err := s.read()
	if err == nil && st.accessToken() == "" && !s.madeUp(st) {
		err = s.Reauth("Nobody is logged in to T-Bank.")
	}
	return st, err
}

// madeUp reports whether calls go to a mock, with made-up credentials.
func (s *Session) madeUp(st state) bool { return s.Pack.Home().IsStandIn() && st.Empty() }

func (s *Session) renewable(st state) bool { return !s.Pack.IsSealed() && !s.madeUp(st) }

// Reauth returns the failure that tells the person to log in, and why.
func (s *Session) Reauth(why string) *server.Error {
	command := s.Pack.Command("login")
	if s.Pack.IsSealed() {
		command = s.Pack.Command("login", "--minimal")
	}
	return server.Errorf(ReauthRequired, "%s The person must log in, in a terminal.", why).Then(command)
}

// failure returns the failure of a call that err holds, or nil.
func failure(err error) *upstream.Error {
	e, _ := errors.AsType[*upstream.Error](err)
	return e
}

func expired(err error) bool {
	e := failure(err)
	return e != nil && e.Code == upstream.SessionExpired && (e.Fate == upstream.Answered || e.Fate == upstream.Refused)
}

func drifted(err error) bool {
	e := failure(err)
	return e != nil && e.Code == upstream.ContractDrift
}

// withoutAnswer drops what is intact of a drifted answer. A tool would otherwise
// show it, and that of a session call holds tokens.
func withoutAnswer(err error) error {
	if err == nil {
		return nil
	}
	return server.AsError(err)
}
