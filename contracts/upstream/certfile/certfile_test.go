package certfile_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/upstream/certfile"
)

func save(t *testing.T, content string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "root")
	assert.NilError(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

func TestAFileIsReadHoweverItWasSaved(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	want := server.Certificate()
	text := string(certfile.PEM(want.Raw))
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	assert.NilError(t, err)

	for form, c := range map[string]struct {
		content string
		count   int
	}{
		"PEM":             {content: text, count: 1},
		"DER":             {content: string(want.Raw), count: 1},
		"byte order mark": {content: "\ufeff" + text, count: 1},
		"joined files":    {content: "\ufeff" + text + "\ufeff" + text, count: 2},
		"CRLF":            {content: strings.ReplaceAll(text, "\n", "\r\n"), count: 1},
		"UTF-16":          {content: wide, count: 1},
		"with its key":    {content: "subject=shop\n-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n" + text, count: 1},
	} {
		got, err := certfile.Read(save(t, c.content))
		assert.NilError(t, err, form)
		assert.Equal(t, len(got), c.count, form)
		assert.Check(t, got[0].Equal(want), form)
	}
}

func TestWhatIsNoCertificateIsRefused(t *testing.T) {
	for _, content := range []string{"", "<html>", string(certfile.PEM([]byte("damaged")))} {
		_, err := certfile.Read(save(t, content))
		assert.ErrorContains(t, err, "holds no certificate")
	}
	_, err := certfile.Read(save(t, strings.Repeat("x", certfile.MaxSize+1)))
	assert.ErrorContains(t, err, "larger than 8 MiB")
}
