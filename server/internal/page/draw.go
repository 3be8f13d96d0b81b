package page

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kalka-mcp/kalka/server/locale"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

var pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(markup)) })

// setGuards forbids a frame, a cache, and anything but the page's own style and script.
func setGuards(h http.Header) {
	h.Set("Content-Security-Policy", fmt.Sprintf(
		"default-src 'none'; style-src %s; script-src %s; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
		sourceHash(style), sourceHash(script)))
	h.Set("X-Frame-Options", "DENY")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "same-origin") // under no-referrer the form would be sent with no Origin
	h.Set("Cache-Control", "no-store")
}

func sourceHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// A notice is a page that has no question on it.
type notice struct {
	Heading, Text locale.Words
}

var (
	refused = notice{
		Heading: locale.Words{RU: "Запрос отклонён", EN: "Request refused"},
		Text:    locale.Words{RU: "Отвечать можно только на странице, которую открыла kalka.", EN: "Only the page that kalka opened can answer."},
	}
	openElsewhere = notice{
		Heading: locale.Words{RU: "Страница уже открыта", EN: "This page is already open"},
		Text:    locale.Words{RU: "Её адрес действует один раз. Ответьте там, где она открылась.", EN: "Its address works once. Answer where it first opened."},
	}
	gone = notice{
		Heading: locale.Words{RU: "Страница больше не действует", EN: "This page is no longer valid"},
		Text: locale.Words{
			RU: "На неё уже ответили, или время вышло. Что произошло, скажет помощник.",
			EN: "It has been answered, or its time is up. Your assistant can say what happened.",
		},
	}
	declined = notice{
		Heading: locale.Words{RU: "Вы отказались", EN: "You declined"},
		Text:    locale.Words{RU: "Ничего не отправлено. Вкладку можно закрыть.", EN: "Nothing was sent. You can close this tab."},
	}
	agreed = notice{
		Heading: locale.Words{RU: "Вы согласились", EN: "You agreed"},
		Text: locale.Words{
			RU: "kalka проверит, что условия не изменились, и отправит запрос. Результат сообщит помощник. Вкладку можно закрыть.",
			EN: "kalka will check that nothing has changed, and then send it. Your assistant will report the result. You can close this tab.",
		},
	}
)

// agreedUnheard is for a yes that no call is waiting for.
func agreedUnheard(left time.Duration) notice {
	return notice{
		Heading: locale.Words{RU: "Вы согласились, но пока ничего не отправлено", EN: "You agreed, and nothing is sent yet"},
		Text: locale.Words{
			RU: fmt.Sprintf("Помощник перестал ждать. Попросите его повторить тот же вызов: ваше согласие действует ещё %d мин.", minutes(left)),
			EN: fmt.Sprintf("Your assistant has stopped waiting. Ask it to make the same call again: your yes is good for %d more min.", minutes(left)),
		},
	}
}

func minutes(d time.Duration) int { return max(1, int(d.Round(time.Minute).Minutes())) }

// A view is what the template draws: a sheet, or else a notice.
type view struct {
	Sheet *Sheet
	Key   string
	// Notice, beside a sheet, is what replaces it once it is over.
	Notice   notice
	Language locale.Language
	Minutes  int
}

// Say returns one of two texts, in the page's language.
func (v view) Say(ru, en string) string { return v.Language.Say(locale.Words{RU: ru, EN: en}) }

// Unbroken keeps a sum in a text on one line with its currency.
func (view) Unbroken(text string) string {
	return strings.NewReplacer(" ₽", "\u00a0₽", " RUB", "\u00a0RUB").Replace(text)
}

func (view) CodeLabel() locale.Words { return CodeLabel }
func (view) MaxCode() int            { return MaxCode }
func (view) Style() template.CSS     { return template.CSS(style) }
func (view) Script() template.JS     { return template.JS(script) }

func (p *Page) tell(w http.ResponseWriter, status int, n notice) { p.draw(w, status, view{Notice: n}) }

func (p *Page) draw(w http.ResponseWriter, status int, v view) {
	v.Language, v.Minutes = p.sheet.Language, minutes(time.Until(p.expires))
	if v.Sheet != nil {
		v.Notice = gone
	}
	var body bytes.Buffer
	if err := pageTemplate().Execute(&body, v); err != nil {
		http.Error(w, "The page cannot be drawn.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // a tab that has gone changes nothing
}
