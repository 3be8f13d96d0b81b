package har

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/lexer"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// GraphQL describes the operation that a GraphQL request runs.
type GraphQL struct {
	// Name is the request's operationName, or else the name of the document's
	// only operation, or else its first top-level field. The names of a batch are
	// joined by "+". It is "" if the request names nothing, as a persisted query may.
	Name string
	// Mutation is true unless the request is known to run only queries.
	Mutation bool
	// Document is the query text without comments. It is "" if that holds a string
	// or a number, which may be personal, and for a batch or an ambiguous request.
	Document string
}

// A GraphQLOperation is [GraphQL] with what tells one document from another.
type GraphQLOperation struct {
	GraphQL
	// Unnamed is set if Name is only the operation's first field.
	Unnamed bool
	// HasDocument is set unless the request only refers to a persisted query.
	HasDocument bool
	// Selection is a digest of the names of the fields that the document selects.
	// It is "" for a batch, and if there is no document that parses.
	Selection string
	// Reference is a digest of the hash or id that is sent in place of a document, or "".
	Reference string
}

// maxTokens bounds the parsing of one document, and so its depth.
const maxTokens = 50_000

// GraphQL reports whether the request is GraphQL, and what it runs. It reads a
// JSON body or batch, a URL's query, a form, an upload, application/graphql and
// persisted queries. A parameter named "query" that holds no GraphQL does not count.
func (e *Exchange) GraphQL() (GraphQL, bool) {
	op, ok := e.GraphQLOperation()
	return op.GraphQL, ok
}

// GraphQLOperation is [Exchange.GraphQL] with more of the operation.
func (e *Exchange) GraphQLOperation() (GraphQLOperation, bool) {
	body := e.Request.Body
	if e.URL == nil || e.URL.RawQuery == "" && body.Kind == Empty {
		return GraphQLOperation{}, false
	}
	inURL := urlCall(e.URL.RawQuery)
	calls, batch := bodyCalls(body)
	path := strings.ToLower(e.URL.Path)
	endpoint := strings.Contains(path, "graphql") || strings.HasSuffix(strings.TrimSuffix(path, "/"), "/gql") ||
		body.MediaType == graphQLType
	// GraphQL over HTTP forbids a mutation by GET.
	get := e.Method == http.MethodGet || e.Method == http.MethodHead

	var op GraphQLOperation
	var found, doubt bool
	if batch {
		op, found = resolveBatch(calls, endpoint)
		doubt = inURL.has(queryParam|documentIDParam) || inURL.persisted
	} else if len(calls) == 1 {
		op, found = calls[0].with(inURL).resolve(endpoint, false)
		doubt = !calls[0].has(queryParam)
	}
	if !found {
		op, found = inURL.resolve(endpoint, get)
		doubt = body.Kind != Empty
	}
	if !found {
		return GraphQLOperation{}, false
	}
	// A server that believes the type reads this JSON as a form.
	doubt = doubt || body.Kind == JSON && body.MediaType == formType && urlCall(string(body.Data)).seen != 0
	if doubt || !get && e.Method != http.MethodPost {
		op.Mutation, op.Document = true, ""
	}
	return op, true
}

// with adds what the URL says to the call in a body.
func (c call) with(u call) call {
	differ := func(p param, inBody, inURL string) bool { return c.has(p) && u.has(p) && inBody != inURL }
	c.ambiguous = c.ambiguous || u.ambiguous && u.has(queryParam|nameParam) || u.has(documentIDParam) ||
		differ(queryParam, c.query, u.query) || differ(nameParam, c.name, u.name)
	c.seen |= u.seen &^ idParam
	c.persisted = c.persisted || u.persisted
	c.name = cmp.Or(c.name, u.name)
	c.reference = cmp.Or(c.reference, u.reference)
	if !startsDocument(c.query) {
		c.query = cmp.Or(u.query, c.query)
	}
	return c
}

func resolveBatch(calls []call, endpoint bool) (batch GraphQLOperation, found bool) {
	var names []string
	batch.Mutation = len(calls) > maxBatch
	for _, c := range calls {
		op, ok := c.resolve(endpoint, false)
		found = found || ok
		batch.Mutation = batch.Mutation || op.Mutation || !ok
		batch.HasDocument = batch.HasDocument || op.HasDocument
		if op.Name != "" {
			names = append(names, op.Name)
		}
	}
	batch.Name = strings.Join(names, "+")
	return batch, found
}

