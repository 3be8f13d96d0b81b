package page

import (
	"crypto/subtle"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	keyName   = "key" // of the cookie and of the form's field
	watchPath = "/watch"
	maxForm   = 4 << 10 // bytes
)

// serve answers one request. One that is refused leaves the page as it was.
func (p *Page) serve(w http.ResponseWriter, r *http.Request) {
	setGuards(w.Header())
	path, watching := strings.CutSuffix(r.URL.Path, watchPath)
	t := p.tabAt(path)
	switch {
	case !p.addressed(r):
		p.tell(w, http.StatusForbidden, refused)
	case t == nil:
		p.tell(w, http.StatusNotFound, refused)
	case watching:
		p.watch(w, r, t)
	case !isDocument(r):
		p.tell(w, http.StatusForbidden, refused)
	case r.Method == http.MethodGet:
		p.show(w, r, t)
	case r.Method == http.MethodPost:
		p.take(w, r, t)
	default:
		p.tell(w, http.StatusMethodNotAllowed, refused)
	}
}

// addressed reports whether a request is for this very host, and from no other
// site. A name that merely resolves to loopback is another host.
func (p *Page) addressed(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return r.Host == p.host && r.Method != http.MethodPost
	}
	return r.Host == p.host && origin == "http://"+p.host
}

// isDocument is false for a browser's request to fill a frame, an image or a script.
func isDocument(r *http.Request) bool {
	destination := r.Header.Get("Sec-Fetch-Dest")
	return destination == "" || destination == "document"
}

func (p *Page) tabAt(path string) *tab {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.tabs {
		if same(t.path, path) {
			return t
		}
	}
	return nil
}

func same(secret, given string) bool {
	return subtle.ConstantTimeCompare([]byte(secret), []byte(given)) == 1
}

// loadedBy reports whether a request comes from the browser that loaded the tab.
func (t *tab) loadedBy(r *http.Request) bool {
	cookie, err := r.Cookie(keyName)
	return err == nil && same(t.key, cookie.Value)
}

// show draws the question for the first browser that asks, and again for that browser alone.
func (p *Page) show(w http.ResponseWriter, r *http.Request, t *tab) {
	p.mu.Lock()
	open := p.takesAnswer()
	stranger := t.loaded && !t.loadedBy(r)
	t.loaded = true
	t.launcher.remove()
	p.mu.Unlock()
	switch {
	case !open:
		p.tell(w, http.StatusGone, gone)
	case stranger:
		p.tell(w, http.StatusGone, openElsewhere)
	default:
		http.SetCookie(w, &http.Cookie{Name: keyName, Value: t.key, Path: t.path, HttpOnly: true, SameSite: http.SameSiteLaxMode})
		p.draw(w, http.StatusOK, view{Sheet: &p.sheet, Key: t.key})
	}
}

// watch holds a request open until the question is settled. The tab then shows that
// it is over, and meanwhile the page knows that the tab is there.
func (p *Page) watch(w http.ResponseWriter, r *http.Request, t *tab) {
	if !t.loadedBy(r) {
		p.tell(w, http.StatusForbidden, refused)
		return
	}
	p.mu.Lock()
	t.watched = true
	t.watchers++
	p.mu.Unlock()
	select {
	case <-p.settled:
	case <-r.Context().Done():
	}
	p.mu.Lock()
	t.watchers--
	p.mu.Unlock()
	w.WriteHeader(http.StatusNoContent)
}

// take records the one answer.
func (p *Page) take(w http.ResponseWriter, r *http.Request, t *tab) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if !same(t.key, r.PostFormValue(keyName)) {
		p.tell(w, http.StatusForbidden, refused)
		return
	}
	answer := Answer{Agreed: r.PostFormValue("answer") == "yes"}
	if answer.Agreed && p.sheet.AsksCode {
		answer.Code = strings.TrimSpace(r.PostFormValue(CodeField))
		if answer.Code == "" || utf8.RuneCountInString(answer.Code) > MaxCode {
			p.draw(w, http.StatusBadRequest, view{Sheet: &p.sheet, Key: t.key})
			return
		}
	}

	p.mu.Lock()
	open, awaited := p.takesAnswer(), p.waiter != nil
	if open {
		p.answer = &answer
	}
	p.mu.Unlock()
	switch {
	case !open:
		p.tell(w, http.StatusGone, gone)
		return
	case !answer.Agreed:
		p.tell(w, http.StatusOK, declined)
	case awaited:
		p.tell(w, http.StatusOK, agreed)
	default:
		p.tell(w, http.StatusOK, agreedUnheard(time.Until(p.expires)))
	}

	// The person sees their answer taken before the tool goes on, which may end the process.
	_ = http.NewResponseController(w).Flush()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settle()
}
