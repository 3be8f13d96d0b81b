package mcpclient

import (
	"path/filepath"
	"strings"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// A Shell is what a printed command is pasted into.
type Shell string

// The shells. POSIX stands for bash, zsh and fish too.
const (
	POSIX      Shell = "sh"
	PowerShell Shell = "powershell"
	Cmd        Shell = "cmd"
)

// Shells lists them.
var Shells = []Shell{POSIX, PowerShell, Cmd}

// UsersShell guesses the shell from the system and its variables. On Windows, Git
// Bash sets MSYSTEM and cmd sets PROMPT.
func UsersShell(goos string, getenv func(string) string) Shell {
	switch {
	case filepath.Base(getenv("SHELL")) == "pwsh":
		return PowerShell
	case goos != "windows" || getenv("MSYSTEM") != "" || getenv("SHELL") != "":
		return POSIX
	case getenv("PROMPT") != "":
		return Cmd
	}
	return PowerShell
}

var (
	plainInPOSIX   = lazyregexp.New(`^[\pL\pN_@%+=:,./-]+$`)
	plainInWindows = lazyregexp.New(`^[\pL\pN_=:./\\-]+$`)
	// PowerShell takes typographic quotes for plain ones.
	powerShellQuote = lazyregexp.New(`['‘’‚‛]`)
)

// line joins words into a command that the shell reads back as those words.
func (s Shell) line(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = s.quote(word)
	}
	return strings.Join(quoted, " ")
}

func (s Shell) quote(word string) string {
	switch s {
	case PowerShell:
		if plainInWindows.MatchString(word) && word != "--" { // it would eat a bare --
			return word
		}
		return "'" + powerShellQuote.ReplaceAllStringFunc(word, func(mark string) string { return mark + mark }) + "'"
	case Cmd:
		if plainInWindows.MatchString(word) {
			return word
		}
		return `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
	default:
		if plainInPOSIX.MatchString(word) {
			return word
		}
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
}
