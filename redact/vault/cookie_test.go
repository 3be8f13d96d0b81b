package vault

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestCookiesFor(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	s := Secrets{Cookies: []Cookie{
		{Name: "host", Domain: "5ka.ru", HostOnly: true},
		{Name: "domain", Domain: ".5KA.ru", Path: "/", Expires: now.Add(time.Second)},
		{Name: "api", Domain: "5ka.ru", Path: "/api"},
		{Name: "expired", Domain: "5ka.ru", Expires: now},
		{Name: "suffix", Domain: "ru"},
		{Name: "nowhere"},
		{Name: "ip", Domain: "127.0.0.1"},
		{Name: "octets", Domain: "0.0.1"},
		{Name: "ip6", Domain: "[::1]"},
	}}
	for raw, want := range map[string]string{
		"https://5ka.ru":             "host domain",
		"https://5KA.ru:8443/api":    "api host domain",
		"https://5d.5ka.ru/api/cart": "api domain",
		"https://5d.5ka.ru/apiary":   "domain",
		"https://evil5ka.ru/api":     "",
		"https://5ka.ru.example/":    "",
		"http://127.0.0.1:1/":        "ip",
		"http://[::1]:1/":            "ip6",
		"/api":                       "",
	} {
		u, err := url.Parse(raw)
		assert.NilError(t, err)
		var got []string
		for _, c := range s.CookiesFor(u, now) {
			got = append(got, c.Name)
		}
		assert.Check(t, cmp.Equal(strings.Join(got, " "), want), raw)
	}
}

func TestSetCookie(t *testing.T) {
	var s Secrets
	past := time.Unix(1, 0)
	s.SetCookie(Cookie{Name: "a", Value: "1", Domain: ".Shop.example"})
	s.SetCookie(Cookie{Name: "a", Value: "2", Domain: "shop.example", Path: "/api"})
	s.SetCookie(Cookie{Name: "b", Value: "3", Domain: "shop.example"})
	s.SetCookie(Cookie{Name: "a", Value: "4", Domain: "shop.example", Path: "/"})
	s.SetCookie(Cookie{Name: "b", Domain: "shop.example", Expires: past})
	s.SetCookie(Cookie{Name: "c", Domain: "shop.example", Expires: past})
	assert.DeepEqual(t, s.Cookies, []Cookie{
		{Name: "a", Value: "4", Domain: "shop.example", Path: "/"},
		{Name: "a", Value: "2", Domain: "shop.example", Path: "/api"},
	})
}

func TestFarExpiryIsStored(t *testing.T) {
	v := newVault(t)
	assert.NilError(t, v.Update(t.Context(), func(s *Secrets) error {
		s.SetCookie(Cookie{Name: "a", Domain: "shop.example", Expires: time.Unix(1<<40, 0)})
		return nil
	}))
	assert.Check(t, read(t, v).Cookies[0].Expires.Equal(lastExpiry))
}
