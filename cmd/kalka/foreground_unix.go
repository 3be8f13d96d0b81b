//go:build unix

package main

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// inForeground reports whether this process may read the terminal without being stopped.
func inForeground(terminal io.Reader) bool {
	f, ok := terminal.(*os.File)
	if !ok {
		return true
	}
	owner, err := unix.IoctlGetInt(int(f.Fd()), unix.TIOCGPGRP)
	group, _ := unix.Getpgid(0) // a process always has one
	return err != nil || int32(owner) == int32(group)
}
