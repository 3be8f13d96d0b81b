package tbank

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server/servertest"
)

func TestTheWholeTable(t *testing.T) {
	service, err := New(newPack(t), upstream.Options{}, Options{})
	assert.NilError(t, err)
	c := servertest.Connect(t, service, servertest.Options{})
	assert.Equal(t, len(c.Names()), 95)
	t.Logf("listed in %d bytes", len(c.Listing()))
	assert.Check(t, len(c.Listing()) < 70_000)

	changes := map[string]bool{}
	for _, tool := range service.Tools {
		changes[tool.Name] = tool.Effect != contracts.Read || tool.Local
	}
	var destructive []string
	for _, tool := range c.Tools() {
		assert.Check(t, tool.Annotations.ReadOnly != changes[tool.Name], tool.Name)
		if tool.Annotations.Destructive {
			destructive = append(destructive, tool.Name)
		}
	}
	assert.Equal(t, strings.Join(destructive, " "), "confirm_payment flight_book grocery_add_to_cart grocery_checkout grocery_order_cancel grocery_set_cart messenger_file pay_bill payment_receipt ticket_cancel ticket_pay train_pay train_refund transfer transfer_between_accounts transfer_requisites travel_ticket_file")
}

const evidenceHead = `# T-Bank's operations, and how each is known

Generated from the pack by ` + "`go test ./server/tbank -run TestEvidence -update`" + `. kalka has not been run against the bank.

` + "`observed`" + ` means that a published, scrubbed capture shows it, ` + "`reported`" + ` that a working client uses it, and ` + "`assumed`" + ` that it is a
guess. A write whose request is assumed is not sent until you open it. The sources are in the [credits](credits.md).

No operation ships with the shape of a real answer, so which fields are always there is assumed until your account has a
[baseline](rules.md#baselines). Assumptions that are no single operation's are in [the guide](tbank.md#limits-and-what-is-assumed).

| Operation | Effect | Route | Request | Answer |
|---|---|---|---|---|
`

func TestEvidence(t *testing.T) {
	page := evidenceHead
	for _, c := range newPack(t).Contracts {
		for _, v := range c.Variants {
			page += fmt.Sprintf("| `%s` | %s | `%s` | %s | %s |\n", c.Operation, c.Effect, v.Route, v.Evidence.Request, v.Evidence.Answer)
		}
	}
	path, err := filepath.Abs("../../docs/tbank-evidence.md")
	assert.NilError(t, err)
	golden.Assert(t, page, path)
}
