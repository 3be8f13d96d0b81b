// Package capture watches a person's own traffic and keeps a run safe.
//
// A [Guard] decides, from a [Policy], which requests may leave. A [Proxy] puts
// every request before that guard, decrypts the policy's hosts with a [CA] that
// can vouch for no others, and hands each exchange to a recorder in memory.
//
// It promises that a request the policy calls [Money] is never forwarded, that
// a guard which fails blocks, that a write is sent at most once, and that no
// traffic is written to disk or to a log. What a guard cannot stop is listed in
// docs/safe-run.md.
package capture
