package capture

import (
	"bufio"
	"fmt"
	"net/http"
	"testing"

	"gotest.tools/v3/assert"
)

func getOnWire(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: " + shop + "\r\n\r\n" }

func TestReadsShareOneLine(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/empty":
			w.WriteHeader(http.StatusNoContent)
			return
		case "/hinted":
			w.WriteHeader(http.StatusEarlyHints)
		case "/chunked":
			flush(w)
		}
		fmt.Fprint(w, req.URL.Path)
	}})
	w := r.secure(shop)
	for _, path := range []string{"/sized", "/chunked", "/hinted", "/sized"} {
		assert.Equal(t, w.ask(getOnWire(path)).text, path)
		assert.Equal(t, w.ask(getOnWire("/empty")).StatusCode, http.StatusNoContent)
	}
	assert.Equal(t, len(r.dials.all()), 1)
}

func TestAReadGetsItsOwnAnswerWhateverBecameOfTheLine(t *testing.T) {
	t.Parallel()
	const first = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nfirst"
	for name, c := range map[string]struct{ atOnce, later string }{
		"closed while idle":   {atOnce: first},
		"closed with notice":  {atOnce: "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nfirst"},
		"timed out":           {atOnce: first, later: "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n"},
		"an answer too many":  {atOnce: first + "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nwrong"},
		"bytes after the end": {atOnce: first, later: "stray\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, req *http.Request) {
				if req.URL.Path == "/second" {
					fmt.Fprint(w, "second")
					return
				}
				conn, _, err := http.NewResponseController(w).Hijack()
				assert.Check(t, err)
				defer conn.Close()
				fmt.Fprint(conn, c.atOnce)
				if c.later != "" {
					_, _ = bufio.NewReader(conn).ReadString('\n') // the next request has begun
					fmt.Fprint(conn, c.later)
				}
			}})
			w := r.secure(shop)
			assert.Equal(t, w.ask(getOnWire("/first")).text, "first")
			assert.Equal(t, w.ask(getOnWire("/second")).text, "second")
			assert.Equal(t, len(r.dials.all()), 2)
			assert.Equal(t, len(r.problems.all()), 0)
		})
	}
}

func TestALineGoesToOneServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	w := r.dial()
	for _, host := range []string{shop, login, shop} {
		assert.Equal(t, w.ask("GET http://"+host+"/items HTTP/1.1\r\nHost: "+host+"\r\n\r\n").StatusCode, http.StatusOK)
	}
	assert.DeepEqual(t, r.dials.all(), []string{shop + ":80", login + ":80", shop + ":80"})
}
