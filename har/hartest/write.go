package hartest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Options describes the file that Write makes.
type Options struct {
	// Bytes is the size to reach. Whatever it is, every route appears once.
	Bytes int64
	Seed  uint64
	// Drift makes three changes and no other: GET /products/{productId} loses
	// brand, total.amount of GET /orders/{orderId} becomes a string, and email of
	// GET /me becomes null.
	Drift bool
	// Marker starts every secret or personal value, so that one search finds a
	// leak. It should be a plain word; the default is "PLANTED".
	Marker string
}

// Routes returns the 30 API routes of the shop at shop.example, in the form
// "GET /api/v1/products/{productId}".
func Routes() []string {
	names := make([]string, len(routes))
	for i, r := range routes {
		names[i] = strings.Replace(r.name, " ", " "+apiRoot, 1)
	}
	return names
}

// Write streams a HAR of an imaginary shop, as Chrome would export it. The same
// options give the same bytes.
//
// JSON answers run from about 1 to 100 KB, and 30% of the file is pictures and
// scripts. Every route appears once before any repeats. Secrets sit in headers,
// cookies, queries, path segments, bodies and the keys of maps.
func Write(w io.Writer, o Options) error {
	s := shop{rand.New(rand.NewPCG(o.Seed, 0)), cmp.Or(o.Marker, "PLANTED")}
	v := visit{shop: s, drift: o.Drift, sid: s.secret("sid"), bearer: s.secret("bearer"), csrf: s.secret("csrf")}
	head := `{"log": {"version": "1.2", "creator": {"name": "WebInspector", "version": "537.36"}, "pages": [{"startedDateTime": "` +
		stamp(0) + `", "id": "page_1", "title": "` + origin + `/", "pageTimings": {"onLoad": 900}}], "entries": [` + "\n"

	var total, assets int64
	for i, calls := 0, 0; total < o.Bytes || calls < len(routes); i++ {
		var e entry
		switch {
		case assets*10 < total*3:
			e = v.asset()
			assets += int64(len(e.Response.Content.Text))
		case calls < len(routes):
			e = v.call(routes[calls])
			calls++
		default:
			e = v.call(routes[s.IntN(len(routes))])
		}
		e.Started = stamp(time.Duration(i) * time.Second / 4)
		n, err := fmt.Fprintf(w, "%s%s", head, marshal(e, jsontext.WithIndent("  ")))
		if err != nil {
			return err
		}
		total, head = total+int64(n), ",\n"
	}
	_, err := io.WriteString(w, "\n]}}\n")
	return err
}

// A visit is one logged-in person's time in the shop.
type visit struct {
	shop
	drift             bool
	sid, bearer, csrf string
}

func (v visit) asset() entry {
	size := v.between(2000, 89_999)
	kind, ext, mimeType, raw := "image", ".jpg", "image/jpeg", []byte("\xff\xd8\xff\xe0")
	if v.IntN(4) < 3 {
		for range size / 8 {
			raw = binary.LittleEndian.AppendUint64(raw, v.Uint64())
		}
	} else {
		kind, ext, mimeType, raw = "script", ".js", "application/javascript", nil
		for i := range size / 18 {
			raw = fmt.Appendf(raw, "var v%d=%s;", i, v.number())
		}
	}
	return v.entry(kind, http.MethodGet, "/static/"+v.hex(8)+ext, nil, base64Content(mimeType, raw))
}

func (v visit) call(r route) entry {
	method, template, _ := strings.Cut(r.name, " ")
	segments := strings.Split(apiRoot+template, "/")
	for i, segment := range segments {
		segments[i] = v.segment(segment)
	}
	body := r.answer(v.shop, int(1200*math.Pow(70, v.Float64())), func(o object) {
		if v.drift {
			drift(r.name, o)
		}
	})
	e := v.entry("fetch", method, strings.Join(segments, "/"), v.query(r.name), newContent(jsonType, string(body)))
	req, resp := &e.Request, &e.Response
	req.Headers = append(req.Headers, pair{"authorization", "Bearer " + v.bearer}, pair{"x-csrf-token", v.csrf})
	if r.ask != nil {
		req.PostData = new(newContent(jsonType, string(r.ask(v.shop).value())))
		req.BodySize = req.PostData.Size
		req.Headers = append(req.Headers, pair{"content-type", jsonType})
	}
	if strings.HasSuffix(template, "/login") {
		resp.Cookies = []pair{{"sid", v.sid}}
		resp.Headers = append(resp.Headers, pair{"set-cookie", "sid=" + v.sid + "; Path=/; Secure; HttpOnly"})
	}
	return e
}

const userAgent = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"

func (v visit) entry(kind, method, target string, query []pair, answer content) entry {
	separator := "?"
	for _, p := range query {
		target += separator + p.Name + "=" + url.QueryEscape(p.Value)
		separator = "&"
	}
	wait := v.between(8000, 299_999)
	return entry{
		Initiator: jsontext.Value(`{"type":"script"}`), Priority: "High", ResourceType: kind,
		Connection: "443", Page: "page_1", ServerIP: "192.0.2.10",
		Request: request{
			Method: method, URL: origin + target, HTTPVersion: "http/2.0", Query: query, HeadersSize: -1,
			Cookies: []pair{{"sid", v.sid}, {"lang", "ru"}},
			Headers: []pair{
				{":authority", host}, {":method", method}, {":path", target}, {":scheme", "https"},
				{"accept", "*/*"}, {"accept-language", "ru-RU,ru;q=0.9"}, {"cookie", "sid=" + v.sid + "; lang=ru"},
				{"referer", origin + "/"}, {"sec-fetch-site", "same-origin"}, {"user-agent", userAgent},
			},
		},
		Response: response{
			Status: http.StatusOK, HTTPVersion: "http/2.0", Content: answer,
			HeadersSize: -1, BodySize: -1, TransferSize: answer.Size, Error: jsontext.Value(null),
			Headers: []pair{
				{"content-type", answer.MimeType}, {"cache-control", "no-store"}, {"server", "nginx"}, {"x-request-id", v.uuid()},
			},
		},
		Time: jsontext.Value(decimal(wait+2000, 3)),
		Timings: jsontext.Value(`{"blocked":0.5,"dns":-1,"ssl":-1,"connect":-1,"send":0.5,"wait":` +
			decimal(wait, 3) + `,"receive":1}`),
	}
}
