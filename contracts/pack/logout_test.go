package pack_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/vault"
)

func TestTrafficFromBeforeALogoutSavesNoSession(t *testing.T) {
	home := pack.HomeAt(t.TempDir())
	open := func() *pack.Pack {
		p, err := pack.Open("pyaterochka", home)
		assert.NilError(t, err)
		return p
	}
	p := open()
	capture := func() *pack.Traffic {
		traffic := p.NewTraffic(pack.TrafficOptions{Session: true})
		req := httptest.NewRequest(http.MethodGet, "https://5d.5ka.ru/api/orders/v1/orders/stores/?lat=55.75&lon=37.62", nil)
		req.Header.Set("X-Authorization", "Bearer madeUpAccess9Hd3Wn6Tc1Ys5")
		req.Header.Set("Cookie", "server_token=madeUpSession4Kq8Zr2Vb7")
		assert.NilError(t, traffic.Add(har.NewExchange(req, nil, &http.Response{StatusCode: http.StatusOK}, nil, time.Now())))
		return traffic
	}
	saves := func(traffic *pack.Traffic) bool {
		saved, err := p.SaveSession(t.Context(), traffic)
		assert.NilError(t, err)
		secrets, err := p.Vault().Read()
		assert.NilError(t, err)
		assert.Equal(t, saved.LoggedOut, secrets.Empty())
		return saved.LoggedIn
	}
	for range 2 {
		running := capture()
		assert.Assert(t, saves(running))
		assert.NilError(t, open().Logout(t.Context()))
		assert.Assert(t, !saves(running))
	}
}

func TestLogoutDeletesASessionThatAJoinSetAside(t *testing.T) {
	t.Parallel()
	p, err := pack.OpenManifest("pyaterochka", pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	aside := filepath.Join(p.StateDir(), "set-aside", "a-pyaterochka.json")
	assert.NilError(t, vault.WriteFile(aside, []byte(`{"format":1}`)))
	assert.NilError(t, p.Logout(t.Context()))
	_, err = os.Stat(aside)
	assert.ErrorIs(t, err, os.ErrNotExist)
}
