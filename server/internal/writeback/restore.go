package writeback

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// A Reason says why a write is refused.
type Reason int

// The reasons.
const (
	Masked  Reason = iota + 1 // it holds a mask whose value is not certain
	Cut                       // it holds a shortened value whose rest is not certain
	Stale                     // it would undo a change made since the caller's read
	Invalid                   // it does not fit the contract
)

// A Refusal says why arguments cannot be sent.
type Refusal struct {
	Reason Reason
	// Path is the place in the arguments, and Problem completes a sentence about it.
	Path    fixtures.Path
	Problem string
}

func (r *Refusal) Error() string {
	return (&contracts.ArgError{Path: r.Path, Problem: r.Problem}).Error()
}

func masked(at fixtures.Path) error {
	return &Refusal{Reason: Masked, Path: at, Problem: "holds a mask, and it is not certain which value that stands for"}
}

func withoutLogin(at fixtures.Path) error {
	return &Refusal{Reason: Masked, Path: at, Problem: "holds an address that was shown without its user and password, which would be lost"}
}

func shortened(at fixtures.Path) error {
	return &Refusal{Reason: Cut, Path: at, Problem: "comes from a result that was cut, and it is not certain what belongs in place of the rest"}
}

// A restorer puts real values in place of masks and cuts.
type restorer struct {
	sightings
	// completed lists the lists and objects that got back members which the caller never saw.
	completed []string
}

// restore returns sent with the values of fresh, which may be nil, wherever sent
// holds only what was shown of them.
func (r *restorer) restore(sent, fresh *node, at fixtures.Path) (jsontext.Value, error) {
	switch {
	case fresh != nil && sent.sum == fresh.sum, fresh.isShownAs(sent):
		return fresh.raw, nil
	case r.showedAs(fresh, sent):
		r.noteCompleted(at)
		return fresh.raw, nil
	case sent.kind() == '"':
		return r.restoreText(sent, fresh, at)
	case sent.kind() != fresh.kind():
		fresh = nil
	}
	seen := r.latest(fresh)
	if seen == nil && r.resemblesCut(sent, fresh) {
		return nil, shortened(at)
	}
	switch {
	case len(sent.members) == 0 && redact.HasMask(string(sent.raw)): // too deep to take apart
		return nil, masked(at)
	case sent.kind() == '{' && (len(sent.members) > 0 || seen.isCut()):
		return r.restoreObject(sent, fresh, seen, at)
	case sent.kind() == '[' && (len(sent.members) > 0 || seen.isCut()):
		return r.restoreList(sent, fresh, seen, at)
	}
	return sent.raw, nil
}

func (r *restorer) noteCompleted(at fixtures.Path) {
	if path := at.String(); !slices.Contains(r.completed, path) {
		r.completed = append(r.completed, path)
	}
}

// realName returns the key that a caller means by name. Masked keys are numbered
// in order, so only the very object that the caller saw can tell.
func realName(name string, fresh, seen *node) (string, bool) {
	if fresh.field(name) != nil {
		return name, true
	}
	if seen != nil {
		for _, m := range seen.members {
			if m.shown != nil && m.shown.name == name {
				return m.name, true
			}
		}
	}
	return name, !redact.HasMask(name)
}

func (r *restorer) restoreObject(sent, fresh, seen *node, at fixtures.Path) (jsontext.Value, error) {
	out, added := contracts.NewComposite('{'), map[string]bool{}
	for _, m := range sent.members {
		name, certain := realName(m.name, fresh, seen)
		if !certain || added[name] {
			return nil, masked(at)
		}
		value, err := r.restore(m, fresh.field(name), into(at, name))
		if err != nil {
			return nil, err
		}
		out.Add(name, value)
		added[name] = true
	}
	if !seen.isCut() {
		return out.Value(), nil
	}
	for _, m := range seen.members[len(seen.shown.members):] {
		if !added[m.name] {
			out.Add(m.name, m.raw)
			r.noteCompleted(at)
		}
	}
	return out.Value(), nil
}

