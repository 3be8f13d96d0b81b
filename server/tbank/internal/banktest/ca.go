package banktest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

// A CA is a made-up root, and a certificate from it for this machine.
type CA struct {
	Root *x509.Certificate
	Leaf tls.Certificate
}

// NewCA returns a root that nothing trusts.
func NewCA(t *testing.T) CA {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	assert.NilError(t, err)
	sign := func(template, parent *x509.Certificate) *x509.Certificate {
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, template, parent, public, private)
		assert.NilError(t, err)
		certificate, err := x509.ParseCertificate(der)
		assert.NilError(t, err)
		return certificate
	}
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "Test root " + rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	root = sign(root, root)
	leaf := sign(&x509.Certificate{Subject: pkix.Name{CommonName: "stand-in"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, root)
	return CA{root, tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: private}}
}
