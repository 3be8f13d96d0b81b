//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/poll"
)

// logOf returns the lines of a log that the user's one pack has.
func (u *user) logOf(name string) string {
	for file, content := range filesIn(u.t, u.home) {
		if path.Base(file) == name {
			return content
		}
	}
	return ""
}

// A dyingClient has a server with a write in flight.
type dyingClient struct {
	*user
	server        *os.Process
	stdin, stdout io.Closer
	send          func(line string)
}

func (c dyingClient) signal(s os.Signal) { assert.NilError(c.t, c.server.Signal(s)) }

// stopReading closes the server's output, and gives it something to answer.
func (c dyingClient) stopReading() {
	assert.NilError(c.t, c.stdout.Close())
	c.send(`{"jsonrpc":"2.0","id":3,"method":"ping"}`)
}

func (c dyingClient) terminate() {
	c.signal(syscall.SIGTERM)
	poll.WaitOn(c.t, func(poll.LogT) poll.Result {
		return poll.Compare(is.Contains(c.logOf("events.jsonl"), `"tool":"post_cart_items","step":"interrupted"`))
	}, poll.WithTimeout(patience), poll.WithDelay(5*time.Millisecond))
}

func TestAWriteIsLoggedThoughItsClientHasDied(t *testing.T) {
	t.Parallel()
	for name, die := range map[string]func(dyingClient){
		"output closed": dyingClient.stopReading,
		"input ended":   func(c dyingClient) { assert.NilError(c.t, c.stdin.Close()) },
		"terminated":    dyingClient.terminate,
		"terminal closed": func(c dyingClient) {
			c.signal(syscall.SIGHUP)
			c.stopReading()
			assert.NilError(c.t, c.stdin.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var writes atomic.Int32
			arrived, died := make(chan struct{}, 2), make(chan struct{})
			answer := sync.OnceFunc(func() { close(died) })
			shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet {
					fmt.Fprint(w, plainCart)
					return
				}
				writes.Add(1)
				arrived <- struct{}{}
				<-died
				fmt.Fprint(w, `{"ok":true}`)
			}))
			defer shop.Close()
			defer answer()
			u := newUser(t)
			u.ok("import-har", u.har("a.har", cartTraffic(shop.URL, 1, plainItem)...), "--pack", "shop", "--save-session")
			u.ok("contracts", "accept", "--pack", "shop")

			cmd := u.command("serve", "./shop", "--allow-write", addTool)
			stdin, err := cmd.StdinPipe()
			assert.NilError(t, err)
			stdout, err := cmd.StdoutPipe()
			assert.NilError(t, err)
			assert.NilError(t, cmd.Start())
			defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
			send := func(line string) { fmt.Fprintln(stdin, line) }
			send(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}`)
			send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
			send(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"` + addTool + `","arguments":` + addCall + `}}`)
			select {
			case <-arrived:
			case <-time.After(patience):
				t.Fatal("the write did not arrive")
			}

			die(dyingClient{user: u, server: cmd.Process, stdin: stdin, stdout: stdout, send: send})
			answer()
			_ = cmd.Wait() // a broken output is an error
			assert.Check(t, cmd.ProcessState.Exited(), cmd.ProcessState.String())
			assert.Equal(t, writes.Load(), int32(1))
			assert.Equal(t, strings.Count(u.logOf("calls.jsonl"), `"operation":"`+addTool+`"`), 1)
			assert.Check(t, is.Contains(u.logOf("events.jsonl"), `"tool":"`+addTool+`","code":"OK"`))
		})
	}
}
