//go:build unix

package page

import (
	"os/exec"
	"syscall"
)

// detach lets the person's browser outlive the server and its process group.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
