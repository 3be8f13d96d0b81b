//go:build !unix

package terminal

import "io"

// InForeground is always true where there is no job control.
func InForeground(io.Reader) bool { return true }
