package gen

import (
	"fmt"
	"go/format"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

const (
	upstreamImport = `"github.com/kalka-mcp/kalka/contracts/upstream"`
	clientFile     = "client" + fileSuffix
	commentWidth   = 80
)

const clientSource = `import ` + upstreamImport + `

// A Client has one method for each operation of its pack. Every answer is checked
// against its contract, and every error is an [*upstream.Error]. It is safe for
// concurrent use.
type Client struct {
	upstream *upstream.Client
}

// New returns a Client that calls through c, which must have been opened on the
// pack that this code was generated from.
func New(c *upstream.Client) *Client {
	return &Client{upstream: c}
}
`

// render returns the client's files by name.
func render(pkg string, all []*contracts.Contract) (map[string][]byte, error) {
	operations := make([]string, len(all))
	for i, c := range all {
		operations[i] = c.Operation
	}
	r := renderer{scope: newScope("Client", "New"), methods: newScope(vetMethods...).claimAll(operations, exported)}
	for _, method := range r.methods {
		r.scope[method+"Args"], r.scope[method+"Result"] = true, true
	}
	preamble := header + "\npackage " + pkg + "\n\n"
	files := map[string][]byte{clientFile: []byte(preamble + clientSource)}
	for _, c := range all {
		source, err := r.operation(c)
		if err == nil {
			files[fileOf(c)], err = format.Source([]byte(preamble + source))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Operation, err)
		}
	}
	return files, nil
}

func fileOf(c *contracts.Contract) string {
	if name := c.Operation + fileSuffix; name != clientFile {
		return name
	}
	return c.Operation + "-operation" + fileSuffix // no operation's name has a dash
}

type renderer struct {
	scope   scope             // the package's
	methods map[string]string // by operation
}

// operation returns one operation's method and types.
func (r renderer) operation(c *contracts.Contract) (string, error) {
	method := r.methods[c.Operation]
	params, args, result := "ctx context.Context", "nil", "upstream.Response"
	var types []string
	if c.Args != nil && len(c.Args.Fields) > 0 {
		decls, err := declare(r.scope, method+"Args", "the arguments of [Client."+method+"]", c.Args, nil)
		if err != nil {
			return "", fmt.Errorf("args: %w", err)
		}
		params, args, types = params+", a "+method+"Args", "a", append(types, decls)
	}
	if t := c.ResultType(); t != nil {
		var shape *fixtures.Shape
		if c.Result == nil {
			shape = c.Active().Answer
		}
		decls, err := declare(r.scope, method+"Result", "the result of [Client."+method+"]", t, shape)
		if err != nil {
			return "", fmt.Errorf("result: %w", err)
		}
		result, types = method+"Result", append(types, decls)
	}
	call, returns := "Call", result
	if c.Effect == contracts.Money {
		call, returns = "Prepare", "*upstream.Prepared["+result+"]"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "import (\n\"context\"\n\n%s\n)\n\n%s", upstreamImport, r.doc(c))
	fmt.Fprintf(&b, "func (c *Client) %s(%s) (%s, error) {\n", method, params, returns)
	fmt.Fprintf(&b, "return upstream.%s[%s](ctx, c.upstream, %q, %s)\n}\n\n", call, result, c.Operation, args)
	return b.String() + strings.Join(types, "\n"), nil
}

var effectNotes = map[contracts.Effect]string{
	contracts.Read:    "It is a read.",
	contracts.Session: "It changes the session, and is sent at most once.",
	contracts.Write:   "It is a write: it must pass the write gate, and is sent at most once.",
	contracts.Money:   "It moves money, so this method checks the request and returns it unsent.",
}

func (r renderer) doc(c *contracts.Contract) string {
	verb := " calls "
	if c.Effect == contracts.Money {
		verb = " prepares "
	}
	first := r.methods[c.Operation] + verb + c.Operation
	if summary := strings.TrimSpace(c.Summary); summary != "" {
		first += ": " + summary
	}
	if last, _ := utf8.DecodeLastRuneInString(first); !strings.ContainsRune(".!?…", last) {
		first += "."
	}
	second := effectNotes[c.Effect]
	if len(c.Needs) > 0 && c.Effect.Gated() {
		links := make([]string, len(c.Needs))
		for i, need := range c.Needs {
			links[i] = need // one that this client leaves out
			if method := r.methods[need]; method != "" {
				links[i] = "[Client." + method + "]"
			}
		}
		second += " It needs " + strings.Join(links, " and ") + " to have passed in the same scope."
	}
	return comment(first) + "//\n" + comment(second)
}

// comment wraps one paragraph as a Go comment. Whatever the text, it stays prose:
// control and invisible characters go, and no line after the first starts with
// what a tool would take for a directive, a list or a heading.
func comment(text string) string {
	var b strings.Builder
	b.WriteString("//")
	width := 2
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		first, _ := utf8.DecodeRuneInString(word)
		length := 1 + utf8.RuneCountInString(word)
		if width > 2 && width+length > commentWidth && (unicode.IsLetter(first) || first == '[') && !strings.HasPrefix(word, "nolint") {
			b.WriteString("\n//")
			width = 2
		}
		b.WriteString(" " + word)
		width += length
	}
	return b.String() + "\n"
}
