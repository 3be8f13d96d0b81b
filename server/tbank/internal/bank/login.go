package bank

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/sessionapi"
)

// A Step is what the bank asks for next.
type Step string

// The steps that a person answers, and the end.
const (
	StepOTP      Step = "otp"
	StepTOTP     Step = "totp" // a code from an authenticator app, in place of the SMS
	StepPassword Step = "password"
	StepPIN      Step = "pin"
	Done         Step = "done"

	stepPhone       Step = "phone"
	stepComplete    Step = "complete"
	stepFingerprint Step = "fingerprint"
)

// IsCode reports whether the step asks for a one-time code.
func (s Step) IsCode() bool { return s == StepOTP || s == StepTOTP }

// The codes of a login's own failures.
const (
	StepUnknown  = "LOGIN_STEP_UNKNOWN"
	StepNotAsked = "LOGIN_STEP_NOT_ASKED"
)

// A Login is one conversation with the bank. It is all in memory until it is
// done, so one that is abandoned leaves the saved session as it was. It is not
// safe for concurrent use.
type Login struct {
	session *Session
	device  Device
	minimal bool
	jar     *jar

	cid         upstream.ID
	token, code string
	fingerprint string
	next        Step
	wrongCodes  int
}

var phoneForm = lazyregexp.New(`^(?:\+?7|8)?(9\d{9})$|^\+7(\d{10})$`)

// ParsePhone returns a Russian mobile number as +7XXXXXXXXXX.
func ParsePhone(text string) (string, error) {
	m := phoneForm.FindStringSubmatch(strings.NewReplacer(" ", "", "-", "", "(", "", ")", "").Replace(text))
	if m == nil {
		return "", server.Errorf(upstream.InvalidArgument, "That is not a Russian phone number: write +7 and ten digits.")
	}
	return "+7" + m[1] + m[2], nil
}

// Login starts a login, which makes the bank send a code. A minimal one will keep
// nothing with which the session could be renewed.
func (s *Session) Login(ctx context.Context, phone string, device Device, minimal bool) (*Login, error) {
	phone, err := ParsePhone(phone)
	if err != nil {
		return nil, err
	}
	if err := s.checkWritable(ctx); err != nil {
		return nil, err
	}
	st, err := s.read()
	if err != nil {
		return nil, err
	}
	if device.ID = st.Values[keyDeviceID]; device.ID == "" {
		device.ID = newUUID()
	}
	redact.Remember(device.ID, phone[2:])
	l := &Login{session: s, device: device, minimal: minimal, jar: &jar{}, fingerprint: device.loginFingerprint(s.AppVersion(ctx))}
	if err := l.authorize(ctx); err != nil {
		return nil, withoutAnswer(err)
	}
	if l.next != "" && l.next != stepPhone {
		return nil, l.stop()
	}
	return l, l.advance(ctx, sessionapi.AuthStepArgs{Step: sessionapi.AuthStepArgsStepPhone, Phone: upstream.Some(phone), Fingerprint: upstream.Some(l.fingerprint)})
}

func newUUID() string { return strings.ToUpper(uuid.NewString()) }

// Next returns what the bank is waiting for: a step, Done, or "" if the login has stopped.
func (l *Login) Next() Step { return l.next }

// Answer gives the bank what it asked for. Once that is all, the session is saved.
func (l *Login) Answer(ctx context.Context, step Step, secret string) error {
	if step != l.next {
		return server.Errorf(StepNotAsked, "Nothing was sent: the bank is waiting for the %s, and anything else would waste its code.", l.next)
	}
	if strings.TrimSpace(secret) == "" {
		return server.Errorf(upstream.InvalidArgument, "Nothing was sent: the %s is empty.", step)
	}
	redact.Remember(secret)
	args := sessionapi.AuthStepArgs{Step: sessionapi.AuthStepArgsStep(step)}
	if l.token != "" {
		args.Token = upstream.Some(l.token)
	}
	switch step {
	case StepOTP:
		args.OTP = upstream.Some(secret)
	case StepTOTP:
		args.Totp = upstream.Some(secret)
	case StepPassword:
		args.Password = upstream.Some(secret)
	case StepPIN:
		args.Pin = upstream.Some(secret)
	}
	e := server.AsError(l.advance(ctx, args))
	if e == nil {
		return nil
	}
	// A PIN or a code is too short for the filter to remember.
	hide := strings.NewReplacer(secret, "[redacted]")
	e.ServiceCode, e.ServiceMessage = hide.Replace(e.ServiceCode), hide.Replace(e.ServiceMessage)
	return e
}

// stepAndComplete sends a step, and then the step complete if the bank asks for it.
func (l *Login) stepAndComplete(ctx context.Context, args sessionapi.AuthStepArgs) error {
	err := l.step(ctx, args)
	if err == nil && l.code == "" && l.next == stepComplete {
		if err = l.step(ctx, sessionapi.AuthStepArgs{Step: sessionapi.AuthStepArgsStepComplete}); err != nil {
			l.next = ""
		}
	}
	return err
}

