//go:build !unix

package main

import "io"

// inForeground is always true where there is no job control.
func inForeground(io.Reader) bool { return true }
