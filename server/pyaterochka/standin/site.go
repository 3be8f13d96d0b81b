package standin

import (
	_ "embed"
	"html/template"
	"net/http"
	"strings"
)

const site = "https://5ka.ru"

// The made-up secrets and personal values of the account.
const (
	sessionCookie  = "madeUpSession4Rk8Zp2Vq7Lx"
	accessToken    = "madeUpAccess9Hd3Wn6Tc1Ys5"
	deviceID       = "5b0f7c1e-93ad-4e26-8c47-d1a2e6f3b980"
	plantedCard    = "2200700912355673"
	plantedLoyalty = "7789004455667788"
	plantedPhone   = "+79005550123"
	plantedStreet  = "улица Несуществующая"
	plantedLat     = "55.712345"
	plantedLon     = "37.654321"
	plantedFlat    = "4817"
	plantedComment = "Ключ под ковриком"
)

// Secrets returns the credentials and personal values that the shop and its site
// use, for a test to look for where none should be.
func Secrets() []string {
	return []string{
		sessionCookie, accessToken, deviceID, plantedCard, plantedLoyalty, plantedPhone[2:],
		"Несуществующая", plantedLat, plantedLon, plantedComment,
	}
}

//go:embed site.html
var pageText string

var pageTemplate = template.Must(template.New("site").Parse(pageText))

// Drive makes the site take a walk as soon as it is opened, and then close its
// window. With "", it waits for a person to press its buttons.
func (s *Shop) Drive(walk string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.driven = walk
}

func (s *Shop) page(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	driven := s.driven
	s.mu.Unlock()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = pageTemplate.Execute(w, driven) // fails only if the client has gone
}

// script gives the page a walk's requests. It is sent as a script, since it is
// part of the site and not of the API.
func (s *Shop) script(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	name := r.PathValue("name")
	steps := s.steps(strings.TrimSuffix(name, ".js"))
	if name == remote+".js" {
		select {
		case steps = <-s.toPage:
		case <-r.Context().Done():
		}
	}
	_, _ = w.Write(append([]byte("export default "), encode(steps)...)) // as in page
}

func login(w http.ResponseWriter, _ *http.Request) {
	http.SetCookie(w, &http.Cookie{
		Name: "server_token", Value: sessionCookie, Domain: "5ka.ru", Path: "/",
		MaxAge: 24 * 60 * 60, Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
	send(w, http.StatusOK, encode(struct {
		Token string `json:"access_token"`
	}{accessToken}))
}
