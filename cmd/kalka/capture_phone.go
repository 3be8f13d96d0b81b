package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

// admitPhone checks --listen against --allow-remote, and makes the password that the two together need.
func (o *captureOptions) admitPhone() error {
	address, err := listenAddress(o.listen)
	if err != nil {
		return err
	}
	switch local := pack.IsLoopback(&url.URL{Host: address}); {
	case local && o.allowRemote:
		return errors.New("--allow-remote needs an address that a phone can reach: add --listen 0.0.0.0:8080")
	case !local && !o.allowRemote:
		return fmt.Errorf("other devices could reach %s: to capture from a phone, add --allow-remote", o.listen)
	case !local:
		o.password, o.noBrowser = strings.ToLower(rand.Text()[:16]), true
	}
	return nil
}

// printPhoneSteps says how to use a proxy that listens at an address, on a machine that has those of own.
func printPhoneSteps(w io.Writer, at *net.TCPAddr, own []net.Addr, password string) {
	var servers []string
	for _, address := range own {
		if n, ok := address.(*net.IPNet); ok && n.IP.To4() != nil && n.IP.IsPrivate() {
			servers = append(servers, n.IP.String())
		}
	}
	switch {
	case !at.IP.IsUnspecified():
		servers = []string{at.IP.String()}
	case servers == nil:
		servers = []string{"this computer's address"}
	}
	fmt.Fprintf(w, phoneSteps, strings.Join(servers, " or "), at.Port, password)
}

const phoneSteps = `
On the phone, in its Wi-Fi settings, set a manual proxy: server %s, port %d,
user kalka, and the password %s, which is good for this run only.

Send the CA certificate to the phone, and install it. It can vouch only for the pack's hosts.
  iPhone:  open the file, install it under Settings > General > VPN & Device Management, and
           turn it on under Settings > General > About > Certificate Trust Settings.
  Android: Settings > Security > Encryption & credentials > Install a certificate > CA certificate.

Afterwards turn the proxy off, and remove the certificate.
  iPhone:  Settings > General > VPN & Device Management > the profile > Remove Profile.
  Android: Settings > Security > Encryption & credentials > Trusted credentials > User.

An app that pins its certificates will refuse the proxy. kalka does not work around that.

`
