package tbank

import (
	"errors"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// CheckSetting refuses a value that every pack takes, but this service cannot obey.
func CheckSetting(key, value string) error {
	if key == bank.SettingTimezone && value != "" {
		return errorOf(bank.ParseZone(value))
	}
	if key == pack.SettingTransport && value == "chrome" {
		return errors.New("tbank cannot use transport chrome: it calls the bank as the phone app does, and no browser tab has that session. Keep transport at http")
	}
	return nil
}
