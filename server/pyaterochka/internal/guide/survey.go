package guide

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// The operations that set-up reasons about.
const (
	opList      = "cart_list"
	opGet       = "cart_get"
	opCreate    = "cart_create"
	opAdd       = "cart_add"
	opSet       = "cart_set"
	opDelete    = "cart_delete"
	opRevise    = "cart_revise"
	opUpdate    = "order_update"
	opIntervals = "delivery_intervals"
	opDays      = "delivery_days"
	opMethods   = "payment_methods"
	opSelect    = "payment_method_select"
)

// named is the least likeness at which a name counts as evidence.
const named = 0.6

// A survey is the traffic so far, read as a shopper's visit.
type survey struct {
	*learn.Evidence
	pack   *pack.Pack
	cartID string // "" until the traffic shows a cart
	// reads are the site's reads of that cart.
	reads []*learn.Call
	// known holds the operations on whose routes each call is.
	known map[*learn.Call][]string
}

func newSurvey(l *learn.Learner, p *pack.Pack) *survey {
	s := &survey{Evidence: l.Evidence(p), pack: p, known: map[*learn.Call][]string{}}
	for _, c := range p.Contracts {
		for _, call := range s.Of(c) {
			s.known[call] = append(s.known[call], c.Operation)
		}
	}
	id, status := s.source(opGet, "id"), s.source(opGet, "status")
	for _, call := range s.Calls {
		orders := []jsontext.Value{call.Answer}
		if s.is(call, opList) {
			orders = slices.Collect(s.source(opList, "orders[]").Select(call.Answer))
		}
		for _, o := range orders {
			if code := strings.ToLower(textAt(o, status)); (code == "0" || code == "cart") && textAt(o, id) != "" && len(s.known[call]) > 0 {
				s.cartID = textAt(o, id)
			}
		}
	}
	showsCart := func(c *learn.Call) bool { return c.Fetches() && s.isAboutCart(c) && textAt(c.Answer, id) == s.cartID }
	s.reads = s.where(func(c *learn.Call) bool { return showsCart(c) && s.is(c, opGet) })
	if len(s.reads) == 0 {
		s.reads = onNewestRoute(s.where(func(c *learn.Call) bool { return showsCart(c) && len(s.known[c]) == 0 }))
	}
	return s
}

func (s *survey) where(wanted func(*learn.Call) bool) []*learn.Call {
	return slices.DeleteFunc(slices.Clone(s.Calls), func(c *learn.Call) bool { return !wanted(c) })
}

func (s *survey) is(c *learn.Call, operation string) bool {
	return slices.Contains(s.known[c], operation)
}

func (s *survey) isAboutCart(c *learn.Call) bool { return c.Sends(s.cartID) != nil }

func (s *survey) isMoney(c *learn.Call) bool { return s.pack.EffectOf(c.Exchange) == contracts.Money }

// passed returns the calls of an operation that the shop took, on its own route or where it has moved to.
func (s *survey) passed(operation string) []*learn.Call {
	return s.where(func(c *learn.Call) bool {
		return c.Passed() && (s.is(c, operation) || len(s.known[c]) == 0 && s.role(c) == operation)
	})
}

// source returns where an operation's answer holds a field of its result. It is nil for one that is unbound.
func (s *survey) source(operation, field string) fixtures.Path {
	c := s.pack.Contract(operation)
	root, _ := c.Uses(c.Active()) // loading has checked it
	for _, u := range root.All() {
		if u.Field.String() == field && !u.Unbound {
			return u.Source
		}
	}
	return nil
}

// textAt returns the first value at a place, or "" if there is no such place.
func textAt(doc jsontext.Value, at fixtures.Path) string {
	if len(at) == 0 || doc == nil {
		return ""
	}
	return fixtures.Text(at.First(doc))
}

// newest returns the last of some calls, or nil.
func newest(calls []*learn.Call) *learn.Call {
	if len(calls) == 0 {
		return nil
	}
	return calls[len(calls)-1]
}

func sameRoute(a, b *learn.Call) bool { return a.Route.Key() == b.Route.Key() }

func onNewestRoute(calls []*learn.Call) []*learn.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c *learn.Call) bool { return !sameRoute(c, newest(calls)) })
}

// fields returns what a call sends in its query and its body.
func fields(c *learn.Call) []learn.Value {
	return slices.DeleteFunc(slices.Clone(c.Sent), inPath)
}

func inPath(v learn.Value) bool { return v.Place.Part() == fixtures.PartPath }

// isNamed reports whether a place is named like any of some names.
func isNamed(at fixtures.Path, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return learn.Alike(name, at) >= named })
}

// mentions reports whether a name holds one of some words, which are divided by spaces.
func mentions(name, words string) bool {
	return slices.ContainsFunc(redact.Words(name), func(word string) bool { return slices.Contains(strings.Fields(words), word) })
}

// itemOf returns the place of the innermost list item on a path, or nil if it passes through none.
func itemOf(at fixtures.Path) fixtures.Path {
	for i, step := range slices.Backward(at) {
		if step.Repeats() {
			return at[: i+1 : i+1]
		}
	}
	return nil
}

// listOf returns the place of the innermost list on a path that passes through one.
func listOf(at fixtures.Path) *fixtures.Path {
	item := itemOf(at)
	return new(item[: len(item)-1 : len(item)-1])
}

// A link is a value that a call sends, and that an earlier answer lists.
type link struct {
	call *learn.Call
	sent learn.Value
	from learn.Source
}

// item returns the item of the earlier list that the value names.
func (l link) item() jsontext.Value {
	items := itemOf(l.from.Place)
	for item := range items.Select(l.from.Call.Answer) {
		if fixtures.Text(l.from.Place[len(items):].First(item)) == l.sent.Text {
			return item
		}
	}
	return nil
}

// column returns what each item of the earlier list holds at a place within it.
func (l link) column(within fixtures.Path) []string {
	var texts []string
	for item := range itemOf(l.from.Place).Select(l.from.Call.Answer) {
		texts = append(texts, fixtures.Text(within.First(item)))
	}
	return texts
}

// links returns the values of a call that each pick one item out of an earlier list.
func (s *survey) links(c *learn.Call) []link {
	var found []link
	for _, v := range c.Sent {
		if v.Text == "" || v.Text == s.cartID || v.Kind != '"' && v.Kind != '0' {
			continue
		}
		for _, from := range s.Sources(c, v.Text) {
			items := itemOf(from.Place)
			keyedByData := slices.ContainsFunc(from.Place, func(step fixtures.Step) bool { return step.Name != "" && redact.IsDataKey(step.Name) })
			if items == nil || keyedByData {
				continue
			}
			l := link{call: c, sent: v, from: from}
			if others := slices.DeleteFunc(l.column(from.Place[len(items):]), func(text string) bool { return text != v.Text }); len(others) == 1 {
				found = append(found, l)
			}
		}
	}
	return found
}

// best returns the item that scores highest, the earliest of equals. It reports whether any scores above 0.
func best[T any](items []T, score func(T) float64) (winner T, ok bool) {
	var most float64
	for _, item := range items {
		if points := score(item); points > most {
			winner, most = item, points
		}
	}
	return winner, most > 0
}

// points returns n if a condition is true, and otherwise 0.
func points(holds bool, n float64) float64 {
	if holds {
		return n
	}
	return 0
}
