// Package certfile reads the certificates in a file that a person has named.
//
// It is not for use outside kalka.
package certfile

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most bytes that a file may have. A system's whole bundle has under 1 MiB.
const MaxSize = 8 << 20

// The types of PEM block that hold a certificate. The second is OpenSSL's, which Go cannot use.
const (
	plain   = "CERTIFICATE"
	trusted = "TRUSTED CERTIFICATE"
)

// Read returns the one or more certificates of a PEM or DER file.
func Read(name string) ([]*x509.Certificate, error) {
	data, err := readFile(name)
	if err != nil {
		return nil, err
	}
	return Parse(name, data)
}

// Parse is Read for a file's bytes. The name is for errors.
func Parse(name string, data []byte) ([]*x509.Certificate, error) {
	blocks, err := blocksOf(name, data)
	if err != nil {
		return nil, err
	}
	var der []byte
	for _, block := range blocks {
		if block.Type == plain {
			der = append(der, block.Bytes...)
		}
	}
	certificates, err := x509.ParseCertificates(der)
	if err != nil || len(certificates) == 0 {
		return nil, fmt.Errorf("%s holds no certificate: give a PEM or DER file", name)
	}
	return certificates, nil
}

// Blocks returns the certificates of a PEM or DER file as PEM blocks, even those
// that Go cannot parse. It never returns a key that is kept with them.
func Blocks(name string) ([]*pem.Block, error) {
	data, err := readFile(name)
	if err != nil {
		return nil, err
	}
	return blocksOf(name, data)
}

func blocksOf(name string, data []byte) ([]*pem.Block, error) {
	var blocks []*pem.Block
	certificates, _ := x509.ParseCertificates(data) // none, unless the file is DER
	for _, c := range certificates {
		blocks = append(blocks, &pem.Block{Type: plain, Bytes: c.Raw})
	}
	if blocks != nil {
		return blocks, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	// A bundle that was joined from several files has a byte order mark before each.
	text = bytes.ReplaceAll(text, []byte("\ufeff"), nil)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == plain || block.Type == trusted {
			blocks = append(blocks, block)
		}
	}
	return blocks, nil
}

// PEM returns a certificate's DER as PEM text.
func PEM(der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: plain, Bytes: der}) }

func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB: give a file of certificates, PEM or DER", name, MaxSize>>20)
	}
	return data, err
}
