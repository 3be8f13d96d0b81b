package transfers

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/locale"
)

func TestCheckDigits(t *testing.T) {
	for inn, want := range map[string]bool{"7700000009": true, "000012345627": true, "7700000000": false, "000012345628": false, "000012345637": false, "77": false} {
		assert.Equal(t, validINN(inn), want, inn)
	}
	for _, c := range []struct {
		account, bik string
		want         bool
	}{
		{"40602810700000000025", "049805746", true},
		{"30101810800000000746", "049805746", true},
		{"40102810445370000059", "017003983", true},
		{"03100643000000018500", "017003983", true},
		{"40602810700000000026", "049805746", false},
		{"40602810700000000025", "049805747", false},
		{"30101810800000000746", "049806746", false},
	} {
		assert.Equal(t, validAccount(c.account, c.bik), c.want, c.account)
	}
}

func TestVATAgainstThePurpose(t *testing.T) {
	// Each purpose, with the mark that contradicts it.
	for purpose, wrong := range map[string]string{
		"Счёт 7, в т.ч. НДС 20% 416,73": noVAT, "включая НДС 0,50": noVAT, "Invoice 7 incl. VAT": noVAT,
		"Счёт 7. Без НДС": withVAT, "НДС не облагается": withVAT, "без налога (НДС)": withVAT, "НДС 0%": withVAT,
		"Счёт 7": "", "за лендскейп": "",
	} {
		for _, mark := range []string{noVAT, withVAT} {
			lines := vatConflict(locale.English, map[string]string{fieldPurpose: purpose, fieldVAT: mark})
			assert.Equal(t, len(lines) == 1, mark == wrong, "%s, marked %s", purpose, mark)
		}
	}
}
