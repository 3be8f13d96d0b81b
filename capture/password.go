package capture

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
)

// authorised reports whether req gives the proxy's password, if there is one.
func (p *Proxy) authorised(req *http.Request) bool {
	if p.options.Password == "" {
		return true
	}
	credentials := http.Request{Header: http.Header{"Authorization": req.Header["Proxy-Authorization"]}}
	_, password, _ := credentials.BasicAuth()
	// Digests are compared so that not even the length shows in the time taken.
	got, want := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(p.options.Password))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// challenge asks for the password, and closes the connection.
func (s *session) challenge(req *http.Request) {
	a := explain(req, http.StatusProxyAuthRequired, "KALKA_PASSWORD", "This proxy needs the password that kalka printed.")
	a.header.Set("Proxy-Authenticate", `Basic realm="kalka"`)
	s.dismiss(req, a)
}
