package replay_test

import (
	"bytes"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/fixtures/packs"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestRecordedRequestsGetAnswersThatVerify(t *testing.T) {
	t.Run("shop", func(t *testing.T) {
		var file bytes.Buffer
		assert.NilError(t, hartest.Write(&file, hartest.Options{Bytes: 1 << 20}))
		assert.Equal(t, replayFile(t, file.Bytes()), len(hartest.Routes()))
	})
	t.Run("corpus", func(t *testing.T) {
		names, err := filepath.Glob(hartest.Corpus(t, "har", "*.har"))
		assert.NilError(t, err)
		operations := 0
		for _, name := range names {
			t.Run(filepath.Base(name), func(t *testing.T) {
				file, err := os.ReadFile(name)
				assert.NilError(t, err)
				operations += replayFile(t, file)
			})
		}
		t.Logf("%d operations with a JSON answer, in %d files", operations, len(names))
		assert.Assert(t, operations > len(names))
	})
}

// replayFile sends a HAR's requests to the stand-in for its own pack, and returns
// how many operations with a JSON answer were verified.
func replayFile(t *testing.T, file []byte) int {
	p := imported(t, t.TempDir(), file)
	if stored, _ := p.Fixtures(t.Context()); len(stored) == 0 {
		return 0
	}
	early := serve(t, p)
	p = accepted(t, p)
	h := serve(t, p)
	var exchanges []*har.Exchange
	for r := har.NewReader(bytes.NewReader(file)); ; {
		recorded, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if _, skipped := errors.AsType[*har.SkipError](err); skipped {
			continue
		}
		assert.NilError(t, err)
		succeeded := recorded.Status/100 == 2 || recorded.Status == http.StatusNotModified
		if len(p.ContractsOf(recorded)) == 0 || !succeeded || recorded.Request.Body.Kind == har.Unseen {
			continue
		}
		e := resend(t, h, recorded)
		assert.Check(t, e.Status < 300, "%s: %s", p.RouteOf(e), answer(e))
		assert.Check(t, cmp.Equal(resend(t, early, recorded).Status, e.Status), "before accept")
		exchanges = append(exchanges, e)
	}
	checked, findings := verify(t, p, exchanges...)
	assert.Check(t, cmp.Len(findings, 0))
	operations := 0
	for _, c := range p.Contracts {
		if c.Active().Returns == contracts.ReturnsJSON {
			assert.Check(t, slices.Contains(checked, c.Operation), "%s was not checked", c.Operation)
			operations++
		}
	}
	return operations
}

func resend(t *testing.T, h http.Handler, e *har.Exchange) *har.Exchange {
	header, body := e.Request.Header.Clone(), slices.Clone(e.Request.Body.Data)
	if header == nil {
		header = http.Header{}
	}
	header.Del("Content-Length")
	header.Del("Content-Encoding")
	switch e.Request.Body.Kind {
	case har.Form:
		form := url.Values{}
		for _, f := range e.Request.Body.Fields {
			form.Add(f.Name, f.Value)
		}
		body = []byte(form.Encode())
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	case har.Multipart:
		var buf bytes.Buffer
		w := multipart.NewWriter(&buf)
		for _, f := range e.Request.Body.Fields {
			assert.NilError(t, w.WriteField(f.Name, f.Value))
		}
		assert.NilError(t, w.Close())
		body = buf.Bytes()
		header.Set("Content-Type", w.FormDataContentType())
	}
	req := httptest.NewRequest(e.Method, "/", bytes.NewReader(body))
	req.URL, req.Host, req.Header = e.URL, e.URL.Host, header
	return exchange(h, req, body)
}

// sample returns a value that suits an argument's type.
func sample(t *contracts.Type) jsontext.Value {
	switch t.Kind {
	case contracts.TypeObject:
		out := contracts.NewComposite('{')
		for _, f := range t.Fields {
			out.Add(f.Name, sample(f.Type))
		}
		return out.Value()
	case contracts.TypeList:
		return jsontext.Value("[" + string(sample(t.Elem)) + "]")
	case contracts.TypeMap, contracts.TypeRaw:
		return jsontext.Value("{}")
	case contracts.TypeBool:
		return jsontext.Value("true")
	case contracts.TypeEnum:
		return contracts.Quote(t.Members[0])
	case contracts.TypeUUID:
		return contracts.Quote("123e4567-e89b-12d3-a456-426614174000")
	case contracts.TypeDate:
		return contracts.Quote("2026-01-31")
	case contracts.TypeDateTime:
		return contracts.Quote("2026-01-31T09:30:00Z")
	case contracts.TypeURL:
		return contracts.Quote("https://shop.example/")
	}
	return contracts.Quote("1234567")
}

