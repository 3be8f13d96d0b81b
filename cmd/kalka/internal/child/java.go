package child

import (
	"context"
	"crypto/sha1"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// javaVariables sends the requests of every JVM to the proxy, and writes a trust store
// of roots, which are PEM, in dir. Java reads none of the variables that others do.
// Its last value of an option wins, so kalka's follow the person's own.
func javaVariables(dir string, getenv func(string) string, address string, hosts []string, roots []byte) ([]string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	own, forced := getenv("JAVA_TOOL_OPTIONS"), getenv("_JAVA_OPTIONS")
	allOwn := strings.Join([]string{own, getenv("JDK_JAVA_OPTIONS"), forced}, " ")
	file := filepath.Join(dir, "truststore.jks")
	if err := os.WriteFile(file, trustStore(slices.Concat(roots, ownJavaRoots(allOwn, getenv("JAVA_HOME")))), 0o600); err != nil {
		return nil, err
	}
	proxy := javaOptions(
		"http.proxyHost="+host, "http.proxyPort="+port, "https.proxyHost="+host, "https.proxyPort="+port,
		"http.nonProxyHosts="+nonProxyHosts(directHosts(getenv, hosts), hosts))
	trust := javaOptions(trustStoreOption+"="+file, trustStoreOption+"Type=JKS", trustStoreOption+"Password=")
	// _JAVA_OPTIONS overrules the command line, whose own proxy would take requests past the
	// guard. A trust store there is left in force: at worst it makes a request fail.
	last := proxy
	if javaProperty(allOwn, trustStoreOption) != "" {
		last += " " + trust
	}
	return []string{
		"JAVA_TOOL_OPTIONS=" + strings.TrimSpace(own+" "+proxy+" "+trust),
		"_JAVA_OPTIONS=" + strings.TrimSpace(forced+" "+last),
	}, nil
}

const trustStoreOption = "javax.net.ssl.trustStore"

// javaOptions spells properties as a JVM reads them from a variable, which has quotes and no escapes.
func javaOptions(properties ...string) string {
	words := make([]string, len(properties))
	for i, property := range properties {
		if strings.ContainsAny(property, " \t'\"") {
			property = `"` + strings.ReplaceAll(property, `"`, `"'"'"`) + `"`
		}
		words[i] = "-D" + property
	}
	return strings.Join(words, " ")
}

var (
	javaWord   = lazyregexp.New(`(?:[^\s"']|"[^"]*"|'[^']*')+`)
	javaQuoted = lazyregexp.New(`"([^"]*)"|'([^']*)'`)
)

// javaProperty returns the value that options give a property, or "".
func javaProperty(options, name string) (value string) {
	for _, word := range javaWord.FindAllString(options, -1) {
		if given, ok := strings.CutPrefix(javaQuoted.ReplaceAllString(word, "$1$2"), "-D"+name+"="); ok {
			value = given
		}
	}
	return value
}

// nonProxyHosts spells the hosts that need no proxy. Java adds loopback to any list but an empty one.
func nonProxyHosts(direct, hosts []string) string {
	if slices.ContainsFunc(hosts, isLocal) {
		return ""
	}
	var patterns []string
	for _, entry := range direct {
		if name := strings.TrimLeft(entry, "*."); !strings.ContainsAny(name, ":/*|") {
			patterns = append(patterns, name, "*."+name)
		}
	}
	return strings.Join(patterns, "|")
}

// ownJavaRoots returns, as PEM, what is in the trust store that options name. It may
// be of any type, so Java's own keytool reads it.
func ownJavaRoots(options, javaHome string) []byte {
	store := javaProperty(options, trustStoreOption)
	if store == "" {
		return nil
	}
	keytool, err := exec.LookPath(filepath.Join(javaHome, "bin", "keytool"))
	if javaHome == "" || err != nil {
		keytool = "keytool"
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	list := exec.CommandContext(ctx, keytool, "-list", "-rfc", "-keystore", store)
	list.Stdin = strings.NewReader(javaProperty(options, trustStoreOption+"Password") + "\n")
	roots, _ := list.Output() // what cannot be read was not trusted before either
	return roots
}

// trustStore returns the certificates of a PEM bundle as a JKS file, which every
// version of Java reads, and with no password.
func trustStore(bundle []byte) []byte {
	const magic, version, trustedCertificate = 0xFEEDFEED, 2, 2
	order := binary.BigEndian
	appendText := func(to []byte, text string) []byte { return append(order.AppendUint16(to, uint16(len(text))), text...) }
	var (
		entries []byte
		count   uint32
	)
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			continue // one such would make Java refuse the whole file
		}
		count++
		entries = order.AppendUint32(entries, trustedCertificate)
		entries = appendText(entries, fmt.Sprint("root", count))
		entries = order.AppendUint64(entries, 0) // when it was added
		entries = appendText(entries, "X.509")
		entries = order.AppendUint32(entries, uint32(len(block.Bytes)))
		entries = append(entries, block.Bytes...)
	}
	file := order.AppendUint32(order.AppendUint32(order.AppendUint32(nil, magic), version), count)
	file = append(file, entries...)
	// The format ends in a digest of the password, these words and the contents.
	digest := sha1.Sum(slices.Concat([]byte("Mighty Aphrodite"), file))
	return append(file, digest[:]...)
}
