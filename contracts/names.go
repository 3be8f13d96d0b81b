package contracts

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// maxName leaves room, within a tool name's 64 bytes, for a number.
const maxName = 60

// Name suggests an operation's name for a route, such as get_order_items for
// GET /api/v1/orders/{id}/items. It is never one that is taken.
func Name(route fixtures.Route, taken func(name string) bool) string {
	var words, versions []string
	segments := route.Words()
	for i, segment := range segments {
		segment, isParam := strings.CutPrefix(strings.Replace(segment, fixtures.SpanWord, "{}", 1), "{}")
		parts := asciiWords(strings.TrimSuffix(segment, ".json"))
		switch {
		case fixtures.IsVersion(segment):
			versions = append(versions, parts...)
		case len(words) == 0 && (segment == "api" || segment == "rest") && i+1 < len(segments):
		case isParam && len(words) > 0:
			words[len(words)-1] = fixtures.Singular(words[len(words)-1])
			fallthrough
		default:
			words = append(words, parts...)
		}
	}
	method := asciiWords(route.Method)
	if tag := asciiWords(route.Tag); len(tag) > 0 && tag[0][0] >= 'a' {
		method, words = tag[:1], tag[1:]
	} else if i := slices.Index(words, "trpc"); i >= 0 && i+1 < len(words) && words[i+1][0] >= 'a' {
		method, words = words[i+1:i+2], words[i+2:]
	}
	var byID []string
	if len(route.Params()) > 0 {
		byID = []string{"by", "id"}
	}
	var host []string
	if net.ParseIP(route.Hostname()) == nil {
		host = asciiWords(route.Hostname())
	}
	for _, extra := range [][]string{nil, byID, versions, host} {
		if name := joinName(method, words, extra); !taken(name) {
			return name
		}
	}
	stem := joinName(method, words, nil) + "_"
	for n := 2; ; n++ {
		if name := stem + strconv.Itoa(n); !taken(name) {
			return name
		}
	}
}

// joinName drops the path's first words if need be, since the last say the most.
func joinName(method, words, extra []string) string {
	words = words[max(0, len(words)-maxName):] // no more could fit
	for {
		name := strings.Join(slices.Concat(method, words, extra), "_")
		if len(name) <= maxName || len(words) <= 1 {
			return name[:min(len(name), maxName)]
		}
		words = words[1:]
	}
}

func asciiWords(text string) []string {
	return slices.DeleteFunc(strings.Fields(inLatin(text)), func(word string) bool {
		return strings.ContainsFunc(word, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	})
}

// latin spells the Russian letters from а to я.
var latin = strings.Split("a,b,v,g,d,e,zh,z,i,y,k,l,m,n,o,p,r,s,t,u,f,kh,ts,ch,sh,sch,,y,,e,yu,ya", ",")

// inLatin returns the words of a text, with Russian ones in Latin letters, since
// a tool's name has no others.
func inLatin(text string) string {
	var b strings.Builder
	for _, r := range strings.Join(redact.Words(text), " ") {
		switch {
		case r == 'ё':
			b.WriteByte('e')
		case r >= 'а' && r <= 'я':
			b.WriteString(latin[r-'а'])
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
