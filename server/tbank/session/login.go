package session

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// betweenCodes keeps a model that loops from having the bank send one SMS after another.
const betweenCodes = time.Minute

type tools struct {
	*bank.Session

	mu       sync.Mutex
	current  *bank.Login
	lastCode time.Time
}

type progress struct {
	LoggedIn bool      `json:"logged_in"`
	NextStep bank.Step `json:"next_step,omitzero"`
	NextTool string    `json:"next_tool,omitzero"`
	Warning  string    `json:"warning,omitzero"`
}

type loginArgs struct {
	Phone string `json:"phone" about:"+7 and ten digits" max:"24"`
}

func (t *tools) login(ctx context.Context, a loginArgs) (progress, error) {
	device, missing, err := bank.ConfiguredDevice(t.Pack)
	if err != nil {
		return progress{}, err
	}
	if missing != nil {
		return progress{}, server.Errorf("DEVICE_UNKNOWN", "The bank wants to know the person's phone, and these settings are missing: %s. "+
			"The terminal login asks for them, once.", strings.Join(missing, ", ")).Then(t.Pack.Command("login"))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if wait := betweenCodes - time.Since(t.lastCode); wait > 0 {
		return progress{}, server.Errorf(upstream.NotAllowed, "A code has just been asked for. Use that one, or wait %s.", wait.Round(time.Second))
	}
	started, err := t.Login(ctx, a.Phone, device, false)
	if started != nil {
		t.lastCode = time.Now()
	}
	if err != nil {
		return progress{}, err
	}
	t.current = started
	return t.progress(), nil
}

type otpArgs struct {
	OTP upstream.ID `json:"otp" max:"16"`
}

func (t *tools) confirmOTP(ctx context.Context, a otpArgs) (progress, error) {
	return t.answer(ctx, bank.StepOTP, strings.TrimSpace(string(a.OTP)))
}

type passwordArgs struct {
	Password string `json:"password" min:"1" max:"256"`
}

func (t *tools) confirmPassword(ctx context.Context, a passwordArgs) (progress, error) {
	return t.answer(ctx, bank.StepPassword, a.Password)
}

type pinArgs struct {
	PIN upstream.ID `json:"pin" max:"16"`
}

func (t *tools) confirmPIN(ctx context.Context, a pinArgs) (progress, error) {
	return t.answer(ctx, bank.StepPIN, strings.TrimSpace(string(a.PIN)))
}

func (t *tools) answer(ctx context.Context, step bank.Step, secret string) (progress, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current == nil || t.current.Next() == "" || t.current.Next() == bank.Done {
		return progress{}, server.Errorf(bank.StepNotAsked, "Nothing was sent: no login is under way. Call login first.")
	}
	if step.IsCode() && t.current.Next().IsCode() { // one tool takes both kinds of code
		step = t.current.Next()
	}
	if err := t.current.Answer(ctx, step, secret); err != nil {
		return progress{}, err
	}
	return t.progress(), nil
}

func (t *tools) progress() progress {
	step := t.current.Next()
	if step == bank.Done {
		return progress{LoggedIn: true}
	}
	p := progress{NextStep: step, NextTool: "confirm_" + string(step)}
	if step.IsCode() {
		p.NextTool = "confirm_otp"
	} else {
		p.Warning = seenByModel
	}
	return p
}
