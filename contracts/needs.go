package contracts

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// Reads is the reads of a pack, indexed to find those that its writes need.
type Reads struct {
	byPath  map[string][]*Contract
	byNoun  map[string][]*Contract
	byRoute map[string]*Contract
	// prefixes counts the reads by the first part of their selectors, such as app in app.getOrder.
	prefixes map[string]int
}

// maxPerNoun is the most reads that are compared with a write for one of its nouns.
const maxPerNoun = 32

// IndexReads returns the reads in a set of contracts that could check a write.
func IndexReads(set []*Contract) *Reads {
	r := &Reads{byPath: map[string][]*Contract{}, byNoun: map[string][]*Contract{}, byRoute: map[string]*Contract{}}
	r.prefixes = map[string]int{}
	for _, c := range set {
		v := c.Active()
		if c.Effect != Read || c.Hidden || v.Answer == nil {
			continue
		}
		path := v.Route.Host + "/" + strings.Join(pathWords(v.Route), "/")
		r.byPath[path], r.byRoute[v.Route.Key()] = append(r.byPath[path], c), c
		r.prefixes[tagPrefix(v.Route)]++
		for _, noun := range v.Route.Nouns() {
			if len(r.byNoun[noun]) < maxPerNoun {
				r.byNoun[noun] = append(r.byNoun[noun], c)
			}
		}
	}
	return r
}

func tagPrefix(route fixtures.Route) string {
	prefix, _, dotted := strings.Cut(route.Tag, ".")
	if !dotted {
		return ""
	}
	return prefix
}

// nouns returns what a route is about. A prefix that all of several reads have
// names the service, and says nothing.
func (r *Reads) nouns(route fixtures.Route) []string {
	const several = 3
	if prefix := tagPrefix(route); prefix != "" && len(r.prefixes) == 1 && r.prefixes[prefix] >= several {
		route.Tag = route.Tag[len(prefix):]
	}
	return route.Nouns()
}

// near returns the reads that a variant has a link to, those on its path and
// above, and those with which it shares a noun.
func (r *Reads) near(v *Variant) []*Contract {
	var found []*Contract
	add := func(reads ...*Contract) {
		for _, c := range reads {
			if c != nil && !slices.Contains(found, c) {
				found = append(found, c)
			}
		}
	}
	for _, l := range v.Links {
		add(r.byRoute[l.Route.Key()])
	}
	path := v.Route.Host
	for _, word := range pathWords(v.Route) {
		path += "/" + word
		add(r.byPath[path][:min(len(r.byPath[path]), maxPerNoun)]...)
	}
	for _, noun := range v.Route.Nouns() {
		add(r.byNoun[noun]...)
	}
	return found
}

// Needs returns the reads that a write made from traffic needs: the one that is
// most about the same thing, and the one that gives its version. A read that
// could not be called with what the write is given is never chosen.
func (r *Reads) Needs(write *Contract) []string {
	v := write.Active()
	reads := r.near(v)
	if !v.Traced() {
		return operations(NearestRead(write, reads))
	}
	reads = slices.DeleteFunc(reads, func(c *Contract) bool { return !write.canCall(c) })
	var versioned *Contract
	for _, l := range v.Links {
		if l.Kind == fixtures.LinkVersion && versioned == nil {
			versioned = OnRoute(reads, l.Route)
		}
	}
	closest := NearestRead(write, reads)
	if closest == nil && versioned == nil {
		closest = r.closest(write, reads)
	}
	return slices.Compact(operations(closest, versioned))
}

func operations(list ...*Contract) []string {
	var names []string
	for _, c := range list {
		if c != nil {
			names = append(names, c.Operation)
		}
	}
	return names
}

func (r *Reads) closest(write *Contract, reads []*Contract) *Contract {
	var closest *Contract
	best := 0.0
	for _, read := range reads {
		if score := r.closeness(write, read); score > best {
			closest, best = read, score
		}
	}
	return closest
}

// closeness rates how far a read is about the thing that c writes. It is 0 if
// the two have neither a link nor a noun in common.
func (r *Reads) closeness(c, read *Contract) float64 {
	const takesID, givesID, nouns, fields = 4, 2, 3, 2
	v, theirs := c.Active(), read.Active()
	linked := func(kind fixtures.LinkKind) bool {
		return slices.ContainsFunc(v.Links, func(l fixtures.Link) bool {
			return l.Kind == kind && sameRoute(l.Route, theirs.Route) && (kind != fixtures.LinkSame || !l.From.Repeats())
		})
	}
	score := 0.0
	if linked(fixtures.LinkSame) {
		score += takesID
	}
	if linked(fixtures.LinkID) {
		score += givesID
	}
	if v.Route.Host == theirs.Route.Host {
		score += nouns * overlap(r.nouns(v.Route), r.nouns(theirs.Route))
	}
	if score == 0 {
		return 0
	}
	written := c.Args.Field(argBody).fieldNames(nil)
	returned := map[string]bool{}
	for at := range theirs.Answer.All() {
		returned[at.Name()] = true
	}
	all := len(written)
	return score + fields*float64(len(slices.DeleteFunc(written, func(name string) bool { return !returned[name] })))/float64(max(all, 1))
}

