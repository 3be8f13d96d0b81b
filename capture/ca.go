package capture

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

const (
	caKeyEntry  = "ca_key"
	caCertEntry = "ca_certificate"

	caLifetime = 365 * 24 * time.Hour
	caRenewal  = 30 * 24 * time.Hour // a CA with less than this left is replaced
	clockSkew  = 24 * time.Hour      // how wrong a client's clock may be

	// noName is reserved by RFC 2606. Permitting it alone shuts out a whole type of
	// name, in a form that all verifiers read alike, unlike an empty exclusion.
	noName = "invalid"
)

// A CA is one person's certificate authority. Its certificate is good only for
// TLS servers on the hosts it was made for and, as X.509 has it, their subdomains.
type CA struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// LoadCA returns the CA kept in v. It makes and stores a new one if there is
// none, if that one was made for other hosts, or if it expires within 30 days.
// Each host is a name, a "*.domain" pattern or an IP address.
//
// The key is written nowhere but v, and no trust store is changed.
func LoadCA(ctx context.Context, v *vault.Vault, hosts []string) (*CA, error) {
	return loadCA(ctx, v, hosts, time.Now())
}

func loadCA(ctx context.Context, v *vault.Vault, hosts []string, now time.Time) (*CA, error) {
	template, err := caTemplate(hosts, now)
	if err != nil {
		return nil, err
	}
	var ca *CA
	errKept := errors.New("the stored CA still serves")
	err = v.Update(ctx, func(s *vault.Secrets) error {
		if ca = storedCA(s); ca != nil && ca.serves(template, now) {
			return errKept
		}
		if ca, err = newCA(template); err != nil {
			return err
		}
		return ca.store(s)
	})
	if err != nil && !errors.Is(err, errKept) {
		return nil, fmt.Errorf("loading the capture CA: %w", err)
	}
	return ca, nil
}

// PEM returns the certificate, without its key, for a client to trust.
func (c *CA) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.cert.Raw})
}

// SPKI returns the hash of the public key, as Chromium's
// --ignore-certificate-errors-spki-list flag takes it.
func (c *CA) SPKI() string {
	sum := sha256.Sum256(c.cert.RawSubjectPublicKeyInfo)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// caTemplate describes a CA that is constrained to hosts.
func caTemplate(hosts []string, now time.Time) (*x509.Certificate, error) {
	if len(hosts) == 0 {
		return nil, errors.New("there is no host to capture: name one with --host")
	}
	var names []string
	for _, host := range hosts {
		name, err := constraintName(host)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	slices.Sort(names)

	t := &x509.Certificate{
		NotBefore:                   now.Add(-clockSkew),
		NotAfter:                    now.Add(caLifetime),
		IsCA:                        true,
		BasicConstraintsValid:       true,
		MaxPathLenZero:              true,
		KeyUsage:                    x509.KeyUsageCertSign,
		ExtKeyUsage:                 []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		PermittedDNSDomainsCritical: true,
		PermittedEmailAddresses:     []string{noName},
		PermittedURIDomains:         []string{noName},
	}
	for _, name := range slices.Compact(names) {
		ip, err := netip.ParseAddr(name)
		if err == nil {
			t.PermittedIPRanges = append(t.PermittedIPRanges, ipRange(ip, ip.BitLen()))
		}
		// OpenSSL takes an IPv4 address in a leaf's common name for a DNS name.
		if !ip.Is6() {
			t.PermittedDNSDomains = append(t.PermittedDNSDomains, name)
		}
	}
	if len(t.PermittedDNSDomains) == 0 {
		t.PermittedDNSDomains = []string{noName}
	}
	if len(t.PermittedIPRanges) == 0 {
		t.ExcludedIPRanges = []*net.IPNet{ipRange(netip.IPv4Unspecified(), 0), ipRange(netip.IPv6Unspecified(), 0)}
	}
	return t, nil
}

func ipRange(ip netip.Addr, bits int) *net.IPNet {
	return &net.IPNet{IP: ip.AsSlice(), Mask: net.CIDRMask(bits, ip.BitLen())}
}

// constraintName returns the ASCII domain or the address that covers host.
func constraintName(host string) (string, error) {
	name := hostName(strings.TrimPrefix(host, "*."))
	if ip, err := netip.ParseAddr(name); err == nil && ip.Zone() == "" {
		return name, nil
	}
	name, err := idna.ToASCII(name)
	foreign := func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789-_.", r) }
	if err != nil || strings.Contains(host, "/") || strings.ContainsFunc(name, foreign) || slices.Contains(strings.Split(name, "."), "") {
		return "", fmt.Errorf("%q is not a host: give a name, *.domain or an IP address", redact.Clean(host, maxWhat))
	}
	if suffix, icann := publicsuffix.PublicSuffix(name); icann && suffix == name {
		return "", fmt.Errorf("%s covers everybody's sites: name the service's own domain", host)
	}
	return name, nil
}

func newCA(template *x509.Certificate) (*CA, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	t := *template
	// The suffix tells this CA from an earlier one that a phone still lists.
	t.Subject = pkix.Name{CommonName: "kalka capture CA " + rand.Text()[:6], Organization: []string{"kalka"}}
	der, err := x509.CreateCertificate(rand.Reader, &t, &t, key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &CA{cert: cert, key: key}, nil
}

// serves reports whether c has the constraints of template and time left.
func (c *CA) serves(template *x509.Certificate, now time.Time) bool {
	sameRange := func(a, b *net.IPNet) bool { return a.String() == b.String() }
	return now.After(c.cert.NotBefore) && now.Add(caRenewal).Before(c.cert.NotAfter) &&
		slices.Equal(c.cert.PermittedDNSDomains, template.PermittedDNSDomains) &&
		slices.EqualFunc(c.cert.PermittedIPRanges, template.PermittedIPRanges, sameRange)
}

func (c *CA) store(s *vault.Secrets) error {
	key, err := x509.MarshalECPrivateKey(c.key)
	if err != nil {
		return err
	}
	s.Values[caKeyEntry] = base64.StdEncoding.EncodeToString(key)
	s.Values[caCertEntry] = base64.StdEncoding.EncodeToString(c.cert.Raw)
	return nil
}

// storedCA returns the CA in s, or nil if it is missing or damaged.
func storedCA(s *vault.Secrets) *CA {
	keyDER, keyErr := base64.StdEncoding.DecodeString(s.Values[caKeyEntry])
	certDER, certErr := base64.StdEncoding.DecodeString(s.Values[caCertEntry])
	if keyErr != nil || certErr != nil {
		return nil
	}
	key, keyErr := x509.ParseECPrivateKey(keyDER)
	cert, certErr := x509.ParseCertificate(certDER)
	if keyErr != nil || certErr != nil || !key.PublicKey.Equal(cert.PublicKey) {
		return nil
	}
	return &CA{cert: cert, key: key}
}
