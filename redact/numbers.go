package redact

import (
	"strconv"
	"strings"
)

// technical lists terms whose digits belong to the word.
var technical = setOf(`
	sha1 sha224 sha256 sha384 sha512 md5 crc16 crc32 crc32c crc64 blake2b keccak256 argon2id pbkdf2
	aes128 aes192 aes256 rsa2048 rsa4096 hs256 hs384 hs512 rs256 rs384 rs512 es256 es384 es512 ps256 s256
	ed25519 x25519 curve25519 p256 p384 p521 secp256k1 secp256r1 x509 pkcs11 pkcs12 p12 tls12 tls13 u2f
	base16 base32 base36 base58 base62 base64 base85 base64url b64 utf16 utf32 cp1251 win1251 koi8r
	int16 int32 int64 int128 uint16 uint32 uint64 uint256 float16 float32 float64 i32 i64 u32 u64 f32 f64
	x32 x64 x86 i386 amd64 arm64 aarch64 win32 win64 wow64 ia32 es2015 es2020
	i18n l10n a11y o11y k8s k3s s3 ec2 r2 d3 route53 o365 office365 m365 log4j neo4j w3c p3p
	2fa 3ds 3ds2 3dsecure 2d 3d 1c 2gis 5ka x5 x5id e164 e2e e2ee p2p b2b b2c b2g c2b c2c c2a a2c a2a m2m s2s me2me
	h2 h2c h3 h263 h264 h265 x264 x265 m3u m3u8 m4a m4s m4v 3gp 7z 240p 360p 480p 720p 1080p 1440p 2160p
	1xx 2xx 3xx 4xx 5xx p50 p75 p90 p95 p99 p999 pm10 pm25 ean13 gtin13 gtin14 isbn10 isbn13 code39 code128 pdf417
	erc20 erc721 erc1155 trc20 bep20 covid19 401k 24x7 ipv4 ipv6 oauth2 x5c x5t x5u graphql xmlrpc jsonrpc`)

var (
	// A standard is named by its number: iso8601.
	standards = setOf("iso rfc ieee gost ecma fips")
	// A stage follows a version: v1beta1.
	stages = setOf("alpha beta rc p preview")
	// A rank counts up to three digits: top10, last30days.
	ranks = setOf("top last past next first per every over under within")
	// A numbered word has few siblings, all of them structure: step-2.
	numbered = setOf("step stage phase level tier version ver api oauth http tls ssl gen")
	// A slot is a numbered word in keys only: line12.
	slots = setOf(`line address field custom param parameter arg attr attribute prop var evar col column option opt
		dimension metric cd cm p percentile day week month hour age ios android value text label reserved unknown`)
	// A size is followed by pixels: photo_604.
	sizes = setOf("photo image img icon thumb thumbnail avatar logo picture pic cover preview size width height w h src url mp4")
	// A status is followed by an HTTP status code: error_404.
	statuses = setOf("http status error code response redirect")

	// An entity is followed by its id: user_10.
	entities = setOf(`id uid user order item product good sku plu store shop cart basket account card client customer
		channel chat room group team org project post message msg comment review article category cat node doc document
		file ticket invoice payment transaction task job event slot offer seat device app address parent owner member
		merchant provider request trace tracking object entity record row city region brand hotel trip booking`)

	timeUnits  = setOf("ms s sec secs second seconds m min mins minute minutes h hr hrs hour hours d day days w week weeks mo month months y yr year years x px dp dpi bit")
	otherUnits = setOf("g gr kg ml l km k kb mb gb p pct percent st nd rd th plus")
)

// hasDataNumber reports whether a number among pieces is a value, rather than
// part of a name.
func hasDataNumber(pieces []piece, where nameKind) bool {
	for i, p := range pieces {
		if !p.number || isTechnicalNumber(pieces, i) || isQuantity(pieces, i, where) {
			continue
		}
		prev, next := pieceAt(pieces, i-1), pieceAt(pieces, i+1)
		switch {
		case len(p.text) == 1 && (p.after == glued || next.after == glued):
		case len(p.text) <= 3 && ranks.has(prev.text):
		case len(p.text) == 1 && numbered.has(prev.text):
		case where == inKey && isFieldNumber(pieces, i):
		default:
			return true
		}
	}
	return false
}

func pieceAt(pieces []piece, i int) piece {
	if i < 0 || i >= len(pieces) {
		return piece{}
	}
	return pieces[i]
}

