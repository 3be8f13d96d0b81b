//go:build !windows

package terminal

import "os"

// pipeName returns "": only on Windows does a terminal pass for a pipe.
func pipeName(*os.File) string { return "" }
