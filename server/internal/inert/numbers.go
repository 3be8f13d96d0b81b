package inert

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// largestExact is the largest integer that a JavaScript client does not round.
const largestExact = "9007199254740991"

// IsBigInteger reports whether v is a whole number that a JavaScript client would round.
func IsBigInteger(v jsontext.Value) bool {
	if v.Kind() != '0' || bytes.ContainsAny(v, ".eE") {
		return false
	}
	digits := bytes.TrimPrefix(v, []byte("-"))
	return len(digits) > len(largestExact) || len(digits) == len(largestExact) && string(digits) > largestExact
}

// QuoteBigIntegers returns valid JSON v with each big integer as a string.
func QuoteBigIntegers(v jsontext.Value) jsontext.Value {
	dec := jsontext.NewDecoder(bytes.NewReader(v), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var out jsontext.Value
	done := 0
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return slices.Concat(out, v[done:])
		}
		if token.Kind() != '0' {
			continue
		}
		if number := token.String(); IsBigInteger(jsontext.Value(number)) {
			end := int(dec.InputOffset())
			out = append(out, v[done:end-len(number)]...)
			out, done = append(out, `"`+number+`"`...), end
		}
	}
}
