package redact

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

// In these texts, what stands between ‹ and › is replaced by the mask.
var maskedTexts = []string{
	"got ‹" + sampleJWT + "›.",
	"Authorization: Bearer ‹abc.def-123›\nAccept: */*",
	"authorization: Basic ‹bWlyYTpodW50ZXIy›", "sent Basic ‹bWlyYTpodW50ZXIy› twice", "sent bearer ‹abcdefgh›",
	"Authorization: ‹sesame›", "X-Api-Key: ‹sesame›", "password: ‹sesame›", "Authorization: Token ‹abc›",
	"Cookie: ‹a=1; lang=ru; b=\"x y\"›\nHost: x", "Set-Cookie: ‹sid=abc; Path=/; HttpOnly›",
	"-> ‹-----BEGIN EC PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY-----› read",
	"refused ‹k9Xq2Wm7Rt4Zx0bLp3Vn8Yc›", "refused ‹9f86d081884c7d659a2feaa0c55ad015›", "‹q8Zr1x/Kp0Vw3Tn5+Ys7Bd9Fg2Hj4Lm6Ac==›",
	"‹sk_live_abcdefgh›",
	"sessionid=‹a.b›&limit=5&password=‹p%40ss›", "level=INFO token=‹abc› count=3", "(pin=‹1234›)", `password="‹two words›" ok`,
	"user[password]=‹a,b›", "street=‹Тверская улица 5› n=1", "token = ‹abc›", "token=‹" + "[redacted]x›",
	`{"token":"‹a\"b›","n":1}`, `{"phone": "‹8 900›", "name": "Milk"}`, `{\"password\":\"‹a\\\"b›\",\"n\":1}`,
	`{"token":"‹cut short›`, `{'first_name': '‹Mira›'}`, `signIn(password:"‹pw›")`,
	"{Token:‹abc› Limit:5 Phone:‹123›}", "map[token:‹abc›]", "map[Authorization:‹[Bearer abc]› Accept:[*/*]]",
	"pin: ‹1234›", "token: ‹a1b2c3d4›", "last_name: ‹Okafor›", "birthday: ‹1990-01-31›", "Телефон: ‹123-45-67›",
	"card ‹4111111111111111›.", "‹4111 1111 1111 1111› 12/27", "‹2200-0000-0000-0004›", "‹3782 822463 10005›", "order 12 ‹4111111111111111›",
	"call ‹+7 (900) 123-45-67›, or ‹89001234567›", "‹8 900 123-45-67›", "‹8(495)1234567›", "‹(555) 123-4567›", "‹+15557350002›",
	"‹+44 20 7946 0958›", "/v1/phones/‹+79001234567›/verify",
	"to <‹mira.o+tag@mail.example.com›>.", "‹иван@почта.рф›", "‹mira%40example.com›", "q=‹%2B79001234567›",
	"Москва, ‹ул. Тверская, д. 5, корп. 2, кв. 12› закрыт", "на ‹Невский проспект, 28›", "‹проспект Мира 101к2›", "‹ул. ленина 5›",
	"‹улица 8 Марта, 10›", "‹Ленинградское шоссе, 16А›", "‹пр-т Вернадского, 78›", "в ‹кв. 12›",
	"at ‹221B Baker Street›, London", "‹1600 Pennsylvania Ave NW, Apt 4, Washington, DC 20500›", "‹12 Oak Drive, Springfield›", "‹PO Box 12›",
	"near ‹55.755826, 37.617300›", "‹-33.8688 151.2093›", "‹55°45′21″N› ‹37.6173° E›", "lat=‹55.75›&lon=‹37.61›",
	`Get "https://api.example/v1/orders/‹735711›/items?sessionid=‹a.b›&limit=‹5›&‹k9Xq2Wm7Rt4Zx0b›": EOF`,
	`Get "https://a.example/geo?text=‹Big Town 5›": EOF`, "(see https://a.example/people/‹mira%40example.com›).",
	"GET shop.example/v1/orders/‹735711›?q=‹two+words›&mode=store failed",
}

func unmark(marked string) (in, want string) {
	in = strings.NewReplacer("‹", "", "›", "").Replace(marked)
	for i, part := range strings.Split(strings.ReplaceAll(marked, "›", "‹"), "‹") {
		if i%2 == 1 {
			part = mask
		}
		want += part
	}
	return in, want
}

func TestTextMasks(t *testing.T) {
	for _, marked := range maskedTexts {
		in, want := unmark(marked)
		assert.Check(t, cmp.Equal(Text(in), want))
	}
	for in, want := range map[string]string{
		"https://bob:pw@a.example/x#access_token=abc": "https://a.example/x",
		"https://bob:p/w#1@a.example/x":               "https://a.example/x",
		`https:\/\/a.example\/u\/735711?a=b\u0026c=d`: "https://a.example/u/[redacted]?a=[redacted]&c=[redacted]",
		`{"lat":55.75,"address":{"a":"}"},"n":1}`:     `{"lat":"[redacted]","address":"[redacted]","n":1}`,
		"4111\u200b111111111111":                      mask,
	} {
		assert.Check(t, cmp.Equal(Text(in), want))
	}
}

