package child

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// wgetCA finds the setting of a CA file. wget ignores case, - and _ in a setting's name.
var wgetCA = lazyregexp.New(`(?im)^[ \t]*ca[-_]*certificate[ \t]*=[ \t]*(.*\S)`)

// wgetVariable writes wget's start-up file in dir, and returns the variable that names it.
// wget takes its roots, which are PEM, from no variable, and that file overrules the proxy
// variables. So the new one has the person's own settings, and then kalka's.
func wgetVariable(dir string, getenv func(string) string, address string, hosts []string, roots []byte) (string, error) {
	home := cmp.Or(getenv("HOME"), getenv("USERPROFILE"))
	own, _ := os.ReadFile(cmp.Or(getenv("WGETRC"), filepath.Join(home, ".wgetrc"))) // most people have none
	for _, named := range wgetCA.FindAllStringSubmatch(string(own), -1) {
		path := named[1]
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(home, rest)
		}
		roots = slices.Concat(roots, certificatesAt(path))
	}
	bundle, file := filepath.Join(dir, "wget.pem"), filepath.Join(dir, "wgetrc")
	if err := os.WriteFile(bundle, roots, 0o600); err != nil {
		return "", err
	}
	// An empty no_proxy clears the list, and a later one adds to it.
	const settings = "\nuse_proxy = on\nhttp_proxy = http://%[1]s\nhttps_proxy = http://%[1]s\nno_proxy =\nno_proxy = %s\nca_certificate = %s\n"
	text := fmt.Appendf(own, settings, address, strings.Join(directHosts(getenv, hosts), ","), bundle)
	return "WGETRC=" + file, os.WriteFile(file, text, 0o600)
}
