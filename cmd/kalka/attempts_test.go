package main

import (
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/redact/vault"
)

func TestAttempts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	assert.Equal(t, u.ok("attempts", "pyaterochka").stdout, "No payment has been attempted.\n")
	assert.Equal(t, u.ok("attempts", "pyaterochka", "--json").stdout, "[]\n")

	journal := filepath.Join(u.home, "packs", "pyaterochka", "attempts.jsonl")
	const killed = `{"format":1,"attempt":"k3v7qm2xad","time":"2026-01-02T09:30:00Z","state":"sending","operation":"pay_linked_card",` +
		`"amount":"767.9","currency":"RUB","key":"cart 7","refs":{"order_id":"7"}}` + "\n"
	assert.NilError(t, vault.WriteFile(journal, []byte(killed)))
	assert.Check(t, is.Regexp(`^ID +STARTED +STATE +AMOUNT +OPERATION +FOR
k3v7qm2xad  2026-01-0\d \d\d:\d\d:00  sending  767.90 RUB  pay_linked_card  order_id 7

k3v7qm2xad is open: .*
  kalka attempts pyaterochka k3v7qm2xad paid
  kalka attempts pyaterochka k3v7qm2xad failed
$`, u.ok("attempts", "pyaterochka").stdout))

	for want, args := range map[string][]string{
		"say what became of the attempt":       {"k3v7qm2xad"},
		"settled as paid, failed or cancelled": {"k3v7qm2xad", "unknown"},
		`there is no attempt "other"`:          {"other", "paid"},
	} {
		assert.Check(t, is.Contains(u.exits(2, append([]string{"attempts", "pyaterochka"}, args...)...).stderr, want))
	}
	assert.Check(t, is.Contains(u.ok("attempts", "pyaterochka", "k3v7qm2xad", "failed").stdout, "failed (by you)"))
	assert.Check(t, is.Contains(u.ok("attempts", "pyaterochka", "k3v7qm2xad", "paid").stdout, "paid (by you)"))
	assert.Check(t, is.Contains(u.ok("attempts", "pyaterochka", "--json").stdout, `"by": "person"`))

	assert.NilError(t, vault.WriteFile(journal, []byte(killed+"nonsense\n")))
	assert.Check(t, is.Contains(u.exits(2, "attempts", "pyaterochka").stderr, "line 2 is damaged"))
}
