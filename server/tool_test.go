package server_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
)

type none = struct{}

func spec(name string, effect contracts.Effect) server.Spec {
	return server.Spec{Name: name, Effect: effect, Description: "A tool."}
}

func echo[In any](s server.Spec) server.Tool {
	return server.NewTool(s, func(_ context.Context, in In) (In, error) { return in, nil })
}

func service(tools ...server.Tool) server.Service { return server.Service{Name: "shop", Tools: tools} }

func connect(t *testing.T, tools ...server.Tool) *servertest.Client {
	t.Helper()
	return servertest.Connect(t, service(tools...), servertest.Options{})
}

type page struct {
	Limit int `json:"limit" about:"How many to return" min:"1" max:"100" default:"20"`
}

type item struct {
	ID    upstream.ID `json:"id"`
	Count int         `json:"count" min:"1" max:"9" default:"1"`
}

type order struct {
	Product  upstream.ID               `json:"product_id"`
	Quantity upstream.Decimal          `json:"quantity,omitzero" about:"How much" min:"0" max:"100"`
	Query    string                    `json:"query,omitzero" min:"2" max:"10"`
	Sort     string                    `json:"sort" enum:"price,name" default:"name"`
	Code     string                    `json:"code,omitzero" pattern:"\\d{4}"`
	Since    int64                     `json:"since,omitzero"`
	Gift     upstream.Optional[bool]   `json:"gift,omitzero"`
	Note     *string                   `json:"note,omitzero"`
	At       time.Time                 `json:"at,omitzero"`
	Items    []item                    `json:"items,omitzero" max:"2"`
	Tags     []string                  `json:"tags,omitzero" itemmax:"3"`
	Fields   map[string]string         `json:"fields,omitzero" max:"2"`
	Extra    upstream.Raw              `json:"extra,omitzero" max:"60"`
	Floor    upstream.Optional[int]    `json:"floor,omitzero" min:"-3" max:"99"`
	Card     upstream.Optional[string] `json:"card,omitzero" max:"19"`
	page
}

func TestArgumentsKeepTheirDigits(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		c := servertest.Connect(t, service(echo[order](spec("echo", contracts.Read))), servertest.Options{Era: era})
		for args, want := range map[string]string{
			`{"product_id":9007199254740993,"quantity":10.50}`:                 `{"product_id":"9007199254740993","quantity":"10.50","sort":"name","limit":20}`,
			`{"product_id":"007","quantity":"1e2","limit":"5","sort":"price"}`: `{"product_id":"007","quantity":"100","sort":"price","limit":5}`,
			`{"product_id":1,"limit":5.0,"note":null,"sort":null}`:             `{"product_id":"1","sort":"name","limit":5}`,
			`{"product_id":1,"gift":false,"floor":-3}`:                         `{"product_id":"1","sort":"name","gift":false,"floor":-3,"limit":20}`,
			`{"product_id":1,"extra":[9007199254740993,1.10]}`:                 `{"product_id":"1","sort":"name","extra":[9007199254740993,1.10],"limit":20}`,
			`{"product_id":1,"items":"[{\"id\":9007199254740993}]"}`:           `{"product_id":"1","sort":"name","items":[{"id":"9007199254740993","count":1}],"limit":20}`,
		} {
			r := c.OK("echo", args)
			assert.Check(t, is.Equal(string(r.JSON), want))
			assert.Check(t, is.Equal(r.Text, want))
		}
	})
}

func TestBadArgumentsAreNamedAndNotQuoted(t *testing.T) {
	c := connect(t, server.NewTool(spec("buy", contracts.Write), func(context.Context, order) (none, error) {
		t.Error("the tool ran")
		return none{}, nil
	}))
	for args, want := range map[string]string{
		`"quantity":100.00000000000000001`:           "quantity must be from 0 to 100",
		`"quantity":-0.1`:                            "quantity must be from 0 to 100",
		`"quantity":1e999`:                           "quantity must be from 0 to 100",
		`"quantity":1e-999`:                          "quantity must have at most 40 characters",
		`"quantity":"NaN"`:                           "quantity must be a number",
		`"quantity":true`:                            "quantity must be a number",
		`"limit":1.5`:                                "limit must be a whole number",
		`"limit":0`:                                  "limit must be from 1 to 100",
		`"since":9007199254740992`:                   "since must be from 0 to 9007199254740991",
		`"query":"planted text"`:                     "query must have 2 to 10 characters",
		`"query":12`:                                 "query must be a string",
		`"query":"a\ud800b"`:                         "query must be valid UTF-8",
		`"sort":"planted"`:                           "sort must be one of price, name",
		`"code":"1234\n"`:                            `code must match ^(?:\d{4})$`,
		`"gift":"planted"`:                           "gift must be true or false",
		`"at":"planted"`:                             "at is not in the form",
		`"items":[{"id":1},{"id":2},{"id":3}]`:       "items must have at most 2 items",
		`"items":[{"id":1},{"id":1.5}]`:              "items[1].id must be an id",
		`"items":[{"id":""}]`:                        "items[0].id must have 1 to 128 characters",
		`"items":[{}]`:                               "items[0].id is missing",
		`"items":[{"id":1,"id":2}]`:                  "items[0].id is given twice",
		`"items":"planted"`:                          "items must be a list",
		`"tags":["planted"]`:                         "tags[0] must have at most 3 characters",
		`"fields":{"a":"1","a":"2"}`:                 "fields must have distinct keys",
		`"extra":{"a":1,"a":2}`:                      "extra must be valid UTF-8, with no name given twice",
		`"extra":"` + strings.Repeat("x", 60) + `"`:  "extra must have at most 60 bytes",
		`"note":"` + strings.Repeat("я", 1001) + `"`: "note must have at most 1000 characters",
		`"product_id":"planted"`:                     "product_id is given twice",
		`"Limit":1`:                                  "Limit is unknown: the known ones are product_id, quantity,",
		`"planted@example.com":1`:                    "… is unknown",
	} {
		r := c.Fails("buy", `{"product_id":1,`+args+`}`, "INVALID_ARGUMENT")
		assert.Check(t, is.Contains(r.Text, "INVALID_ARGUMENT: buy did not run: the argument "+want))
	}
	assert.Check(t, is.Contains(c.Fails("buy", `{}`, "INVALID_ARGUMENT").Text, "product_id is missing"))
	assert.Check(t, is.Contains(c.Fails("buy", `["planted"]`, "INVALID_ARGUMENT").Text, "must be a JSON object"))
	assert.Check(t, !strings.Contains(c.Stdout(), "planted"))
}

