package capture

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har"
)

// In these tests one side waits for the other to get a piece before it sends the
// next, so a proxy that buffered would hang.

func TestEventsPassAsTheyCome(t *testing.T) {
	t.Parallel()
	next, left := make(chan struct{}), make(chan struct{})
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			flush(w)
			select {
			case <-next:
				fmt.Fprint(w, "data: 1\n\n")
			case <-req.Context().Done():
				close(left)
				return
			}
		}
	}})
	w := r.secure(shop)
	w.write("GET /events HTTP/1.1\r\nHost: " + shop + "\r\n\r\n")
	events := w.head().Body
	for range 3 {
		next <- struct{}{}
		expect(t, events, "data: 1\n\n")
	}
	w.Close()
	await(t, left)
}

func TestASlowAnswerKeepsItsConnection(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, req *http.Request) {
		time.Sleep(watchAfter + watchAfter/2)
		fmt.Fprint(w, req.URL.Path)
	}})
	w := r.secure(shop)
	get := func(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: " + shop + "\r\n\r\n" }
	assert.Equal(t, w.ask(get("/a")).text, "/a")
	assert.Equal(t, w.ask(get("/b")+get("/pipelined")).text, "/b")
	assert.Equal(t, w.ask("").text, "/pipelined")
}

func TestWebSocket(t *testing.T) {
	t.Parallel()
	const switching = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, _ *http.Request) {
		if conn, in, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, switching+"hello")
			_, _ = io.Copy(conn, in)
		}
	}})
	assert.Equal(t, r.do("GET", "https://"+shop+"/unasked", "").StatusCode, http.StatusBadGateway)

	plain := r.dial()
	assert.Equal(t, plain.connect(shop+":80"), http.StatusOK)
	for _, w := range []*wire{r.secure(shop), plain} {
		w.write("GET /live HTTP/1.1\r\nHost: " + shop + "\r\nConnection: keep-alive, Upgrade\r\nUpgrade: websocket\r\n\r\n")
		expect(t, w.in, switching+"hello")
		for _, frame := range []string{"\x81\x00", "ping"} {
			w.write(frame)
			expect(t, w.in, frame)
		}
	}
	recorded := r.exchanges() // with both sockets open
	assert.Equal(t, len(recorded), 3)
	assert.Equal(t, recorded[1].Status, http.StatusSwitchingProtocols)
}

func TestUploadsStream(t *testing.T) {
	t.Parallel()
	begun := make(chan struct{})
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, req *http.Request) {
		first, _ := io.CopyN(io.Discard, req.Body, 1)
		begun <- struct{}{}
		rest, _ := io.Copy(io.Discard, req.Body)
		fmt.Fprint(w, first+rest)
	}})
	const part, end = "--b\r\nContent-Disposition: form-data; name=\"photo\"; filename=\"a.jpg\"\r\n\r\n", "\r\n--b--\r\n"
	cases := []struct {
		media, start string
		fill         int64
		sized        bool
		want         har.Kind
	}{
		{"video/mp4", "", 64 << 10, false, har.Bytes},
		{"image/jpeg", "", 2 * bulkSize, true, har.Bytes},
		{"multipart/form-data; boundary=b", part, 2 * bulkSize, true, har.Multipart},
		{"multipart/form-data; boundary=b", part, 2 * bulkSize, false, har.Multipart},
		{"text/csv", "", har.MaxBodySize, true, har.Unseen},
	}
	for _, c := range cases {
		tail, finish := io.Pipe()
		go func() {
			<-begun
			fmt.Fprint(finish, end)
			assert.Check(t, finish.Close())
		}()
		body := io.MultiReader(strings.NewReader(c.start), io.LimitReader(repeated(0), c.fill), tail)
		req := r.request("POST", "http://"+shop+"/upload", body, "Content-Type", c.media)
		size := int64(len(c.start)+len(end)) + c.fill
		if c.sized {
			req.ContentLength = size
		}
		assert.Equal(t, r.send(req).text, strconv.FormatInt(size, 10), c.media)
	}
	recorded := r.exchanges()
	for i, c := range cases {
		assert.Equal(t, recorded[i].Request.Body.Kind, c.want, c.media)
	}
}

func TestAnUnreadUploadIsNotTakenForARequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		w.WriteHeader(http.StatusUnauthorized)
	}})
	const hidden = "\r\nGET /hidden HTTP/1.1\r\nHost: " + shop + "\r\n\r\n"
	w := r.secure(shop)
	w.write(fmt.Sprintf("POST /upload HTTP/1.1\r\nHost: %s\r\nContent-Type: image/png\r\nContent-Length: %d\r\n\r\n", shop, 2*bulkSize+len(hidden)))
	// The server's answer races with its reset.
	assert.Assert(t, is.Contains([]int{http.StatusUnauthorized, http.StatusBadGateway}, w.ask(strings.Repeat("x", 2*bulkSize)).StatusCode))
	assert.Equal(t, w.ask(hidden+"GET /next HTTP/1.1\r\nHost: "+shop+"\r\n\r\n").StatusCode, http.StatusUnauthorized)
	assert.DeepEqual(t, r.arrivals.all(), []string{"POST " + shop + "/upload", "GET " + shop + "/next"})
}

func TestDownloadsAreCopiedOnlyIfUseful(t *testing.T) {
	t.Parallel()
	list := "[" + strings.Repeat("1,", 1000) + "1]"
	cases := []struct {
		media, start string
		fill         int64
		want         har.Kind
		kept         int
	}{
		{"image/png", "\x89PNG\r\n\x1a\n", 100_000, har.Bytes, 0},
		{"image/png", list, 0, har.JSON, len(list)},
		{"application/octet-stream", list, 0, har.JSON, len(list)},
		{"text/plain", "", har.MaxBodySize + 1, har.Unseen, 0},
	}
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, req *http.Request) {
		i, _ := strconv.Atoi(req.URL.RawQuery)
		w.Header().Set("Content-Type", cases[i].media)
		fmt.Fprint(w, cases[i].start)
		_, _ = io.CopyN(w, repeated('x'), cases[i].fill)
	}})
	w := r.dial()
	for i, c := range cases {
		w.write(fmt.Sprintf("GET http://%s/file?%d HTTP/1.1\r\n\r\n", shop, i))
		n, err := io.Copy(io.Discard, w.head().Body)
		assert.NilError(t, err)
		assert.Equal(t, n, int64(len(c.start))+c.fill)
	}
	recorded := r.exchanges()
	for i, c := range cases {
		body := recorded[i].Response.Body
		assert.Equal(t, fmt.Sprint(body.Kind, body.MediaType, len(body.Data)), fmt.Sprint(c.want, c.media, c.kept))
	}
}
