package standin

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// Options say what kind of account the shop has. The zero value is one on the
// current API, with every feature and an empty cart.
type Options struct {
	// Older serves the v5/v6 generation, with the order routes of 2024, in place of v8/v10.
	Older bool
	// Plain leaves out the cart's version and its payment method, and the calls
	// that select a method and empty the cart.
	Plain bool
	// NoCart starts the account with no cart, as before an address is chosen.
	NoCart bool
	// BareCart leaves the basket out of an empty cart, in every answer that holds one.
	BareCart bool
	// Strict takes only the credentials that the site's login hands out. Otherwise any will do.
	Strict bool
	// Seed, unless it is 0, varies all that nobody has published: routes, field names,
	// nesting, the types of ids and the order of the site's requests. It also adds decoy
	// sums and ids. Only [Shop.Act] follows it, and not the walks or their answers.
	Seed int
}

// A Shop is one account at the made-up shop. It answers for every host, and is
// safe for concurrent use.
type Shop struct {
	opts   Options
	look   look
	toPage chan script

	mu       sync.Mutex
	handler  http.Handler
	upgraded bool
	goods    []*product
	orders   []*order // newest last
	nextID   string   // of the next order, so that a walk can name it
	slots    []slot
	arrivals map[string]int
	writes   int
	charges  []string
	hook     func(endpoint string) Fault
	driven   string // the walk that the site takes by itself
}

// New returns a shop with an order of last week and one that is under way.
func New(o Options) *Shop {
	s := &Shop{opts: o, goods: goods(), slots: slots(), arrivals: map[string]int{}, look: newLook(o.Seed), toPage: make(chan script)}
	s.nextID = s.newID()
	for i := range s.slots {
		if s.look.numberedSlots {
			s.slots[i].UUID = strconv.Itoa(i + 1)
		}
	}
	s.orderLastWeek()
	underWay := s.newOrder(home, Store)
	underWay.lines = []line{{s.product(Coffee), dec("1")}}
	s.place(underWay, statusCollecting)
	if !o.NoCart {
		s.newOrder(home, Store)
	}
	s.route()
	return s
}

func (s *Shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if origin := r.Header.Get("Origin"); origin == site {
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
		w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	}
	if r.Method == http.MethodOptions {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	s.mu.Lock()
	handler := s.handler
	if r.Method != http.MethodGet {
		s.writes++
	}
	if strings.Contains(r.URL.Path, "/pay-by-") || strings.Contains(r.URL.Path, "/retry-pay") {
		s.arrivals[anyPayment]++
	}
	s.mu.Unlock()
	handler.ServeHTTP(w, r)
}

// anyPayment counts the requests to a money route, known or not.
const anyPayment = "pay"

// Arrivals counts the requests so far to an endpoint, such as cart_add.
func (s *Shop) Arrivals(endpoint string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.arrivals[endpoint]
}

// Payments counts the requests so far to any money route, whatever came of them.
func (s *Shop) Payments() int { return s.Arrivals(anyPayment) }

// Writes counts the requests so far, on any route, that were not reads.
func (s *Shop) Writes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writes
}

// Charges returns the sums that the account has paid since New, in order.
func (s *Shop) Charges() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.charges)
}

// Upgrade releases a new version: the cart's routes move up by one, the old ones
// are gone, and the sum to pay has another name.
func (s *Shop) Upgrade() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.upgraded = true
	s.route()
}

// A request is what a handler sees.
type request struct {
	*http.Request
	body []byte
}

func (r request) decode(into any) *refusal {
	if err := json.Unmarshal(r.body, into, json.RejectUnknownMembers(true)); err != nil {
		return &refusal{http.StatusUnprocessableEntity, "Некорректный запрос"}
	}
	return nil
}

// A refusal is an error answer.
type refusal struct {
	status int
	Detail string `json:"detail"`
}

var notFound = &refusal{http.StatusNotFound, "Не найдено"}

// A handler runs under the shop's lock, and returns the answer's body or a refusal.
type handler func(request) (any, *refusal)

// versions are those of the routes that differ by generation.
type versions struct{ create, get, item, intervals, update, revise string }

func (s *Shop) versions() versions {
	v := versions{"v8", "v10", "v8", "v3", "v12", "v2"}
	if s.opts.Older {
		v = versions{"v4", "v6", "v5", "v1", "v7", "v1"}
	}
	if s.upgraded {
		v.get, v.item = "v11", "v9"
	}
	return v
}

const (
	catalogAPI  = "/api/catalog/"
	ordersAPI   = "/api/orders/"
	orderingAPI = "/api/ordering/public/v1/orders"
)

