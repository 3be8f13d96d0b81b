// Package cut shortens JSON to a size, keeps it valid, and says what it left out.
package cut

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// ClientLimit is the longest result, in bytes, that is known to reach a model whole.
// Codex cuts out the middle of one of 48 KB, and Claude Code refuses one of 190 KB.
const ClientLimit = 40000

// A Loss is one place that was shortened. Where a path stands for many values,
// the counts are those of the longest.
type Loss struct {
	Path  string `json:"path"` // such as items[].name, or "" for the whole
	Kept  int    `json:"kept"`
	Total int    `json:"of"`
	Unit  string `json:"unit"` // items, fields or characters
}

const (
	// MaxLosses is the most losses that are reported.
	MaxLosses = 8

	maxDepth      = 100 // clients refuse messages that nest much deeper
	charsPerItem  = 40  // how much of a string is worth one item of a list
	shortString   = 200 // a string of this length is cut only as a last resort
	smallObject   = 100 // and so is an object of this many fields
	maxPathLength = 120
)

// JSON returns compact, valid JSON v in at most limit bytes, or 4 if limit is
// less. Lists lose their ends, and long strings theirs, which "…" then marks.
// Only if that is not enough do objects lose fields. Numbers stay whole.
func JSON(v jsontext.Value, limit int) (jsontext.Value, []Loss) {
	if len(v) <= min(limit, 2*maxDepth) {
		return v, nil
	}
	root := parse(v, 0)
	// Each ladder gives caps that grow with n, and each is harsher than the one before.
	ladders := []func(n int) caps{
		func(n int) caps { return caps{n, max(shortString, n*charsPerItem), len(v), maxDepth} },
		func(n int) caps { return caps{n, max(shortString, n*charsPerItem), max(smallObject, n), maxDepth} },
		func(n int) caps { return caps{1, n * 4, n, maxDepth} },
		func(n int) caps { return caps{1, charsPerItem, 1, min(n-1, maxDepth)} },
	}
	for _, ladder := range ladders {
		fits := func(n int) bool { return (&writer{caps: ladder(n), limit: limit}).write(root, "", 0) }
		if !fits(1) {
			continue
		}
		n := max(1, sort.Search(len(v), func(i int) bool { return !fits(i + 1) }))
		w := &writer{caps: ladder(n), limit: limit, noting: true}
		w.write(root, "", 0)
		slices.SortStableFunc(w.losses, func(a, b Loss) int { return strings.Count(a.Path, "[]") - strings.Count(b.Path, "[]") })
		return w.out, w.losses[:min(len(w.losses), MaxLosses)]
	}
	return jsontext.Value("null"), []Loss{{Total: utf8.RuneCount(v), Unit: "characters"}}
}

// A node is a value, split once so that it can be measured many times.
type node struct {
	name    string
	raw     jsontext.Value
	members []node
	size    int // members, or characters
}

func parse(v jsontext.Value, depth int) node {
	n := node{raw: v}
	if v.Kind() == '"' {
		n.size = utf8.RuneCountInString(fixtures.Text(v))
	}
	if v.Kind() != '{' && v.Kind() != '[' {
		return n
	}
	for name, member := range fixtures.Members(v) {
		if n.size++; depth < maxDepth {
			m := parse(member, depth+1)
			m.name = name
			n.members = append(n.members, m)
		}
	}
	return n
}

type caps struct{ items, chars, fields, depth int }

type writer struct {
	caps
	limit  int
	noting bool
	out    []byte
	losses []Loss
}

// write appends n, and reports whether the output is still within the limit.
func (w *writer) write(n node, path string, depth int) bool {
	switch kind := n.raw.Kind(); {
	case kind == '[' || kind == '{':
		return w.writeMembers(n, path, depth)
	case kind == '"' && n.size > w.chars:
		if w.chars > w.limit {
			return false
		}
		w.out = append(w.out, contracts.Quote(prefix(fixtures.Text(n.raw), w.chars)+"…")...)
		w.note(Loss{path, w.chars, n.size, "characters"})
	case len(n.raw) > w.limit:
		return false
	default:
		w.out = append(w.out, n.raw...)
	}
	return len(w.out) <= w.limit
}

func (w *writer) writeMembers(n node, path string, depth int) bool {
	isList := n.raw.Kind() == '['
	keep, unit, brackets := w.fields, "fields", "{}"
	if isList {
		keep, unit, brackets = w.items, "items", "[]"
	}
	if keep = min(keep, len(n.members)); depth >= w.depth {
		keep = 0
	}
	if keep < n.size {
		w.note(Loss{path, keep, n.size, unit})
	}
	w.out = append(w.out, brackets[0])
	for i, m := range n.members[:keep] {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if !isList {
			w.out = append(append(w.out, contracts.Quote(m.name)...), ':')
		}
		var inner string
		if w.noting {
			if inner = path + "[]"; !isList {
				inner = strings.TrimPrefix(path+"."+m.name, ".")
			}
		}
		if !w.write(m, inner, depth+1) {
			return false
		}
	}
	w.out = append(w.out, brackets[1])
	return len(w.out) <= w.limit
}

func (w *writer) note(loss Loss) {
	if !w.noting {
		return
	}
	loss.Path = prefix(loss.Path, maxPathLength)
	switch i := slices.IndexFunc(w.losses, func(l Loss) bool { return l.Path == loss.Path && l.Unit == loss.Unit }); {
	case i >= 0:
		w.losses[i].Total = max(w.losses[i].Total, loss.Total)
	case len(w.losses) < 8*MaxLosses:
		w.losses = append(w.losses, loss)
	}
}

// prefix returns the first n characters of s.
func prefix(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}
