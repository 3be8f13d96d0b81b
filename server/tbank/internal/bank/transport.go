package bank

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A jar holds the cookies of one login, in memory.
type jar vault.Secrets

type jarKey struct{}

// in returns a context whose calls send the jar's cookies, and put theirs in it
// and not in the vault.
func (j *jar) in(ctx context.Context) context.Context { return context.WithValue(ctx, jarKey{}, j) }

// A transport gives requests the jar of their context.
type transport struct {
	next upstream.Transport
	once bool // not even a read is repeated
}

func (t transport) Do(req *http.Request) (*http.Response, error) {
	if t.once {
		return t.DoOnce(req)
	}
	return withJar(req, t.next.Do)
}

func (t transport) DoOnce(req *http.Request) (*http.Response, error) {
	return withJar(req, t.next.DoOnce)
}

func withJar(req *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	j, ok := jarOf(req)
	if !ok {
		return send(req)
	}
	cookies := (*vault.Secrets)(j)
	var pairs []string
	for _, c := range cookies.CookiesFor(req.URL, time.Now()) {
		pairs = append(pairs, c.Name+"="+c.Value)
	}
	if req = req.Clone(req.Context()); pairs != nil {
		req.Header.Set("Cookie", strings.Join(pairs, "; "))
	}
	resp, err := send(req)
	if err != nil {
		return nil, err
	}
	for _, c := range pack.CookiesSetBy(har.NewExchange(req, nil, resp, nil, time.Now())) {
		redact.Remember(c.Value)
		cookies.SetCookie(c)
	}
	resp.Header.Del("Set-Cookie")
	return resp, nil
}
