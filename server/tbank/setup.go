package tbank

import (
	"context"
	"errors"
	"strconv"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/setup"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// Setup guides a person from nothing to a server in their MCP client. Run again,
// it asks only for what is missing, and for the limits. The dialog must have Ask.
func Setup(ctx context.Context, p *pack.Pack, env setup.Env) error {
	env.Dialog.Say(locale.Words{
		RU: "Настройка Т-Банка. kalka войдёт в ваш собственный аккаунт так же, как приложение. Клиент неофициальный, и с настоящим банком его никто не проверял.",
		EN: "Setting up T-Bank. kalka logs in to your own account as the app does. It is unofficial, and has not been tried against the real bank.",
	})
	for _, step := range []func(context.Context, *pack.Pack, setup.Env) error{offerRoot, logInOnce, askPaying} {
		if err := step(ctx, p, env); err != nil {
			return err
		}
	}
	env.Dialog.Heading(locale.Words{
		RU: "Всё настроено. Перезапустите программу с ассистентом и спросите: «На что я потратил деньги в прошлом месяце?»\nЧто сейчас доступно, покажет команда: %s",
		EN: "All is set up. Restart your client, and ask: \"What did I spend on last month?\"\nTo see what can be done, run: %s",
	}, p.Command("status"))
	return nil
}

// offerRoot never stops the set-up: the system may have the root, and the login says if it has not.
func offerRoot(ctx context.Context, p *pack.Pack, env setup.Env) error {
	if bank.HasRoot(p) {
		return nil
	}
	d := env.Dialog
	yes, err := d.Confirm(ctx, locale.Words{
		RU: "Сертификаты банка выданы центром Russian Trusted Root CA. kalka будет доверять ему только для адресов банка и не добавит его в систему.\nСкачать его с %s?",
		EN: "The bank's certificates come from the Russian Trusted Root CA. kalka would trust it for the bank's hosts alone, and not add it to the system.\nDownload it from %s?",
	}, bank.RootURL)
	if !yes {
		return err
	}
	byHand := p.Command("login", "--root-ca", "FILE")
	switch err := bank.DownloadRoot(ctx, p, env.Upstream); {
	case err == nil:
		d.Say(locale.Words{RU: "Отпечаток совпал, сертификат сохранён.", EN: "Its fingerprint matches, and it is kept."})
	case errors.Is(err, bank.ErrNotTheRoot):
		d.Say(locale.Words{
			RU: "Скачан не тот сертификат, и он не сохранён. Если он понадобится, возьмите его на %s и выполните: %s",
			EN: "What came is not that certificate, and is not kept. If it is needed, get it from %s and run: %s",
		}, bank.RootPage, byHand)
	default:
		d.Say(locale.Words{
			RU: "Скачать не удалось (%v). Если он понадобится, возьмите его на %s и выполните: %s",
			EN: "The download failed (%v). If it is needed, get it from %s and run: %s",
		}, err, bank.RootPage, byHand)
	}
	return ctx.Err()
}

func logInOnce(ctx context.Context, p *pack.Pack, env setup.Env) error {
	d := env.Dialog
	if s := bank.StandingOf(p); s.Renews {
		again, err := d.Confirm(ctx, locale.Words{RU: "Вход уже выполнен. Войти заново?", EN: "You are logged in. Log in anew?"})
		if !again {
			return err
		}
	}
	if err := pickPhone(ctx, p, d); err != nil {
		return err
	}
	d.Heading(locale.Words{
		RU: "Теперь вход. Код, пароль и ПИН не видны при вводе и нигде не сохраняются.",
		EN: "Now the login. The code, the password and the PIN do not show as you type, and are not stored.",
	})
	err := talk{dialogTerminal{d}, d.Language}.login(ctx, p, env.Upstream, LoginOptions{})
	switch {
	case err == nil:
		d.Say(locale.Words{RU: "Вход выполнен.", EN: "Logged in."})
	case !errors.Is(err, setup.ErrStopped) && ctx.Err() == nil:
		why := server.AsError(err).Message
		return &setup.Obstacle{Why: locale.Words{RU: "Войти не удалось: " + why, EN: "The login failed: " + why}}
	}
	return err
}

// A dialogTerminal lets the login ask inside a set-up.
type dialogTerminal struct{ *setup.Dialog }

func (t dialogTerminal) Ask(ctx context.Context, prompt string, hidden bool) (string, error) {
	return t.Dialog.Ask(ctx, prompt, hidden)
}

func (t dialogTerminal) Say(text string) { t.Dialog.Say(locale.Verbatim("%s"), text) }

func askPaying(ctx context.Context, p *pack.Pack, env setup.Env) error {
	yes, err := env.Dialog.Confirm(ctx, locale.Words{
		RU: "Разрешить ассистенту платить и переводить? Каждый платёж вы подтверждаете сами.",
		EN: "May the assistant pay and transfer? You confirm each payment yourself.",
	})
	if err != nil {
		return err
	}
	if yes {
		if err := setup.AskPaying(ctx, env, p, pay.Section); err != nil {
			return err
		}
	}
	if err := p.Configure(ctx, map[string]string{pay.SettingEnabled: strconv.FormatBool(yes)}); err != nil || yes {
		return err
	}
	_, err = env.AddClient(ctx)
	return err
}
