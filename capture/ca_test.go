package capture

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/redact/vault"
)

// vouches reports whether a client that trusts ca accepts what ca signs for leaf.
func vouches(t *testing.T, ca *CA, leaf x509.Certificate) bool {
	t.Helper()
	leaf.NotAfter = time.Now().Add(time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, &leaf, ca.cert, ca.key.Public(), ca.key)
	assert.NilError(t, err)
	cert, err := x509.ParseCertificate(der)
	assert.NilError(t, err)
	roots := x509.NewCertPool()
	assert.Assert(t, roots.AppendCertsFromPEM(ca.PEM()))
	_, err = cert.Verify(x509.VerifyOptions{Roots: roots})
	var invalid x509.CertificateInvalidError
	assert.Assert(t, err == nil || errors.As(err, &invalid) && invalid.Reason == x509.CANotAuthorizedForThisName, "%v", err)
	return err == nil
}

func TestCAIsConstrained(t *testing.T) {
	for _, c := range []struct{ hosts, good, bad []string }{
		{
			[]string{"Shop.test", "*.cdn.test", "пример.test"},
			[]string{"shop.test", "a.cdn.test", "xn--e1afmkfd.test"},
			[]string{"bank.test", "myshop.test", "test", "127.0.0.1", "::1"},
		},
		{[]string{"127.0.0.1:8443"}, []string{"127.0.0.1"}, []string{"127.0.0.2", "::1", "shop.test"}},
		{[]string{"::1"}, []string{"::1"}, []string{"127.0.0.1", "shop.test"}},
	} {
		ca, err := LoadCA(t.Context(), newVault(t), c.hosts)
		assert.NilError(t, err)
		assert.Assert(t, ca.cert.PermittedDNSDomainsCritical && ca.cert.MaxPathLenZero)
		for want, names := range map[bool][]string{true: c.good, false: c.bad} {
			for _, name := range names {
				leaf := x509.Certificate{DNSNames: []string{name}}
				if ip := net.ParseIP(name); ip != nil {
					leaf = x509.Certificate{IPAddresses: []net.IP{ip}}
				}
				assert.Equal(t, vouches(t, ca, leaf), want, "%s under %v", name, c.hosts)
			}
		}
		assert.Assert(t, !vouches(t, ca, x509.Certificate{EmailAddresses: []string{"a@shop.test"}}))
		assert.Assert(t, !vouches(t, ca, x509.Certificate{URIs: []*url.URL{{Scheme: "https", Host: "shop.test"}}}))
	}
}

func TestCAIsKeptUntilItNoLongerServes(t *testing.T) {
	v, now := newVault(t), time.Now()
	load := func(at time.Time, hosts ...string) string {
		t.Helper()
		ca, err := loadCA(t.Context(), v, hosts, at)
		assert.NilError(t, err)
		return ca.SPKI()
	}
	assert.NilError(t, v.Update(t.Context(), func(s *vault.Secrets) error {
		s.Values["token"], s.Values[caKeyEntry] = "kept-token", "damaged"
		return nil
	}))

	first := load(now, "a.test", "b.test", "::1")
	assert.Equal(t, load(now.AddDate(0, 10, 0), "[::1]", "B.test.", "a.test", "a.test"), first)
	renewed := load(now.AddDate(0, 11, 15), "a.test", "b.test", "::1")
	assert.Assert(t, renewed != first)
	rewound := load(now, "a.test", "b.test", "::1")
	assert.Assert(t, rewound != renewed)
	withoutIP := load(now, "a.test", "b.test")
	assert.Assert(t, withoutIP != rewound)
	assert.Assert(t, load(now, "a.test") != withoutIP)

	secrets, err := v.Read()
	assert.NilError(t, err)
	assert.Equal(t, secrets.Values["token"], "kept-token")
}

func TestConcurrentLoadsShareOneCA(t *testing.T) {
	path := newVault(t).Path()
	var got list[*CA]
	var loads sync.WaitGroup
	for range 4 {
		loads.Go(func() {
			ca, err := LoadCA(t.Context(), vault.Open(path), []string{shop})
			assert.Check(t, err)
			got.add(ca)
		})
	}
	loads.Wait()
	block, rest := pem.Decode(got.all()[0].PEM())
	assert.Equal(t, len(rest), 0)
	cert, err := x509.ParseCertificate(block.Bytes)
	assert.NilError(t, err)
	sum := sha256.Sum256(cert.RawSubjectPublicKeyInfo)
	for _, ca := range got.all() {
		assert.Equal(t, ca.SPKI(), base64.StdEncoding.EncodeToString(sum[:]))
	}
}

func TestCARefusesWhatIsNoHost(t *testing.T) {
	_, err := LoadCA(t.Context(), newVault(t), nil)
	assert.ErrorContains(t, err, "no host to capture")
	_, err = LoadCA(t.Context(), newVault(t), []string{"*.ru"})
	assert.ErrorContains(t, err, "covers everybody's sites")
	for _, host := range []string{"", "*", "*.", ".test", "a..test", "a.*.test", "https://shop.test", "a b"} {
		_, err := LoadCA(t.Context(), newVault(t), []string{shop, host})
		assert.ErrorContains(t, err, "is not a host", host)
	}
}

// Curl's TLS libraries read name constraints more strictly than Go does.
func TestCurlAcceptsTheCA(t *testing.T) {
	curl, err := exec.LookPath("curl")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs a curl that takes --cacert")
	}
	t.Parallel()
	r := newRig(t, rigOptions{})
	ca := filepath.Join(t.TempDir(), "ca.pem")
	assert.NilError(t, os.WriteFile(ca, r.proxy.options.CA.PEM(), 0o600))
	for _, address := range []string{"https://" + shop, r.site.URL} {
		out, err := exec.CommandContext(t.Context(), curl, "-qsS", "--noproxy", "", "--proxy", r.addr, "--cacert", ca, address).CombinedOutput()
		assert.NilError(t, err, "%s", out)
		assert.Equal(t, string(out), `{"ok":true}`)
	}
}