// isTechnicalNumber reports whether the number pieces[i] is part of a version,
// a standard's name or a technical term.
func isTechnicalNumber(pieces []piece, i int) bool {
	p, prev, next := pieces[i], pieceAt(pieces, i-1), pieceAt(pieces, i+1)
	if len(p.text) > 5 {
		return false
	}
	if standards.has(prev.text) || isVersionNumber(pieces, i) {
		return true
	}
	// Inside a part, a short term such as "s3" would excuse any token.
	term := func(a, b, c string) bool { return len(a)+len(b)+len(c) >= 3 && technical.has(a+b+c) }
	if next.after != glued {
		next.text = ""
	}
	if prev.text != "" && !prev.number && (p.after == glued || len(prev.text) > 2) {
		if term(prev.text, p.text, "") || term(prev.text, p.text, next.text) {
			return true
		}
	}
	return term("", p.text, next.text) || strings.EqualFold(prev.text, "utf") && p.text == "8"
}

// isVersionNumber reports whether pieces[i] is a number of v2, v2.1 or v1beta1.
func isVersionNumber(pieces []piece, i int) bool {
	for range 3 {
		p, prev := pieceAt(pieces, i), pieceAt(pieces, i-1)
		switch {
		case !p.number || len(p.text) > 2:
			return false
		case p.after == glued && (prev.text == "v" || prev.text == "V"):
			// "V12" alone is as likely a seat or a store as a version.
			return prev.text == "v" || len(p.text) == 1 || i > 1
		case p.after == glued && stages.has(prev.text):
			i -= 2
		case p.after == '.' || p.after == '_':
			i--
		default:
			return false
		}
	}
	return false
}

// isQuantity reports whether pieces[i] is a small number with its unit: 24h.
func isQuantity(pieces []piece, i int, where nameKind) bool {
	p, unit := pieces[i], pieceAt(pieces, i+1)
	if !p.number || len(p.text) > 3 || p.text[0] == '0' || pieceAt(pieces, i-1).number {
		return false
	}
	if len(unit.text) <= 2 {
		// "12D" and "123d" are ids, and so is the start of "12d4".
		alone := len(pieces) == 2
		if alone && (len(p.text) > 2 && len(unit.text) == 1 || !all(unit.text, isLower)) {
			return false
		}
		if after := pieceAt(pieces, i+2); after.number && after.after == glued {
			return false
		}
	}
	return timeUnits.has(unit.text) || where == inKey && len(pieces) > 2 && otherUnits.has(unit.text)
}

// isFieldNumber reports whether pieces[i] is a number that a field name may
// carry, though a route word may not.
func isFieldNumber(pieces []piece, i int) bool {
	p, prev, next := pieces[i], pieceAt(pieces, i-1), pieceAt(pieces, i+1)
	digits := len(p.text)
	if digits > 4 || i == 0 {
		return false
	}
	if p.after == '[' {
		return digits <= 2 // an index
	}
	if prev.number {
		return false
	}
	n, _ := strconv.Atoi(p.text)
	switch {
	case digits == 1:
		return !isCapitalsCode(prev, p)
	case i >= 2 && isDimension(pieces[i-1:min(i+3, len(pieces))]), i >= 3 && isDimension(pieces[i-2:i+1]):
		return true
	case sizes.has(prev.text) && !isCapitalsCode(prev, p):
		return digits <= 3 || n%8 == 0 || n%50 == 0 || next.text == "x"
	case digits == 4 || isCapitalsCode(prev, p) || entities.has(prev.text) && !slots.has(prev.text):
		return false
	case digits == 3 && statuses.has(prev.text):
		return n >= 100 && n < 600
	case digits == 2 && (slots.has(prev.text) || numbered.has(prev.text) || len(next.text) > 2 && !next.number && next.after != '.'):
		return true
	}
	return len(prev.text) > 1 && isCustomary(n)
}

// isCapitalsCode reports whether a word and a number are written like ABC-100.
func isCapitalsCode(word, number piece) bool {
	return number.after == '-' && all(word.text, isUpper)
}

// isCustomary reports whether n is a number that people choose for a period,
// an age limit or a size.
func isCustomary(n int) bool {
	switch n {
	case 10, 12, 14, 15, 16, 18, 20, 21, 24, 30, 32, 48, 50, 60, 64, 100, 128, 180, 200, 256, 360, 365, 500, 512:
		return true
	}
	return false
}
