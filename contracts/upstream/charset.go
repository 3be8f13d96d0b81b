package upstream

import (
	"mime"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// inCharset returns text in the charset that the variant's Content-Type names, if it names one.
func (b builder) inCharset(text string) (string, error) {
	for name, v := range fixtures.Members(b.variant.Headers) {
		if !strings.EqualFold(name, "content-type") {
			continue
		}
		_, params, _ := mime.ParseMediaType(fixtures.Text(v)) // one that does not parse names no charset
		charset, _ := htmlindex.Get(params["charset"])
		if charset == nil {
			break
		}
		encoded, err := charset.NewEncoder().String(text)
		if err != nil {
			return "", &contracts.ArgError{Problem: "hold a character that the service's charset, " + params["charset"] + ", does not have"}
		}
		return encoded, nil
	}
	return text, nil
}

// form encodes the fields of a form's body.
func (b builder) form(fields []har.Field) ([]byte, error) {
	for i := range fields {
		for _, text := range []*string{&fields[i].Name, &fields[i].Value} {
			encoded, err := b.inCharset(*text)
			if err != nil {
				return nil, err
			}
			*text = encoded
		}
	}
	return []byte(encodeFields(fields)), nil
}
