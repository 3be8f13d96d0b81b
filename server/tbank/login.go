package tbank

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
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
// It asks in English, unless the person has chosen a language for payments.
func Login(ctx context.Context, p *pack.Pack, opts upstream.Options, t Terminal, o LoginOptions) error {
	config, err := p.Config()
	if err != nil {
		return err
	}
	chosen, set := config.Lookup(pay.SettingLanguage)
	if !set {
		chosen = locale.English.String()
	}
	return talk{t, locale.Parse(chosen)}.login(ctx, p, opts, o)
}

// A talk is a terminal, and the person's language.
type talk struct {
	terminal Terminal
	language locale.Language
}

func (t talk) say(format locale.Words, args ...any) { t.terminal.Say(t.language.Sayf(format, args...)) }

func (t talk) login(ctx context.Context, p *pack.Pack, opts upstream.Options, o LoginOptions) error {
	if o.RootCA != "" {
		if err := bank.KeepRoot(p, o.RootCA); err != nil {
			return err
		}
		t.say(locale.Words{
			RU: "Корневой сертификат верный. kalka будет доверять ему только для *.t-bank-app.ru.",
			EN: "The root certificate is the right one. kalka will trust it for *.t-bank-app.ru alone.",
		})
	}
	s, err := bank.Open(p, opts, nil)
	if err != nil {
		return err
	}
	if o.Phone == "" {
		o.Phone, err = t.askUntil(ctx, locale.Words{RU: "Номер телефона: ", EN: "Phone number: "}, func(text string) error { return errorOf(bank.ParsePhone(text)) })
	} else {
		err = errorOf(bank.ParsePhone(o.Phone))
	}
	if err != nil {
		return err
	}
	device, err := t.askDevice(ctx, p)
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
		secret, err := t.askFactor(ctx, step, asked[step] == 1)
		if err != nil {
			return err
		}
		// Nobody knows after how many wrong passwords the bank locks an account, so only a code is asked for again.
		err = login.Answer(ctx, step, secret)
		if login.CanRetype(err) {
			t.say(locale.Words{
				RU: "Банк не принял этот код. Введите его ещё раз: новый не придёт.",
				EN: "The bank did not accept that code. Type it again; no new one is sent.",
			})
		} else if err != nil {
			return fmt.Errorf("the login stopped at the %s, and any session that was saved before stays: %w", step, err)
		}
	}
	return nil
}

func errorOf[T any](_ T, err error) error { return err }

var factors = map[bank.Step]struct {
	prompt   locale.Words
	variable string
}{
	bank.StepOTP:      {locale.Words{RU: "Код из СМС или уведомления: ", EN: "Code from the SMS or push: "}, ""},
	bank.StepTOTP:     {locale.Words{RU: "Код из приложения-аутентификатора: ", EN: "Code from your authenticator app: "}, ""},
	bank.StepPassword: {locale.Words{RU: "Пароль: ", EN: "Password: "}, "TBANK_PASSWORD"},
	bank.StepPIN:      {locale.Words{RU: "ПИН приложения: ", EN: "The app's PIN: "}, "TBANK_PIN"},
}

func (t talk) askFactor(ctx context.Context, step bank.Step, first bool) (string, error) {
	factor := factors[step]
	if secret := os.Getenv(factor.variable); secret != "" && first {
		return secret, nil
	}
	for range tries {
		secret, err := t.terminal.Ask(ctx, t.language.Say(factor.prompt), true)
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
func (t talk) askUntil(ctx context.Context, prompt locale.Words, check func(string) error) (string, error) {
	for try := 1; ; try++ {
		text, err := t.terminal.Ask(ctx, t.language.Say(prompt), false)
		if err != nil {
			return "", err
		}
		text = strings.TrimSpace(text)
		if err = check(text); err == nil || try == tries {
			return text, err
		}
		t.say(locale.Words{RU: "Так не получится: %s", EN: "That will not do: %s"}, server.AsError(err).Message)
	}
}
