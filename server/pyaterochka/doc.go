// Package pyaterochka is the MCP service that shops at Pyaterochka (5ka.ru) on a
// person's own account: from search to an order that is paid at most once.
//
// It is unofficial, and has not been run against the live shop. Every request is
// a call of the client generated from the built-in pack. Where nobody has published
// a route or a field, the tools are written against its meaning, and answer
// CONTRACT_UNVERIFIED until a walk has taught it from the person's own traffic.
//
// Nothing that the shop says is cached. Settings, session and contracts are read
// on each call, so a new capture needs no restart.
package pyaterochka
