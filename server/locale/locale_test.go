package locale_test

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/locale"
)

func TestSumsAndTimesAreWordedInBothLanguages(t *testing.T) {
	t.Parallel()
	both := func(say func(locale.Language) string, ru, en string) {
		t.Helper()
		assert.Equal(t, say(locale.Russian), ru)
		assert.Equal(t, say(locale.English), en)
	}
	both(func(l locale.Language) string { return l.Roubles(decimal.RequireFromString("1234567.5")) }, "1 234 567,50 ₽", "1,234,567.50 RUB")
	both(func(l locale.Language) string { return l.Roubles(decimal.NewFromInt(-100)) }, "-100,00 ₽", "-100.00 RUB")
	both(func(l locale.Language) string { return l.When("2026-01-02T19:30:00+05:00") }, "пт, 2 января 2026, 19:30", "Fri, 2 January 2026, 19:30")
	both(func(l locale.Language) string { return l.When("2026-01-02T19:30:00Z") }, "пт, 2 января 2026, 19:30 UTC", "Fri, 2 January 2026, 19:30 UTC")
	both(func(l locale.Language) string { return l.When("soon") }, "soon", "soon")
	both(func(l locale.Language) string { return l.Between("2026-01-02T10:00:00", "2026-01-02T12:00:00") }, "пт, 2 января 2026, 10:00–12:00", "Fri, 2 January 2026, 10:00–12:00")
	both(func(l locale.Language) string { return l.Between("10:00", "12:00") }, "10:00 – 12:00", "10:00 – 12:00")
	both(func(l locale.Language) string { return l.Ago(330 * time.Second) }, "5 мин назад", "5 min ago")
	both(func(l locale.Language) string { return l.Ago(80 * time.Hour) }, "3 дн. назад", "3 days ago")
}

func TestTheLocaleChoosesALanguage(t *testing.T) {
	t.Parallel()
	of := func(env map[string]string) string {
		return locale.System(func(name string) string { return env[name] }).String()
	}
	assert.Equal(t, of(nil), "ru")
	assert.Equal(t, of(map[string]string{"LANG": "ru_RU.UTF-8"}), "ru")
	assert.Equal(t, of(map[string]string{"LANG": "ru_RU.UTF-8", "LC_ALL": "de_DE.UTF-8"}), "en")
}
