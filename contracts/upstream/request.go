package upstream

import (
	"bytes"
	"fmt"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// request encodes the call. Without secrets it leaves the credentials out.
func (b builder) request() (*http.Request, []byte, error) {
	args, err := b.argsWithTokens()
	if err != nil {
		return nil, nil, err
	}
	b.call = new(*b.call)
	b.args = args
	u, err := b.url()
	if err != nil {
		return nil, nil, err
	}
	body, contentType, err := b.body()
	if err != nil {
		return nil, nil, err
	}
	req, err := http.NewRequest(b.variant.Route.Method, u.String(), bytes.NewReader(body))
	if err != nil { // its text holds the URL
		return nil, nil, fmt.Errorf("the route %s does not make a URL", b.variant.Route)
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	return req, body, b.headers(req)
}

type builder struct {
	*call
	config  *pack.Config
	secrets *vault.Secrets
}

func (b builder) origin() *url.URL { return b.pack.Origin(b.variant.Route.Host, b.config) }

// value resolves a placeholder.
func (b builder) value(name string) jsontext.Value {
	entry, secret := strings.CutPrefix(name, contracts.VaultPrefix)
	switch {
	case name == contracts.FreshUUID:
		return contracts.Quote(b.uuid)
	case name == contracts.NowMillis:
		return strconv.AppendInt(nil, b.made.UnixMilli(), 10)
	case !secret:
		return contracts.Argument(b.args, name)
	}
	if value := b.entry(entry); value != "" {
		return contracts.Quote(value)
	}
	return nil
}

// layers renders the profile's template, the session's values and the variant's
// template, each laid over the one before.
func (b builder) layers(part string, profile, variant jsontext.Value) ([]jsontext.Value, error) {
	base, err := contracts.Render(profile, b.value)
	if err != nil {
		return nil, err
	}
	session, err := json.Marshal(b.saved(part), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	top, err := contracts.Render(variant, b.value)
	return []jsontext.Value{base, session, top}, err
}

func (b builder) url() (*url.URL, error) {
	u := b.origin()
	fault := b.fillPath(u)
	layers, err := b.layers(fixtures.PartQuery, b.variant.Resolved.Query, b.variant.Query)
	if err != nil {
		return nil, err
	}
	query := contracts.Overlay(contracts.Overlay(layers[0], layers[1]), layers[2])
	u.RawQuery = encodeFields(fieldsOf(b.withDialect(fixtures.PartQuery, query)))
	return u, fault
}

// fieldsOf reads an object as a query or a form: a list repeats its name, and
// an object is JSON text.
func fieldsOf(object jsontext.Value) []har.Field {
	var fields []har.Field
	for name, v := range fixtures.Members(object) {
		switch v.Kind() {
		case 'n':
		case '[':
			for _, item := range fixtures.Members(v) {
				fields = append(fields, har.Field{Name: name, Value: fixtures.Text(item)})
			}
		default:
			fields = append(fields, har.Field{Name: name, Value: fixtures.Text(v)})
		}
	}
	return fields
}

// encodeFields keeps the order, which a signature may cover, and writes a space as %20.
func encodeFields(fields []har.Field) string {
	pairs := make([]string, len(fields))
	for i, f := range fields {
		pairs[i] = url.QueryEscape(f.Name) + "=" + url.QueryEscape(f.Value)
	}
	return strings.ReplaceAll(strings.Join(pairs, "&"), "+", "%20")
}

func (b builder) body() (data []byte, contentType string, err error) {
	kind, template := b.variant.Body()
	v, err := contracts.Render(template, b.value)
	if template == nil || err != nil {
		return nil, "", err
	}
	v = slices.Clone(b.withDialect(fixtures.PartBody, v))
	if v == nil {
		return nil, "", nil
	}
	if err := v.Compact(); err != nil {
		return nil, "", &contracts.ArgError{Problem: "do not make valid JSON"}
	}
	switch kind {
	case har.JSON:
		text, err := b.inCharset(string(v))
		return []byte(text), "application/json", err
	case har.Form:
		data, err := b.form(fieldsOf(v))
		return data, "application/x-www-form-urlencoded", err
	}
	var buf bytes.Buffer
	w := multipart.NewWriter(&buf)
	if err := w.SetBoundary(b.uuid); err != nil {
		return nil, "", err
	}
	for _, f := range fieldsOf(v) {
		if err := w.WriteField(f.Name, f.Value); err != nil {
			return nil, "", err
		}
	}
	err = w.Close()
	return buf.Bytes(), w.FormDataContentType(), err
}

// framingHeaders belong to the connection, and no pack or session may set them.
var framingHeaders = []string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Expect", "Te", "Trailer"}

func (b builder) headers(req *http.Request) error {
	req.Header.Set("User-Agent", "kalka")
	if req.Header.Set("Accept", "*/*"); b.variant.Returns == contracts.ReturnsJSON {
		req.Header.Set("Accept", "application/json")
	}
	layers, err := b.layers(fixtures.PartHeader, b.variant.Resolved.Headers, b.variant.Headers)
	if err != nil {
		return err
	}
	for _, layer := range layers {
		for name, v := range fixtures.Members(layer) {
			if req.Header.Set(name, fixtures.Text(v)); v.Kind() == 'n' {
				req.Header.Del(name)
			}
		}
	}
	b.cookies(req)
	for _, name := range slices.Sorted(maps.Keys(req.Header)) {
		if slices.Contains(framingHeaders, name) || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(req.Header.Get(name)) {
			return fmt.Errorf("the header %q cannot be sent, or its value holds a line break", name)
		}
	}
	return nil
}
