package demo

import (
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"
)

// The made-up shop, and the secrets of its one made-up customer.
const (
	host  = "shop.example"
	token = "demo-7Kq2vXw9LmT4pZr8"
	email = "customer@mail.example"
)

var prices = map[int64]string{1041: "89.99", 1042: "54.50"}

// A shop is a small JSON API that can change without notice.
type shop struct {
	mu       sync.Mutex
	lines    [][2]int64 // product and quantity
	arrivals map[string]int
	total    string // the name of the cart's total
}

func newShop() *shop { return &shop{arrivals: map[string]int{}, total: "total"} }

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	route := r.Method + " " + r.URL.Path
	s.arrivals[route]++
	w.Header().Set("Content-Type", "application/json")
	if r.Header.Get("Authorization") != "Bearer "+token {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	switch route {
	case "GET /api/products/1041":
		fmt.Fprintf(w, `{"id":1041,"name":"Milk, 1 l","price":%q}`, prices[1041])
	case "POST /api/cart/items":
		var item struct {
			Product  int64 `json:"product_id"`
			Quantity int64 `json:"quantity"`
		}
		if err := json.UnmarshalRead(r.Body, &item); err != nil || prices[item.Product] == "" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		s.lines = append(s.lines, [2]int64{item.Product, item.Quantity})
		fallthrough
	case "GET /api/cart":
		fmt.Fprint(w, s.cart())
	case "POST /api/pay":
		fmt.Fprint(w, `{"paid":true}`)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (s *shop) cart() string {
	var lines []string
	var sum decimal.Decimal
	for _, line := range s.lines {
		lines = append(lines, fmt.Sprintf(`{"product_id":%d,"quantity":%d}`, line[0], line[1]))
		sum = sum.Add(decimal.RequireFromString(prices[line[0]]).Mul(decimal.NewFromInt(line[1])))
	}
	return fmt.Sprintf(`{"email":%q,"items":[%s],%q:%q}`, email, strings.Join(lines, ","), s.total, sum.StringFixed(2))
}

func (s *shop) renameTotal(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total = name
}

func (s *shop) arrived(route string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.arrivals[route]
}
