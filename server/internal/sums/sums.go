// Package sums sets the decimal places of a number in a result or a request. It
// never rounds. A sum that a person reads is written by package locale.
package sums

import (
	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// Trimmed drops the zeros at the end: 10.50 gives 10.5, and 1000.00 gives 1000.
func Trimmed(d decimal.Decimal) upstream.Decimal {
	return upstream.NewDecimal(decimal.RequireFromString(d.String()))
}

// WithKopecks gives at least two decimal places: 10.5 gives 10.50, and 0.125 stays.
func WithKopecks(d decimal.Decimal) upstream.Decimal {
	if d.Exponent() > -2 {
		d = d.Round(2)
	}
	return upstream.NewDecimal(d)
}
