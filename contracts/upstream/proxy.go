package upstream

import (
	"context"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

type proxyKey struct{}

// withProxy tells the [Direct] transport of the proxy for a request, if there is
// one. It goes by the context so that a change of the setting needs no restart.
// Only HTTPS is sent through a proxy, which so sees no credential.
func (c *Client) withProxy(ctx context.Context, config *pack.Config) context.Context {
	proxy := &httpproxy.Config{HTTPSProxy: config.String(pack.SettingProxy)}
	if proxy.HTTPSProxy == "" && c.opts.EnvironmentProxy {
		proxy = httpproxy.FromEnvironment()
		proxy.HTTPProxy = ""
	}
	if proxy.HTTPSProxy == "" {
		return ctx
	}
	return context.WithValue(ctx, proxyKey{}, proxy)
}

// proxyOf is for [http.Transport]. A request to this machine has no proxy.
func proxyOf(req *http.Request) (*url.URL, error) {
	proxy, ok := req.Context().Value(proxyKey{}).(*httpproxy.Config)
	if !ok {
		return nil, nil
	}
	return proxy.ProxyFunc()(req.URL)
}
