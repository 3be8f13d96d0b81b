package child

import (
	"encoding/pem"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream/certfile"
)

// variables returns those that put a command behind the proxy, and writes the files that they name in dir.
func variables(dir string, getenv func(string) string, proxy Proxy, hosts []string) ([]string, error) {
	// Other hosts are tunnelled, and show their own certificates.
	roots := slices.Concat(proxy.CA, systemRoots())
	for _, root := range proxy.ExtraRoots {
		roots = append(roots, certfile.PEM(root.Raw)...)
	}
	trust, err := trustVariables(dir, getenv, roots)
	if err != nil {
		return nil, err
	}
	java, err := javaVariables(dir, getenv, proxy.Address, hosts, roots)
	if err != nil {
		return nil, err
	}
	wget, err := wgetVariable(dir, getenv, proxy.Address, hosts, roots)
	return slices.Concat(proxyVariables(proxy.Address, getenv, hosts), trust, java, []string{wget}), err
}

// directHosts returns the entries of NO_PROXY. A suite's own servers are none of
// the proxy's business, unless the pack is about them.
func directHosts(getenv func(string) string, hosts []string) []string {
	entries := strings.Fields(strings.ReplaceAll(getenv("NO_PROXY")+" "+getenv("no_proxy")+" localhost 127.0.0.1 ::1", ",", " "))
	var direct []string
	for _, entry := range entries {
		if !slices.Contains(direct, entry) && !slices.ContainsFunc(hosts, func(host string) bool { return exempts(entry, host) }) {
			direct = append(direct, entry)
		}
	}
	return direct
}

// proxyVariables sends a command's requests to the proxy at address. Clients
// differ in which case of a name they read, so both are set.
func proxyVariables(address string, getenv func(string) string, hosts []string) []string {
	direct := directHosts(getenv, hosts)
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
// returns the variables. A bundle has the roots, and whatever its variable named before.
func trustVariables(dir string, getenv func(string) string, roots []byte) ([]string, error) {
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
		if err := os.WriteFile(file, slices.Concat(roots, before), 0o600); err != nil {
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
