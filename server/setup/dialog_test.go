package setup

import (
	"io"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/locale"
)

func TestParseRoubles(t *testing.T) {
	for typed, want := range map[string]string{
		"5000": "5000", "1\u00a0234,50 ₽": "1234.5", "1,234.5 RUB": "1234.5", "1,234": "1234", "99,9 руб.": "99.9",
		"": "", "-5": "", "1e3": "", "1.234": "", "много": "",
	} {
		sum, ok := ParseRoubles(typed)
		assert.Check(t, ok == (want != "") && (!ok || sum.String() == want), "%q gave %s", typed, sum)
	}
}

func TestOnlyAnAnswerAnswers(t *testing.T) {
	dialog := func(live bool, typed ...string) *Dialog {
		lines := make(chan string, len(typed))
		for _, line := range typed {
			lines <- line
		}
		close(lines)
		return &Dialog{Out: io.Discard, Lines: lines, Live: live}
	}
	yes, err := dialog(false, "", "maybe", " Да ").Confirm(t.Context(), locale.Words{})
	assert.Check(t, yes && err == nil)

	yes, err = dialog(true, "yes").Confirm(t.Context(), locale.Words{})
	assert.ErrorIs(t, err, ErrStopped, "what was typed before the question is dropped")
	assert.Check(t, !yes)

	i, err := dialog(false, "", "0", "3", "2").Choose(t.Context(), Menu{Choices: []string{"a", "b"}})
	assert.Check(t, i == 1 && err == nil)
}
