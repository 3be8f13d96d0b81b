package redact

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

// checkAll checks classify on each word of list, and on each of more.
func checkAll(t *testing.T, classify func(string) bool, want bool, list string, more ...string) {
	t.Helper()
	for _, s := range append(strings.Fields(list), more...) {
		assert.Check(t, classify(s) == want, "%q: want %t", s, want)
	}
}

const sampleJWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJtaXJhIn0.q8Zr1xKp0Vw3Tn5Ys7Bd9Fg2Hj4Lm6Ac"

// dataAnywhere is data both as a segment and as a key.
const dataAnywhere = sampleJWT + ` 0 7 42 -1 735711 3.14 2025-01-31 2025-01-31T10:00:00Z 20250131 10:30 report2024
	0b9e6f0c-1b2d-4e3f-8a4b-5c6d7e8f9a0b deadbeef a1b2c3 ffffff 01ARZ3NDEKTSV4RRFFQ69G5FAV dQw4w9WgXcQ
	xkqjzvwpfhgtmbcd QwXzRtKpLmNvBgHj cus_NffrFeUfNV2Hib tok_visa mira@example.com +79001234567 55.7558,37.6173
	192.0.2.10 2001:db8::1 35XY J200 251C17045 12A 123d channel_123 bob7357 ivan85 ivan.petrov85 user_10 milk-3-2-930ml
	123.json SKU-ABCDEF SKU-FACADE SKU-XYZ ABC-100 order-DECADE a=b a;b a/b a%20b v20180820 image_7357 user_123_name`

func TestIsDataSegment(t *testing.T) {
	checkAll(t, IsDataSegment, true, dataAnywhere+` A1 c1 V12 7XYZ 1.5 @mira ~mira молоко a,b user-1 photo_200 cola-2l
		Products(1) Products('a') how-to-brew-a-good-cup-of-tea`,
		"two words", "a\x00b", "\xff", strings.Repeat("orders", 12), strings.Repeat("orders.", 20))
	checkAll(t, IsDataSegment, false, `orders me findByStatus tea-and-coffee pay-by-linked-card github-stats.json $rpc
		.well-known google.internal.onegoogle.asyncdata.v1.AsyncDataService users.get users:batchGet - _next
		v2 V2 v10 v52.0 v1beta1 v1p1beta1 v2alpha v2.1 authV2 1.0 1.1 2.0 oauth2 step2 step-2 ipv6 mp3 html2pdf
		sha256 sha-256 base64 x509 i18n k8s s3 2fa 3ds p2p h264 iso8601 utf-8 top10 top-100 last30days last_30_days 24h
		graphql webhooks xmlrpc.php healthz openapi.json jwks.json wp-json cgi-bin sbp_me2me p2p-anybank issueTokenBySSO
		getHTMLByURL toBase64 facade feedback dostavka zhkh podpiska lichnyy-kabinet warenkorb koszyk`, "")
}

func TestIsDataKey(t *testing.T) {
	checkAll(t, IsDataKey, true, dataAnywhere+` 1.0 https://example.com/a /v1/orders filter[735711] mira@odata.example.com`,
		"Mira Okafor", "Иван Петров", "a\nb", "a\u200bb", "a\u3164b", "\xff", strings.Repeat("name_", 13))
	checkAll(t, IsDataKey, false, `address1 line2 line12 address_line_1 has_24h_delivery photo_200 photo_604 photo_1280
		photo_200_orig size_640x480 price_per_100g error_404 is_over_18 high52Week 24h_volume p95 x-amz-id-2
		x-amz-meta-filename-base64 __P__wuid __Secure-1PSID auth:pin :authority @type @odata.nextLink items@odata.count
		$ref #text valid? filter[status] ids[] items[0][name] _links siri_route__line_refs RusOSAGO maskedFIO cvv2 USD
		isMe2meSupported sec-ch-ua-wow64 cpswc utmhid Наименование ДатаСоздания Адрес1 größe 名前 a Z a1 _0 xq zxq`, "")
}

// However their digits fall, generated ids are data.
func TestGeneratedIDs(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []string{"0123456789abcdef", "abcdef", "0123456789", "abcdef2"} {
		hex := func(n int) string { return draw(r, alphabet, n) }
		for range 2000 {
			ids := []string{
				"SKU-" + strings.ToUpper(hex(6)), hex(24), "WORD-userid-" + hex(12), "WORD-email-" + hex(12) + "@mail.example",
				fmt.Sprintf("%s-%s-4%s-a%s-%s", hex(8), hex(4), hex(3), hex(3), hex(12)), fmt.Sprint(10000 + r.IntN(9989999)),
			}
			checkAll(t, IsDataSegment, true, "", ids...)
			checkAll(t, IsDataKey, true, "", ids...)
		}
	}
}

const (
	lowers = "abcdefghijklmnopqrstuvwxyz"
	uppers = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits = "0123456789"
)

func draw(r *rand.Rand, alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(b)
}

// The rates that docs/redaction.md gives; -v prints them.
func TestRandomTokens(t *testing.T) {
	const draws = 2000
	r := rand.New(rand.NewPCG(3, 4))
	for _, tc := range []struct {
		name, alphabet string
		least          [3]int // percent, at each length
	}{
		{"a-z", lowers, [3]int{45, 90, 98}},
		{"a-zA-Z", lowers + uppers, [3]int{83, 97, 99}},
		{"a-z0-9", lowers + digits, [3]int{87, 99, 99}},
		{"a-zA-Z0-9", lowers + uppers + digits, [3]int{90, 99, 99}},
	} {
		for i, length := range []int{8, 16, 24} {
			found := 0
			for range draws {
				if IsDataSegment(draw(r, tc.alphabet, length)) {
					found++
				}
			}
			t.Logf("%d of %s: %.1f%%", length, tc.name, 100*float64(found)/draws)
			assert.Check(t, 100*found >= tc.least[i]*draws, "%d of %s: %d in %d", length, tc.name, found, draws)
		}
	}
}

func TestClassifiersDoNotAllocate(t *testing.T) {
	for _, name := range []string{"has_24h_delivery", "getSearchHistoryBySession", "X-Api-Key", "735711", "toBase64", "ДатаСоздания"} {
		allocs := testing.AllocsPerRun(10, func() {
			IsDataSegment(name)
			IsDataKey(name)
			kindOf(name)
		})
		assert.Check(t, allocs == 0, "%s: %v allocations", name, allocs)
	}
}

func BenchmarkIsDataKey(b *testing.B) {
	for b.Loop() {
		IsDataKey("property_clarification")
	}
}

func TestOnlyALongRunMakesAnIDOfANamesStart(t *testing.T) {
	for _, classify := range []func(string) bool{IsDataKey, IsDataSegment} {
		checkAll(t, classify, true, `735711_name 0b9e6f0c.title deadbeef-cafe SKU-`)
		checkAll(t, classify, false, `ed25519 ed25519_key decade defaced_by feedback acceded`)
	}
}
