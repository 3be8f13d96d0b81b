package pay

import (
	"os"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/sums"
	"github.com/kalka-mcp/kalka/server/payment"
)

// Section is what the names of the settings begin with.
const Section = "payments"

// The settings. No tool can change one.
const (
	SettingEnabled    = "payments.enabled"
	SettingMaxTotal   = "payments.max_total"
	SettingMaxDaily   = "payments.max_daily"
	SettingMaxUnasked = "payments.max_daily_unasked"
	SettingLanguage   = "payments.language"
)

// Limits are those of every T-Bank payment, whichever tool makes it.
var Limits = payment.Limits{Enabled: SettingEnabled, MaxTotal: SettingMaxTotal, MaxDaily: SettingMaxDaily, PaidBlocksFor: payment.Day}

const rouble = "RUB"

var plainSum = lazyregexp.New(`^\d{1,12}(\.\d{1,2})?$`)

// allowanceOf reads TBANK_CONFIRM_ABOVE, in which anything but a plain sum is 0.
// Unless the person says otherwise it is also the day's allowance, so that a sum
// split into small payments goes no further than it would whole.
func allowanceOf(config *pack.Config) payment.Allowance {
	text := strings.TrimSpace(os.Getenv("TBANK_CONFIRM_ABOVE"))
	if !plainSum.MatchString(text) {
		return payment.Allowance{}
	}
	below := decimal.RequireFromString(text)
	daily, err := decimal.NewFromString(config.String(SettingMaxUnasked))
	if err != nil {
		daily = below
	}
	return payment.Allowance{Below: below, Daily: daily}
}

var errBadAmount = server.Errorf(payment.BadAmount, "Nothing was sent: a sum to pay must be at least one kopeck.")

// Kopecks rounds a sum half up to whole kopecks, and drops the zeros at its end,
// as the app does: 100.005 gives 100.01, and 1000.00 gives 1000. No sum stays none.
func Kopecks(amount upstream.Decimal) upstream.Decimal {
	if amount.IsAbsent() {
		return amount
	}
	return sums.Trimmed(amount.Number().Round(2))
}
