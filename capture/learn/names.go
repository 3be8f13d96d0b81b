package learn

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// synonyms maps a word to the one that stands for all that APIs use alike.
var synonyms = func() map[string]string {
	first := map[string]string{}
	for group := range strings.SplitSeq(`id uuid uid guid, quantity qty count, query q search term, minimum min,
		maximum max, version revision rev ver, interval slot window timeslot, cart basket bag, clear empty purge,
		cancel abort cancellation, start from begin, end to until till finish, url link href, name title label text,
		available free enabled, comment note, flat apartment apt kv kvartira,
		entrance porch podezd, floor storey level etazh, select choose pick, pay payment charge,
		total sum amount, product item good sku plu, delete remove, update edit, reason cause, status state,
		type kind, price cost, unit uom, latitude lat, longitude lon lng, shortfall missing remaining shortage deficit`, ",") {
		words := strings.Fields(group)
		for _, word := range words {
			first[word] = words[0]
		}
	}
	return first
}()

// meaning returns the words of some names, with plurals and synonyms folded.
func meaning(names ...string) []string {
	var words []string
	for _, name := range names {
		for _, word := range redact.Words(name) {
			if synonyms[word] == "" {
				word = fixtures.Singular(word)
			}
			if same := synonyms[word]; same != "" {
				word = same
			}
			words = append(words, word)
		}
	}
	return words
}

// pathMeaning returns the meaning of all the names on a path.
func pathMeaning(p fixtures.Path) []string {
	var words []string
	for _, step := range p {
		words = append(words, meaning(step.Name)...)
	}
	return words
}

// covered returns the share of words, from 0 to 1, that are among others.
func covered(words, others []string) float64 {
	n := 0
	for _, word := range words {
		if slices.Contains(others, word) {
			n++
		}
	}
	return float64(n) / float64(max(1, len(words)))
}

// alike rates from 0 to 1 how well a place's name, helped by the names above
// it, says what another name says.
func alike(name string, place fixtures.Path) float64 {
	want, own := meaning(name), meaning(place.Name())
	switch {
	case len(own) == 0, slices.Contains(own, "id"):
	case last(want) == "id" && slices.Equal(own, want[:len(want)-1]):
		return 0.8 // slot, for slot_id
	case redact.IsIDName(place.Name()):
		own[len(own)-1] = "id" // reason_code, for reason_id
	}
	near, whole := covered(want, own), covered(want, append(pathMeaning(place), own...))
	if near == 0 {
		return whole / 4
	}
	if slices.Equal(own, []string{"id"}) && whole < 1 {
		near /= 2 // it could be the id of anything
	}
	return max(near, whole*0.9) * (0.7 + 0.3*covered(own, want))
}

// spelledAlike reports whether two names differ only in case and punctuation.
func spelledAlike(a, b string) bool {
	return strings.Join(redact.Words(a), "") == strings.Join(redact.Words(b), "")
}

var (
	amountWords    = meaning("total price fee tip balance minimum shortfall discount rub kopeck cent")
	measureWords   = meaning("quantity weight step stock rating latitude longitude version")
	recipientWords = meaning("recipient payee beneficiary receiver destination account iban phone bic inn")
)

// isAmount reports whether a value of this name and type may be money.
func isAmount(name string, t *contracts.Type) bool {
	words := meaning(name)
	switch t.Kind {
	case contracts.TypeDecimal:
		return covered(words, measureWords) == 0
	case contracts.TypeInt, contracts.TypeNumber, contracts.TypeString:
		return covered(words, amountWords) > 0 && covered(words, measureWords) == 0
	}
	return false
}

// isWeighty reports whether a value is an amount or a recipient, which nobody
// but the person may settle.
func isWeighty(name string, t *contracts.Type) bool {
	words := meaning(name)
	return isAmount(name, t) || t.IsScalar() && t.Kind != contracts.TypeBool &&
		(covered(words, recipientWords) > 0 || len(words) > 1 && redact.Words(name)[0] == "to")
}

// Alike rates from 0 to 1 how well a place's name says what another name says. It
// knows the words that APIs use alike, such as slot and interval.
func Alike(name string, place fixtures.Path) float64 { return alike(name, place) }

func last(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}
