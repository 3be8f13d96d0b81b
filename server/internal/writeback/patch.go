package writeback

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// patch applies a JSON merge patch (RFC 7386) to fresh, and returns nil for a value
// that it removes. An object in place of a list patches its items by their ids.
//
// known is the value as the caller read it, or nil. A list is replaced whole, so
// it is checked against that as a whole body is.
func (r *restorer) patch(change, fresh, known *node, at fixtures.Path) (jsontext.Value, error) {
	switch {
	case change.kind() == 'n':
		return nil, nil
	case change.kind() == '{' && fresh.kind() == '[':
		return r.patchItems(change, fresh, known, at)
	case change.kind() == '{':
		return r.patchObject(change, fresh, known, at)
	}
	value, err := r.restore(change, fresh, at)
	if err != nil || change.kind() != '[' || known == nil {
		return value, err
	}
	return value, checkStale(parse(value), known, fresh, at, false)
}

func (r *restorer) patchObject(change, fresh, known *node, at fixtures.Path) (jsontext.Value, error) {
	if fresh.kind() != '{' {
		fresh = parse(jsontext.Value("{}"))
	}
	patched := map[string]jsontext.Value{}
	var added []string
	for _, m := range change.members {
		name, certain := realName(m.name, fresh, r.latest(fresh))
		if _, twice := patched[name]; twice || !certain {
			return nil, masked(at)
		}
		value, err := r.patch(m, fresh.field(name), known.field(name), into(at, name))
		if err != nil {
			return nil, err
		}
		patched[name] = value
		if fresh.field(name) == nil && value != nil {
			added = append(added, name)
		}
	}
	out := contracts.NewComposite('{')
	for _, m := range fresh.members {
		if value, changed := patched[m.name]; !changed {
			out.Add(m.name, m.raw)
		} else if value != nil {
			out.Add(m.name, value)
		}
	}
	for _, name := range added {
		out.Add(name, patched[name])
	}
	return out.Value(), nil
}

func (r *restorer) patchItems(change, fresh, known *node, at fixtures.Path) (jsontext.Value, error) {
	keys := idKeys(fresh.members)
	if len(keys) != 1 {
		return nil, &Refusal{Reason: Invalid, Path: at, Problem: "must be a list, as its items have no id"}
	}
	freshItems, knownItems := indexBy(fresh.members, keys), indexBy(known.items(), keys)
	for _, m := range change.members {
		if freshItems[m.name] == nil {
			problem := "names an item that the list lacks: its keys must be values of " + keys[0] + ". To add an item, give the whole list"
			return nil, &Refusal{Reason: Invalid, Path: at, Problem: problem}
		}
	}
	out := contracts.NewComposite('[')
	for _, item := range fresh.members {
		id := item.id(keys)
		if change.field(id) == nil {
			out.Add("", item.raw)
			continue
		}
		value, err := r.patch(change.field(id), item, knownItems[id], intoItems(at))
		if err != nil {
			return nil, err
		}
		if value != nil {
			out.Add("", value)
		}
	}
	return out.Value(), nil
}
