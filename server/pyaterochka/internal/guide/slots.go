package guide

import (
	"slices"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/fixtures"
)

// slotList concludes which read lists the slots, and how. A list of days that each
// have their slots is an operation of its own.
func (s *survey) slotList(slot link) (c learn.Conclusion, ok bool) {
	from := slot.from
	items := itemOf(from.Place)
	c = learn.Conclusion{
		Operation: opIntervals,
		Calls:     s.where(func(other *learn.Call) bool { return other.Passed() && sameRoute(other, from.Call) }),
		Result:    map[string]*fixtures.Path{},
	}
	c.Arguments = s.cartArguments(c.Calls)
	field := "slots"
	if days := itemOf(*listOf(items)); days != nil {
		if itemOf(*listOf(days)) != nil {
			return c, false
		}
		c.Operation, field = opDays, "days[].slots"
		c.Result["days"], c.Result["days[].date"] = listOf(days), nil
		for _, v := range learn.Values(days.First(from.Call.Answer)) {
			if format := fixtures.FormatOf(v.Text); format == fixtures.Date || format == fixtures.DateTime {
				c.Result["days[].date"] = new(days.Then(v.Place...))
			}
		}
	}
	within := func(at fixtures.Path) *fixtures.Path {
		if at == nil {
			return nil
		}
		return new(items.Then(at...))
	}
	start, end := slot.times()
	c.Result[field], c.Result[field+"[].id"] = listOf(items), &from.Place
	c.Result[field+"[].start"], c.Result[field+"[].end"] = within(start), within(end)
	c.Result[field+"[].available"] = within(slot.availability())
	s.bindKinds(slot, c.Result)
	return c, true
}

// times returns where a slot holds its start and its end. Without names to go by,
// they are the last two times that differ from slot to slot and are always in order.
// A slot with one time, such as "10:00–12:00", has that for both.
func (l link) times() (start, end fixtures.Path) {
	times := slices.DeleteFunc(learn.Values(l.item()), func(v learn.Value) bool { return !timeOfDay.MatchString(v.Text) })
	start, end = times[0].Place, times[0].Place
	most := -1.0
	for _, a := range times {
		for _, b := range times {
			starts, ends := l.column(a.Place), l.column(b.Place)
			score := learn.Alike("start", a.Place) + learn.Alike("end", b.Place) + points(len(slices.Compact(slices.Clone(starts))) > 1, 0.5)
			inOrder := slices.CompareFunc(starts, ends, func(from, to string) int { return int(points(from >= to && from != "", 1)) }) == 0
			if (inOrder || isNamed(a.Place, "start") && isNamed(b.Place, "end")) && score >= most {
				start, end, most = a.Place, b.Place, score
			}
		}
	}
	return start, end
}

// availability returns where the items of a list say that they can be had, or nil.
// The chosen one could. With no name to go by, so can most others, and not all.
func (l link) availability() fixtures.Path {
	flag, _ := best(learn.Values(l.item()), func(v learn.Value) float64 {
		if v.Kind != 't' || mentions(v.Place.Name(), "selected chosen default recommended popular paid delivery") {
			return 0
		}
		all := l.column(v.Place)
		could := len(slices.DeleteFunc(slices.Clone(all), func(text string) bool { return text != "true" }))
		return points(isNamed(v.Place, "available", "active", "open"), 2) + points(could < len(all) && 2*could > len(all) && could > 1, 1)
	})
	return flag.Place
}

// bindKinds finds the kinds of delivery beside the slots: the list that the chosen kind was in.
func (s *survey) bindKinds(slot link, result map[string]*fixtures.Path) {
	result["kinds"] = nil
	kind, _ := s.kindOf(slot.call)
	for _, l := range s.links(slot.call) {
		items := itemOf(l.from.Place)
		ownList := !slices.Equal(items, itemOf(slot.from.Place)) && itemOf(*listOf(items)) == nil && len(l.from.Place) > len(items)
		if l.sent.Text != kind.Text || l.from.Call != slot.from.Call || !ownList {
			continue
		}
		result["kinds"], result["kinds[].name"], result["kinds[].available"] = listOf(items), &l.from.Place, nil
		if at := l.availability(); at != nil {
			result["kinds[].available"] = new(items.Then(at...))
		}
	}
}
