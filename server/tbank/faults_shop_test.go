package tbank_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/pyaterochka"
	shop "github.com/kalka-mcp/kalka/server/pyaterochka/standin"
)

// shopEnv has the address of the stand-in shop, in a process that is to serve Pyaterochka.
const shopEnv = "FAULTRUN_SHOP"

func openShopPack(home string) (*pack.Pack, error) {
	return pack.Open("pyaterochka", pack.HomeAt(home).StandIn())
}

func serveShop() error {
	p, err := openShopPack(os.Getenv("KALKA_HOME"))
	if err != nil {
		return err
	}
	address, err := upstream.ParseStandIn(os.Getenv(shopEnv))
	if err != nil {
		return err
	}
	service, err := pyaterochka.New(p, upstream.Options{StandIn: address})
	if err != nil {
		return err
	}
	s, err := server.New(service, server.Options{})
	if err != nil {
		return err
	}
	return s.Serve(context.Background(), os.Stdin, os.Stdout)
}

// taughtShop is a home that has taken the walks, which is slow, and is copied.
var taughtShop struct {
	once  sync.Once
	files fstest.MapFS
}

func shopHome(t *testing.T) string {
	taughtShop.once.Do(func() {
		home := t.TempDir()
		p, err := openShopPack(home)
		assert.NilError(t, err)
		assert.NilError(t, pyaterochka.PrepareDemo(t.Context(), p))
		taughtShop.files = fstest.MapFS{}
		assert.NilError(t, fs.WalkDir(os.DirFS(home), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := fs.ReadFile(os.DirFS(home), name)
			taughtShop.files[name] = &fstest.MapFile{Data: data}
			return err
		}))
	})
	home := t.TempDir()
	assert.NilError(t, os.CopyFS(home, taughtShop.files))
	return home
}

func openShop(t *testing.T) *venue {
	home, s := shopHome(t), shop.New(shop.Options{})
	p, err := openShopPack(home)
	assert.NilError(t, err)
	assert.NilError(t, p.Configure(t.Context(), map[string]string{"checkout.max_daily": noCeiling}))
	binary, err := os.Executable()
	assert.NilError(t, err)
	var pass func(passage)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { pass(passageOf(p, w, req, s)) }))
	t.Cleanup(listener.Close)
	return &venue{
		pack: p, maxDaily: "checkout.max_daily", maxTotal: decimal.New(5000, 0), ways: []way{basket(s)},
		records:   []string{"cart_get", "order_get", "active_orders", "order_history"},
		intercept: func(f func(passage)) { pass = f },
		command: func() *exec.Cmd {
			cmd := exec.Command(binary)
			cmd.Env = append(os.Environ(), "KALKA_HOME="+home, shopEnv+"="+listener.URL, "GORACE=atexit_sleep_ms=0 halt_on_error=1")
			return cmd
		},
		status: func(a payment.Attempt) (string, string) {
			return "get_order_status", fmt.Sprintf(`{"order_id":%q}`, a.Refs["order_id"])
		},
		ledger: func() (all []charge) {
			for _, total := range s.Charges() {
				all = append(all, charge{payee: "Пятёрочка", total: decimal.RequireFromString(total)})
			}
			return all
		},
	}
}

// basket orders a bottle more with each payment. A retry fills the cart again.
func basket(s *shop.Shop) way {
	fill := func(f *faultRun, n int, milk string) (call, bool) {
		c := f.client(modern)
		c.Call("add_to_cart", fmt.Sprintf(`{"product_id":%q,"quantity":1}`, shop.Cola)) // which starts a cart, if there is none
		s.Put(shop.Milk, milk)
		s.Put(shop.Cola, fmt.Sprint(7+n))
		c.Call("select_delivery_interval", `{"kind":"express"}`)
		c.Call("set_order_details", `{"flat":12}`)
		c.Call("select_payment_method", fmt.Sprintf(`{"payment_method_id":%s}`, shop.SavedCard))
		preview := c.Call("checkout_preview", "")
		token := preview.Get("confirmation_token")
		cost, _ := decimal.NewFromString(preview.Get("total")) // 0 if the preview has failed
		return call{tool: "confirm_order", args: fmt.Sprintf(`{"total":%s,"confirmation_token":%q}`, cost, token), cost: cost}, token != ""
	}
	refill := func(name, milk string, force bool) retry {
		return retry{name: name, make: func(f *faultRun, n int, _ call) (call, bool) {
			c, ready := fill(f, n, milk)
			c.force = force
			return c, ready
		}}
	}
	first := func(f *faultRun, n int) call {
		c, ready := fill(f, n, "0")
		f.check(ready, "the cart could not be made ready")
		return c
	}
	return way{
		name: "Pyaterochka", weight: 1, small: true, forcesUnasked: true, first: first,
		retries: []retry{verbatim, refill("cart refilled", "0", false), refill("cart refilled, with more", "2", false), refill("forced", "0", true)},
	}
}
