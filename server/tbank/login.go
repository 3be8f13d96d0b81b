package tbank

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// A Terminal is where a person logs in.
type Terminal interface {
	// Say shows a line.
	Say(text string)
	// Ask shows a prompt, and returns the line that is typed. It does not echo a hidden one.
	Ask(ctx context.Context, prompt string, hidden bool) (string, error)
}

// LoginOptions configures [Login].
type LoginOptions struct {
	// Phone is asked for if it is empty.
	Phone string
	// Minimal keeps nothing with which the session could be renewed.
	Minimal bool
	// RootCA names a file with the bank's root certificate, which is kept if it is the pinned one.
	RootCA string
}

// Logout deletes the copies of the session that are kept outside the vault.
func Logout(p *pack.Pack) error {
	if err := os.RemoveAll(bank.CheckoutProfiles(p)); err != nil {
		return fmt.Errorf("the session is deleted, but not a checkout's browser profile (%w): let the checkout end, and run this again", err)
	}
	return nil
}

// tries is how often a question is put before the login gives up.
const tries = 3

// Login logs a person in, and saves the session. It asks only for what the bank
// does, and makes it send one code at most. It alone reads TBANK_PASSWORD and
// TBANK_PIN, and tries each once.
func Login(ctx context.Context, p *pack.Pack, opts upstream.Options, t Terminal, o LoginOptions) error {
	if o.RootCA != "" {
		if err := bank.KeepRoot(p, o.RootCA); err != nil {
			return err
		}
		t.Say("The root certificate is the right one. kalka will trust it for *.t-bank-app.ru alone.")
	}
	s, err := bank.Open(p, opts, nil)
	if err != nil {
		return err
	}
	if o.Phone == "" {
		o.Phone, err = askUntil(ctx, t, "Phone number: ", func(text string) error { return errorOf(bank.ParsePhone(text)) })
	} else {
		err = errorOf(bank.ParsePhone(o.Phone))
	}
	if err != nil {
		return err
	}
	device, err := askDevice(ctx, p, t)
	if err != nil {
		return err
	}
	login, err := s.Login(ctx, o.Phone, device, o.Minimal)
	if err != nil {
		return err
	}
	for asked := map[bank.Step]int{}; login.Next() != bank.Done; {
		step := login.Next()
		if asked[step]++; asked[step] > tries {
			return fmt.Errorf("the bank keeps asking for the %s, so the login has stopped", step)
		}
		secret, err := askFactor(ctx, t, step, asked[step] == 1)
		if err != nil {
			return err
		}
		// Nobody knows after how many wrong passwords the bank locks an account, so only a code is asked for again.
		err = login.Answer(ctx, step, secret)
		if login.CanRetype(err) {
			t.Say("The bank did not accept that code. Type it again; no new one is sent.")
		} else if err != nil {
			return fmt.Errorf("the login stopped at the %s, and any session that was saved before stays: %w", step, err)
		}
	}
	return nil
}

func errorOf[T any](_ T, err error) error { return err }

var factors = map[bank.Step]struct{ prompt, variable string }{
	bank.StepOTP:      {"Code from the SMS or push: ", ""},
	bank.StepTOTP:     {"Code from your authenticator app: ", ""},
	bank.StepPassword: {"Password: ", "TBANK_PASSWORD"},
	bank.StepPIN:      {"The app's PIN: ", "TBANK_PIN"},
}

func askFactor(ctx context.Context, t Terminal, step bank.Step, first bool) (string, error) {
	factor := factors[step]
	if secret := os.Getenv(factor.variable); secret != "" && first {
		return secret, nil
	}
	for range tries {
		secret, err := t.Ask(ctx, factor.prompt, true)
		if step != bank.StepPassword {
			secret = strings.TrimSpace(secret)
		}
		if err != nil || strings.TrimSpace(secret) != "" {
			return secret, err
		}
	}
	return "", fmt.Errorf("no %s was given, so the login has stopped", step)
}

// askUntil puts a question until check accepts the answer.
func askUntil(ctx context.Context, t Terminal, prompt string, check func(string) error) (string, error) {
	for try := 1; ; try++ {
		text, err := t.Ask(ctx, prompt, false)
		if err != nil {
			return "", err
		}
		text = strings.TrimSpace(text)
		if err = check(text); err == nil || try == tries {
			return text, err
		}
		t.Say("That will not do: " + server.AsError(err).Message)
	}
}

const aboutDevice = `The bank wants to know the phone that logs in. These questions are asked once.
kalka speaks the protocol of the iOS app. If yours is an Android phone, give its own
model, screen, language and time zone all the same, and leave the iOS version empty.`

var screenSeparator = lazyregexp.New(`\s*[xXхХ×*]\s*`)

// deviceQuestions each fill one setting or two. A question is put if the setting
// when is missing, or one of its own that cannot be derived.
var deviceQuestions = []struct {
	prompt, when string
	keys         []string
}{
	{"Phone model, as Settings > General > About names it: ", "", []string{bank.SettingModel}},
	{"iOS version (empty for this year's): ", bank.SettingModel, []string{bank.SettingOSVersion}},
	{"Screen size in pixels, as WIDTHxHEIGHT: ", "", []string{bank.SettingWidth, bank.SettingHeight}},
	{"Language, such as ru: ", "", []string{bank.SettingLanguage}},
	{"Time zone, such as Europe/Moscow, Москва or +3: ", "", []string{bank.SettingTimezone}},
}

// askDevice asks for what neither the environment nor the settings say, and keeps the answers.
func askDevice(ctx context.Context, p *pack.Pack, t Terminal) (bank.Device, error) {
	device, missing, err := bank.ConfiguredDevice(p)
	if err != nil || missing == nil {
		return device, err
	}
	t.Say(aboutDevice)
	answers := map[string]string{}
	for _, q := range deviceQuestions {
		if !slices.ContainsFunc(missing, func(key string) bool { return key == q.when || slices.Contains(q.keys, key) }) {
			continue
		}
		if _, err := askUntil(ctx, t, q.prompt, func(text string) error {
			if text == "" && q.when != "" {
				return nil
			}
			values := screenSeparator.Split(text, len(q.keys))
			if len(values) != len(q.keys) || text == "" {
				return errors.New("answer in the form that the question shows")
			}
			for i, key := range q.keys {
				if err := bank.CheckDeviceSetting(p, key, values[i]); err != nil {
					return err
				}
				answers[key] = values[i]
			}
			return nil
		}); err != nil {
			return device, err
		}
	}
	if err := p.Configure(ctx, answers); err != nil {
		return device, err
	}
	device, _, err = bank.ConfiguredDevice(p)
	return device, err
}