func TestListing(t *testing.T) {
	local := spec("set_store", contracts.Read)
	local.Local = true
	connect(t,
		echo[order](spec("read", contracts.Read)), echo[none](local), echo[none](spec("login", contracts.Session)),
		echo[none](spec("write", contracts.Write)), echo[none](spec("pay", contracts.Money)),
	).Snapshot("listing.json")
}

type tree struct {
	Children []tree `json:"children"`
}

type (
	withFloat struct {
		Price float64 `json:"price"`
	}
	withAny struct {
		Data any `json:"data"`
	}
	withBadDefault struct {
		Limit int `json:"limit" max:"5" default:"6"`
	}
	withCrossedBounds struct {
		Limit int `json:"limit" min:"6" max:"5"`
	}
	withBadPattern struct {
		Code string `json:"code" pattern:"(?=a)"`
	}
	withNoTag struct{ Query string }
)

func TestNewRefusesAFaultyTable(t *testing.T) {
	read := spec("a", contracts.Read)
	for want, tools := range map[string][]server.Tool{
		`tool "a": it must declare an effect`: {echo[none](server.Spec{Name: "a"})},
		`tool "a" is in the table twice`:      {echo[none](read), echo[none](read)},
		"its name must be":                    {echo[none](spec("a b", contracts.Read))},
		"must be made by NewTool":             {{Spec: read}},
		"must be a struct":                    {echo[string](read)},
		"contains itself":                     {echo[tree](read)},
		"price: a float loses digits":         {echo[withFloat](read)},
		"has no bounded schema":               {echo[withAny](read)},
		"its default does not fit":            {echo[withBadDefault](read)},
		"its min 6 is above its max 5":        {echo[withCrossedBounds](read)},
		"code: error parsing regexp":          {echo[withBadPattern](read)},
		"Query needs a name":                  {echo[withNoTag](read)},
		`must have the type "object"`:         {server.NewRawTool(read, []byte(`{}`), func(context.Context, upstream.Raw) (none, error) { return none{}, nil })},
	} {
		_, err := server.New(service(tools...), server.Options{})
		assert.Check(t, is.ErrorContains(err, want))
	}
}

func TestReadOnlyAndToolsets(t *testing.T) {
	s := service(
		echo[none](server.Spec{Name: "status", Effect: contracts.Read}),
		echo[none](server.Spec{Name: "search", Toolset: "catalog", Effect: contracts.Read}),
		echo[none](server.Spec{Name: "set_store", Toolset: "catalog", Effect: contracts.Read, Local: true}),
		echo[none](server.Spec{Name: "add", Toolset: "cart", Effect: contracts.Write}),
		echo[none](server.Spec{Name: "login", Toolset: "account", Effect: contracts.Session}),
		echo[none](server.Spec{Name: "pay", Toolset: "cart", Effect: contracts.Money}),
	)
	c := servertest.Connect(t, s, servertest.Options{Server: server.Options{ReadOnly: true}})
	assert.DeepEqual(t, c.Names(), []string{"search", "set_store", "status"})
	assert.Check(t, is.Contains(c.Fails("pay", "", "NOT_ALLOWED").Text, "--read-only"))

	c = servertest.Connect(t, s, servertest.Options{Server: server.Options{Toolsets: []string{"cart"}}})
	assert.DeepEqual(t, c.Names(), []string{"add", "pay", "status"})
	assert.Check(t, is.Contains(c.Fails("search", "", "NOT_ALLOWED").Text, "--toolsets cart,catalog"))
	_, err := c.Try(t.Context(), "absent", "")
	assert.ErrorContains(t, err, "unknown tool")

	_, err = server.New(s, server.Options{Toolsets: []string{"carts"}})
	assert.Error(t, err, `unknown toolset "carts": shop has account, cart, catalog`)
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		var tools []server.Tool
		for i := range 100 {
			tools = append(tools, echo[order](spec(fmt.Sprint("tool", i), contracts.Read)))
		}
		_, err := server.New(service(tools...), server.Options{})
		assert.NilError(b, err)
	}
}
