package child

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/kalka-mcp/kalka/contracts/upstream/certfile"
)

var passedSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

// systemRoots returns the root certificates that Windows has installed, as PEM.
func systemRoots() []byte {
	store, err := windows.CertOpenSystemStore(0, windows.StringToUTF16Ptr("ROOT"))
	if err != nil {
		return nil
	}
	defer func() { _ = windows.CertCloseStore(store, 0) }() // it was only read
	var (
		roots []byte
		cert  *windows.CertContext
	)
	for {
		if cert, _ = windows.CertEnumCertificatesInStore(store, cert); cert == nil { // the end comes as an error
			return roots
		}
		roots = append(roots, certfile.PEM(unsafe.Slice(cert.EncodedCert, cert.Length))...)
	}
}
