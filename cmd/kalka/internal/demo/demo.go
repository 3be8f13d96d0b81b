// Package demo takes a made-up shop through the whole of kalka: capture,
// contracts, an MCP write, drift, and the same write refused. Every part but
// the shop and the shopper is the real one.
package demo

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/generic"
)

const (
	manifest  = `{"format": 1, "hosts": ["shop.example"], "money_routes": ["POST shop.example/api/pay"]}`
	write     = "post_cart_items"
	writeArgs = `{"body":{"product_id":1042,"quantity":2}}`
)

type demo struct {
	out     io.Writer
	dir     string
	shop    *shop
	shopURL *url.URL
	pack    *pack.Pack
}

// Run narrates the demo to out. It fails if any step does not go as it says.
func Run(ctx context.Context, out io.Writer) (err error) {
	d := &demo{out: out, shop: newShop()}
	if d.dir, err = os.MkdirTemp("", "kalka-demo-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(d.dir)) }()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s := &http.Server{Handler: d.shop, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.Serve(l) }() // it ends only when it is closed
	defer func() { err = errors.Join(err, s.Close()) }()
	d.shopURL = &url.URL{Scheme: "http", Host: l.Addr().String()}

	for _, step := range []func(context.Context) error{d.openPack, d.capture, d.accept, d.serve} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("the demo went wrong: %w", err)
		}
	}
	fmt.Fprintln(out, "\nNothing was left on disk. To do this with a real API, start with: kalka import-har --help")
	return nil
}

// say prints a step's details, with the pack under the name that a person would have given it.
func (d *demo) say(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if d.pack != nil {
		text = strings.ReplaceAll(text, d.pack.Command("contracts accept"), "kalka contracts accept --pack shop")
	}
	for line := range strings.Lines(strings.TrimRight(text, "\n") + "\n") {
		fmt.Fprint(d.out, "   ", line)
	}
}

func (d *demo) openPack(context.Context) (err error) {
	dir := filepath.Join(d.dir, "shop")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "pack.json"), []byte(manifest), 0o600)); err != nil {
		return err
	}
	d.pack, err = pack.Open(dir, pack.HomeAt(filepath.Join(d.dir, "home")).StandIn())
	return err
}

func (d *demo) capture(ctx context.Context) error {
	fmt.Fprintln(d.out, "1. Capture: a shopper uses a made-up shop through kalka's proxy, and presses Pay.")
	var narration strings.Builder
	run, err := capture.NewRun(d.pack, capture.RunOptions{Narrate: &narration})
	if err != nil {
		return err
	}
	ca, err := run.LoadCA(ctx)
	if err != nil {
		return err
	}
	proxy, err := capture.NewProxy(capture.ProxyOptions{CA: ca, Guard: run.Guard(), Record: run.Record, Upstream: d.shopURL})
	if err != nil {
		return err
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { _ = proxy.Serve(l) }() // a failure shows in the shopper's requests
	if err := errors.Join(goShopping(ctx, l.Addr().String(), ca), proxy.Close()); err != nil {
		return err
	}
	if _, err := run.Save(ctx); err != nil {
		return err
	}
	if _, err := d.pack.SaveSession(ctx, run.Traffic()); err != nil {
		return err
	}
	payments := d.shop.arrived("POST /api/pay")
	d.say("%sPayments that reached the shop: %d.", narration.String(), payments)
	return expect(payments == 0, "a payment reached the shop")
}

func goShopping(ctx context.Context, proxy string, ca *capture.CA) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.PEM())
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: proxy}), TLSClientConfig: &tls.Config{RootCAs: roots}}
	defer transport.CloseIdleConnections()
	for _, step := range [][3]string{
		{http.MethodGet, "/api/products/1041", ""},
		{http.MethodPost, "/api/cart/items", `{"product_id":1041,"quantity":1}`},
		{http.MethodGet, "/api/cart", ""},
		{http.MethodPost, "/api/pay", `{"card":"2200123456789019"}`},
	} {
		req, err := http.NewRequestWithContext(ctx, step[0], "https://"+host+step[1], strings.NewReader(step[2]))
		if err != nil {
			return err
		}
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, resp.Body)
		if err := errors.Join(err, resp.Body.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) accept(ctx context.Context) error {
	fmt.Fprintln(d.out, "\n2. Contracts: the outline of that traffic, with none of its values.")
	edits, err := d.pack.Accept(ctx)
	if err != nil {
		return err
	}
	var cart []string
	for _, e := range edits {
		if e.Operation == "get_cart" {
			for at, s := range e.After.Active().Answer.All() {
				if len(at) == 1 {
					cart = append(cart, fmt.Sprintf("%s (%s)", at, s.Describe()))
				}
			}
		}
		d.say("%s", report.Edit(e))
	}
	d.say("get_cart answers with %s.", strings.Join(cart, ", "))
	return nil
}

func (d *demo) serve(ctx context.Context) (err error) {
	session, err := d.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	call := func(wantError bool, wantWrites int) error {
		before := d.shop.arrived("POST /api/cart/items")
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: write, Arguments: jsontext.Value(writeArgs)})
		if err != nil {
			return err
		}
		writes := d.shop.arrived("POST /api/cart/items") - before
		d.say("> %s %s", write, writeArgs)
		for _, content := range result.Content {
			if text, ok := content.(*mcp.TextContent); ok {
				d.say("%s", text.Text)
			}
		}
		d.say("Writes that reached the shop: %d.", writes)
		return expect(result.IsError == wantError && writes == wantWrites, "the write did not end as it should")
	}
	fmt.Fprintln(d.out, "\n3. Serve: an agent adds to the cart over MCP. kalka reads the cart first, and checks it.")
	if err := call(false, 1); err != nil {
		return err
	}
	fmt.Fprintln(d.out, "\n4. Drift: the shop renames total to total_sum, and the agent makes the same call.")
	d.shop.renameTotal("total_sum")
	return call(true, 0)
}

// connect serves the pack as kalka serve does, and returns an agent's end of it.
func (d *demo) connect(ctx context.Context) (*mcp.ClientSession, error) {
	client, err := upstream.New(d.pack, upstream.Options{StandIn: d.shopURL})
	if err != nil {
		return nil, err
	}
	tools, err := generic.New(ctx, client, generic.Options{AllowWrite: []string{write}})
	if err != nil {
		return nil, err
	}
	s, err := server.New(tools, server.Options{})
	if err != nil {
		return nil, err
	}
	agent, kalka := net.Pipe()
	go func() { _ = errors.Join(s.Serve(ctx, kalka, kalka), kalka.Close()) }() // a failure shows in the agent's calls
	return mcp.NewClient(&mcp.Implementation{Name: "demo"}, nil).Connect(ctx, &mcp.IOTransport{Reader: agent, Writer: agent}, nil)
}

func expect(ok bool, otherwise string) error {
	if !ok {
		return errors.New(otherwise)
	}
	return nil
}
