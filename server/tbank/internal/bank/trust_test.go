package bank_test

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/dataapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

func openPack(t *testing.T) *pack.Pack {
	t.Helper()
	p, err := pack.Open("tbank", pack.HomeAt(t.TempDir()).StandIn())
	assert.NilError(t, err)
	return p
}

func open(t *testing.T, p *pack.Pack, opts upstream.Options) *bank.Session {
	t.Helper()
	s, err := bank.Open(p, opts, nil)
	assert.NilError(t, err)
	return s
}

func file(t *testing.T, data []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "root.cer")
	assert.NilError(t, os.WriteFile(name, data, 0o600))
	return name
}

func asPEM(c *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})
}

// serveTLS answers anything, with a certificate from ca. It trusts no root at all.
func serveTLS(t *testing.T, ca banktest.CA, h http.HandlerFunc) upstream.Options {
	t.Helper()
	listener := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if h != nil {
			h(w, req)
		}
		fmt.Fprint(w, `{"resultCode":"OK","payload":{}}`)
	}))
	listener.TLS, listener.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{ca.Leaf}}, log.New(io.Discard, "", 0)
	listener.StartTLS()
	t.Cleanup(listener.Close)
	address, err := upstream.ParseStandIn(listener.URL)
	assert.NilError(t, err)
	return upstream.Options{StandIn: address, Roots: x509.NewCertPool()}
}

// reach calls a host under t-bank-app.ru, and one that is not.
func reach(t *testing.T, s *bank.Session) (own, other error) {
	_, own = dataapi.New(s.Upstream).DataLoans(t.Context())
	_, other = dataapi.New(s.Upstream).DataHomes(t.Context())
	return own, other
}

func TestRootIsTrustedForTheBanksHostsAlone(t *testing.T) {
	ca, p := banktest.NewCA(t), openPack(t)
	bank.Pin(t, fmt.Sprintf("%x", sha256.Sum256(ca.Root.Raw)))
	opts := serveTLS(t, ca, nil)
	s := open(t, p, opts)
	own, _ := reach(t, s)
	assert.ErrorContains(t, own, "https://www.gosuslugi.ru/crt. Download the root, and run: kalka login tbank")

	assert.NilError(t, bank.KeepRoot(p, file(t, ca.Root.Raw))) // a server that is running notices
	own, other := reach(t, s)
	assert.NilError(t, own)
	assert.ErrorContains(t, other, "unknown authority")

	// The kept file is checked against the pin too.
	assert.NilError(t, os.WriteFile(filepath.Join(p.StateDir(), "root-ca.pem"), asPEM(banktest.NewCA(t).Root), 0o600))
	own, _ = reach(t, open(t, p, opts))
	assert.ErrorContains(t, own, "is not the Russian Trusted Root CA")

	opts.Roots.AddCert(ca.Root) // as if the system's store had it
	own, other = reach(t, open(t, openPack(t), opts))
	assert.NilError(t, own)
	assert.ErrorContains(t, other, "trusts only for *.t-bank-app.ru")
}

func TestExtraCA(t *testing.T) {
	ca := banktest.NewCA(t)
	t.Setenv("TBANK_EXTRA_CA", file(t, asPEM(ca.Root)))
	own, other := reach(t, open(t, openPack(t), serveTLS(t, ca, nil)))
	assert.NilError(t, own)
	assert.ErrorContains(t, other, "unknown authority")

	t.Setenv("TBANK_EXTRA_CA", file(t, []byte("words")))
	_, err := bank.Open(openPack(t), upstream.Options{}, nil)
	assert.ErrorContains(t, err, "TBANK_EXTRA_CA")
}

func TestOnlyThePinnedRootIsKept(t *testing.T) {
	published, err := os.ReadFile(hartest.Corpus(t, "tbank", "russian-trusted-root-ca.pem"))
	assert.NilError(t, err)
	p, stranger := openPack(t), asPEM(banktest.NewCA(t).Root)
	assert.ErrorContains(t, bank.KeepRoot(p, file(t, stranger)), "is not the Russian Trusted Root CA")
	assert.ErrorContains(t, bank.KeepRoot(p, file(t, slices.Concat(published, []byte("\n"), stranger))), "holds 2 certificates")
	assert.ErrorContains(t, bank.KeepRoot(p, file(t, nil)), "holds no certificate")
	_, err = os.Stat(p.StateDir())
	assert.Check(t, os.IsNotExist(err))

	block, _ := pem.Decode(published)
	assert.NilError(t, bank.KeepRoot(p, file(t, block.Bytes)))
	assert.NilError(t, bank.KeepRoot(p, file(t, published)))
}

func TestSignerSeesOnlyItsOperation(t *testing.T) {
	ca, signatures := banktest.NewCA(t), make(chan string, 2)
	opts := serveTLS(t, ca, func(_ http.ResponseWriter, req *http.Request) { signatures <- req.Header.Get("X-Signature") })
	opts.Roots.AddCert(ca.Root)
	s := open(t, openPack(t), opts)
	s.SignWith("data_loans", func(req *http.Request, _ []byte) error {
		req.Header.Set("X-Signature", req.URL.Path)
		return nil
	})
	own, other := reach(t, s)
	assert.NilError(t, own)
	assert.NilError(t, other)
	assert.Equal(t, <-signatures+"|"+<-signatures, "/v1/active_loans|")
}