// advance sends a step, and goes on as far as it can without the person.
func (l *Login) advance(ctx context.Context, args sessionapi.AuthStepArgs) error {
	switch err := l.stepAndComplete(ctx, args); {
	case err != nil:
		return withoutAnswer(err)
	case l.code != "":
		return withoutAnswer(l.finish(ctx))
	case !l.next.IsCode() && l.next != StepPassword && l.next != StepPIN:
		return l.stop()
	}
	return nil
}

func (l *Login) stop() error {
	asked := redact.Clean(redact.Text(string(l.next)), 40)
	l.next = ""
	return server.Errorf(StepUnknown, "The bank asks for the step %q, which kalka does not know here, so the login has stopped. "+
		"See whether the bank's own app wants something of you, and then log in again.", asked)
}

func (l *Login) authorize(ctx context.Context) error {
	answer, err := sessionapi.New(l.session.Upstream).AuthAuthorize(l.jar.in(ctx), sessionapi.AuthAuthorizeArgs{DeviceID: l.device.ID, State: newUUID()})
	if answer.Cid == "" {
		return err
	}
	l.cid, l.next = answer.Cid, Step(answer.Step.Or(""))
	redact.Remember(string(l.cid))
	return nil
}

func (l *Login) step(ctx context.Context, args sessionapi.AuthStepArgs) error {
	args.Cid = l.cid
	answer, err := sessionapi.New(l.session.Upstream).AuthStep(l.jar.in(ctx), args)
	if e := failure(err); e != nil && e.Outcome == turnedDown && e.Answer != nil {
		return l.noteRefusal(Step(args.Step), e)
	}
	if err != nil && !drifted(err) {
		return err
	}
	l.cid, l.token, l.code, l.next = answer.Cid.Or(l.cid), cmp.Or(answer.Token.Or(""), l.token), answer.Code.Or(""), Step(answer.Step.Or(""))
	redact.Remember(string(l.cid), l.token, l.code)
	return nil
}

// turnedDown is the pack's name for an error in answer to a step. Its body may still hold a new token.
const turnedDown = "turned_down"

// codeTries is how often a code may be typed in one login. Nobody has reported
// when the bank locks an account, nor whether it takes a second try at all.
const codeTries = 3

// noteRefusal takes what the bank's error says of the login, and returns it as a plain refusal.
func (l *Login) noteRefusal(sent Step, e *upstream.Error) error {
	var body struct {
		Step  Step   `json:"step"`
		Token string `json:"token"`
	}
	_ = json.Unmarshal(e.Answer.Result, &body) // both are optional
	redact.Remember(body.Token)
	l.token = cmp.Or(body.Token, l.token)
	message := "The bank turned down the step " + string(sent) + " of the login."
	if sent.IsCode() {
		l.wrongCodes++
		message = "The bank did not accept the code. It can be typed again."
		if l.wrongCodes >= codeTries || cmp.Or(body.Step, sent) != sent {
			l.next, message = "", "The bank did not accept the code, and this login has ended."
		}
	}
	return &upstream.Error{
		Code: upstream.ServiceError, Operation: e.Operation, Fate: upstream.Refused, Status: e.Status, Outcome: fixtures.Error,
		Message: message, ServiceCode: e.ServiceCode, ServiceMessage: e.ServiceMessage,
	}
}

// CanRetype reports whether the bank has turned a code down, and still waits for it.
func (l *Login) CanRetype(err error) bool {
	e := server.AsError(err)
	return e != nil && e.Fate == upstream.Refused && e.Code == string(upstream.ServiceError) && l.wrongCodes > 0 && l.next.IsCode()
}

// exchange spends the login's code.
func (l *Login) exchange(ctx context.Context) (tokens, error) {
	s := l.session
	answer, err := sessionapi.New(s.Upstream).AuthToken(l.jar.in(ctx), sessionapi.AuthTokenArgs{Code: l.code, DeviceID: l.device.ID, AppVersion: s.AppVersion(ctx)})
	if answer.AccessToken != "" && answer.SessionID != "" {
		return answer, nil
	}
	if err == nil {
		err = server.Errorf(upstream.ServiceError, "The bank accepted the login, but its tokens are empty.")
	}
	return answer, err
}

func (l *Login) finish(ctx context.Context) error {
	l.next = ""
	answer, err := l.exchange(ctx)
	if err != nil {
		return err
	}
	if err := l.save(context.WithoutCancel(ctx), answer); err != nil {
		return err
	}
	l.next = Done
	l.session.settle(ctx)
	return nil
}

// save replaces the whole of the saved session.
func (l *Login) save(ctx context.Context, answer tokens) error {
	unlock, err := l.session.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return l.session.Pack.Vault().Update(ctx, func(secrets *vault.Secrets) error {
		*secrets = vault.Secrets{Values: map[string]string{keyFingerprint: l.fingerprint}, Cookies: l.jar.Cookies}
		maps.Copy(secrets.Values, l.device.entries())
		state{secrets}.setTokens(answer)
		if l.minimal {
			delete(secrets.Values, keyRefreshToken)
			secrets.Cookies = slices.DeleteFunc(secrets.Cookies, func(c vault.Cookie) bool { return !slices.Contains(sharedCookies, c.Name) })
		}
		return nil
	})
}
