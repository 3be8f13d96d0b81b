package generic

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

var (
	// nextLink matches the entry of a Link header (RFC 8288) that names the next page.
	nextLink = lazyregexp.New(`(?i)<([^>]*)>[^<]*;\s*rel="?(?:[^"<]* )?next\b`)
	// pagingWords mark a header or a field that is about pages.
	pagingWords = strings.Fields("next cursor continuation page pages pagination paging total")
)

func isAboutPages(name string) bool {
	return slices.ContainsFunc(redact.Words(name), func(word string) bool { return slices.Contains(pagingWords, word) })
}

// pagingHeaders returns, as an object, the next page's link and the headers that
// are about pages. It is nil if there are none.
func pagingHeaders(h http.Header) jsontext.Value {
	out := contracts.NewComposite('{')
	if m := nextLink.FindStringSubmatch(strings.Join(h.Values("Link"), ",")); m != nil {
		out.Add("next", contracts.Quote(m[1]))
	}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		if strings.Contains(name, "-") && isAboutPages(name) {
			out.Add(strings.ToLower(name), contracts.Quote(h.Get(name)))
		}
	}
	if v := out.Value(); len(v) > len("{}") {
		return v
	}
	return nil
}

// maxPageArgs bounds the query parameters that one operation's links can add.
const maxPageArgs = 16

// pageArgs holds, by operation, the query parameters that the service's own links
// to a next page have had. A recording of a first page lacks them.
type pageArgs struct {
	mu    sync.Mutex
	names map[string][]string
}

// learn notes the parameters of the links in an operation's paging headers and result.
func (p *pageArgs) learn(c *contracts.Contract, docs ...jsontext.Value) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, doc := range docs {
		for _, link := range pageLinks(doc, false, 0) {
			for _, name := range slices.Sorted(maps.Keys(link.Query())) {
				known := p.names[c.Operation]
				if len(known) == maxPageArgs || slices.Contains(known, name) || redact.IsSecretName(name) || redact.HasMask(name) {
					continue
				}
				if p.names == nil {
					p.names = map[string][]string{}
				}
				p.names[c.Operation] = append(known, name)
			}
		}
	}
}

// pageLinks returns the URLs near the top of v that stand under a name about pages.
func pageLinks(v jsontext.Value, aboutPages bool, depth int) []*url.URL {
	if v.Kind() == '"' && aboutPages {
		if link, err := url.Parse(fixtures.Text(v)); err == nil && link.RawQuery != "" {
			return []*url.URL{link}
		}
	}
	var links []*url.URL
	if v.Kind() == '{' && depth <= 2 {
		for name, member := range fixtures.Members(v) {
			links = append(links, pageLinks(member, aboutPages || isAboutPages(name), depth+1)...)
		}
	}
	return links
}

// argsType returns the type of a read's arguments with the parameters of its links.
func (p *pageArgs) argsType(c *contracts.Contract) *contracts.Type {
	p.mu.Lock()
	defer p.mu.Unlock()
	names := p.names[c.Operation]
	if len(names) == 0 || c.Args.Field(fixtures.PartQuery) == nil {
		return c.Args
	}
	query := *c.Args.Field(fixtures.PartQuery)
	for _, name := range names {
		if query.Field(name) == nil {
			param := contracts.Field{Name: name, Type: &contracts.Type{Kind: contracts.TypeString, Optional: true}}
			query.Fields = append(slices.Clip(query.Fields), param)
		}
	}
	args := *c.Args
	args.Fields = slices.Clone(args.Fields)
	for i, f := range args.Fields {
		if f.Name == fixtures.PartQuery {
			args.Fields[i].Type = &query
		}
	}
	return &args
}
