package tbank_test

import (
	"testing"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// A write is one way in which a tool changes something at the bank. Each is put
// through the test of broken fields and, if it pays, through the run of faults.
// A domain lists its own in a file of its own, with [addWrites].
type write struct {
	name, tool string
	// args readies the bank for the nth use of the tool, from 1, and returns its
	// arguments. It may call other tools through c, whose person agrees to everything.
	// No two payments may make charges with the same Kind, To and Total, and none may
	// cost over 100,000.
	args func(t *testing.T, r *banktest.Rig, c *servertest.Client, n int) string
	// pays says that the tool makes one charge.
	pays bool
	// orders says that the charge follows a write, which uses up what args made ready.
	orders bool
	// readless says that the tool makes no read for a fault to strike.
	readless bool
	// optional lists the reads that the tool makes, and goes on without if they fail.
	optional []string
	// env, if not nil, returns more of the server's environment. It may skip the test.
	env func(t *testing.T, r *banktest.Rig) []string
	// slow says that a call takes seconds, as in a browser. It then gets a smaller share of the run of faults.
	slow bool
}

var writes []write

// addWrites is for a declaration such as: var _ = addWrites(write{...}).
func addWrites(more ...write) bool { //nolint:unparam // a declaration needs a value
	writes = append(writes, more...)
	return true
}