func (s *Shop) route() {
	mux := http.NewServeMux()
	on := func(endpoint, method, path string, h handler) {
		if strings.HasSuffix(path, "/") {
			path += "{$}"
		}
		mux.Handle(method+" "+path, s.endpoint(endpoint, h))
	}
	on("categories", "GET", catalogAPI+"v2/stores/{sap}/categories", s.categories)
	on("category_products", "GET", catalogAPI+"v2/stores/{sap}/categories/{id}/products", s.categoryProducts)
	on("search", "GET", catalogAPI+"v3/stores/{sap}/search", s.search)
	on("product_get", "GET", catalogAPI+"v2/stores/{sap}/products/{plu}", s.productPage)
	on("store_find", "GET", ordersAPI+"v1/orders/stores/", s.findStore)

	v := s.versions()
	on("cart_list", "GET", ordersAPI+"v3/orders/", s.listOrders)
	on("cart_create", "POST", ordersAPI+v.create+"/orders/", s.createCart)
	on("cart_get", "GET", ordersAPI+v.get+"/orders/{id}/", s.getOrder)
	on("cart_add", "POST", ordersAPI+v.item+"/orders/{id}/item/", s.inCart(s.addLine))
	on("cart_set", "PUT", ordersAPI+v.item+"/orders/{id}/item/{plu}/", s.inCart(s.setLine))
	on("cart_delete", "DELETE", ordersAPI+v.item+"/orders/{id}/item/{plu}/", s.inCart(s.deleteLine))
	on("delivery_intervals", "GET", ordersAPI+v.intervals+"/orders/{id}/intervals", s.intervals)
	on("order_update", "PATCH", ordersAPI+v.update+"/orders/{id}/", s.inCart(s.update))
	on("cart_revise", "POST", ordersAPI+v.revise+"/orders/{id}/revise", s.revise)
	on("payment_methods", "GET", ordersAPI+"v1/payment-methods", s.paymentMethods)
	if !s.opts.Plain {
		on("cart_clear", "POST", ordersAPI+"v1/orders/{id}/clear/", s.inCart(s.clear))
		on("payment_method_select", "PUT", ordersAPI+"v1/orders/{id}/payment-method", s.inCart(s.selectMethod))
	}
	for _, m := range methods {
		on(m.endpoint(), "POST", ordersAPI+"v1/orders/{id}/pay-by-"+m.way(), s.pay(m))
	}
	if s.opts.Older {
		on("order_get", "GET", ordersAPI+"v3/orders/{id}/", s.getOrder)
		on("cancel_reasons", "GET", ordersAPI+"v1/cancel-reasons", s.cancelReasons)
		on("order_cancel", "POST", ordersAPI+"v2/orders/{id}/cancel/", s.cancel)
	} else {
		// Every list of orders counts as one endpoint.
		on("cart_list", "GET", orderingAPI+"/active", s.activeOrders)
		on("cart_list", "GET", orderingAPI, s.pastOrders)
		on("order_get", "GET", orderingAPI+"/{id}", s.getOrder)
		on("cancel_reasons", "GET", orderingAPI+"/{id}/cancel-reasons", s.cancelReasons)
		on("order_cancel", "POST", orderingAPI+"/{id}/cancel", s.cancel)
	}
	mux.HandleFunc("GET /{$}", s.page)
	mux.HandleFunc("GET /walks/{name}", s.script)
	mux.HandleFunc("GET /api/authV2/session", login)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { send(w, notFound.status, encode(notFound)) })
	s.handler = mux
	if s.opts.Seed != 0 {
		s.handler = s.disguised(mux)
	}
}

func (s *Shop) endpoint(name string, h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		if err != nil {
			http.Error(w, "the request was cut short", http.StatusBadRequest)
			return
		}
		fault := s.arrive(name)
		if fault.Kind != Sound && !fault.Applied {
			fault.Kind.answer(w)
			return
		}
		status, answer := s.run(name, h, request{r, body})
		if fault.Kind != Sound {
			fault.Kind.answer(w)
			return
		}
		if fault.Rewrite != nil {
			answer = fault.Rewrite(answer)
		}
		send(w, status, answer)
	}
}

func (s *Shop) run(name string, h handler, r request) (status int, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if open := strings.HasPrefix(r.URL.Path, catalogAPI) || name == "store_find"; !open && !s.loggedIn(r) {
		return http.StatusUnauthorized, encode(refusal{Detail: "Требуется авторизация"})
	}
	answer, refused := h(r)
	if refused != nil {
		return refused.status, encode(refused)
	}
	return http.StatusOK, encode(answer)
}

func (s *Shop) loggedIn(r request) bool {
	cookie, _ := r.Cookie("server_token")
	session, token := cmp.Or(cookie, &http.Cookie{}).Value, r.Header.Get("X-Authorization")
	if s.opts.Strict {
		return session == sessionCookie && token == "Bearer "+accessToken
	}
	return session != "" || token != ""
}

func encode(v any) []byte {
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("standin: an answer does not encode: %v", err))
	}
	return data
}

func send(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone needs no answer
}
