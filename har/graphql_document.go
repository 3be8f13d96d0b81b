package har

import (
	"crypto/sha256"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// A document is what a GraphQL text says of the operation that a request names.
// It holds none of the text's values.
type document struct {
	parses      bool // and has an operation
	bracedWords bool // see isBracedWords
	sure        bool // see chooseOperation
	isQuery     bool // the operation is a query
	unnamed     bool // name is only the operation's first field
	name        string
	selection   string
	text        string // see withoutValues
}

// A client sends the same few documents again and again, and the guard and the
// recorder each ask about a request several times. So the latest are remembered,
// under digests, since a text may hold personal values.
var documents struct {
	sync.Mutex
	known map[documentKey]document
	size  int
}

type documentKey struct{ text, operation [sha256.Size]byte }

// maxDocuments is roughly the bytes that the remembered documents may take.
const maxDocuments = 512 << 10

// documentOf reads a text for the operation with a name, which may be "".
func documentOf(text, operation string) document {
	key := documentKey{text: sha256.Sum256([]byte(text)), operation: sha256.Sum256([]byte(operation))}
	documents.Lock()
	doc, ok := documents.known[key]
	documents.Unlock()
	if !ok {
		doc = parseDocument(text, operation)
		rememberDocument(key, doc)
	}
	return doc
}

func rememberDocument(key documentKey, doc document) {
	const overhead = 256
	size := overhead + len(doc.name) + len(doc.text)
	if size > maxDocuments {
		return
	}
	documents.Lock()
	defer documents.Unlock()
	if documents.known == nil || documents.size+size > maxDocuments {
		documents.known, documents.size = map[documentKey]document{}, 0
	}
	documents.known[key] = doc
	documents.size += size
}

func parseDocument(text, operation string) document {
	parsed, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, maxTokens)
	if err != nil || len(parsed.Operations) == 0 {
		return document{}
	}
	chosen, sure := chooseOperation(parsed, operation)
	doc := document{
		parses: true, bracedWords: isBracedWords(text, parsed), sure: sure,
		isQuery:   chosen.Operation == ast.Query,
		selection: selectionDigest(parsed, chosen),
		text:      strings.Clone(withoutValues(text)),
	}
	if len(parsed.Operations) == 1 {
		doc.name = chosen.Name
	}
	if doc.name == "" {
		doc.name, doc.unnamed = firstField(parsed, chosen.SelectionSet), true
	}
	doc.name = strings.Clone(doc.name) // which would keep the whole text
	return doc
}
