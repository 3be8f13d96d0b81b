package writeback

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// Limits on a [Memory]. The newest view is kept whatever its size.
const (
	maxViews     = 64
	maxViewBytes = 16 << 20
)

// A View is one answer, and what the caller got of it.
type View struct {
	Operation string
	Args      jsontext.Value
	// Read is set if the operation is a read.
	Read bool
	// Answer is the real answer, and Shown its masked and shortened copy.
	Answer, Shown jsontext.Value
	// Cut is set if Shown leaves something out.
	Cut bool
}

// A Memory keeps the latest views of one caller, in this process only. Its zero
// value is ready, and it is safe for concurrent use.
type Memory struct {
	mu    sync.Mutex
	views []*view // the newest first
}

type view struct {
	View
	tree *node // parsed when a call first needs it
	seen sightings
	// written holds, by the sum of an object in the answer, that object with the
	// caller's own later writes in it.
	written map[digest]*node
}

func (v *view) root() *node {
	if v.tree != nil {
		return v.tree
	}
	v.tree, v.seen.bySum = parseShown(v.Answer, v.Shown), map[digest][]*node{}
	v.tree.walk(func(n *node) {
		if n.shown == nil {
			return
		}
		if len(n.members) > 0 || n.kind() == '"' {
			v.seen.bySum[n.sum] = append(v.seen.bySum[n.sum], n)
		}
		if v.Cut && n.isCut() {
			v.seen.cuts = append(v.seen.cuts, n)
		}
		if n.kind() == '"' && !same(n, n.shown) && losesLogin(n.shown.text(), n.text()) {
			v.seen.logins = append(v.seen.logins, n)
		}
	})
	return v.tree
}

// hasUnmarkedLoss reports whether the view may leave something out with no mask in its place.
func (v *view) hasUnmarkedLoss() bool {
	return v.Cut || bytes.Contains(v.Answer, []byte("@")) && loginInJSON.MatchString(string(v.Answer))
}

var loginInJSON = lazyregexp.New(`:(//|\\/\\/)[^\s/@"]+@`)

// Add remembers a view. It replaces an earlier one of the same call that was not cut.
func (m *Memory) Add(v View) {
	if len(v.Answer) == 0 || !v.Read && !v.Cut {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	kept, size := []*view{{View: v}}, len(v.Answer)
	for _, old := range m.views {
		repeated := old.Operation == v.Operation && bytes.Equal(old.Args, v.Args)
		if repeated && (!old.Cut || bytes.Equal(old.Shown, v.Shown)) {
			continue
		}
		if size += len(old.Answer); size > maxViewBytes || len(kept) == maxViews {
			break
		}
		kept = append(kept, old)
	}
	m.views = kept
}

// sightings is what the caller has seen of values, going by some views.
type sightings struct {
	// bySum holds each time that a value was shown, the newest first.
	bySum map[digest][]*node
	// cuts are the strings, lists and objects that were shown without their ends.
	cuts []*node
	// logins are the strings that were shown without the user and password of an address.
	logins []*node
}

func sightingsIn(views []*view) sightings {
	s := sightings{bySum: map[digest][]*node{}}
	for _, v := range views {
		v.root()
		for sum, nodes := range v.seen.bySum {
			s.bySum[sum] = append(s.bySum[sum], nodes...)
		}
		s.cuts, s.logins = append(s.cuts, v.seen.cuts...), append(s.logins, v.seen.logins...)
	}
	return s
}

// cutMark ends a string that was cut.
const cutMark = "…"

// isCut reports whether n itself was shown without its end.
func (n *node) isCut() bool {
	switch {
	case n == nil || n.shown == nil:
		return false
	case n.kind() == '"':
		shown, marked := strings.CutSuffix(n.shown.text(), cutMark)
		return marked && (!strings.HasSuffix(n.text(), cutMark) || len(shown) < len(n.text())/2)
	}
	return len(n.shown.members) < len(n.members)
}

// latest returns a value as the caller last saw it, or nil.
func (s sightings) latest(n *node) *node {
	if n == nil || len(s.bySum[n.sum]) == 0 {
		return nil
	}
	return s.bySum[n.sum][0]
}

// showedAs reports whether the caller was ever shown n as the value sent.
func (s sightings) showedAs(n, sent *node) bool {
	return n != nil && slices.ContainsFunc(s.bySum[n.sum], func(seen *node) bool { return seen.isShownAs(sent) })
}
