package gen_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/gen"
	"github.com/kalka-mcp/kalka/fixtures/packs"
)

const program = `package main

import (
	"context"
	"fmt"
	"os"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"

	"shopper/api"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	c := api.New(must(upstream.OpenDir(os.Args[1], upstream.Options{StandIn: must(upstream.ParseStandIn(os.Args[2]))})))
	ctx := upstream.Scope(context.Background(), contracts.Money)
	cart := must(c.CartGet(ctx, api.CartGetArgs{CartID: "7"}))
	_, delivered := cart.Delivery.Get()
	fmt.Println(cart.Items[0].ProductID, cart.Items[0].Stock, cart.Total, cart.State == api.CartGetResultStateOpen, delivered)
	fmt.Println(must(c.CartAdd(ctx, api.CartAddArgs{CartID: cart.ID, ProductID: cart.Items[0].ProductID, Quantity: cart.Total})).Total)
	parent, _ := must(c.ListCategories(ctx))[0].Children[0].Parent.Get()
	fmt.Println(parent.Name)
	fmt.Println(must(c.Pay(ctx, api.PayArgs{CartID: cart.ID, Key: "123e4567-e89b-12d3-a456-426614174000"})).Request().URL.Path)
	fmt.Println(must(c.Logout(ctx)).Status)
}
`

func TestFreshModuleCallsAServer(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a module")
	}
	t.Parallel()
	answers := map[string]string{
		"GET /carts/7 ": `{"id": 7, "sum": {"total": 10.50}, "state": "OPEN", "prices_by_store": {},
			"items": [{"product_id": 9007199254740993, "stock": 9007199254740993, "qty": 1, "image_urls": []}]}`,
		`POST /carts/7/items {"plu":9007199254740993,"qty":10.50}`: `{"total": "110.250"}`,
		"GET /categories ": `[{"id": 1, "name": "Food", "parent": null, "children": [
			{"id": 2, "name": "Tea", "children": [], "parent": {"id": 1, "name": "Food", "children": [], "parent": null}}]}]`,
		"POST /logout ": "",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer, ok := answers[fmt.Sprintf("%s %s %s", r.Method, r.URL, body)]
		assert.Check(t, ok, "unexpected %s %s %s", r.Method, r.URL, body)
		fmt.Fprint(w, answer)
	}))
	defer server.Close()

	root, err := filepath.Abs("../..")
	assert.NilError(t, err)
	module, dir := t.TempDir(), oddShop(t)
	for _, name := range []string{"go.mod", "go.sum"} { // the same versions, so that nothing is downloaded
		data, err := os.ReadFile(filepath.Join(root, name))
		assert.NilError(t, err)
		if name == "go.mod" {
			data = fmt.Appendf(nil, "%s\nrequire %[2]s v0.0.0\nreplace %[2]s => %q\n",
				strings.Replace(string(data), "github.com/kalka-mcp/kalka", "shopper", 1), "github.com/kalka-mcp/kalka", root)
		}
		write(t, filepath.Join(module, name), string(data))
	}
	write(t, filepath.Join(module, "main.go"), program)
	_, err = gen.Write(t.Context(), open(t, dir), filepath.Join(module, "api"), gen.Options{})
	assert.NilError(t, err)

	run := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = module, append(os.Environ(), "GOPROXY=off", "GOWORK=off", "GOFLAGS="+os.Getenv("GOFLAGS")+" -buildvcs=false", "KALKA_HOME="+t.TempDir())
		out, err := cmd.CombinedOutput()
		assert.NilError(t, err, "%s", out)
	}
	run("vet", "./api")
	run("build", "-o", "shopper.exe", ".")
	binary, err := os.ReadFile(filepath.Join(module, "shopper.exe"))
	assert.NilError(t, err)
	for _, name := range packs.Names() {
		assert.Check(t, !strings.Contains(string(binary), name+"/pack.json"), "the built-in pack %s is linked", name)
	}
	shopper := exec.CommandContext(t.Context(), filepath.Join(module, "shopper.exe"), dir, server.URL)
	shopper.Env = append(os.Environ(), "KALKA_HOME="+t.TempDir())
	out, err := shopper.CombinedOutput()
	assert.NilError(t, err, "%s", out)
	assert.Equal(t, string(out), "9007199254740993 9007199254740993 10.50 true false\n110.250\nFood\n/carts/7/pay\n200\n")
}
