package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/servertest"
)

const (
	plainCart = `{"id":9007199254740993,"total":"10.50","count":1}`
	plainItem = `{"sku":"A1","qty":1}`
	addCall   = `{"cart_id":9007199254740993,"body":{"sku":"A1","qty":"1.50"}}`
	addTool   = "post_cart_items"
	bearer    = "Bearer plantedToken8Jd2kLq0"
)

// A cartServer is a service with one cart, which counts the writes that arrive.
type cartServer struct {
	*httptest.Server
	mu     sync.Mutex
	cart   string
	drop   bool
	writes []string
}

func newCartServer(t *testing.T) *cartServer {
	s := &cartServer{cart: plainCart}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch body, _ := io.ReadAll(r.Body); {
		case r.Header.Get("Authorization") == "":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/carts":
			_, _ = io.WriteString(w, `{"carts":[{"id":9007199254740993}]}`)
		case r.Method == http.MethodGet && r.URL.Path == "/carts/9007199254740993":
			_, _ = io.WriteString(w, s.cart)
		case r.Method == http.MethodPost:
			if s.writes = append(s.writes, r.URL.Path+" "+r.Header.Get("Authorization")+" "+string(body)); s.drop {
				panic(http.ErrAbortHandler)
			}
			_, _ = io.WriteString(w, `{"ok":true}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *cartServer) set(cart string, drop bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cart, s.drop = cart, drop
}

// arrived returns the writes since it was last called.
func (s *cartServer) arrived() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	writes := s.writes
	s.writes = nil
	return writes
}

// cartTraffic is what the official client does, on a day of January.
func cartTraffic(origin string, day int, item string) []hartest.Entry {
	at, header := time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC), http.Header{"Authorization": {bearer}}
	return []hartest.Entry{
		{Time: at, Header: header, URL: origin + "/carts", Answer: `{"carts":[{"id":77}]}`},
		{Time: at, Header: header, URL: origin + "/carts/77", Answer: plainCart},
		{Time: at, Header: header, URL: origin + "/carts/77/items", Method: http.MethodPost, Body: item, Answer: `{"ok":true}`},
	}
}

// eachRoad runs a test with the pack's own host on loopback, and with --upstream.
func eachRoad(t *testing.T, test func(t *testing.T, u *user, s *cartServer, origin string, serve func() *servertest.Client)) {
	t.Parallel()
	for _, road := range []string{"direct", "upstream"} {
		t.Run(road, func(t *testing.T) {
			u, s := newUser(t), newCartServer(t)
			origin, args := s.URL, []string{"my shop", "--allow-write", addTool}
			if road == "upstream" {
				origin, args = "https://shop.example", append(args, "--upstream", s.URL)
			}
			u.ok("import-har", u.har("a.har", cartTraffic(origin, 1, plainItem)...), "--pack", "my shop", "--save-session")
			u.ok("contracts", "accept", "--pack", "my shop")
			test(t, u, s, origin, func() *servertest.Client { return u.serve(servertest.Options{}, args...) })
		})
	}
}

func TestAWriteGoesOnceAndNotAfterDrift(t *testing.T) {
	eachRoad(t, func(t *testing.T, _ *user, s *cartServer, origin string, serve func() *servertest.Client) {
		credential := bearer
		if origin != s.URL {
			credential = "Bearer stand-in"
		}
		client := serve()
		client.OK(addTool, addCall)
		assert.DeepEqual(t, s.arrived(), []string{"/carts/9007199254740993/items " + credential + ` {"qty":1.50,"sku":"A1"}`})

		s.set(plainCart, true)
		client.Fails(addTool, addCall, "OUTCOME_UNKNOWN")
		assert.Equal(t, len(s.arrived()), 1)

		s.set(`{"id":9007199254740993,"count":1}`, false)
		assert.Assert(t, strings.Contains(client.Fails(addTool, addCall, "CONTRACT_DRIFT").Text, "FIELD_REMOVED: get_cart: total"))
		assert.Equal(t, len(s.arrived()), 0)
		read := client.Call("get_cart", `{"cart_id":"9007199254740993"}`)
		assert.Equal(t, read.Code()+" "+read.Get("result.id"), "CONTRACT_DRIFT 9007199254740993")
		assert.Assert(t, !strings.Contains(client.Stdout()+client.Stderr(), "planted"))
	})
}

func TestAChangedRequestBlocksANewProcess(t *testing.T) {
	eachRoad(t, func(t *testing.T, u *user, s *cartServer, origin string, serve func() *servertest.Client) {
		changed := slices.Repeat(cartTraffic(origin, 2, `{"sku":"A1","qty":1,"unit":"kg"}`), 10) // too many for chance
		u.exits(1, "contracts", "verify", "--pack", "my shop", "--har", u.har("b.har", changed...))
		client := serve()
		refusal := client.Fails(addTool, addCall, "CONTRACT_DRIFT")
		assert.Assert(t, strings.Contains(refusal.Text, "REQUEST_FIELD_ADDED: post_cart_items: body.unit"), refusal.Text)
		assert.Equal(t, len(s.arrived()), 0)

		u.paste(refusal.Commands()[0])
		client.Fails(addTool, addCall, "INVALID_ARGUMENT")
		client.OK(addTool, strings.Replace(addCall, `"sku"`, `"unit":"kg","sku"`, 1))
		assert.Equal(t, len(s.arrived()), 1)
	})
}

func TestThePrintedCommandsMendARenamedAndARetypedField(t *testing.T) {
	for name, result := range map[string]string{"every field": "", "a declared result": `"result": {"total": "decimal", "count": "int"},`} {
		t.Run(name, func(t *testing.T) {
			eachRoad(t, func(t *testing.T, u *user, s *cartServer, _ string, serve func() *servertest.Client) {
				const contract = "my shop/contracts/get_cart.json"
				text, err := os.ReadFile(filepath.Join(u.dir, contract))
				assert.NilError(t, err)
				u.write(contract, []byte(strings.Replace(string(text), `"variants"`, result+`"variants"`, 1)))
				s.set(`{"id":9007199254740993,"total_sum":"10.50","count":"1"}`, false)

				client := serve()
				for _, command := range client.Fails(addTool, addCall, "CONTRACT_DRIFT").Commands() {
					u.paste("cd / && " + command)
				}
				assert.Equal(t, len(s.arrived()), 0)
				client.OK(addTool, addCall)
				assert.Equal(t, len(s.arrived()), 1)
			})
		})
	}
}

func TestALiveCheckReadsAListAndThenAnItem(t *testing.T) {
	t.Parallel()
	u, s := newUser(t), newCartServer(t)
	u.ok("import-har", u.har("a.har", cartTraffic(s.URL, 1, plainItem)...), "--pack", "p")
	u.ok("contracts", "accept", "--pack", "p")
	live := []string{"contracts", "verify", "--pack", "p", "--live"}
	assert.Assert(t, strings.Contains(u.exits(3, live...).stdout, "SESSION_EXPIRED"))

	u.env = []string{"KALKA_BEARER=" + strings.TrimPrefix(bearer, "Bearer ")}
	assert.Assert(t, strings.Contains(u.ok(live...).stdout, "OK: 2 of 3 operations checked"))
	assert.Equal(t, u.ok("probe", "p").stdout, "ok      get_carts: 1 item\nok      get_cart\n")
	s.set(`{"id":1,"total":10.5,"count":1}`, false)
	assert.DeepEqual(t, briefly(u.verifyJSON(1, "p", "--live")), []string{"get_cart FIELD_TYPE_CHANGED total"})
	u.ok(append(live, "--learn")...)
	assert.Equal(t, len(s.arrived()), 0)
}

func TestReplayServesAPackToItsOwnTools(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.ok("import-har", u.har("a.har", cartTraffic("https://shop.example", 1, plainItem)...), "--pack", "p")
	u.ok("contracts", "accept", "--pack", "p")
	for flags, code := range map[string]string{"": "", "--drift=get_cart:null:total": "CONTRACT_DRIFT", "--drop=" + addTool: "OUTCOME_UNKNOWN"} {
		replay := u.start(u.command(append([]string{"replay", "--pack", "p"}, strings.Fields(flags)...)...))
		client := u.serve(servertest.Options{}, "p", "--allow-write", addTool, "--upstream", "http://"+replay.await(`listening on (\S+)`))
		assert.Equal(t, client.Call(addTool, addCall).Code(), code)
		assert.Equal(t, replay.interrupt(), 0)
	}
}
