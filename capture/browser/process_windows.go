package browser

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// detach keeps the console's Ctrl-C, and its closing, from cmd.
func detach(cmd *exec.Cmd) {
	const detachedProcess = 0x8
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP | detachedProcess}
}

// passPipes hands a detached browser its ends of the DevTools pipe, as inherited
// handles. A browser that relaunched itself would lose them.
func passPipes(cmd *exec.Cmd, in, out *os.File) {
	cmd.SysProcAttr.AdditionalInheritedHandles = []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())}
	cmd.Args = append(cmd.Args,
		fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", in.Fd(), out.Fd()),
		"--edge-skip-compat-layer-relaunch",
		"--do-not-de-elevate",
	)
}

// kill ends a process. The browser's children follow it.
func kill(p *os.Process) { _ = p.Kill() }
