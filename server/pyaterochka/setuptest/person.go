// Package setuptest plays the person in kalka setup pyaterochka, for tests. They read
// the terminal, in either language, and act on the stand-in's site.
//
// It is not for use outside kalka.
package setuptest

import (
	"regexp"
	"strings"

	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
)

// A Person does what set-up asks, and answers by what the site shows. Write the terminal's output to them.
type Person struct {
	Shop *standin.Shop
	// Send makes one request of the site's, and Type types one line.
	Send func(standin.Request)
	Type func(line string)
	// Instead, if set, sees each step and question first, and reports whether it has dealt with it.
	Instead func(text string) bool

	// Questions counts those about the shop, and Screen is all that was shown.
	Questions int
	Screen    string

	read int
	paid bool
}

var (
	stepLine = regexp.MustCompile(`(?m)^(Step \d+\.|Шаг \d+\.|Good\.|Хорошо\.).*\n`)
	question = regexp.MustCompile(`\) > $`)
)

// Write shows the person more of the terminal. It returns once they have acted on it.
func (p *Person) Write(output []byte) (int, error) {
	p.Screen += strings.ReplaceAll(string(output), "\r", "")
	for {
		unread := p.Screen[p.read:]
		if at := stepLine.FindStringIndex(unread); at != nil {
			p.read += at[1]
			p.act(unread[at[0]:at[1]])
			continue
		}
		if question.MatchString(unread) {
			p.read = len(p.Screen)
			p.answer(unread)
		}
		return len(output), nil
	}
}

func says(text, cues string) bool { return regexp.MustCompile(cues).MatchString(text) }

// Do takes an action on the site.
func (p *Person) Do(a standin.Action) {
	p.paid = p.paid || a == standin.PressPay
	p.Shop.Act(a, p.Send)
}

var steps = []struct {
	cues   string
	action standin.Action
}{
	{"delivery address|адрес доставки", standin.LogIn},
	{"open the checkout|откройте страницу оформления", standin.OpenCheckout},
	{"Search for|через поиск", standin.Fill},
	{"Change the quantity|Измените количество", standin.Edit},
	{"time slot|время доставки", standin.ChooseSlot},
	{"your flat|свои квартиру", standin.TypeDetails},
	{"how you will pay|чем будете платить", standin.ChooseCard},
	{"Reload|Обновите", standin.Reload},
	{"Now press Pay|Теперь нажмите", standin.PressPay},
	{"open your orders|своих заказов", standin.OpenOrders},
	{"press Cancel, choose|выберите причину", standin.PressCancel},
}

func (p *Person) act(text string) {
	if p.Instead != nil && p.Instead(text) {
		return
	}
	if says(text, `^(Good|Хорошо)`) {
		p.again()
		return
	}
	for _, st := range steps {
		if !says(text, st.cues) {
			continue
		}
		p.Do(st.action)
		if st.action == standin.ChooseCard && !p.Shop.TellsTheCard() {
			p.Type("")
		}
		return
	}
}

// again repeats what the last question was about.
func (p *Person) again() {
	paragraphs := strings.Split(p.Screen[:p.read], "\n\n")
	switch asked := paragraphs[len(paragraphs)-1]; {
	case says(asked, "choosing a way|выбор способа"):
		p.Do(standin.ChooseCard)
	case says(asked, "setting the delivery|выбор доставки"):
		p.Do(standin.ChooseSlot)
	default:
		p.Do(standin.Reload)
		p.Do(standin.ChooseSlot)
	}
}

func (p *Person) answer(text string) {
	aboutShop := !says(text, "assistant may pay|24 hours|client|confirm each|может заплатить|за сутки|программ|подтверждать")
	if aboutShop {
		p.Questions++
	}
	if p.Instead != nil && p.Instead(text) {
		return
	}
	lineOf := func(value string) string {
		if m := regexp.MustCompile(`(\d+)\. «` + value + `»`).FindStringSubmatch(text); m != nil {
			return m[1]
		}
		return "0"
	}
	yesIf := func(holds bool) string { return map[bool]string{true: "да", false: "no"}[holds] }
	digits := regexp.MustCompile(`\D`)
	switch {
	case says(text, "Let it through|Пропустить его"):
		p.Type(yesIf(!p.paid))
	case says(text, "Which sum|Какая сумма") && strings.Contains(digits.ReplaceAllString(text, ""), digits.ReplaceAllString(p.Shop.ToPay(), "")):
		p.Type(p.Shop.ToPay())
	case says(text, "Which sum|Какая сумма"):
		p.Type("0")
	case says(text, "is your flat|номер квартиры\\?"):
		p.Type(lineOf(standin.Flat))
	case says(text, "is your entrance|у вас подъезд"):
		p.Type(lineOf(standin.Entrance))
	case says(text, "is your floor|у вас этаж"):
		p.Type(lineOf(standin.Floor))
	case says(text, "What minimum|минимальную сумму"):
		p.Type("500")
	case says(text, "with no flats|частный дом"):
		p.Type("no")
	case says(text, "the same sum|та же сумма"):
		shown := regexp.MustCompile(`(?:To pay|К оплате): (.*?) ?(?:RUB|₽)`).FindStringSubmatch(text)
		p.Type(yesIf(digits.ReplaceAllString(shown[1], "") == digits.ReplaceAllString(p.Shop.ToPay(), "")))
	case says(text, `\((yes|да) `):
		p.Type("yes")
	default:
		p.Type("")
	}
}
