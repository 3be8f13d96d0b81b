package bank

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/contracts/upstream/certfile"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// rootPin is the SHA-256 of the Russian Trusted Root CA's DER. Tests replace it.
var rootPin = "d26d2d0231b7c39f92cc738512ba54103519e4405d68b5bd703e9788ca8ecf31"

const (
	// rootHosts are all that the root is trusted for: it has no name constraints of its own.
	rootHosts  = "*.t-bank-app.ru"
	extraCAEnv = "TBANK_EXTRA_CA"
)

// Where the root is published: for a person, and as a file.
const (
	RootPage = "https://www.gosuslugi.ru/crt"
	RootURL  = "https://gu-st.ru/content/lending/russian_trusted_root_ca_pem.crt"
)

func isRoot(c *x509.Certificate) bool {
	sum := sha256.Sum256(c.Raw)
	return hex.EncodeToString(sum[:]) == rootPin
}

func rootPath(p *pack.Pack) string { return filepath.Join(p.StateDir(), "root-ca.pem") }

// KeepRoot copies the bank's root into the pack's folder, if it is the pinned one.
func KeepRoot(p *pack.Pack, file string) error {
	root, err := readRoot(file)
	if err != nil {
		return err
	}
	return vault.WriteFile(rootPath(p), certfile.PEM(root.Raw))
}

// HasRoot reports whether the pack's folder has the pinned root.
func HasRoot(p *pack.Pack) bool {
	_, err := readRoot(rootPath(p))
	return err == nil
}

// ErrNotTheRoot says that a download is something other than the pinned root.
var ErrNotTheRoot = errors.New("it is not the Russian Trusted Root CA")

// DownloadRoot fetches RootURL, and keeps it if it is the pinned root and nothing else.
func DownloadRoot(ctx context.Context, p *pack.Pack, opts upstream.Options) error {
	const maxBytes = 64 << 10
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, RootURL, nil)
	if err != nil {
		return err
	}
	resp, err := upstream.Direct(opts.Roots, opts.StandIn).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxBytes))
	if err != nil {
		return err
	}
	certs, err := certfile.Parse(RootURL, data)
	if err != nil || len(certs) > 1 || !isRoot(certs[0]) {
		return ErrNotTheRoot
	}
	return vault.WriteFile(rootPath(p), certfile.PEM(certs[0].Raw))
}

func readRoot(file string) (*x509.Certificate, error) {
	certs, err := certfile.Read(file)
	switch {
	case err != nil:
		return nil, err
	case len(certs) > 1:
		return nil, fmt.Errorf("%s holds %d certificates: give a file with the root alone, from %s", file, len(certs), RootPage)
	case !isRoot(certs[0]):
		return nil, fmt.Errorf("%s is not the Russian Trusted Root CA, whose fingerprint kalka knows: get the root, not the Sub CA, from %s", file, RootPage)
	}
	return certs[0], nil
}

// A trust is the transport that trusts the bank's root for the bank's own hosts, and for no other.
type trust struct {
	pack   *pack.Pack
	opts   upstream.Options
	extra  []*x509.Certificate
	public upstream.Transport

	mu     sync.Mutex
	own    upstream.Transport
	rooted bool // own has the kept root
}

func newTrust(p *pack.Pack, opts upstream.Options) (*trust, error) {
	t := &trust{pack: p, opts: opts}
	t.public = upstream.DirectTLS(&tls.Config{RootCAs: opts.Roots, VerifyConnection: refuseRoot}, opts.StandIn)
	if file := os.Getenv(extraCAEnv); file != "" {
		var err error
		if t.extra, err = certfile.Read(file); err != nil {
			return nil, fmt.Errorf("%s: %w", extraCAEnv, err)
		}
	}
	return t, nil
}

// refuseRoot keeps to the rule where the system's own store has the root.
func refuseRoot(cs tls.ConnectionState) error {
	if slices.ContainsFunc(cs.VerifiedChains, func(chain []*x509.Certificate) bool { return !slices.ContainsFunc(chain, isRoot) }) {
		return nil
	}
	return errors.New("its certificate comes from the Russian Trusted Root CA, which kalka trusts only for " + rootHosts)
}

// forOwnHosts notices a root that a login has kept since the last call.
func (t *trust) forOwnHosts() (upstream.Transport, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rooted {
		return t.own, nil
	}
	root, err := readRoot(rootPath(t.pack))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, upstream.NotSentError{Err: err}
	}
	if t.own != nil && root == nil {
		return t.own, nil
	}
	pool := x509.NewCertPool()
	if t.opts.Roots != nil {
		pool = t.opts.Roots.Clone()
	} else if system, err := x509.SystemCertPool(); err == nil {
		pool = system
	}
	for _, c := range t.extra {
		pool.AddCert(c)
	}
	if t.rooted = root != nil; t.rooted {
		pool.AddCert(root)
	}
	t.own = upstream.Direct(pool, t.opts.StandIn)
	return t.own, nil
}

func (t *trust) Do(req *http.Request) (*http.Response, error) {
	return t.send(req, upstream.Transport.Do)
}

func (t *trust) DoOnce(req *http.Request) (*http.Response, error) {
	return t.send(req, upstream.Transport.DoOnce)
}

func (t *trust) send(req *http.Request, do func(upstream.Transport, *http.Request) (*http.Response, error)) (*http.Response, error) {
	if !contracts.MatchHost(rootHosts, contracts.HostOf(req.URL)) {
		return do(t.public, req)
	}
	own, err := t.forOwnHosts()
	if err != nil {
		return nil, err
	}
	resp, err := do(own, req)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		err = upstream.NotSentError{Err: t.explain(err)}
	}
	return resp, err
}

func (t *trust) explain(err error) error {
	if _, kept := os.Stat(rootPath(t.pack)); kept == nil {
		return fmt.Errorf("%w. If the bank has changed its root, name the new one in %s", err, extraCAEnv)
	}
	return fmt.Errorf("its certificate is not trusted. The bank uses the Russian Trusted Root CA, which is published at %s. Download the root, and run: %s",
		RootPage, t.pack.Command("login", "--root-ca", "FILE"))
}
