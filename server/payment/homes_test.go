package payment_test

import (
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/servertest"
)

func TestNothingIsPaidUntilTwoHomesAreJoined(t *testing.T) {
	profile := t.TempDir()
	roaming := pack.HomeAt(filepath.Join(profile, "AppData", "Roaming", "kalka"))
	private := pack.HomeAt(filepath.Join(profile, "AppData", "Local", "Packages", "App_abc", "LocalCache", "Roaming", "kalka"))
	for _, name := range []string{"USERPROFILE", "APPDATA", "LOCALAPPDATA"} {
		t.Setenv(name, "")
	}
	pay := func(r *rig) string { return r.connect(servertest.Options{}).Call("pay", "{}").Text }
	terminal, app := newRigIn(t, roaming), newRigIn(t, private)
	app.bill.key = "bill 2"
	app.answer = reply(502, "")
	pay(terminal)
	pay(app)

	t.Setenv("USERPROFILE", profile)
	terminal.bill.key = "bill 2"
	assert.Check(t, cmp.Contains(pay(terminal), "run: kalka home join"))
	_, err := terminal.quote(t.Context())
	assert.ErrorContains(t, err, "run: kalka home join", "a program that keeps no journal")

	home, err := roaming.Join(t.Context(), func(string) {})
	assert.NilError(t, err)
	assert.Check(t, cmp.Contains(pay(terminal), "restart it"))
	assert.Equal(t, terminal.sent(), 1)
	_, err = os.Stat(roaming.Dir())
	assert.Check(t, os.IsNotExist(err))

	joined := newRigIn(t, home)
	assert.DeepEqual(t, joined.states(), []payment.State{payment.Paid, payment.Unknown})
	spent, err := joined.journal.SpentToday()
	assert.NilError(t, err)
	assert.Equal(t, spent.String(), "201")
	for _, key := range []string{"bill 1", "bill 2"} {
		joined.bill.key = key
		assert.Check(t, cmp.Contains(pay(joined), payment.Duplicate))
	}
	open, err := joined.journal.Blocking(limits, "bill 2")
	assert.NilError(t, err)
	_, err = joined.journal.Settle(t.Context(), open[0].ID, payment.Outcome{State: payment.Failed}, payment.ByPerson)
	assert.NilError(t, err)
	joined.bill = bill{amount: "7", to: "another shop", terms: "terms", key: "bill 3"}
	pay(joined)
	assert.Equal(t, joined.sent(), 1)
}
