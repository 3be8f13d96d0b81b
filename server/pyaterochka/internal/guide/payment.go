package guide

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/fixtures"
)

// methodArguments marks the cart, its version, and the id and type of a way to pay.
func (s *survey) methodArguments(calls []*learn.Call, chosen link, version fixtures.Path) map[string]string {
	arguments := s.writeArguments(calls, version)
	if chosen.call == nil {
		return arguments
	}
	for _, v := range fields(chosen.call) {
		if v.Text != "" && v.Text == s.methodField(chosen, "type") {
			arguments[v.Place.String()] = "method_type"
		}
	}
	arguments[chosen.sent.Place.String()] = "method_id"
	return arguments
}

func (s *survey) methodField(chosen link, field string) string {
	within, _ := s.source(opMethods, "methods[]."+field).CutPrefix(itemOf(chosen.from.Place))
	return textAt(chosen.item(), within)
}

// linkedFlag returns where a way to pay says that it is saved in the account, or nil.
func linkedFlag(chosen link) fixtures.Path {
	flag, _ := best(learn.Values(chosen.item()), func(v learn.Value) float64 {
		name := v.Place.Name()
		return points((v.Kind == 't' || v.Kind == 'f') && mentions(name, "linked saved bound stored") && !mentions(name, "not can"), 1)
	})
	return flag.Place
}

// methodList concludes which of a method's ids the site goes by, and whether it says that it is linked.
func (s *survey) methodList(chosen link) learn.Conclusion {
	result := map[string]*fixtures.Path{"methods[].id": &chosen.from.Place, "methods[].linked": nil}
	if at := linkedFlag(chosen); at != nil {
		result["methods[].linked"] = new(itemOf(chosen.from.Place).Then(at...))
	}
	return learn.Conclusion{Operation: opMethods, Calls: onNewestRoute(s.passed(opMethods)), Arguments: map[string]string{}, Result: result}
}

// formOf tells apart the requests on one route, by their fields and their fixed words.
func formOf(c *learn.Call) string {
	form := []string{c.Route.Key()}
	for _, v := range fields(c) {
		form = append(form, v.Place.String())
		if plainWord.MatchString(v.Text) {
			form = append(form, v.Text)
		}
	}
	return strings.Join(form, " ")
}

// payRequests returns the requests that may be the Pay button's, the likeliest
// first: held back, about this cart, and like none that the shop has been sent.
// One from before the given time must be named like a payment, or name a way to pay.
func (s *survey) payRequests(since time.Time) []*learn.Call {
	score := func(c *learn.Call) float64 {
		_, method := s.methodLink(c)
		harmless := len(s.known[c]) > 0 && !s.isMoney(c) || slices.Contains([]string{opUpdate, opRevise, opIntervals, opAdd, opSet, opDelete}, s.role(c))
		sent := slices.ContainsFunc(s.Calls, func(other *learn.Call) bool { return other.Passed() && formOf(other) == formOf(c) })
		switch {
		case !c.Withheld, c.Fetches(), sent, !s.isAboutCart(c) && !method:
			return 0
		case s.isMoney(c):
			return 10
		case s.isTelemetry(c), !s.mayPay(c) && (harmless || c.Time.Before(since) && !method):
			return 0
		}
		return 1 + points(!c.Time.Before(since), 4) + points(s.mayPay(c), 2) + points(method, 1) + points(s.isAboutCart(c), 1)
	}
	found := s.where(func(c *learn.Call) bool { return score(c) > 0 })
	slices.Reverse(found)
	slices.SortStableFunc(found, func(a, b *learn.Call) int { return cmp.Compare(score(b), score(a)) })
	return slices.CompactFunc(found, func(a, b *learn.Call) bool { return formOf(a) == formOf(b) })
}

// payMethod returns the way to pay that a Pay request is for: the one it names, or else the one last chosen.
func (s *survey) payMethod(pay *learn.Call) (chosen link, ok bool) {
	if chosen, ok = s.methodLink(pay); ok {
		return chosen, true
	}
	if last := newest(s.methodChoices()); last != nil {
		return s.methodLink(last)
	}
	// It was chosen before this run, and the cart shows it.
	list, read := newest(s.passed(opMethods)), newest(s.reads)
	if list == nil || read == nil {
		return link{}, false
	}
	chosen = link{
		sent: learn.Value{Text: textAt(read.Answer, s.source(opGet, "payment_method_id"))},
		from: learn.Source{Call: list, Place: s.source(opMethods, "methods[].id")},
	}
	return chosen, chosen.sent.Text != "" && chosen.item() != nil
}

// learnPayment has the person confirm the Pay request, and stores it.
func (g *guide) learnPayment(ctx context.Context) error {
	const mostAsked = 2
	s, err := g.survey(ctx)
	if err != nil {
		return err
	}
	requests := s.payRequests(g.sealedAt)
	for _, pay := range requests[:min(len(requests), mostAsked)] {
		chosen, ok := s.payMethod(pay)
		if !ok {
			return obstacle(whyNoMethod, nil)
		}
		method := Method{ID: chosen.sent.Text, Type: s.methodField(chosen, "type"), Name: s.methodField(chosen, "name")}
		if flag := textAt(chosen.item(), linkedFlag(chosen)); flag != "" {
			method.Linked = new(flag == "true")
		}
		way := g.shop.WayToPay(method)
		if way.Operation == "" {
			return obstacle(whyNoMethod, nil)
		}
		yes, err := g.Confirm(ctx, askPay, way.Name, pay.Route.String())
		if err != nil {
			return err
		}
		if yes {
			return g.storePayment(ctx, s, pay, chosen, way)
		}
	}
	return obstacle(whyNoPay, nil)
}

func (g *guide) storePayment(ctx context.Context, s *survey, pay *learn.Call, chosen link, way Way) error {
	calls, conclusions := []*learn.Call{pay}, []learn.Conclusion{s.methodList(chosen)}
	if chosen.call != pay {
		chosen.call = nil
	}
	arguments := s.methodArguments(calls, chosen, s.source(opGet, "version"))
	if read := newest(s.reads); read != nil {
		total := number(textAt(read.Answer, s.source(opGet, "basket.total")))
		for _, v := range fields(pay) {
			if sent := number(v.Text); !sent.IsAbsent() && !total.IsAbsent() && sent.Number().Equal(total.Number()) {
				arguments[v.Place.String()] = "total"
			}
		}
	}
	// A request that the checkout needs, held back with Pay, must not be taken for one that does not exist.
	if s.pack.Unverified(s.pack.Contract(opSelect)) != nil {
		if slices.ContainsFunc(s.Calls, func(c *learn.Call) bool { return c.Withheld && formOf(c) != formOf(pay) && s.role(c) == opSelect }) {
			return obstacle(whyChoiceHeld, nil)
		}
		conclusions = append(conclusions, learn.Conclusion{Operation: opSelect, Absent: true})
	}
	if s.pack.Unverified(s.pack.Contract(opRevise)) != nil {
		revise := learn.Conclusion{Operation: opRevise, Calls: onNewestRoute(s.Of(s.pack.Contract(opRevise)))}
		revise.Absent = len(revise.Calls) == 0
		if !revise.Absent {
			revise.Arguments = s.writeArguments(revise.Calls, s.source(opGet, "version"))
		}
		conclusions = append(conclusions, revise)
	}
	conclusions = append(conclusions, learn.Conclusion{Operation: way.Operation, Calls: calls, Arguments: arguments})
	if err := s.concludeAll(ctx, conclusions...); err != nil {
		return err
	}
	return g.pack.Configure(ctx, way.Settings)
}
