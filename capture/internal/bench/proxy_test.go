//go:build unix

package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

const (
	megabyte = 1 << 20
	gigabyte = 1 << 30
	warmUp   = 500
)

// order is an answer of 10 KB, like a shop's.
var order = func() []byte {
	doc := []byte(`{"id":"0b9f6c1e-5d0a-4a57-9d0e-3c1f4f7f2a10","status":"CART","total":"1234.50","items":[`)
	for i := 0; len(doc) < 10_000; i++ {
		doc = fmt.Appendf(doc, `{"plu":%d,"name":"Молоко пастеризованное 3,2%% 930 мл","quantity":%d,"unit":"шт",`+
			`"prices":{"regular":"%d.99","discount":null},"available":true,"labels":["new","local"],`+
			`"image":"https://cdn.example/products/%[1]d.jpg"},`, 3_000_000+i, 1+i%3, 80+i)
	}
	return append(doc[:len(doc)-1], "]}"...)
}()

// newSite serves orders and downloads, with a length unless asked for ?chunked.
func newSite(b *testing.B) *httptest.Server {
	send := func(w http.ResponseWriter, r *http.Request, media string, piece []byte, times int) {
		w.Header().Set("Content-Type", media)
		if !r.URL.Query().Has("chunked") {
			w.Header().Set("Content-Length", strconv.Itoa(len(piece)*times))
		}
		for range times {
			if _, err := w.Write(piece); err != nil {
				return
			}
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		send(w, r, "application/json", order, 1)
	})
	mux.HandleFunc("/video", func(w http.ResponseWriter, r *http.Request) {
		send(w, r, "video/mp4", make([]byte, megabyte), gigabyte/megabyte)
	})
	mux.HandleFunc("/text", func(w http.ResponseWriter, r *http.Request) {
		send(w, r, "text/csv", bytes.Repeat([]byte("1,2\n"), megabyte/4), gigabyte/megabyte)
	})
	site := httptest.NewTLSServer(mux)
	b.Cleanup(site.Close)
	return site
}

// orders fetches count orders, each with an id of its own.
func (p *process) orders(b *testing.B, first, count int, query string) {
	for i := range count {
		p.get(b, "/api/orders/"+strconv.Itoa(1_000_000+first+i)+query, int64(len(order)))
	}
}

// BenchmarkCPU compares the CPU time that kalka and a bare martian proxy spend on
// an HTTPS keep-alive request, with and without recording. They take turns, so a
// busy machine slows them alike.
func BenchmarkCPU(b *testing.B) {
	for _, c := range []struct{ name, query string }{{"length", ""}, {"chunked", "?chunked"}} {
		b.Run(c.name, func(b *testing.B) {
			const turn = 200
			site := newSite(b)
			roles := []string{bare, relay, kalka}
			proxies, cpu := map[string]*process{}, map[string]time.Duration{}
			for _, role := range roles {
				proxies[role] = start(b, role, site)
				proxies[role].orders(b, 0, warmUp, c.query)
				cpu[role] = -proxies[role].usage(b, "").cpu
			}
			for done := 0; done < b.N; done += turn {
				for _, role := range roles {
					proxies[role].orders(b, done, min(turn, b.N-done), c.query)
				}
			}
			for _, role := range roles {
				cpu[role] += proxies[role].usage(b, "").cpu
			}
			// The last answer may still be on its way to the recorder.
			assert.Assert(b, proxies[kalka].usage(b, "").recorded >= int64(warmUp+b.N-1), "the answers were not recorded as JSON")

			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(cpu[bare].Microseconds())/float64(b.N), "martian-cpu-µs/op")
			b.ReportMetric(float64(cpu[relay])/float64(cpu[bare]), "relay/martian")
			b.ReportMetric(float64(cpu[kalka])/float64(cpu[bare]), "capture/martian")
		})
	}
}

// BenchmarkHeap reports the proxy's live heap before and after a long run or a
// large download, and the most heap that it ever held.
func BenchmarkHeap(b *testing.B) {
	download := func(path string) func(*testing.B, *process) {
		return func(b *testing.B, p *process) { p.get(b, path, gigabyte) }
	}
	for _, c := range []struct {
		name string
		load func(*testing.B, *process)
	}{
		{"100000-requests", func(b *testing.B, p *process) { p.orders(b, warmUp, 100_000, "") }},
		{"1GB-video", download("/video")},
		{"1GB-video-chunked", download("/video?chunked")},
		{"1GB-text", download("/text")},
		{"1GB-text-chunked", download("/text?chunked")},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := start(b, kalka, newSite(b))
			p.orders(b, 0, warmUp, "")
			before := p.usage(b, "collect")
			for b.Loop() {
				c.load(b, p)
			}
			after := p.usage(b, "collect")
			b.ReportMetric(float64(before.heap)/megabyte, "MB-before")
			b.ReportMetric(float64(after.heap)/megabyte, "MB-after")
			b.ReportMetric(float64(after.peak)/megabyte, "MB-peak")
		})
	}
}
