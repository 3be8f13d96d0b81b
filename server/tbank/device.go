package tbank

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/setup"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// phones are Apple's names, hardware identifiers and screens in pixels.
var phones = []struct {
	name, model   string
	width, height int
}{
	{"iPhone XR", "iPhone11,8", 828, 1792},
	{"iPhone SE (2020)", "iPhone12,8", 750, 1334},
	{"iPhone SE (2022)", "iPhone14,6", 750, 1334},
	{"iPhone 11", "iPhone12,1", 828, 1792},
	{"iPhone 11 Pro", "iPhone12,3", 1125, 2436},
	{"iPhone 11 Pro Max", "iPhone12,5", 1242, 2688},
	{"iPhone 12", "iPhone13,2", 1170, 2532},
	{"iPhone 12 Pro", "iPhone13,3", 1170, 2532},
	{"iPhone 12 Pro Max", "iPhone13,4", 1284, 2778},
	{"iPhone 13", "iPhone14,5", 1170, 2532},
	{"iPhone 13 Pro", "iPhone14,2", 1170, 2532},
	{"iPhone 13 Pro Max", "iPhone14,3", 1284, 2778},
	{"iPhone 14", "iPhone14,7", 1170, 2532},
	{"iPhone 14 Plus", "iPhone14,8", 1284, 2778},
	{"iPhone 14 Pro", "iPhone15,2", 1179, 2556},
	{"iPhone 14 Pro Max", "iPhone15,3", 1290, 2796},
	{"iPhone 15", "iPhone15,4", 1179, 2556},
	{"iPhone 15 Plus", "iPhone15,5", 1290, 2796},
	{"iPhone 15 Pro", "iPhone16,1", 1179, 2556},
	{"iPhone 15 Pro Max", "iPhone16,2", 1290, 2796},
	{"iPhone 16", "iPhone17,3", 1179, 2556},
	{"iPhone 16e", "iPhone17,5", 1170, 2532},
	{"iPhone 16 Plus", "iPhone17,4", 1290, 2796},
	{"iPhone 16 Pro", "iPhone17,1", 1206, 2622},
	{"iPhone 16 Pro Max", "iPhone17,2", 1320, 2868},
	{"iPhone 17", "iPhone18,3", 1206, 2622},
	{"iPhone 17 Pro", "iPhone18,1", 1206, 2622},
	{"iPhone 17 Pro Max", "iPhone18,2", 1320, 2868},
}

// pickPhone fills the device settings that a choice from the list can. The login asks for the rest.
func pickPhone(ctx context.Context, p *pack.Pack, d *setup.Dialog) error {
	_, missing, err := bank.ConfiguredDevice(p)
	if err != nil {
		return err
	}
	known := map[string]string{}
	if slices.Contains(missing, bank.SettingLanguage) {
		known[bank.SettingLanguage] = d.Language.String()
	}
	if slices.Contains(missing, bank.SettingModel) {
		menu := setup.Menu{
			Question: locale.Words{RU: "Банк спрашивает, с какого телефона вы входите. Какой у вас?", EN: "The bank asks which phone logs in. Which is yours?"},
			None:     locale.Words{RU: "другой", EN: "another"},
			Spells:   func(line string, i int) bool { return line == strings.ToLower(phones[i].name) },
		}
		for _, phone := range phones {
			menu.Choices = append(menu.Choices, phone.name)
		}
		i, err := d.Choose(ctx, menu)
		if err != nil {
			return err
		}
		if i >= 0 {
			known[bank.SettingModel] = phones[i].model
			known[bank.SettingWidth], known[bank.SettingHeight] = strconv.Itoa(phones[i].width), strconv.Itoa(phones[i].height)
		}
	}
	return p.Configure(ctx, known)
}

var aboutDevice = locale.Words{
	RU: `Банк хочет знать телефон, с которого входят. Эти вопросы задаются один раз.
kalka говорит с банком как приложение для iOS. Если у вас Android, всё равно укажите его
модель, экран, язык и часовой пояс, а версию iOS оставьте пустой.`,
	EN: `The bank wants to know the phone that logs in. These questions are asked once.
kalka speaks the protocol of the iOS app. If yours is an Android phone, give its own
model, screen, language and time zone all the same, and leave the iOS version empty.`,
}

var screenSeparator = lazyregexp.New(`\s*[xXхХ×*]\s*`)

// deviceQuestions each fill one setting or two. A question is put if the setting
// when is missing, or one of its own that cannot be derived.
var deviceQuestions = []struct {
	prompt locale.Words
	when   string
	keys   []string
}{
	{locale.Words{RU: "Модель телефона, как в его настройках: ", EN: "Phone model, as Settings > General > About names it: "}, "", []string{bank.SettingModel}},
	{locale.Words{RU: "Версия iOS (пусто: этого года): ", EN: "iOS version (empty for this year's): "}, bank.SettingModel, []string{bank.SettingOSVersion}},
	{locale.Words{RU: "Экран в пикселях, ШИРИНАxВЫСОТА: ", EN: "Screen size in pixels, as WIDTHxHEIGHT: "}, "", []string{bank.SettingWidth, bank.SettingHeight}},
	{locale.Words{RU: "Язык, например ru: ", EN: "Language, such as ru: "}, "", []string{bank.SettingLanguage}},
	{locale.Words{RU: "Часовой пояс, например Москва или +3: ", EN: "Time zone, such as Europe/Moscow, Москва or +3: "}, "", []string{bank.SettingTimezone}},
}

// askDevice asks for what neither the environment nor the settings say, and keeps the answers.
func (t talk) askDevice(ctx context.Context, p *pack.Pack) (bank.Device, error) {
	device, missing, err := bank.ConfiguredDevice(p)
	if err != nil || missing == nil {
		return device, err
	}
	if slices.Contains(missing, bank.SettingModel) {
		t.say(aboutDevice)
	}
	answers := map[string]string{}
	for _, q := range deviceQuestions {
		if !slices.ContainsFunc(missing, func(key string) bool { return key == q.when || slices.Contains(q.keys, key) }) {
			continue
		}
		if _, err := t.askUntil(ctx, q.prompt, func(text string) error {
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
