//go:build unix

package browser

import (
	"os"
	"os/exec"
	"syscall"
)

// detach keeps the terminal's signals from cmd, and gives it a process group.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// passPipes hands the browser its ends of the DevTools pipe, as descriptors 3 and 4.
func passPipes(cmd *exec.Cmd, in, out *os.File) { cmd.ExtraFiles = []*os.File{in, out} }

// kill ends a detached process together with its children.
func kill(p *os.Process) {
	if p.Signal(syscall.Signal(0)) == nil {
		_ = syscall.Kill(-p.Pid, syscall.SIGKILL)
	}
}
