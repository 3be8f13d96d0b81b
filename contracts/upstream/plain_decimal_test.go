package upstream

import (
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"
)

func TestPlainDecimalsAreKeptAsArithmeticWouldWriteThem(t *testing.T) {
	for _, text := range strings.Fields("0 0.0 0.50 10 10.50 007 00.5 -0 -0.00 -0.01 -007 -10 -1.50 1e3 1.5E-2 9007199254740993.000001") {
		got, err := ParseDecimal(text)
		assert.NilError(t, err)
		assert.Equal(t, got, NewDecimal(decimal.RequireFromString(text)))
	}
	for _, text := range []string{"", ".", "1.", ".5", "1.2.3", "+1", "-", "--1", "-.5", "1 ", "1,5", strings.Repeat("9", 401)} {
		_, err := ParseDecimal(text)
		assert.ErrorContains(t, err, "not a decimal", text)
	}
}
