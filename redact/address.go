package redact

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// The parts of a Russian address.
const (
	ruShort  = `(?i:ул|просп|пр|пер|наб|пл|бул|мкрн?|ш)\.|(?i:ул|пр-к?т|б-р|пр-д|мкр)`
	ruLong   = `(?i:улиц[аеуы]|проспекте?|переул(?:ок|ке)|шоссе|бульваре?|набережн(?:ая|ой)|площад[ьи]|проезде?|микрорайоне?|тупик|аллея)`
	ruWord   = `\p{Lu}[\pL\d.-]*`
	ruName   = `(?:\d{1,4}(?:-\pL{1,3})? (?:лет )?)?` + ruWord + `(?: ` + ruWord + `){0,3}`
	ruNumber = `\d{1,4}(?:/\d{1,4}|[кс]\d{1,2}|[а-еА-Еa-fA-F])?`
	ruPart   = `(?i:дом|д|корпус|корп|к|строение|стр|с|квартира|кв|офис|оф|подъезд|под|этаж|эт|домофон)\.? ?№? ?` + ruNumber
	ruHouse  = `(?:,? ?` + ruPart + `|(?:, ?| )` + ruNumber + `)`
	ruRest   = `(?:,? ?` + ruPart + `)*`

	ruAddress = `(?:` + ruShort + `|` + ruLong + `) ?` + ruName + ruHouse + ruRest + // улица Ленина, 5
		`|(?:\d{1,2}-\pL{1,2} )?(?:` + ruWord + ` ){1,2}(?:` + ruShort + `|` + ruLong + `)` + ruHouse + ruRest + // Невский пр-т, 5
		`|(?i:ул\. ?|улица |проспект |переулок )\pL[\pL-]+(?: \pL[\pL-]+)?` + ruHouse + ruRest + // ул. ленина 5
		`|(?:(?i:ул|просп|пер|наб)\. ?|(?i:улиц[аеуы]|проспект|пр-к?т|переулок|бульвар) )` + ruName + // ул. Ленина
		`|(?:(?i:квартира|подъезд|домофон) |кв\. ?)№? ?` + ruNumber + ruRest + // кв. 12
		`|(?:д\.|дом) ?` + ruNumber + `(?:,? ?` + ruPart + `)+` // д. 5, корп. 2
)

// The parts of an English one.
const (
	enName   = `\d{1,5}[A-Za-z]? (?:[NSEW]{1,2}\.? )?(?:(?:[A-Z][a-z'.-]+|\d{1,3}(?:st|nd|rd|th)) ){1,3}`
	enStreet = `(?:(?i:street|avenue|boulevard|road)|Lane|Terrace|Parkway|Highway|St|Ave|Rd|Blvd|Ln|Pkwy|Hwy)\b`
	// These also end the names of products, so they need a town or a flat after them.
	enVague = `(?:Drive|Dr|Way|Court|Ct|Place|Pl|Square|Sq|Loop|Circle)\b\.?`
	enUnit  = `\.?,? (?:(?i:apt|apartment|suite|ste|unit|flat|floor)\.? #?|#)\d\w*`
	enTown  = `(?:, [A-Z][a-z]+(?: [A-Z][a-z]+)?,? [A-Z]{2} \d{5}(?:-\d{4})?)`

	enAddress = enName + `(?:` + enStreet + `(?: [NS][EW]\b)?(?:` + enUnit + `)*` + enTown + `?` +
		`|` + enVague + `(?:(?:` + enUnit + `)+` + enTown + `?|` + enTown + `|, [A-Z][a-z]+))` +
		`|(?i:p\.? ?o\.? box) \d+`
)

var (
	// address takes milliseconds to compile, which most runs never need.
	address = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(strings.ReplaceAll(`(?:^|[^\pL\d])(`+ruAddress+`|`+enAddress+`)`, " ", `[ \x{A0}]`))
	})

	// streetWords spare most text the pattern: every address has one of them.
	streetWords = setOf(`ул просп пр пер наб пл бул мкр мкрн ш б улица улице улицу улицы проспект проспекте переулок переулке
		шоссе бульвар бульваре набережная набережной площадь площади проезд проезде микрорайон микрорайоне тупик аллея
		квартира подъезд домофон кв д дом street avenue boulevard road lane terrace parkway highway st ave rd blvd ln pkwy hwy
		drive dr way court ct place pl square sq loop circle box`)
)

// addressReach is how far, in bytes, an address may extend from its street word.
const addressReach = 200

// maskAddresses masks street addresses: the street, the house and the flat.
func maskAddresses(s string) string {
	e := editor{s: s}
	search := func(from, to int) {
		for _, m := range address().FindAllStringSubmatchIndex(s[from:to], -1) {
			e.replace(from+m[2], from+m[2]+len(strings.TrimRight(s[from+m[2]:from+m[3]], ".")), mask)
		}
	}
	from, to := 0, 0
	for start, end := range runs(s, unicode.IsLetter) {
		if end-start > maxTerm || !streetWords[strings.ToLower(s[start:end])] {
			continue
		}
		if start-addressReach > to {
			search(from, to)
			from = start - addressReach
		}
		to = min(end+addressReach, len(s))
	}
	search(from, to)
	return e.String()
}
