//go:build unix

package terminal

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// InForeground reports whether this process may read the terminal without being stopped.
func InForeground(stream io.Reader) bool {
	f, ok := stream.(*os.File)
	if !ok {
		return true
	}
	owner, err := unix.IoctlGetInt(int(f.Fd()), unix.TIOCGPGRP)
	group, _ := unix.Getpgid(0) // a process always has one
	return err != nil || int32(owner) == int32(group)
}
