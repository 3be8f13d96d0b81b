// Package relay is a loopback SOCKS5 server that passes a browser's connections
// on unread. The browser keeps its own TLS, and its owner gains a valve: each
// connection can be refused, and all of them end with the relay's process.
package relay

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Config says what a Relay lets through, and where to.
type Config struct {
	Route Route
	// Allow is asked about each connection.
	Allow func(host string) bool
	// Vouch, if set, is called after each read from the browser. An error ends the
	// connection before those bytes go on.
	Vouch func(context.Context) error
}

// A Relay listens until it is closed.
type Relay struct {
	config   Config
	listener net.Listener
	cancel   context.CancelFunc
	work     sync.WaitGroup
	reached  atomic.Int64
}

// Listen starts a relay on a free loopback port.
func Listen(c Config) (*Relay, error) {
	l, err := net.Listen("tcp", Host+":0")
	if err != nil {
		return nil, fmt.Errorf("listening on loopback for the browser: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &Relay{config: c, listener: l, cancel: cancel}
	r.work.Go(func() {
		for ctx.Err() == nil {
			conn, err := l.Accept()
			if err != nil {
				time.Sleep(time.Millisecond) // closed, or out of descriptors for now
				continue
			}
			r.work.Go(func() { r.serve(ctx, conn) })
		}
	})
	return r, nil
}

// Host is the address that every relay listens on.
const Host = "127.0.0.1"

// URL names the relay in a browser's proxy setting.
func (r *Relay) URL() string { return "socks5://" + r.listener.Addr().String() }

// Reached counts the connections that got through to a server. Once the relay is
// closed, zero proves that no byte of the browser's left.
func (r *Relay) Reached() int { return int(r.reached.Load()) }

// Close cuts every connection, and returns when nothing more can pass.
func (r *Relay) Close() {
	r.cancel()
	r.listener.Close()
	r.work.Wait()
}

func (r *Relay) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	_ = conn.SetDeadline(time.Now().Add(2 * dialTimeout))
	host, port, err := readRequest(conn)
	if err != nil {
		return
	}
	if !r.config.Allow(host) {
		_ = reply(conn, notAllowed)
		return
	}
	server, err := r.config.Route.dial(ctx, host, port)
	if err != nil {
		_ = reply(conn, unreachable)
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if reply(conn, succeeded) != nil {
		return
	}
	near, far := conn, server
	if r.config.Route.diverts(host) {
		_ = conn.SetDeadline(time.Time{}) // a browser connects before it has anything to say
		if near, far, err = r.config.Route.bridge(ctx, buffered{conn, bufio.NewReader(conn)}, server); err != nil {
			return
		}
	}
	_ = conn.SetDeadline(time.Time{})
	r.reached.Add(1)

	// A browser does not half-close, so its end is the end. A server that stops
	// reading may still have answered, so that answer is let through.
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		defer near.Close()
		_, _ = io.Copy(near, far)
	}()
	if r.forward(ctx, far, near) {
		server.Close()
		conn.Close()
	}
	<-answered
}

// forward copies the browser's bytes, and reports whether to cut the connection.
func (r *Relay) forward(ctx context.Context, server io.Writer, browser io.Reader) (cut bool) {
	buf := make([]byte, 64<<10)
	for {
		n, err := browser.Read(buf)
		if n > 0 {
			if r.config.Vouch != nil && r.config.Vouch(ctx) != nil {
				return true
			}
			if _, err := server.Write(buf[:n]); err != nil {
				return false
			}
		}
		if err != nil {
			return true
		}
	}
}
