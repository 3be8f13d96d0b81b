package pyaterochka

import (
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
)

// Ids travel in paths and coordinates in queries, and the walks keep neither.
func TestTheWalksKeepNoValues(t *testing.T) {
	values := regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-|1000102|4817|Макетск|` + strings.Join(standin.Secrets(), "|"))
	overlay, files := os.DirFS(open(t, taughtHome(t, standin.Options{}, allWalks)).StateDir()), 0
	assert.NilError(t, fs.WalkDir(overlay, "overlay", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files++
		data, err := fs.ReadFile(overlay, name)
		assert.Check(t, !values.MatchString(name+string(data)), "%s holds %s", name, values.Find(data))
		return err
	}))
	assert.Assert(t, files > 30)
}

func TestTheSitesOwnCookiesStayWithIt(t *testing.T) {
	shop, sent := standin.New(standin.Options{}), make(chan string, 1)
	r := serve(t, open(t, t.TempDir()), http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		sent <- req.Header.Get("Cookie")
		shop.ServeHTTP(w, req)
	}))
	assert.NilError(t, r.pack.Vault().Update(t.Context(), func(s *vault.Secrets) error {
		s.SetCookie(vault.Cookie{Name: "spsc", Value: "a", Domain: "5ka.ru", HostOnly: true})
		s.SetCookie(vault.Cookie{Name: "server_token", Value: "b", Domain: "5ka.ru"})
		return nil
	}))
	r.OK("list_payment_methods", "")
	assert.Equal(t, <-sent, "server_token=b")
}
