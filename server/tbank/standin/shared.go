package standin

import (
	"net/http"
	"slices"
)

const hostSearch = "search.t-bank-app.ru"

// sharing holds what more than one domain serves.
type sharing struct {
	claims map[string][]claim // by route
	// feeds each give rows of the list of orders, as JSON.
	feeds []func() []string
}

// A claim answers a request to a shared route, if the request is for its domain.
type claim func(Request) (a answer, mine bool)

// share adds a domain to a route with the standard credentials that others may
// serve too. A request that nobody claims is refused.
func (b *Bank) share(method, host, path string, c claim) {
	route := method + " " + host + path
	if b.claims == nil {
		b.claims = map[string][]claim{}
	}
	if b.claims[route] = append(b.claims[route], c); len(b.claims[route]) > 1 {
		return
	}
	h := func(r Request) answer {
		for _, c := range b.claims[route] {
			if a, mine := c(r); mine {
				return a
			}
		}
		if host == hostLife {
			return lifeRefusal("HTTP-404", "Сервис временно недоступен. Попробуйте позже.")
		}
		return badRequest().withStatus(http.StatusBadRequest)
	}
	if host != hostSearch {
		b.native(method, host, path, h)
		return
	}
	b.handle(method, host, path, func(r Request) answer {
		if !b.bearerIsLive(r) {
			return answer{status: http.StatusUnauthorized}
		}
		if r.Query.Has("sessionid") || slices.ContainsFunc(constantKeys, func(key string) bool { return !r.Query.Has(key) }) {
			return badRequest().withStatus(http.StatusBadRequest)
		}
		return h(r)
	})
}
