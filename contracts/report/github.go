package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

var (
	commandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	commandOf       = map[level]string{levelError: "error", levelWarning: "warning", levelNote: "notice"}
)

// writeGitHub writes workflow commands, which GitHub Actions shows as annotations.
func writeGitHub(w io.Writer, r *pack.Report, o Options) error {
	var b strings.Builder
	for _, e := range entries(r, o) {
		if e.Rule == operationUnseen && e.level == levelNote && r.Notes[e.Operation] == "" {
			// GitHub shows only the first few annotations of a step, and these would crowd out the rest.
			fmt.Fprintf(&b, "unseen: %s\n", e.Operation)
			continue
		}
		fmt.Fprintf(&b, "::%s ", commandOf[e.level])
		if file, ok := inRepository(e.File); ok && !r.Pack.Builtin() {
			fmt.Fprintf(&b, "file=%s,line=%d,", commandProperty.Replace(file), e.Line)
		}
		fmt.Fprintf(&b, "title=%s::%s\n", commandProperty.Replace("kalka "+string(e.Rule)), commandData.Replace(e.message()))
	}
	_, err := io.WriteString(w, b.String()+summary(r, o)+"\n")
	return err
}
