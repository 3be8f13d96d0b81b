package generic_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
)

const (
	getCart  = "get_cart"
	addItem  = "post_cart_items"
	products = "get_products"

	cartRead  = "GET /api/v1/carts/9007199254740993?store=main"
	cartWrite = `POST /api/v1/carts/9007199254740993/items?source=web&store=main {"product_id":9007199254740995,"quantity":1.50}`
)

func TestListing(t *testing.T) {
	newShop(t, traffic()...).connect(addItem).Snapshot("listing.json")
}

func TestAReadIsExactAndMasked(t *testing.T) {
	s := newShop(t, traffic()...)
	c := s.connect()
	assert.Equal(t, c.OK(getCart, `{"cart_id":9007199254740993}`).Text,
		`{"status":200,"result":{"id":9007199254740993,"total":10.50,"email":"[redacted]","items":[{"name":"milk"}]}}`)
	assert.Check(t, is.Contains(c.Fails(getCart, `{"cart_id":1,"query":{"page":2}}`, "INVALID_ARGUMENT").Text, "query.page"))
	assert.DeepEqual(t, s.arrived(), []string{"GET /api/v1/carts/9007199254740993"})
}

func TestWritesAreServedOnlyByName(t *testing.T) {
	s := newShop(t, traffic()...)
	c := s.connect()
	assert.DeepEqual(t, c.Names(), []string{getCart, products})
	assert.DeepEqual(t, c.Fails(addItem, add, "NOT_ALLOWED").Commands(), []string{s.pack().Command("serve", "--allow-write", addItem)})

	_, err := s.service("post_cart")
	assert.Check(t, is.ErrorContains(err, "no such operation. Its writes are "+addItem))

	allowed := s.connect(addItem)
	s.edit(addItem, `"write"`, `"money"`)
	s.edit(products, `"read"`, `"session"`)
	assert.Check(t, is.Contains(allowed.Fails(addItem, add, "NOT_ALLOWED").Text, "moves money"))
	assert.Check(t, is.Contains(allowed.Fails(products, "", "NOT_ALLOWED").Text, "--allow-write "+addItem+" --allow-write "+products))
	_, err = s.service(addItem)
	assert.Check(t, is.ErrorContains(err, "moves money"))
	assert.Check(t, is.Len(s.arrived(), 0))
}

func TestAWriteReadsWhatItNeedsFirst(t *testing.T) {
	s := newShop(t, traffic()...)
	c := s.connect(addItem)
	assert.Equal(t, c.OK(addItem, add).Get("result.added"), "true")
	assert.DeepEqual(t, s.arrived(), []string{cartRead, cartWrite})

	c.Fails(addItem, `{"cart_id":1}`, "INVALID_ARGUMENT")
	assert.Check(t, is.Len(s.arrived(), 0))

	s.edit(getCart, "cart_id", "basket")
	c.OK(addItem, add)
	assert.DeepEqual(t, s.arrived(), []string{cartRead, cartWrite})

	s.edit(getCart, "carts/{basket}", "baskets/{basket}")
	assert.Check(t, is.Contains(c.Fails(addItem, add, "CONTRACT_UNVERIFIED").Text, "basket is missing"))
	assert.Check(t, is.Len(s.arrived(), 0))
}

func TestAToolCannotExceedItsEffect(t *testing.T) {
	s := newShop(t, traffic()...)
	service, err := s.service(addItem)
	assert.NilError(t, err)
	for i := range service.Tools {
		service.Tools[i].Effect = contracts.Read
	}
	servertest.Connect(t, service, servertest.Options{}).Fails(addItem, add, "NOT_ALLOWED")
	assert.DeepEqual(t, s.arrived(), []string{cartRead})
}

func TestDriftStopsAWriteUntilItIsAccepted(t *testing.T) {
	s := newShop(t, traffic()...)
	c := s.connect(addItem)
	s.answer("GET carts", "", strings.Replace(cart, "total", "sum", 1))

	refused := c.Fails(addItem, add, "CONTRACT_DRIFT")
	assert.Check(t, is.Contains(refused.Commands()[0], "kalka contracts accept"))
	manual, err := os.ReadFile("../../docs/serving.md")
	assert.NilError(t, err)
	asDocumented := strings.ReplaceAll(refused.Text, s.dir+" --stand-in", "shop")
	assert.Check(t, strings.Contains(string(manual), asDocumented), "docs/serving.md does not show:\n%s", asDocumented)
	assert.DeepEqual(t, s.arrived(), []string{cartRead})

	read := c.Call(getCart, `{"cart_id":1}`)
	assert.Check(t, read.Error == nil)
	assert.Equal(t, read.Code()+" "+read.Get("result.id")+" "+read.Get("result.email"), "CONTRACT_DRIFT 9007199254740993 [redacted]")
	c.OK(products, "")

	s.accept()
	s.arrived()
	c.OK(addItem, add)
	assert.DeepEqual(t, s.arrived(), []string{cartRead, cartWrite})
}

