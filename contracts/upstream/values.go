package upstream

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/fixtures"
)

// An ID identifies something. It is read from a JSON string or number, digit for
// digit, and written as a string.
type ID string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (id *ID) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	text, err := readScalar(dec)
	if err == nil && text == "" {
		err = errors.New("an id is empty")
	}
	*id = ID(text)
	return err
}

func readScalar(dec *jsontext.Decoder) (string, error) {
	v, err := dec.ReadValue()
	if err == nil && v.Kind() != '"' && v.Kind() != '0' {
		err = errors.New("not a string or a number")
	}
	return fixtures.Text(v), err
}

// A Decimal is an exact number that keeps its digits: 10.50 stays 10.50. It is
// read from a JSON string or number and written as a string. The zero value is
// no number at all, rather than 0, and is written as null.
type Decimal struct{ text string }

// The bounds keep a hostile exponent from costing memory.
var decimalPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^-?\d{1,400}(\.\d{1,400})?([eE][+-]?\d{1,3})?$`)
})

// ParseDecimal reads a number such as 89.99 or 1e3.
func ParseDecimal(text string) (Decimal, error) {
	if isPlainDecimal(text) {
		return Decimal{text}, nil
	}
	if !decimalPattern().MatchString(text) {
		return Decimal{}, errors.New("not a decimal number such as 89.99")
	}
	d, err := decimal.NewFromString(text)
	return NewDecimal(d), err
}

// isPlainDecimal recognises most of the numbers that are already written as a
// Decimal keeps them: short, with no exponent or leading zero, and no sign on zero.
func isPlainDecimal(text string) bool {
	text, negative := strings.CutPrefix(text, "-")
	if negative && strings.Trim(text, "0.") == "" {
		return false
	}
	whole, fraction, dotted := strings.Cut(text, ".")
	return len(text) <= 40 && isDigits(whole) && (whole[0] != '0' || whole == "0") && (!dotted || isDigits(fraction))
}

func isDigits(text string) bool {
	for _, c := range []byte(text) {
		if c < '0' || c > '9' {
			return false
		}
	}
	return text != ""
}

// NewDecimal returns d with as many decimal places as it was made with.
func NewDecimal(d decimal.Decimal) Decimal { return Decimal{d.StringFixed(max(0, -d.Exponent()))} }

// Number returns d for arithmetic. It is 0 for the zero Decimal.
func (d Decimal) Number() decimal.Decimal {
	n, _ := decimal.NewFromString(d.text) // only the zero Decimal fails
	return n
}

func (d Decimal) String() string { return d.text }

// IsAbsent reports whether d has no number. It is false for the number 0.
func (d Decimal) IsAbsent() bool { return d.text == "" }

// IsZero is [Decimal.IsAbsent] under the name that omitzero looks for. To test
// for the number 0, use d.Number().IsZero().
func (d Decimal) IsZero() bool { return d.IsAbsent() }

// MarshalJSON implements json.Marshaler.
func (d Decimal) MarshalJSON() ([]byte, error) {
	if d.IsAbsent() {
		return []byte("null"), nil
	}
	return []byte(`"` + d.text + `"`), nil
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (d *Decimal) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	text, err := readScalar(dec)
	if err == nil {
		*d, err = ParseDecimal(text)
	}
	return err
}

// An Optional is a value that is present, absent or unbound, and never silently
// zero. As an argument, the zero Optional is left out of the request.
type Optional[T any] struct {
	value T
	state presence
}

type presence uint8

const (
	absent  presence = iota
	null             // absent, and written as null
	unbound          // nobody has taught the contract where it is
	present
)

// Some returns a present value.
func Some[T any](value T) Optional[T] { return Optional[T]{value, present} }

// Null returns an absent value that, as an argument, is sent as null.
func Null[T any]() Optional[T] { return Optional[T]{state: null} }

// Get returns the value, and whether it is present.
func (o Optional[T]) Get() (T, bool) { return o.value, o.state == present }

// Or returns the value if it is present, and otherwise fallback.
func (o Optional[T]) Or(fallback T) T {
	if o.state != present {
		return fallback
	}
	return o.value
}

// Unbound reports whether the contract does not know where the value is. That
// is not the same as the service, or the person, saying that there is none.
func (o Optional[T]) Unbound() bool { return o.state == unbound }

// IsZero reports whether omitzero leaves the value out.
func (o Optional[T]) IsZero() bool { return o.state == absent || o.state == unbound }

// MarshalJSON implements json.Marshaler.
func (o Optional[T]) MarshalJSON() ([]byte, error) {
	if o.state != present {
		return []byte("null"), nil
	}
	return json.Marshal(o.value, json.Deterministic(true))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (o *Optional[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*o = Optional[T]{}
	if dec.PeekKind() == 'n' {
		return dec.SkipValue()
	}
	o.state = present
	return json.UnmarshalDecode(dec, &o.value)
}

// optional lets the decoder fill in an Optional of any type.
type optional interface {
	set(presence) (value any)
}

func (o *Optional[T]) set(state presence) any {
	*o = Optional[T]{state: state}
	return &o.value
}

// Raw is JSON passed through as it is.
type Raw = jsontext.Value

// A Response is the result of an operation whose answer holds no JSON: bytes,
// nothing, or a redirect, which is never followed.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}
