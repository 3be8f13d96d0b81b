package capture

import (
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/kalka-mcp/kalka/har"
)

// A Class says what a request does to the person's account.
type Class int

// The classes of request. What nothing is known about is a Write.
const (
	Write    Class = iota // held while rehearsing, until the person allows it
	Read                  // changes nothing
	Harmless              // a write that is safe to make while rehearsing
	Money                 // never forwarded
)

// A Policy is what a pack knows about its service. It must be safe for
// concurrent use. Hosts reach it in lower case, with no port, brackets or
// trailing dot.
type Policy interface {
	// Captures reports whether host is one of the pack's hosts, whose traffic is
	// decrypted and recorded. It must say yes for every host with a money route.
	Captures(host string) bool

	// Opens reports whether host is a declared login or asset host. Such a host
	// may be tunnelled while rehearsing, and is never decrypted even if Captures
	// says yes. It must therefore say no for every host with a money route.
	Opens(host string) bool

	// Classify judges the request half of an exchange, on any host. It must match
	// money routes whatever the version, case, encoding, port, or extra slashes and
	// dot segments. For a body that is Unseen it must give the most dangerous class
	// that any body could have. It must not change or keep the exchange.
	Classify(*har.Exchange) Class
}

// danger orders the classes from the safest up. It is negative for a value that
// is no class.
func (c Class) danger() int {
	switch c {
	case Read:
		return 0
	case Harmless:
		return 1
	case Write:
		return 2
	case Money:
		return 3
	}
	return -1
}

// hostName returns the one spelling of a host, which may come with a port.
func hostName(host string) string {
	if rest, ok := strings.CutPrefix(host, "["); ok {
		host, _, _ = strings.Cut(rest, "]")
	} else if strings.Count(host, ":") == 1 {
		host, _, _ = strings.Cut(host, ":")
	}
	host = strings.ToLower(strings.TrimRight(host, "."))
	if strings.Contains(host, ":") {
		if ip, err := netip.ParseAddr(host); err == nil {
			return ip.Unmap().String()
		}
	}
	return host
}

// authority returns host in the spelling of hostName, with its port if it has one.
func authority(host string) string {
	name, port := hostName(host), (&url.URL{Host: host}).Port()
	switch {
	case strings.Contains(name, ":") && port == "":
		return "[" + name + "]"
	case port == "":
		return name
	}
	return net.JoinHostPort(name, port)
}