var (
	graphQLName   = lazyregexp.New(`^[_A-Za-z]\w*$`)
	comment       = lazyregexp.New(`#[^\r\n]*`)
	documentStart = lazyregexp.New(`^(?:[\s,\x{feff}]|#[^\r\n]*[\r\n])*(?:\{|(?:query|mutation|subscription|fragment)\b)`)
	mutationStart = lazyregexp.New(`^\s*mutation\s*\w*\s*[({]`)
)

func startsDocument(query string) bool { return query != "" && documentStart.MatchString(query) }

// resolve says what one call runs. At a known endpoint, less is needed to take
// it for GraphQL.
func (c call) resolve(endpoint, get bool) (GraphQLOperation, bool) {
	op := GraphQLOperation{GraphQL: GraphQL{Mutation: true}, HasDocument: c.query != ""}
	if c.name != "" && graphQLName.MatchString(c.name) {
		op.Name = c.name
	} else if c.name != "" {
		c.ambiguous = true
	}
	named := c.name != "" && c.has(variablesParam)
	if c.query == "" {
		op.Mutation = !get || c.ambiguous
		if c.reference != "" {
			op.Reference = digestOf(c.reference)
		}
		return op, c.persisted || named || c.has(documentIDParam) && c.has(variablesParam) ||
			endpoint && (c.name != "" || c.has(documentIDParam|idParam))
	}
	if !startsDocument(c.query) {
		return op, c.persisted || named
	}
	hinted := endpoint || c.persisted || named
	doc := documentOf(c.query, c.name)
	if !doc.parses {
		return op, hinted || len(c.query) > maxTokens || mutationStart.MatchString(c.query)
	}
	if !hinted && !c.has(variablesParam|nameParam) && doc.bracedWords {
		return op, false
	}

	if op.Name == "" {
		op.Name, op.Unnamed = doc.name, doc.unnamed
	}
	op.Selection = doc.selection
	if doc.sure && !c.ambiguous && !c.has(documentIDParam) {
		op.Mutation, op.Document = !doc.isQuery, doc.text
	}
	return op, true
}

// isBracedWords reports whether a document is no more than "{some words}",
// which a person may well type into a search box.
func isBracedWords(query string, doc *ast.QueryDocument) bool {
	return len(doc.Operations) == 1 && strings.HasPrefix(strings.TrimSpace(query), "{") &&
		strings.Count(query, "{") == 1 && !strings.ContainsAny(query, "(_")
}

// chooseOperation returns the operation that name selects, and whether every
// server would agree.
func chooseOperation(doc *ast.QueryDocument, name string) (_ *ast.OperationDefinition, sure bool) {
	chosen, matches := doc.Operations[0], 0
	for _, op := range doc.Operations {
		if name == "" {
			matches++
		} else if op.Name == name {
			chosen = op
			matches++
		}
	}
	return chosen, matches == 1
}

// firstField looks through fragments, but only so many, as they may form a cycle.
func firstField(doc *ast.QueryDocument, set ast.SelectionSet) string {
	for hops := 0; hops < MaxDepth && len(set) > 0; hops++ {
		switch first := set[0].(type) {
		case *ast.Field:
			return first.Name
		case *ast.InlineFragment:
			set = first.SelectionSet
		case *ast.FragmentSpread:
			fragment := doc.Fragments.ForName(first.Name)
			if fragment == nil {
				return ""
			}
			set = fragment.SelectionSet
		}
	}
	return ""
}

// withoutValues returns a document without its comments, or "" if it holds a
// string or a number.
func withoutValues(query string) string {
	for lex := lexer.New(&ast.Source{Input: query}); ; {
		token, err := lex.ReadToken()
		if err != nil {
			return ""
		}
		switch token.Kind {
		case lexer.String, lexer.BlockString, lexer.Int, lexer.Float:
			return ""
		case lexer.EOF:
			return strings.TrimSpace(comment.ReplaceAllString(query, ""))
		}
	}
}
