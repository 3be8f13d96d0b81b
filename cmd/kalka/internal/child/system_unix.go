//go:build unix

package child

import (
	"os"
	"syscall"
)

var passedSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

// systemRoots returns the system's root certificates as PEM, from the first of
// the usual places that has any.
func systemRoots() []byte {
	for _, name := range []string{
		"/etc/ssl/certs/ca-certificates.crt",                // Debian, Ubuntu, Arch
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", // Fedora, RHEL
		"/etc/pki/tls/certs/ca-bundle.crt",                  // older RHEL
		"/etc/ssl/ca-bundle.pem",                            // SUSE
		"/etc/ssl/cert.pem",                                 // macOS, Alpine, the BSDs
		"/etc/ssl/certs",
	} {
		if roots := certificatesAt(name); roots != nil {
			return roots
		}
	}
	return nil
}