func TestAFailedReadOrALostAnswer(t *testing.T) {
	s := newShop(t, traffic()...)
	c := s.connect(addItem)
	s.handle("POST carts", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	c.Fails(addItem, add, "OUTCOME_UNKNOWN")
	assert.DeepEqual(t, s.arrived(), []string{cartRead, cartWrite})

	s.handle("GET carts", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	assert.Check(t, is.Contains(c.Fails(addItem, add, "CONTRACT_UNVERIFIED").Text, "SERVICE_ERROR"))
	assert.DeepEqual(t, s.arrived(), []string{cartRead})
}

func TestTheToolsFollowThePack(t *testing.T) {
	s := newShop(t, traffic()...)
	c := s.connect()
	c.Fails(products, `{"query":{"page":2}}`, "INVALID_ARGUMENT")
	s.learn(hartest.Entry{URL: origin + "/api/v1/products?page=2", Answer: `[]`}, hartest.Entry{URL: origin + "/api/v1/stores", Answer: `{"open":true}`})
	c.OK(products, `{"query":{"page":2}}`)
	c.OK("get_stores", "")

	assert.NilError(t, os.Remove(filepath.Join(s.dir, "contracts", products+".json")))
	assert.DeepEqual(t, c.Names(), []string{getCart, "get_stores"})

	s.edit("get_stores", `"effect"`, `effect`)
	assert.Check(t, is.Contains(c.Fails("get_stores", "", "CONTRACT_UNVERIFIED").Text, "get_stores.json"))
}

func TestToolsetsGoByThePath(t *testing.T) {
	service, err := newShop(t, traffic()...).service(addItem)
	assert.NilError(t, err)
	c := servertest.Connect(t, service, servertest.Options{Server: server.Options{Toolsets: []string{"carts"}}})
	assert.DeepEqual(t, c.Names(), []string{getCart, addItem})
}

func TestWithNoToolsItSaysWhatToRun(t *testing.T) {
	s := newShop(t, traffic()[1])
	_, err := s.service()
	assert.Check(t, is.ErrorContains(err, "\n  "+s.pack().Command("serve", "--allow-write", addItem)))
	assert.NilError(t, os.Remove(filepath.Join(s.dir, "contracts", addItem+".json")))
	_, err = s.service()
	assert.Check(t, is.ErrorContains(err, "\n  "+s.pack().Command("contracts accept")))
}

func TestLongResultsAreCutAndMarked(t *testing.T) {
	s := newShop(t, traffic()...)
	c := s.connect()
	const product = `{"id":9007199254740993,"name":"молоко","tags":["a"]}`
	s.answer("GET products", "", "["+strings.Repeat(product+",", 1999)+product+"]")
	setLimit := func(limit string) {
		assert.NilError(t, s.pack().Configure(t.Context(), map[string]string{pack.SettingMaxResult: limit}))
	}
	var r *servertest.Result
	for _, limit := range []int{40000, 2000} {
		setLimit(strconv.Itoa(limit))
		r = c.OK(products, "")
		assert.Check(t, len(r.Text) <= limit && len(r.JSON) <= limit && len(r.JSON) > limit-2*len(product), "%d bytes", len(r.JSON))
		assert.Equal(t, r.Get("truncated.cuts"), `[{"path":"","kept":`+r.Get("result.#")+`,"of":2000,"unit":"items"}]`)
		assert.Equal(t, r.Get("result.0"), strings.Replace(product, "9007199254740993", `"9007199254740993"`, 1))
		assert.Check(t, is.Contains(r.Text, product))
	}
	assert.Check(t, strings.HasSuffix(r.Get("truncated.more"), " max_result 40000"), "clients take no more")
	setLimit("40000")
	assert.Check(t, !strings.Contains(c.OK(products, "").Get("truncated.more"), "max_result"))

	setLimit("2000")
	s.answer("GET products", "", "["+strings.Repeat(product+",", 399)+product+"]")
	advice := strings.Fields(c.OK(products, "").Get("truncated.more"))
	setLimit(advice[len(advice)-1])
	r = c.OK(products, "")
	assert.Equal(t, r.Get("result.#")+r.Get("truncated"), "400")

	setLimit("100")
	assert.Check(t, c.OK(products, "").Get("truncated.more") != "")
	s.answer("GET carts", "", `{"items":[`+strings.Repeat(`{"name":"milk"},`, 99)+`{"name":"tea"}]}`)
	assert.Equal(t, c.Call(getCart, `{"cart_id":1}`).Get("result.items.#"), "5")
}

func TestAnswersThatAreNotJSON(t *testing.T) {
	s := newShop(t, hartest.Entry{URL: origin + "/api/v1/export", Answer: `{"a":1}`})
	s.edit("get_export", `"name": "default",`, `"name": "default", "returns": "bytes",`)
	c := s.connect()
	for kind, test := range map[string]struct{ body, want string }{
		"text/csv":        {"name,mail\nmilk,ann@mail.example", `{"status":200,"content_type":"text/csv","bytes":31,"result":"name,mail\nmilk,[redacted]"}`},
		"application/pdf": {"%PDF-\x00\xff", `{"status":200,"content_type":"application/pdf","bytes":7,"note":"The answer is a file, which is not shown."}`},
		"text/html":       {"<html>Ann</html>", `{"status":200,"content_type":"text/html","bytes":16,"note":"The answer is a web page, which is not shown."}`},
		"text/plain":      {"", `{"status":200}`},
	} {
		s.answer("GET export", kind, test.body)
		assert.Check(t, is.Equal(c.OK("get_export", "").Text, test.want))
	}
}
