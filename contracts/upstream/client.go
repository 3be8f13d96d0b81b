package upstream

import (
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
)

// Options configures a Client. The zero value is right for most.
type Options struct {
	// StandIn, from [ParseStandIn], sends every request to a server on this
	// machine instead. The pack must be in the stand-in home.
	StandIn *url.URL
	// Roots replaces the system's certificate authorities.
	Roots *x509.CertPool
	// Transport replaces [Direct], and with it StandIn and Roots.
	Transport Transport
	// Sign runs last, on the request as it will be sent. It may add headers.
	Sign func(operation string, req *http.Request, body []byte) error
	// Observe is told of each call once it has ended, for a log.
	Observe func(Event)
	// Inspect is shown each exchange that was answered, with its check. The
	// exchange holds secrets, and is valid only during the call.
	Inspect func(*har.Exchange, *contracts.Checked)
	// Environment takes credentials from KALKA_BEARER, KALKA_HEADER_*, KALKA_QUERY_*
	// and KALKA_VAULT_* before the vault's. A stand-in never gets them.
	Environment bool
	// EnvironmentProxy sends HTTPS through the proxy in HTTPS_PROXY, less NO_PROXY,
	// unless the pack's setting names one.
	EnvironmentProxy bool
}

// An Event describes one call. It holds no value of the request or the answer.
type Event struct {
	Operation string
	Route     string // the template
	Status    int    // 0 if no answer came
	Bytes     int    // of a success answer
	Took      time.Duration
	Code      Code // "" for success
	Fate      Fate
}

// A Client calls the operations of one pack. It is safe for concurrent use, and
// notices when the pack, its settings or its session change on disk.
type Client struct {
	pack      atomic.Value // of *pack.Pack, as last seen
	transport Transport
	opts      Options
	visit     visit
	waits     waits
	readers   answerReaders
}

// Open returns a client for a pack in the user's home: ref is a folder, or the
// name of a built-in pack.
func Open(ref string, opts Options) (*Client, error) { return openWith(pack.Open, ref, opts) }

// OpenDir is Open for a pack in a folder, whatever its name. A program that does
// not call Open or [pack.Open] does not link the built-in packs.
func OpenDir(dir string, opts Options) (*Client, error) { return openWith(pack.OpenDir, dir, opts) }

func openWith(open func(string, pack.Home) (*pack.Pack, error), ref string, opts Options) (*Client, error) {
	home, err := pack.DefaultHome()
	if err != nil {
		return nil, err
	}
	if opts.StandIn != nil {
		home = home.StandIn()
	}
	p, err := open(ref, home)
	if err != nil {
		return nil, err
	}
	return New(p, opts)
}

// New returns a client for an open pack.
func New(p *pack.Pack, opts Options) (*Client, error) {
	if opts.StandIn != nil {
		if _, err := ParseStandIn(opts.StandIn.String()); err != nil {
			return nil, err
		}
		if !p.Home().IsStandIn() {
			return nil, errors.New("a stand-in server must not get real credentials: open the pack in the home that Home.StandIn returns")
		}
	}
	c := &Client{transport: opts.Transport, opts: opts}
	if c.transport == nil {
		c.transport = Direct(opts.Roots, opts.StandIn)
	}
	c.pack.Store(p)
	return c, nil
}

func (c *Client) lastPack() *pack.Pack { return c.pack.Load().(*pack.Pack) }

// Pack returns the client's pack as it stands on disk now.
func (c *Client) Pack(ctx context.Context) (*pack.Pack, error) {
	p, err := c.lastPack().Current(ctx)
	if err != nil {
		return nil, err
	}
	c.pack.Store(p)
	return p, nil
}

// PackFor is Pack for one call of an operation; see [pack.Pack.CurrentFor].
func (c *Client) PackFor(ctx context.Context, operation string) (*pack.Pack, error) {
	p, err := c.lastPack().CurrentFor(ctx, operation)
	if err != nil {
		return nil, err
	}
	c.pack.Store(p)
	return p, nil
}

// An Answer is a service's answer that has been checked against its contract.
type Answer struct {
	Response
	// Result is the declared result or, for a contract with none, the answer
	// inside its envelope. It is nil if the answer is not JSON.
	Result jsontext.Value
	// Warnings are differences that may be chance.
	Warnings contracts.Findings

	unbound []string // paths in Result
	excused []string // those at which it differs from the contract, and that is no drift
	lengths listLengths
}

// Do calls an operation with a JSON object of arguments. Its error is an [*Error].
func (c *Client) Do(ctx context.Context, operation string, args jsontext.Value) (*Answer, error) {
	return c.do(ctx, operation, args, nil)
}

func (c *Client) do(ctx context.Context, operation string, args jsontext.Value, target any) (*Answer, error) {
	cl, failure := c.newCall(ctx, operation, args)
	if failure != nil {
		return nil, failure
	}
	if cl.contract.Effect == contracts.Money {
		return nil, notSent(NotAllowed, operation, "it moves money, so it can only be prepared, and sent after the person's consent")
	}
	return cl.run(ctx, target)
}

// Call is Do for generated code: args is a struct, or nil, and R the result's
// type. When a read has drifted, the result holds the fields that are intact,
// beside the error.
func Call[R any](ctx context.Context, c *Client, operation string, args any) (R, error) {
	var result R
	err := c.callInto(ctx, operation, args, &result)
	return result, err
}

func (c *Client) callInto(ctx context.Context, operation string, args, result any) error {
	encoded, err := encodeArgs(operation, args)
	if err != nil {
		return err
	}
	_, err = c.do(ctx, operation, encoded, result)
	return err
}

func encodeArgs(operation string, args any) (jsontext.Value, error) {
	encoded, err := json.Marshal(args, json.Deterministic(true))
	if err != nil { // its text may quote a value
		return nil, notSent(InvalidArgument, operation, "its arguments hold invalid UTF-8 or invalid JSON")
	}
	return encoded, nil
}
