package bank_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

func TestAZoneAsPeopleWriteIt(t *testing.T) {
	for want, forms := range map[string][]string{
		"Europe/Moscow":      {"Europe/Moscow", "europe/moscow", "Москва", " мск ", "+3", "3", "UTC+3", "GMT +03:00", "+0300", "180"},
		"Asia/Yekaterinburg": {"Екатеринбург", "+5", "МСК+2", "300"},
		"Asia/Kolkata":       {"+5:30", "330"},
		"Europe/Berlin":      {"Europe/Berlin"},
		"Etc/GMT+5":          {"-5", "−5", "-300"},
	} {
		for _, text := range forms {
			zone, err := bank.ParseZone(text)
			assert.NilError(t, err, text)
			assert.Equal(t, zone.String(), want, text)
		}
	}
	for _, text := range []string{"", "Local", "Атлантида", "+900", "../UTC"} {
		_, err := bank.ParseZone(text)
		assert.ErrorContains(t, err, "Europe/Moscow", text)
	}
}