// overlap returns the share of words that two lists have in common, from 0 to 1.
func overlap(a, b []string) float64 {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	common := 0
	for _, word := range all {
		if slices.Contains(a, word) && slices.Contains(b, word) {
			common++
		}
	}
	return float64(common) / float64(max(len(all), 1))
}

// fieldNames appends the names of the fields at any depth.
func (t *Type) fieldNames(names []string) []string {
	if t == nil {
		return names
	}
	for _, f := range t.Fields {
		names = f.Type.fieldNames(append(names, f.Name))
	}
	return t.Elem.fieldNames(names)
}

// canCall reports whether each argument that a read requires is one of c's, or a
// setting that the recorded request can supply. An id or a text is neither.
func (c *Contract) canCall(read *Contract) bool {
	pairs := c.SharedArgs(read)
	var covered func(t *Type, at fixtures.Path) bool
	covered = func(t *Type, at fixtures.Path) bool {
		switch {
		case t.Optional, slices.ContainsFunc(pairs, func(p SharedArg) bool { return slices.Equal(p.Read, at) }):
			return true
		case t.Kind == TypeObject:
			return !slices.ContainsFunc(t.Fields, func(f Field) bool { return !covered(f.Type, at.Field(f.Name)) })
		case len(at) == 1 && t.IsScalar():
			return false
		}
		return read.isSetting(t, at)
	}
	return read.Args == nil || covered(read.Args, nil)
}

// isSetting reports whether the recorded value of an argument would do for any call.
// An id that no answer gave is taken to be the account's own.
func (c *Contract) isSetting(t *Type, arg fixtures.Path) bool {
	v := c.Active()
	for _, l := range v.Links {
		if _, below := v.argAt(l.To).CutPrefix(arg); below {
			return l.Kind == fixtures.LinkChoice
		}
	}
	return t.Kind == TypeBool || t.Kind == TypeInt || t.Kind == TypeNumber || redact.IsIDName(arg.Name()) && arg.Name() != "id"
}

// A SharedArg is one value, such as an order's id, in the arguments of a read and of a write.
type SharedArg struct{ Read, Write fixtures.Path }

// SharedArgs returns the arguments by which a read is about the same things as
// the traced write c: by their place on the path, by links, and by name.
func (c *Contract) SharedArgs(read *Contract) []SharedArg {
	v, theirs := c.Active(), read.Active()
	var pairs []SharedArg
	add := func(ours, its fixtures.Path) {
		known := slices.ContainsFunc(pairs, func(p SharedArg) bool { return slices.Equal(p.Read, its) })
		if !known && !its.Repeats() && read.Args.at(its) != nil && c.Args.at(ours) != nil {
			pairs = append(pairs, SharedArg{Read: its, Write: ours})
		}
	}
	params := SameParams(theirs.Route, v.Route)
	for _, name := range theirs.Route.Params() {
		add(fixtures.Path{{Name: params[name]}}, fixtures.Path{{Name: name}})
	}
	for _, l := range v.Links {
		if l.Kind == fixtures.LinkSame && sameRoute(l.Route, theirs.Route) {
			add(v.argAt(l.To), theirs.argAt(l.From))
		}
	}
	ours := c.Args.scalars(nil, nil)
	for _, its := range read.Args.scalars(nil, nil) {
		name := its.Name()
		for _, at := range ours {
			sameQuery := its.Part() == argQuery && slices.Equal(at, its) && c.sharesQuery(read, its)
			if sameQuery || at.Name() == name && name != "id" && redact.IsIDName(name) {
				add(at, its)
			}
		}
	}
	return pairs
}

// sharesQuery reports whether a parameter of one name means the same to a write and
// a read. A bare id does only on one path, and a selector or a cache-buster never.
func (c *Contract) sharesQuery(read *Contract, at fixtures.Path) bool {
	v, theirs := c.Active(), read.Active()
	fresh := slices.ContainsFunc(theirs.Links, func(l fixtures.Link) bool { return l.Kind == fixtures.LinkFresh && slices.Equal(l.To, at) })
	if len(at) != 2 || fresh || theirs.Fills(at) || v.Fills(at) {
		return false
	}
	return at.Name() != "id" || v.Route.Path == theirs.Route.Path && overlap(v.Route.Nouns(), theirs.Route.Nouns()) > 0
}

// scalars appends the paths of the single values in an object, outside its lists and maps.
func (t *Type) scalars(at fixtures.Path, paths []fixtures.Path) []fixtures.Path {
	if t == nil {
		return paths
	}
	if t.IsScalar() {
		return append(paths, at)
	}
	for _, f := range t.Fields {
		paths = f.Type.scalars(at.Field(f.Name), paths)
	}
	return paths
}

// SameParams pairs the parameters that stand in the same place on the path that
// two routes share, whatever their names. The keys are the read's.
func SameParams(read, write fixtures.Route) map[string]string {
	pairs := map[string]string{}
	readNames, writeNames := read.Params(), write.Params()
	readWords, writeWords := read.Words(), write.Words()
	for i := range min(len(readWords), len(writeWords)) {
		isParam := readWords[i] == "{}"
		if readWords[i] != writeWords[i] && (!isParam || !strings.HasPrefix(writeWords[i], "{}:")) {
			break
		}
		if n := len(pairs); strings.Contains(readWords[i], "{") {
			pairs[readNames[n]] = writeNames[n]
		}
	}
	return pairs
}
