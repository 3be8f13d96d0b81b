package grocery

import (
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/internal/russian"
)

func TestPercent(t *testing.T) {
	for _, tc := range []struct {
		query, name string
		want        int
	}{
		{"свёкла", "СВЕКЛА мытая", 100},
		{"lays с крабом", "Чипсы Lay`s краб", 100},
		{"куриное филе", "Филе куриной грудки", 100},
		{"сыр козий мягкий", "Сыр мягкий", 67},
		{"лук", "Молоко 1 л", 0},
		{"сметана", "Смесь", 0},
		{"с", "Хлеб с тмином", 0},
	} {
		assert.Check(t, is.Equal(percent(russian.Words(tc.query), russian.Words(tc.name)), tc.want), tc.query)
	}
}

func TestWithoutQuantity(t *testing.T) {
	for ingredient, want := range map[string]string{
		"мука 200 г": "мука", "Сахар — 1/2 ч. л.": "Сахар", "2 лимона": "лимона", "молоко 3,2% (1,5л)": "молоко 3,2%",
		"соль по вкусу": "соль", "яйца С1, 10 шт.": "яйца С1", "2 ст. ложки масла": "масла", "7up": "7up",
	} {
		assert.Check(t, is.Equal(withoutQuantity(ingredient), want))
	}
}

func FuzzIngredient(f *testing.F) {
	f.Add("сыр козий, 200 г")
	f.Fuzz(func(t *testing.T, ingredient string) {
		phrase := withoutQuantity(ingredient)
		for _, query := range russian.Loosenings(phrase) {
			assert.Assert(t, query != "" && len(russian.Words(phrase)) > 0)
		}
	})
}
