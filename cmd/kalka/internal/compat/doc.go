// Package compat holds the tests that the module's Go API has only grown since
// the last release, and that its source still suits macOS and Windows. The
// tests of the command's own interface are in cmd/kalka.
package compat

// Released is the commit of the last release.
const Released = "9c92f59"
