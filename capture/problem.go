package capture

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/kalka-mcp/kalka/redact"
)

const (
	maxProblems = 1000 // different problems reported, and hosts tracked, in one run
	maxProblem  = 500  // runes in one of them
	// maxWalkouts is how often a host's clients may leave a handshake without a word
	// before it counts as refusal. Browsers drop spare connections that way.
	maxWalkouts = 3
)

// problems tells the person of each failure once.
type problems struct {
	tell func(error)

	mu       sync.Mutex
	told     map[string]bool
	walkouts map[string]int // by host; negative once a client has accepted it
}

func (ps *problems) report(err error) {
	if ps.tell == nil {
		return
	}
	text := redact.Clean(redact.Text(err.Error()), maxProblem)
	ps.mu.Lock()
	fresh := !ps.told[text] && len(ps.told) < maxProblems
	if fresh {
		if ps.told == nil {
			ps.told = map[string]bool{}
		}
		ps.told[text] = true
	}
	ps.mu.Unlock()
	if fresh {
		ps.tell(errors.New(text))
	}
}

// handshake notes that a client accepted the certificate for host, or left
// without a word. It reports whether clients have only ever left, and often.
func (ps *problems) handshake(host string, accepted bool) (refused bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.walkouts == nil {
		ps.walkouts = map[string]int{}
	}
	switch n, known := ps.walkouts[host]; {
	case n < 0, !known && len(ps.walkouts) >= maxProblems:
	case accepted:
		ps.walkouts[host] = -1
	default:
		ps.walkouts[host]++
	}
	return ps.walkouts[host] >= maxWalkouts
}

// handshakeFailed closes a connection on which TLS with the client failed.
func (p *Proxy) handshakeFailed(req *http.Request, err error) {
	defer sessionOf(req).take().conn.cut()
	if !p.enter() {
		return
	}
	defer p.handlers.Done()
	host := hostName(req.Host)
	var op *net.OpError
	left := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.As(err, &op) && (op.Op == "read" || op.Op == "write")
	if !left || p.problems.handshake(host, false) {
		p.problems.report(fmt.Errorf("a client refused kalka's certificate for %s: install kalka's CA on that device; "+
			"if it is installed, the app pins its certificates and cannot be captured", host))
	}
}

// unsent reports whether err shows that a request never left.
func unsent(err error) bool {
	var (
		invalid *tls.CertificateVerificationError
		op      *net.OpError
	)
	return errors.Is(err, errLoop) || errors.Is(err, errOffline) || errors.As(err, &invalid) ||
		errors.As(err, &op) && op.Op == "dial"
}

// unreachable explains why host gave no answer. It quotes nothing that the
// request or the server said.
func unreachable(host string, err error) error {
	var (
		unknown x509.UnknownAuthorityError
		invalid *tls.CertificateVerificationError
		dns     *net.DNSError
		op      *net.OpError
	)
	switch {
	case errors.As(err, &unknown):
		return fmt.Errorf("the certificate of %s comes from an authority that this machine does not trust, "+
			"so nothing was sent: if you trust it, pass its root certificate with --extra-ca", host)
	case errors.As(err, &invalid):
		return fmt.Errorf("the certificate of %s is not valid for it, has expired or is not trusted, so nothing was sent: "+
			"check this machine's clock, or pass a missing root certificate with --extra-ca", host)
	case errors.Is(err, errLoop), errors.Is(err, errOffline):
		return fmt.Errorf("%s was not contacted: %w", host, err)
	case errors.As(err, &dns):
		return fmt.Errorf("the address of %s was not found: check the network", host)
	case errors.As(err, &op) && op.Op == "dial":
		return fmt.Errorf("%s could not be reached: %w", host, op.Err)
	}
	return fmt.Errorf("%s closed the connection or gave no valid answer: if it refuses proxies, capture with --no-proxy", host)
}
