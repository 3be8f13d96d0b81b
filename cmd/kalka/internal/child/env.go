package child

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream/certfile"
)

// proxyVariables sends a command's requests to the proxy at address. Clients
// differ in which case of a name they read, so both are set.
func proxyVariables(address string, getenv func(string) string, hosts []string) []string {
	// A suite's own servers are none of the proxy's business, unless the pack is about them.
	entries := strings.Fields(strings.ReplaceAll(getenv("NO_PROXY")+" "+getenv("no_proxy")+" localhost 127.0.0.1 ::1", ",", " "))
	var direct []string
	for _, entry := range entries {
		if !slices.Contains(direct, entry) && !slices.ContainsFunc(hosts, func(host string) bool { return exempts(entry, host) }) {
			direct = append(direct, entry)
		}
	}
	env := []string{"NODE_USE_ENV_PROXY=1"}
	for _, pair := range [][2]string{
		{"HTTP_PROXY", "http://" + address}, {"HTTPS_PROXY", "http://" + address}, {"NO_PROXY", strings.Join(direct, ",")},
	} {
		env = append(env, pair[0]+"="+pair[1], strings.ToLower(pair[0])+"="+pair[1])
	}
	return env
}

// exempts reports whether any client could take an entry of NO_PROXY to cover a
// pack's host, which may be a *.domain pattern. The loosest of them compare bare
// suffixes, and some take any name for this machine to mean all of them.
func exempts(entry, host string) bool {
	if block, err := netip.ParsePrefix(entry); err == nil {
		ip, _ := netip.ParseAddr(host) // no block contains the zero address
		return block.Contains(ip)
	}
	if _, rest, ok := strings.Cut(entry, "://"); ok {
		entry = rest
	}
	if name, _, err := net.SplitHostPort(entry); err == nil {
		entry = name
	}
	entry = strings.Trim(strings.ToLower(entry), "*.[]/")
	domain, wild := strings.CutPrefix(host, "*")
	return strings.HasSuffix(host, entry) || wild && strings.HasSuffix(entry, domain) || isLocal(entry) && isLocal(host)
}

func isLocal(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// trustVariables writes a CA bundle in dir for each variable that names one, and
// returns the variables. Other hosts are tunnelled, and show their own
// certificates, so beside ca a bundle holds the extra roots, the system's, and
// whatever its variable named before.
func trustVariables(dir string, getenv func(string) string, ca []byte, extra []*x509.Certificate) ([]string, error) {
	common := slices.Concat(ca, systemRoots())
	for _, root := range extra {
		common = append(common, certfile.PEM(root.Raw)...)
	}
	var env []string
	for _, names := range [][]string{ // the variable, and those that its readers fall back on
		{"SSL_CERT_FILE"}, // Go, OpenSSL, Python's ssl and httpx
		{"CURL_CA_BUNDLE", "SSL_CERT_FILE"},
		{"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"},
		{"NODE_EXTRA_CA_CERTS"},
	} {
		var before []byte
		if i := slices.IndexFunc(names, func(name string) bool { return getenv(name) != "" }); i >= 0 {
			before = certificatesAt(getenv(names[i]))
		}
		file := filepath.Join(dir, strings.ToLower(names[0])+".pem")
		if err := os.WriteFile(file, slices.Concat(common, before), 0o600); err != nil {
			return nil, err
		}
		env = append(env, names[0]+"="+file)
	}
	return env, nil
}

// certificatesAt returns the certificates in a file, or in a folder's files, as PEM.
// What cannot be read was not trusted before either, so it is left out.
func certificatesAt(path string) []byte {
	files := []string{path}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		files = append(files, filepath.Join(path, entry.Name()))
	}
	var found []byte
	for _, name := range files {
		blocks, _ := certfile.Blocks(name)
		for _, block := range blocks {
			found = append(found, pem.EncodeToMemory(block)...)
		}
	}
	return found
}
