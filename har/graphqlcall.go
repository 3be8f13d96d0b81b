package har

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// A call is the GraphQL parameters found in one place: a URL, a form or a JSON
// object.
type call struct {
	seen      param
	query     string
	name      string // operationName
	reference string // the hash or id of a persisted query
	persisted bool   // its extensions name a persisted query
	ambiguous bool   // servers would differ on what it says
}

// A param is a set of GraphQL parameters.
type param uint8

const (
	queryParam param = 1 << iota
	nameParam
	variablesParam
	extensionsParam
	documentIDParam
	idParam
)

var params = [...]struct {
	name  string
	param param
}{
	{"query", queryParam}, {"operationName", nameParam}, {"variables", variablesParam}, {"extensions", extensionsParam},
	{"documentId", documentIDParam}, {"doc_id", documentIDParam}, {"queryId", documentIDParam}, {"id", idParam},
}

// paramNamed ignores letter case, as some servers do.
func paramNamed(name string) param {
	for _, p := range params {
		if strings.EqualFold(name, p.name) {
			return p.param
		}
	}
	return 0
}

func (c *call) has(p param) bool { return c.seen&p != 0 }

// set records a parameter. Of two queries it keeps one that may be GraphQL, so
// that a decoy cannot hide it.
func (c *call) set(p param, value string) {
	c.ambiguous = c.ambiguous || c.has(p&^variablesParam)
	c.seen |= p
	switch p {
	case queryParam:
		if c.query == "" || startsDocument(value) {
			c.query = value
		}
	case nameParam:
		c.name = value
	case extensionsParam:
		c.persisted = c.persisted || strings.Contains(value, `"persistedQuery"`)
		if hash := persistedHash.FindStringSubmatch(value); hash != nil {
			c.reference = hash[1]
		}
	case documentIDParam:
		c.reference = value
	case idParam:
		c.reference = cmp.Or(c.reference, value)
	}
}

var persistedHash = lazyregexp.New(`"sha256Hash"\s*:\s*"([^"]+)"`)

func (c *call) setFields(fields []Field) {
	for _, f := range fields {
		c.set(paramNamed(f.Name), f.Value)
	}
}

func urlCall(rawQuery string) (c call) {
	for pair := range strings.SplitSeq(rawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if p := paramNamed(unescape(name)); p != 0 {
			c.set(p, unescape(value))
		}
	}
	return c
}

// maxBatch bounds the calls that are read from one request.
const maxBatch = 1000

// bodyCalls returns the calls that a body may hold, and whether they are a batch.
func bodyCalls(body Body) (calls []call, batch bool) {
	var c call
	switch {
	case body.Kind == JSON:
		return jsonCalls(body.Data)
	case body.Kind == Form, body.Kind == Multipart:
		c.setFields(body.Fields)
		for _, f := range body.Fields {
			// A request with uploads has its JSON in this field.
			if f.Name == "operations" && body.Kind == Multipart {
				more, many := jsonCalls([]byte(f.Value))
				calls, batch = append(calls, more...), batch || many || len(calls) > 0
			}
			if len(calls) > maxBatch {
				break
			}
		}
	case body.MediaType == graphQLType && body.Kind == Text:
		c.set(queryParam, string(body.Data))
	}
	if c.seen != 0 {
		calls = append(calls, c)
	}
	return calls, batch || len(calls) > 1
}

func jsonCalls(data []byte) (calls []call, batch bool) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), duplicateNames, invalidUTF8)
	if dec.PeekKind() != '[' {
		c, _ := readCall(dec)
		return []call{c}, false
	}
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' && len(calls) <= maxBatch {
		var c call
		c, err = readCall(dec)
		calls = append(calls, c)
	}
	return calls, true
}

func readCall(dec *jsontext.Decoder) (c call, err error) {
	defer func() { c.ambiguous = c.ambiguous || err != nil }()
	if dec.PeekKind() != '{' {
		return c, dec.SkipValue()
	}
	if _, err := dec.ReadToken(); err != nil {
		return c, err
	}
	for {
		name, err := dec.ReadToken()
		if err != nil || name.Kind() == '}' {
			return c, err
		}
		p := paramNamed(name.String())
		value, err := dec.ReadValue()
		if err != nil {
			return c, err
		}
		switch kind := value.Kind(); {
		case p == 0:
		case kind == '"':
			text, _ := jsontext.AppendUnquote(nil, value) // it repairs what it reports
			c.set(p, string(text))
		case p == extensionsParam:
			c.set(p, string(value))
		case kind == 'n' && p&(documentIDParam|idParam) != 0:
		default:
			c.set(p, "")
			c.ambiguous = c.ambiguous || kind != 'n' && p&(queryParam|nameParam) != 0
		}
	}
}
