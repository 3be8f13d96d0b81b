package transfers

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

func TestParseQR(t *testing.T) {
	inv, err := parseQR("ST00011|NAME= ИП Иванов |purpose=a=b|KPP=|Other=1|junk|Sum=100050|sum=100050")
	assert.NilError(t, err)
	assert.DeepEqual(t, inv.fields, map[string]string{"addressee": "ИП Иванов", "comment": "a=b"})
	assert.Equal(t, inv.amount.String(), "1000.5")

	for _, sum := range []string{"", "0", "12.50", "-5", "1e3", "١٢", strings.Repeat("9", 15)} {
		inv, err := parseQR("ST00012|Sum=" + sum)
		assert.Check(t, err == nil && inv.amount.IsAbsent(), sum)
	}
	for _, text := range []string{"", "ST0001", "ST00014|Name=a", "st00012|Name=a", "ST00012|PersonalAcc=1|personalacc=2", "ST00012|Sum=1|Sum=2"} {
		_, err := parseQR(text)
		assert.Check(t, is.ErrorContains(err, "QR_NOT_PAYMENT"), text)
	}
}

func FuzzParseQR(f *testing.F) {
	f.Add("ST00012|Name=ООО|PersonalAcc=1|Sum=123456")
	f.Fuzz(func(t *testing.T, text string) {
		inv, _ := parseQR(text)
		for _, value := range inv.fields {
			assert.Assert(t, value != "" && strings.Contains(text, value) && !strings.Contains(value, "|"))
		}
		assert.Assert(t, inv.amount.IsAbsent() || inv.amount.Number().IsPositive() && inv.amount.Number().Shift(2).IsInteger())
	})
}
