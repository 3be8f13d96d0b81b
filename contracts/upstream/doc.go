// Package upstream is what generated clients run on. It turns a call into a
// request by its contract, checks the answer before anything is decoded, and
// holds the write gate, so that no tool can go round it.
//
// # What every request gets
//
// It goes only to the pack's hosts, over HTTPS unless the host is this machine or
// one that the person has allowed, with the credentials of that scheme, host and
// port. No redirect is followed, and no proxy is taken from the environment unasked.
// Path parameters are validated, the answer is capped while it is read, and the
// whole has a timeout.
//
// # Links
//
// A contract made from traffic says where its request's values come from. A call
// gets its defaults from the vault, its version from a read in its [Scope], and its
// tokens from a cookie, a page or an earlier answer. Each answer may bring new
// cookies and tokens, which are saved.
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
// [Error]. If the service refuses it for a stale anti-forgery token and gives the
// new one, one more request follows, through the same gate. A money operation is never sent by a call: see [Prepare].
package upstream
