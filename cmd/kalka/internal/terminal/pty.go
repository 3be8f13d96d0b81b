package terminal

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// ErrWouldEcho says that a secret was not asked for, since the window would show it.
var ErrWouldEcho = errors.New("this window is no console, and would show a password or a code as you type it: " +
	"run the command in Windows Terminal or PowerShell, or put winpty before it")

// ptyPipe matches the name of the pipe by which mintty, the window of Git Bash, MSYS2 and
// Cygwin, passes on what is typed. The pipe of a script has another.
var ptyPipe = lazyregexp.New(`\\(msys|cygwin)-[0-9a-fA-F]+-pty\d+-from-master`)

// WouldEcho reports whether a person types into in, and its echo cannot be turned off.
func WouldEcho(in io.Reader) bool {
	f, ok := in.(*os.File)
	return ok && ptyPipe.MatchString(pipeName(f))
}

// IsTyped reports whether a person types into in, at a terminal or in mintty.
func IsTyped(in io.Reader) bool { return Is(in) || WouldEcho(in) }

// isPipe reports whether in comes from another program, which may be passing on what a person types.
func isPipe(in io.Reader) bool {
	f, ok := in.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}
