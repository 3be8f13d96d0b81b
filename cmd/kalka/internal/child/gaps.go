package child

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A gap is a way in which a runtime ignores the proxy or CA variables.
type gap struct {
	programs []string // that start the runtime
	applies  func() bool
	text     string
	bypasses bool // its requests go straight to the service, and do not just fail
}

// isOf reports whether a program starts the gap's runtime.
func (g gap) isOf(program string) bool {
	name := strings.ToLower(filepath.Base(program))
	return slices.Contains(g.programs, strings.TrimSuffix(name, filepath.Ext(name)))
}

// gapsOf lists the known gaps, for a system and a pack's hosts. node returns the
// version of Node, or "" if there is none.
func gapsOf(goos string, hosts []string, node func() string) []gap {
	const inProcess = " Check a Go suite in process instead, with contracttest.Check: see docs/replay.md."
	golang := []string{"go", "gotestsum", "ginkgo"}
	return []gap{{
		programs: golang,
		applies:  func() bool { return slices.ContainsFunc(hosts, isLocal) },
		text:     "Go never sends a request for localhost or a loopback address to a proxy." + inProcess,
		bypasses: true,
	}, {
		programs: golang,
		applies:  func() bool { return goos == "darwin" || goos == "windows" },
		text:     "on macOS and Windows, Go ignores SSL_CERT_FILE, and so refuses kalka's certificate." + inProcess,
	}, {
		programs: []string{"node", "npm", "npx", "pnpm", "yarn", "jest", "vitest", "mocha"},
		applies:  func() bool { return ignoresProxy(node()) },
		text:     "this Node's fetch and https ignore the proxy, so their requests are neither seen nor held back: use Node 22.21, 24.5 or later.",
		bypasses: true,
	}, {
		programs: []string{"curl"},
		applies:  func() bool { return goos == "windows" },
		text:     "the curl that comes with Windows ignores CURL_CA_BUNDLE: pass it that file with --cacert, and add --ssl-no-revoke.",
	}}
}

// tellGaps prints the gaps that apply to a program, or to any if that is "", and
// returns those of other programs.
func tellGaps(w io.Writer, gaps []gap, program string) (others []gap) {
	for _, g := range gaps {
		if program != "" && !g.isOf(program) {
			others = append(others, g)
		} else if g.applies() {
			fmt.Fprintln(w, "note:", g.text)
		}
	}
	return others
}

func nodeVersion() string {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	version, _ := exec.CommandContext(ctx, "node", "--version").Output() // without Node there is nothing to say
	return string(version)
}

// ignoresProxy reports whether a version of Node is from before NODE_USE_ENV_PROXY covered all its clients.
func ignoresProxy(version string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(version, "v%d.%d", &major, &minor); err != nil {
		return false
	}
	return major < 22 || major == 22 && minor < 21 || major == 23 || major == 24 && minor < 5
}
