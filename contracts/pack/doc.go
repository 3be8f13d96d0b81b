// Package pack keeps what is known of one service: its manifest, fixtures and
// contracts, and the user's settings, session and standing findings.
//
// A pack is a folder, or is built in. A built-in pack is never edited: what the
// user captures or mends goes to an overlay in the [Home], which can replace
// variants but no signature, host list or money route.
//
// Every change is made under a lock that works across processes, and takes
// effect whole or not at all. A [Pack] is a snapshot, safe for concurrent use;
// [Pack.Current] follows what other processes do.
package pack
