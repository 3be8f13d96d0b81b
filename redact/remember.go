package redact

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on what is remembered. A generation holds the spellings of at least a
// thousand secrets of a usual size.
const (
	minSecret       = 6
	maxSecret       = 16 << 10
	generationCount = 4096
	generationBytes = 2 << 20
)

// plainValues are what stands in a credential's place when there is none, or
// is said about one in a message.
var plainValues = setOf(`true false null nil none undefined unknown empty default deleted removed expired missing absent
	present required optional invalid valid enabled disabled anonymous guest saved stored hidden masked redacted
	accepted denied rejected refused failed success error ok yes no eof string number integer decimal boolean object array
	bearer basic digest token tokens auth authentication authorization credential credentials header scheme
	session cookie secret password mobile desktop webapp android`)

// Remember makes [Text], [Error], [JSON] and [Writer] mask these exact values,
// and their URL-escaped and JSON-escaped forms, everywhere in this process.
//
// It ignores a value under 6 bytes and a plain word such as "undefined", since
// masking those would mangle other text. A value of digits alone is not masked
// inside a longer number. Memory is bounded: after about a thousand other
// values, one that was not passed again may be forgotten.
func Remember(secrets ...string) {
	for _, s := range secrets {
		s = strings.TrimSpace(s)
		if len(s) < minSecret || plainValues.has(s) || strings.Contains(mask, s) {
			continue
		}
		for ; len(s) >= 2*maxSecret; s = s[maxSecret:] {
			remembered.add(s[:maxSecret])
		}
		remembered.add(s)
	}
}

var remembered memory

// A memory forgets a generation at a time: when the young one is full it
// becomes the old one, and a secret that is added again is young again.
type memory struct {
	mu         sync.RWMutex
	young, old generation
}

type generation struct {
	secrets      map[string]bool
	byPrefix     map[string][]string // spellings, by their first minSecret bytes
	starts       [256][4]uint64      // a bit for each spelling's first two bytes
	count, bytes int
}

func (m *memory) add(secret string) {
	m.mu.RLock()
	known := m.young.secrets[secret]
	m.mu.RUnlock()
	if known {
		return
	}
	secret = strings.Clone(secret)
	forms := spellings(secret)

	m.mu.Lock()
	defer m.mu.Unlock()
	g := &m.young
	if g.secrets[secret] {
		return
	}
	if g.secrets == nil || g.count >= generationCount || g.bytes >= generationBytes {
		m.old, *g = *g, generation{secrets: map[string]bool{}, byPrefix: map[string][]string{}}
	}
	g.secrets[secret] = true
	for _, s := range forms {
		g.byPrefix[s[:minSecret]] = append(g.byPrefix[s[:minSecret]], s)
		g.starts[s[0]][s[1]/64] |= 1 << (s[1] % 64)
		g.count++
		g.bytes += len(s)
	}
}

func spellings(secret string) []string {
	query := url.QueryEscape(secret)
	forms := []string{secret, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret)}
	if quoted, err := jsontext.AppendQuote(nil, secret); err == nil {
		inner := string(quoted[1 : len(quoted)-1])
		forms = append(forms, inner, strings.ReplaceAll(inner, "/", `\/`))
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// mask masks every remembered value in s. Values that touch share one mask.
func (m *memory) mask(s string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.young.count == 0 {
		return s
	}
	e := editor{s: s}
	for i := 0; i+minSecret <= len(s); i++ {
		switch end := i + max(m.young.matchAt(s, i), m.old.matchAt(s, i)); {
		case end == i:
		case i <= e.done && e.done > 0:
			e.done = max(e.done, end)
		default:
			e.replace(i, end, mask)
		}
	}
	return e.String()
}

// matchAt returns the length of the longest spelling at s[i:], or 0.
func (g *generation) matchAt(s string, i int) int {
	if g.starts[s[i]][s[i+1]/64]&(1<<(s[i+1]%64)) == 0 {
		return 0
	}
	longest := 0
	for _, form := range g.byPrefix[s[i:i+minSecret]] {
		if len(form) <= longest || !strings.HasPrefix(s[i:], form) {
			continue
		}
		if all(form, isDigit) && (isDigit(byteAt(s, i-1)) || isDigit(byteAt(s, i+len(form)))) {
			continue
		}
		longest = len(form)
	}
	return longest
}

// Secrets masks the values given to [Remember], and nothing else. It is for
// typed values, which the patterns of [Text] would mangle.
func Secrets(s string) string { return remembered.mask(s) }