// matchedArguments returns the arguments that fill a body field by which the variant is told from others.
func matchedArguments(v *contracts.Variant) map[string]string {
	_, template := v.Body()
	out := map[string]string{}
	for path, constant := range v.Match {
		field := regexp.QuoteMeta(path[strings.LastIndex(path, ".")+1:])
		if m := regexp.MustCompile(`"` + field + `"\s*:\s*"\{(\w+)\}"`).FindSubmatch(template); m != nil {
			out[string(m[1])] = constant
		}
	}
	return out
}

// requestFor fills in a variant's templates, with no credentials and past any gate.
func requestFor(t *testing.T, c *contracts.Contract, v *contracts.Variant) *har.Exchange {
	var args jsontext.Value
	if c.Args != nil {
		args = sample(c.Args)
	}
	args, err := c.CheckArgs(args)
	assert.NilError(t, err)
	matched := matchedArguments(v)
	value := func(name string) jsontext.Value {
		if constant, ok := matched[name]; ok {
			return contracts.Quote(constant)
		}
		switch name {
		case contracts.FreshUUID:
			return sample(&contracts.Type{Kind: contracts.TypeUUID})
		case contracts.NowMillis:
			return jsontext.Value("1767225600000")
		}
		return contracts.Argument(args, name)
	}
	render := func(template jsontext.Value) (jsontext.Value, url.Values) {
		doc, err := contracts.Render(template, value)
		assert.NilError(t, err)
		fields := url.Values{}
		for name, member := range fixtures.Members(doc) {
			if member.Kind() != '[' {
				member = jsontext.Value("[" + string(member) + "]")
			}
			for _, item := range fixtures.Members(member) {
				fields.Add(name, fixtures.Text(item))
			}
		}
		return doc, fields
	}
	_, query := render(v.Query)
	_, headers := render(v.Headers)
	kind, template := v.Body()
	body, form := render(template)
	path := "/" + strings.Join(v.Route.Fill(func(name string) string { return fixtures.Text(value(name)) }), "/")
	e := &har.Exchange{Method: v.Route.Method, URL: &url.URL{Scheme: "https", Host: v.Route.Host, Path: path, RawQuery: query.Encode()}}
	e.Request = har.Message{Header: http.Header{}, Body: har.Body{Kind: kind, Data: body}}
	for name := range headers {
		e.Request.Header.Set(name, headers.Get(name))
	}
	for name, list := range form {
		for _, text := range list {
			e.Request.Body.Fields = append(e.Request.Body.Fields, har.Field{Name: name, Value: text})
		}
	}
	return e
}

func TestEveryWrittenVariantGetsASoundAnswer(t *testing.T) {
	for _, ref := range append(packs.Names(), shop) {
		t.Run(filepath.Base(ref), func(t *testing.T) {
			p := open(t, ref)
			h := serve(t, p)
			for _, c := range p.Contracts {
				for _, v := range c.Variants {
					if v.Known() && !v.Absent {
						checkVariant(t, p, h, c, v)
					}
				}
			}
		})
	}
}

func checkVariant(t *testing.T, p *pack.Pack, h http.Handler, c *contracts.Contract, v *contracts.Variant) {
	e := resend(t, h, requestFor(t, c, v))
	notes := p.Notes(c, v, e)
	want := fixtures.OK
	if v.Returns == contracts.ReturnsRedirect {
		want = fixtures.Redirect
	}
	assert.Check(t, cmp.Equal(notes.Outcome, want), "%s: %s", c.Operation, answer(e))
	checked := contracts.Check(c, fixtures.OfAnswer(c.RouteOf(v), e, notes))
	assert.Check(t, cmp.Len(checked.Findings.Only(contracts.Breaking, contracts.Warning), 0), c.Operation)
	assert.Check(t, cmp.Equal(checked.Unseen, ""), c.Operation)
}
