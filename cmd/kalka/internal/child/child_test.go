package child

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/upstream/certfile"
)

func TestNoProxy(t *testing.T) {
	const local = "localhost,127.0.0.1,::1"
	for _, c := range []struct{ before, hosts, want string }{
		{"", "shop.example", local},
		{"*", "shop.example", local},
		{"db, .corp.example,db", "shop.example", "db,.corp.example," + local},
		{"SHOP.example:443,.example,*.shop.example,hop.example,https://api.shop.example,example.", "api.shop.example", local},
		{"api.shop.example,shop.example,myshop.example", "*.shop.example", "myshop.example," + local},
		{"10.0.0.0/8,192.168.0.0/16", "10.1.2.3", "192.168.0.0/16," + local},
		{"[::1]:80,127.0.0.0/8,db", "127.0.0.1", "db"},
	} {
		env := proxyVariables("127.0.0.1:1", func(name string) string { return map[string]string{"no_proxy": c.before}[name] }, []string{c.hosts})
		assert.Check(t, cmp.Contains(env, "NO_PROXY="+c.want))
		assert.Check(t, cmp.Contains(env, "no_proxy="+c.want))
	}
}

func TestBundles(t *testing.T) {
	dir := t.TempDir()
	ca, own, extra := certfile.PEM([]byte("ca")), certfile.PEM([]byte("own")), &x509.Certificate{Raw: []byte("extra")}
	key := strings.ReplaceAll(string(certfile.PEM([]byte("key"))), "CERTIFICATE", "PRIVATE KEY")
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "own.pem"), append([]byte(key), own...), 0o600))
	before := map[string]string{"CURL_CA_BUNDLE": filepath.Join(dir, "own.pem"), "NODE_EXTRA_CA_CERTS": dir, "SSL_CERT_FILE": filepath.Join(dir, "gone")}

	proxy := Proxy{Address: "127.0.0.1:1", CA: ca, ExtraRoots: []*x509.Certificate{extra}}
	env, err := variables(t.TempDir(), func(name string) string { return before[name] }, proxy, nil)
	assert.NilError(t, err)
	env = slices.DeleteFunc(env, func(variable string) bool { return !strings.HasSuffix(variable, ".pem") })
	assert.Assert(t, cmp.Len(env, 4))
	system, _ := os.ReadFile("/etc/ssl/certs/ca-certificates.crt") // not every Linux keeps them there
	for _, variable := range env {
		name, file, _ := strings.Cut(variable, "=")
		data, err := os.ReadFile(file)
		assert.NilError(t, err)
		bundle := string(data)
		assert.Check(t, strings.Contains(bundle, string(ca)) && strings.Contains(bundle, string(certfile.PEM(extra.Raw))), name)
		assert.Check(t, strings.Count(bundle, "BEGIN CERTIFICATE") >= strings.Count(string(system), "BEGIN CERTIFICATE")+2, name)
		assert.Equal(t, strings.Contains(bundle, string(own)), name != "SSL_CERT_FILE", name)
		assert.Check(t, !strings.Contains(bundle, "PRIVATE"), name)
	}
}

func TestJavaOptions(t *testing.T) {
	for _, value := range []string{"", `C:\Users\Ann Lee\a.jks`, `it's "odd"`} {
		assert.Equal(t, javaProperty("-Xmx1g -Da=old "+javaOptions("ab=other", "a="+value), "a"), value)
	}
	direct := []string{".corp.example", "10.0.0.0/8", "::1"}
	assert.Equal(t, nonProxyHosts(direct, []string{"shop.example"}), "corp.example|*.corp.example")
	assert.Equal(t, nonProxyHosts(direct, []string{"localhost"}), "")
}

func TestGaps(t *testing.T) {
	for _, c := range []struct{ goos, host, node, program, want string }{
		{"linux", "shop.example", "v20.1.0", "go", "^$"},
		{"linux", "127.0.0.1", "", "/usr/bin/go", "loopback.*contracttest"},
		{"darwin", "shop.example", "", "go", "SSL_CERT_FILE.*contracttest"},
		{"windows", "shop.example", "", "GO.EXE", "SSL_CERT_FILE"},
		{"darwin", "localhost", "v20.1.0", "pytest", "^$"},
		{"darwin", "localhost", "v20.1.0", "", "(?s)loopback.*SSL_CERT_FILE.*Node"},
		{"linux", "shop.example", "v22.20.0\n", "npm", "Node 22.21"},
		{"linux", "shop.example", "v22.21.0\n", "npm", "^$"},
		{"linux", "shop.example", "v24.4.1\n", "node", "Node 22.21"},
		{"linux", "shop.example", "v25.0.0\n", "node", "^$"},
		{"linux", "shop.example", "", "", "^$"},
	} {
		var said strings.Builder
		tellGaps(&said, gapsOf(c.goos, []string{c.host}, func() string { return c.node }), c.program)
		assert.Check(t, cmp.Regexp(c.want, said.String()), "%v", c)
	}
}
