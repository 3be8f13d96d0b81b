package relay

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strconv"
	"strings"
)

// The part of RFC 1928 that Chromium speaks: no authentication, CONNECT, and
// every host given as text, even an IP address.
const (
	version  = 5
	noAuth   = 0
	connect  = 1
	ipv4     = 1
	hostName = 3

	succeeded   = 0
	notAllowed  = 2
	unreachable = 4
)

var errProtocol = errors.New("not a browser's SOCKS5 request")

// readRequest greets a client and returns where it wants to go. It reads no further.
func readRequest(conn io.ReadWriter) (host, port string, err error) {
	if err := expect(conn, version); err != nil {
		return "", "", err
	}
	if methods, err := readCounted(conn); err != nil || !bytes.Contains(methods, []byte{noAuth}) {
		return "", "", errProtocol
	}
	if _, err := conn.Write([]byte{version, noAuth}); err != nil {
		return "", "", err
	}
	if err := expect(conn, version, connect, 0, hostName); err != nil {
		return "", "", err
	}
	name, err := readCounted(conn)
	var number uint16
	if err != nil || binary.Read(conn, binary.BigEndian, &number) != nil {
		return "", "", errProtocol
	}
	if host = Canonical(string(name)); host == "" {
		return "", "", errProtocol
	}
	return host, strconv.Itoa(int(number)), nil
}

// Canonical returns a host name as a Relay reports it: in lower case, with no
// brackets or trailing dot.
func Canonical(host string) string {
	return strings.ToLower(strings.TrimRight(strings.Trim(host, "[]"), "."))
}

func expect(r io.Reader, want ...byte) error {
	got := make([]byte, len(want))
	if _, err := io.ReadFull(r, got); err != nil || !bytes.Equal(got, want) {
		return errProtocol
	}
	return nil
}

// readCounted reads a length byte and that many bytes.
func readCounted(r io.Reader) ([]byte, error) {
	var n [1]byte
	if _, err := io.ReadFull(r, n[:]); err != nil {
		return nil, err
	}
	data := make([]byte, n[0])
	_, err := io.ReadFull(r, data)
	return data, err
}

func reply(w io.Writer, status byte) error {
	_, err := w.Write([]byte{version, status, 0, ipv4, 0, 0, 0, 0, 0, 0})
	return err
}