func (r *restorer) restoreList(sent, fresh, seen *node, at fixtures.Path) (jsontext.Value, error) {
	found := counterparts(sent.members, fresh.items())
	var unseen []*node
	after := -1 // the item that the unseen ones follow
	if seen.isCut() {
		var certain bool
		if unseen, after, certain = unseenItems(sent, fresh, seen); !certain {
			return nil, shortened(at)
		}
		if idKeys(fresh.members) == nil {
			copy(found, fresh.members[:after+1]) // the caller has left these as they were shown
		}
	}
	out := contracts.NewComposite('[')
	for i, item := range sent.members {
		value, err := r.restore(item, found[i], intoItems(at))
		if err != nil {
			return nil, err
		}
		out.Add("", value)
		if i != after {
			continue
		}
		for _, rest := range unseen {
			out.Add("", rest.raw)
			r.noteCompleted(at)
		}
	}
	return out.Value(), nil
}

// unseenItems returns the items that were cut off a list and that sent lacks, and
// the index of the item in sent that they follow. A caller who keeps none of what
// it saw may mean to keep none of the rest either, so that is not certain.
func unseenItems(sent, fresh, seen *node) (unseen []*node, after int, certain bool) {
	shown := len(seen.shown.members)
	keys := idKeys(fresh.members)
	if keys == nil {
		asShown := func(item, sent *node) bool { return same(item, sent) || item.isShownAs(sent) }
		startsWith := func(items []*node) bool {
			return len(items) > 0 && len(items) <= len(sent.members) && slices.EqualFunc(items, sent.members[:len(items)], asShown)
		}
		if startsWith(seen.members) {
			return nil, len(seen.members) - 1, true
		}
		hidden := seen.members[shown:]
		extra := sent.members[min(shown, len(sent.members)):]
		overlaps := slices.ContainsFunc(counterparts(extra, hidden), func(item *node) bool { return item != nil })
		return hidden, shown - 1, startsWith(seen.members[:shown]) && !overlaps
	}
	kept, visible := indexBy(sent.members, keys), indexBy(fresh.members[:shown], keys)
	after = -1
	for i, item := range sent.members {
		if visible[item.id(keys)] != nil {
			after = i
		}
	}
	for _, item := range fresh.members[shown:] {
		if kept[item.id(keys)] == nil {
			unseen = append(unseen, item)
		}
	}
	return unseen, after, after >= 0 || len(unseen) == 0
}

// resemblesCut reports whether a list or an object seems to be made from a cut
// one, of which the fresh read has no exact copy to complete it from.
func (r *restorer) resemblesCut(sent, fresh *node) bool {
	if fresh != nil && len(fresh.members) == 0 {
		return false // there is nothing to lose
	}
	return slices.ContainsFunc(r.cuts, func(cut *node) bool {
		if cut.kind() != sent.kind() {
			return false
		}
		shown := len(cut.shown.members)
		kept, hidden := overlap(sent, cut)
		switch sameName := cut.name == sent.name; {
		case hidden == len(cut.members)-shown:
			return false
		case sameName && fresh != nil:
			return kept > 0 || len(sent.members) == 0
		case sameName, cut.name == "":
			return kept > 0 && 2*kept >= shown
		}
		// Under another name it takes nearly all that was shown: a few may be the caller's choice.
		return kept > 1 && kept >= shown-max(1, shown/10)
	})
}

// overlap counts the members of a cut value that sent has too, whole or as their
// ids, among those that were shown and those that were not.
func overlap(sent, cut *node) (shown, hidden int) {
	keys := idKeys(cut.items())
	ids, sums := indexBy(sent.items(), keys), map[digest]int{}
	for _, m := range sent.members {
		sums[m.sum]++
	}
	scalars := map[string]int{} // by their text, since a schema may ask for numbers as strings
	for _, m := range sent.items() {
		if m.isScalar() {
			scalars[m.text()]++
		}
	}
	takeText := func(m *node) bool {
		if !m.isScalar() || scalars[m.text()] == 0 {
			return false
		}
		scalars[m.text()]--
		return true
	}
	take := func(m *node) bool {
		if m == nil || sums[m.sum] == 0 {
			return false
		}
		sums[m.sum]--
		return true
	}
	for _, m := range cut.members {
		var has bool
		switch {
		case cut.kind() == '{':
			has = sent.field(m.name) != nil
		case keys != nil:
			has = ids[m.id(keys)] != nil || len(keys) == 1 && takeText(m.field(keys[0]))
		case m.isScalar():
			has = takeText(m) || takeText(m.shown)
		default:
			has = take(m) || take(m.shown)
		}
		if has && m.shown != nil {
			shown++
		} else if has {
			hidden++
		}
	}
	return shown, hidden
}
