package standin

import (
	"fmt"
	"net/http"
)

// A Fault is what goes wrong with one request. With the zero Fault, nothing does.
type Fault struct {
	Kind FaultKind
	// Applied lets the request take effect before its answer goes wrong.
	Applied bool
	// Rewrite changes the body of a sound answer.
	Rewrite func(body []byte) []byte
}

// A FaultKind is a way to answer badly.
type FaultKind int

// The kinds of fault.
const (
	Sound     FaultKind = iota
	Dropped             // the connection closes with no answer
	Failed              // HTTP 502, with a JSON body
	Page                // HTTP 200, with a web page
	BotCheck            // HTTP 403, with a page that asks for a person
	Forbidden           // HTTP 403, with a JSON body
	Declined            // HTTP 400, with a JSON body
	Looped              // HTTP 307 to the same URL, as after stale filter cookies
)

// Hook has f called as each request to an endpoint arrives, after it is counted
// and before it takes effect. f may block, and may call the shop. Nil removes it.
func (s *Shop) Hook(f func(endpoint string) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = f
}

func (s *Shop) arrive(endpoint string) Fault {
	s.mu.Lock()
	s.arrivals[endpoint]++
	hook := s.hook
	s.mu.Unlock()
	if hook == nil {
		return Fault{}
	}
	return hook(endpoint)
}

func (k FaultKind) answer(w http.ResponseWriter) {
	page := func(status int, title string) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		fmt.Fprintf(w, "<!doctype html><html><title>%s</title></html>", title)
	}
	switch k {
	case Dropped:
		panic(http.ErrAbortHandler)
	case Failed:
		send(w, http.StatusBadGateway, encode(refusal{Detail: "Сервис недоступен"}))
	case Page:
		page(http.StatusOK, "Технические работы")
	case BotCheck:
		page(http.StatusForbidden, "Подтвердите, что вы не робот")
	case Forbidden:
		send(w, http.StatusForbidden, encode(refusal{Detail: "Запрещено"}))
	case Declined:
		send(w, http.StatusBadRequest, encode(refusal{Detail: "Отклонено"}))
	case Looped:
		w.Header().Set("Location", "?")
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
}
