package pyaterochka

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// Teaching takes a while, so each kind of account is taught once, and its home copied.
var taught struct {
	sync.Mutex
	dir string
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "kalka-taught")
	if err != nil {
		panic(err)
	}
	taught.dir = dir
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
	m.Run()
}

func taughtHome(t *testing.T, o standin.Options, walks []string) string {
	if testing.Short() && (o.Older || o.Plain || o.BareCart || !slices.Equal(walks, allWalks)) {
		t.Skip("a short run teaches only one kind of account")
	}
	taught.Lock()
	defer taught.Unlock()
	dir := fmt.Sprint(taught.dir, "/", o.Older, o.Plain, o.BareCart, strings.Join(walks, "-"))
	if _, err := os.Stat(dir); err != nil {
		o.NoCart = true
		shop := standin.New(o)
		assert.NilError(t, teach(context.WithoutCancel(t.Context()), open(t, dir), shop, shop.Answers(), walks...))
	}
	return dir
}

// exhaustive leaves out of a short run a test that only repeats, over many cases, paths that others take.
func exhaustive(t *testing.T) {
	if testing.Short() {
		t.Skip("exhaustive")
	}
}

func open(t *testing.T, home string) *pack.Pack {
	p, err := pack.Open("pyaterochka", pack.HomeAt(home).StandIn())
	assert.NilError(t, err)
	return p
}

// A rig is a client of the service, in a home of its own, and the shop behind it.
type rig struct {
	*servertest.Client
	t    *testing.T
	shop *standin.Shop
	pack *pack.Pack
	opts upstream.Options
}

var allWalks = []string{"cart", "checkout", "cancel"}

// newRig has taken the walks, and has paying switched on.
func newRig(t *testing.T, o standin.Options, walks ...string) *rig {
	home := t.TempDir()
	if len(walks) > 0 {
		assert.NilError(t, os.CopyFS(home, os.DirFS(taughtHome(t, o, walks))))
	}
	shop := standin.New(o)
	r := serve(t, open(t, home), shop)
	r.shop = shop
	r.set(settingEnabled, "true", settingMaxTotal, "5000")
	return r
}

func serve(t *testing.T, p *pack.Pack, h http.Handler) *rig {
	srv := httptest.NewServer(h)
	t.Cleanup(srv.Close)
	standIn, err := upstream.ParseStandIn(srv.URL)
	assert.NilError(t, err)
	r := &rig{t: t, pack: p, opts: upstream.Options{StandIn: standIn}}
	r.Client = r.connect(servertest.Options{})
	return r
}

// connect starts another server on the same home.
func (r *rig) connect(o servertest.Options) *servertest.Client {
	s, err := New(r.pack, r.opts)
	assert.NilError(r.t, err)
	return servertest.Connect(r.t, s, o)
}

// set takes keys and values in turn.
func (r *rig) set(pairs ...string) {
	r.t.Helper()
	values := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0]] = pair[1]
	}
	assert.Check(r.t, r.pack.Configure(r.t.Context(), values))
}

func item(plu, quantity string) string {
	return fmt.Sprintf(`{"product_id":%q,"quantity":%s}`, plu, quantity)
}

// The cart that fill makes comes to this, with delivery and packing.
const fullTotal = "767.98"

// fill meets every requirement. With "", it chooses no payment method.
func (r *rig) fill(method string) {
	r.t.Helper()
	r.shop.Put(standin.Coffee, "1")
	r.shop.Put(standin.Milk, "1")
	r.OK("select_delivery_interval", `{"kind":"express"}`)
	r.OK("set_order_details", `{"flat":12}`)
	if method != "" {
		r.OK("select_payment_method", fmt.Sprintf(`{"payment_method_id":%s}`, method))
	}
}

// ready previews a checkout that must be ready, and returns the arguments that confirm it.
func (r *rig) ready() string {
	r.t.Helper()
	p := r.OK("checkout_preview", "")
	assert.Equal(r.t, p.Get("ready_for_submit"), "true", p.Get("missing_requirements"))
	return confirmation(p.Get("total"), p.Get("confirmation_token"))
}

func confirmation(total, token string) string {
	return fmt.Sprintf(`{"total":%s,"confirmation_token":%q}`, total, token)
}

// lacking previews a checkout that must lack exactly these requirements.
func (r *rig) lacking(names ...string) *servertest.Result {
	r.t.Helper()
	p := r.OK("checkout_preview", "")
	var view struct {
		Missing []struct {
			Name string `json:"requirement"`
		} `json:"missing_requirements"`
	}
	p.Decode(&view)
	var got []string
	for _, m := range view.Missing {
		got = append(got, m.Name)
	}
	assert.DeepEqual(r.t, got, names)
	assert.Equal(r.t, p.Get("ready_for_submit")+p.Get("confirmation_token"), "false")
	return p
}

// fault makes every request to an endpoint go wrong.
func (r *rig) fault(endpoint string, f standin.Fault) {
	r.shop.Hook(func(called string) standin.Fault {
		if called == endpoint {
			return f
		}
		return standin.Fault{}
	})
}

// forgetBaselines makes the next answers those of another account, with nothing earlier to differ from.
func (r *rig) forgetBaselines() {
	assert.NilError(r.t, os.RemoveAll(filepath.Join(r.pack.StateDir(), "overlay", "baseline")))
}

// replace changes the text of an endpoint's answers.
func (r *rig) replace(endpoint, old, with string) {
	r.fault(endpoint, standin.Fault{Rewrite: func(body []byte) []byte { return []byte(strings.ReplaceAll(string(body), old, with)) }})
}

// refuses checks that a call fails, and that no write arrives.
func (r *rig) refuses(tool, args, code string) *servertest.Result {
	r.t.Helper()
	before := r.shop.Writes()
	result := r.Fails(tool, args, code)
	assert.Equal(r.t, r.shop.Writes(), before, "%s %s sent a write", tool, args)
	return result
}

// bind does what kalka contracts bind does.
func (r *rig) bind(operation, field, source string) error {
	from, err := fixtures.ParsePath(field)
	assert.NilError(r.t, err)
	to, err := fixtures.ParsePath(source)
	assert.NilError(r.t, err)
	_, err = r.pack.Bind(r.t.Context(), operation, from, to)
	return err
}

func (r *rig) attempts() (states []payment.State) {
	all, err := payment.JournalOf(r.pack).Attempts()
	assert.NilError(r.t, err)
	for _, a := range all {
		states = append(states, a.State)
	}
	return states
}

func (r *rig) teachCommand(walk string) []string {
	if walk == "cancel" {
		return []string{r.pack.Command("setup", "--cancel")}
	}
	return []string{r.pack.Command("setup")}
}

func at(list string, i int) string { return fmt.Sprintf("%s.%d", list, i) }

const paidAt = `"payed_time":` //nolint:misspell // the shop's spelling
