// Package browser drives the person's own Chrome, Chromium, Edge or Yandex
// Browser on a private profile.
//
// A [Window] is a capture window. [OpenProxied] sends all of its traffic through
// the capture proxy. [OpenDirect] guards and records through DevTools, and leaves
// the browser its own TLS. Either way the browser reaches the network only through
// this process, so nothing flows on unguarded when the process dies.
//
// A [Tab] sends requests from a logged-in page, on the same profile. A write given
// to [Tab.DoOnce] arrives at most once. Processes share the profile's browser
// through a keeper: a second copy of the running program, which this package's
// init function takes over, and which ends with the last Tab.
//
// Nothing here disguises the browser or answers a bot check.
package browser
