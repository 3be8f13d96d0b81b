// Package upstream is what generated clients run on. It turns a call into a
// request by its contract, checks the answer before anything is decoded, and
// holds the write gate, so that no tool can go round it.
//
// # What every request gets
//
// It goes only to the pack's hosts, over HTTPS unless the host is this machine,
// with no proxy from the environment and no redirect followed. Path parameters
// are validated, the answer is capped while it is read, and the whole has a timeout.
//
// # The write gate
//
// A write or money request leaves only if
//
//  1. each read that it needs passed in the same [Scope], for the same ids;
//  2. it meets its own contract, which is not merely assumed, and its effect is
//     not above the scope's;
//  3. no breaking finding stands against it or what it needs;
//  4. it is a money operation, if its URL is a money route.
//
// It is sent at most once, and ends as done, not sent, refused, or unknown; see
// [Error]. A money operation is never sent by a call: see [Prepare].
package upstream
