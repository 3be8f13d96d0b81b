package redact_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/redact"
)

func TestANumberKeepsItsLastFourDigits(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		number, masked string
		digits         int
	}{
		{"2200 7001 2345 6789", "****6789", 16},
		{"+7 (900) 123-45-67", "****4567", 11},
		{"220070******6789", "****6789", 10},
		{"№ 12", "****12", 2},
	} {
		masked, digits := redact.MaskNumber(c.number)
		assert.Equal(t, masked, c.masked)
		assert.Equal(t, digits, c.digits)
	}
	assert.Equal(t, redact.LastFour("IV-АБ123"), "Б123")
	assert.Equal(t, redact.LastFour("12"), "12")
}