var keptTexts = []string{
	"", "GET shop.example/api/v1/orders/{order_id}", "127.0.0.1:43211/cart", "POST 127.0.0.1:43211/graphql#SignIn",
	"GET api.example/2/tweets", "http://127.0.0.1:43211/v1/orders/{order_id}/items?q={query}", "http://[::1]:8080/cart",
	"POST bank.example/v1/pay?mode=delivery", "GET shop.example/auth/token: 401 Unauthorized", "listening on 127.0.0.1:43211",
	"address=127.0.0.1:8080", "dial tcp 127.0.0.1:43211: connect: connection refused", "missing port in address: localhost",
	"$.user.email: expected string, got null", "$.items[].address.street", "items[].phone: FIELD_REMOVED", "auth:pin", "client:secret",
	`field "email": expected string`, "email: FIELD_NOW_NULLABLE", "phone: 3 of 30 samples", "get_me_addresses: 2 findings",
	"refresh_token: CONTRACT_DRIFT", "set_address: Нельзя", "post_auth_token: HTTP 400", "refresh session: POST id.example/token",
	"read token: unexpected EOF", "read password: EOF", "session: expired", "cookies: 3", `{"cookies":3}`, "session: 2026-01-31T10:00:00Z",
	"the bearer token is missing", "basic authentication failed", `"phone": "string?"`, `"sessionid": "{session_id}"`, "token_type=Bearer",
	"kalka contracts accept --pack /tmp/TestX1234567890/001/pack get_cart", "kalka contracts bind --pack p get_me email contact.email",
	"--pack=/tmp/TestX4111111111111111/79001234567/pack", "open /home/u/.config/kalka/token: permission denied",
	"/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T/go-build", `C:\Users\u\AppData\Local\Temp\TestX1234567890\001`,
	"fixtures/get_cart-9f86d081884c7d65.json", "testdata/TestImportKeepsTheOldPack/subtest/pack", "token.go:12:3", "logo@2x.png",
	"github.com/kalka-mcp/kalka@v0.0.0-20260131100000-2fa3d841b0c8/redact/text.go:12",
	"get_api_v1_products_by_product_id_reviews_by_review_id", "trainHasTwoStoreyCarsFetchState", "REQUEST_FIELD_CHANGED",
	"at byte 79001234567", "1234567890 bytes", "12 345 678 entries", "1 234 567.89 RUB", "89001234567.50", "334.99, 134.00", "+1500.00",
	"2026-01-31 10:00:00.123456 +0300", "2026/01/31 10:00:00", "31.01.2026", "1769853600000", "20260131100000", "p < 0.001",
	"v1.26.8", "Chrome/131.0.6778.204", "4607001771234", "4111111111111112", "order 41111111-1111-4111-8111-111111111111",
	"sha256: d26d2d0231b7c39f92cc738512ba54103519e4405d68b5bd703e9788ca8ecf31", "100% done",
	"Молоко 3,2% 930 мл", "Площадь 25 кв. м", "и т. д. 5 раз", "2 External Hard Drive", "line one\n\tline two\x1b[0m",
}

func TestTextKeeps(t *testing.T) {
	for _, s := range keptTexts {
		assert.Check(t, cmp.Equal(Text(s), s))
	}
}

func TestError(t *testing.T) {
	assert.NilError(t, Error(nil))
	err := Error(fmt.Errorf("pay: %w", &url.Error{Op: "Post", URL: "https://bank.example/v1/pay?sessionid=a.b", Err: context.Canceled}))
	assert.Error(t, err, `pay: Post "https://bank.example/v1/pay?sessionid=[redacted]": context canceled`)
	assert.ErrorIs(t, err, context.Canceled)
	_, ok := errors.AsType[*url.Error](err)
	assert.Check(t, ok)
	assert.Check(t, !strings.Contains(fmt.Sprintf("%+v %#v %q", err, err, err), "a.b"))
}

func TestWriter(t *testing.T) {
	var out bytes.Buffer
	slog.New(slog.NewJSONHandler(Writer(&out), nil)).Info("sent", "lat", 55.75, "body", `{"pin":1234,"token":"abc"}`, "n", 3)
	assert.Check(t, jsontext.Value(out.Bytes()).IsValid(), out.String())
	assert.Check(t, cmp.Contains(out.String(), `"lat":"[redacted]","body":"{\"pin\":\"[redacted]\",\"token\":\"[redacted]\"}","n":3}`))

	n, err := io.WriteString(Writer(&out), "pin=1")
	assert.NilError(t, err)
	assert.Equal(t, n, len("pin=1"))

	r, w := io.Pipe()
	assert.NilError(t, r.Close())
	_, err = io.WriteString(Writer(w), "x")
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestClean(t *testing.T) {
	for _, tc := range []struct {
		in    string
		limit int
		want  string
	}{
		{"молоко", 6, "молоко"}, {"молоко", 5, "моло…"}, {"ab", 1, "…"}, {"ab", 0, ""}, {"ab\u200b", 2, "ab"},
		{"a\r\n\tb\u2028c", 9, "a b c"}, {"a\xffb", 9, "a\ufffdb"}, {"\x1b[31m\x00\u009b", 9, "[31m"},
		{"a\u202e\u2066\u200d\ufeff\u00ad\U000e0041\ufe0f\u3164\u2800\ue000b", 9, "ab"}, {"é 🥛 №1", 9, "é 🥛 №1"},
	} {
		assert.Check(t, cmp.Equal(Clean(tc.in, tc.limit), tc.want))
	}
}

// Linear time shows as the same MB/s at both sizes.
func BenchmarkText(b *testing.B) {
	for _, unit := range []string{
		"get_cart: $.total: expected string, got 12.50 ", "a", "1 ", "1", "a@", "a=", "a://", "eyJ", "%25", `\`, "token:", "token:a", "token: a ",
		"phone: A ", "phone=1", `pin:"`, "pin:[", "pin:{a}", "cookie:a;", "ул. А ", "1 A St ", "GET /", "Basic ", `"a://b?`, "-----BEGIN ", "a://:",
		"pin=token ", "pin:digest ", "basic:", "GET a,", "pin:[]", "pin=[redacted]", "a://)",
	} {
		for _, size := range []int{16 << 10, 256 << 10} {
			s := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%.12q/%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(len(s)))
				for b.Loop() {
					Text(s)
				}
			})
		}
	}
}
