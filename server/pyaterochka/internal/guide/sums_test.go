package guide

import (
	"testing"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
)

// With free delivery, the page's sum is also that of the goods.
func TestASubtotalIsNotTakenForTheTotal(t *testing.T) {
	p, err := pack.Open("pyaterochka", pack.HomeAt(t.TempDir()).StandIn())
	assert.NilError(t, err)
	s := newSurvey(learn.New(p, nil), p)
	goods := decimal.NewFromInt(700)
	l := ledger{goods: []decimal.Decimal{goods}, now: goods}
	for name, taken := range map[string]bool{"subtotal": false, "items_sum": false, "to_pay": true, "amount": true} {
		only := sum{at: fixtures.Path{{Name: "basket"}, {Name: name}}, values: []upstream.Decimal{number("700")}, now: goods}
		_, err := s.onlyTotal(l, []sum{only})
		assert.Check(t, (err == nil) == taken, name)
	}
}
