package guide

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/setup"
)

// cartArguments marks where some calls send the cart's id. It is not nil.
func (s *survey) cartArguments(calls []*learn.Call) map[string]string {
	return marking(calls, map[string]string{s.cartID: "cart_id"})
}

// marking names the argument at each place where some calls send one of the values.
func marking(calls []*learn.Call, byValue map[string]string) map[string]string {
	arguments := map[string]string{}
	for _, c := range calls {
		for _, v := range c.Sent {
			if name, ok := byValue[v.Text]; ok && v.Text != "" {
				arguments[v.Place.String()] = name
			}
		}
	}
	return arguments
}

// version returns where the cart holds its version, or nil.
func (s *survey) version() fixtures.Path {
	for _, withRevise := range []bool{true, false} {
		if at := s.history(withRevise).Version(newest(s.reads)); at != nil {
			return at
		}
	}
	return nil
}

// writeArguments marks the cart's id, and a place at which every call sends back the version that it last saw.
func (s *survey) writeArguments(calls []*learn.Call, version fixtures.Path) map[string]string {
	arguments, states := s.cartArguments(calls), s.history(true).States
	for _, v := range fields(newest(calls)) {
		sendsVersion := func(c *learn.Call) bool {
			before := newest(slices.DeleteFunc(slices.Clone(states), func(state *learn.Call) bool { return !c.After(state) }))
			return before != nil && slices.ContainsFunc(c.Sent, func(sent learn.Value) bool {
				return slices.Equal(sent.Place, v.Place) && sent.Text != "" && sent.Text == textAt(before.Answer, version)
			})
		}
		if !slices.ContainsFunc(calls, func(c *learn.Call) bool { return !sendsVersion(c) }) && !isNamed(v.Place, detailNames...) {
			arguments[v.Place.String()] = "version"
		}
	}
	return arguments
}

// leaveOutTheRest keeps out of a contract whatever else some calls send that is
// more than a fixed word: it was this checkout's, and may be personal.
func leaveOutTheRest(calls []*learn.Call, arguments map[string]string) {
	for _, c := range calls {
		for _, v := range fields(c) {
			_, marked := arguments[v.Place.String()]
			fixed := plainWord.MatchString(v.Text) || fixtures.FormatOf(v.Text) == fixtures.UUID
			if !marked && !fixed {
				arguments[v.Place.String()] = ""
			}
		}
	}
}

// deliveryArguments marks the slot and the kind of delivery among what order_update sends.
func (s *survey) deliveryArguments(calls []*learn.Call, version fixtures.Path) map[string]string {
	arguments := s.writeArguments(calls, version)
	for _, c := range calls {
		if kind, ok := s.kindOf(c); ok {
			arguments[kind.Place.String()] = "delivery_type"
		}
		if method, ok := s.methodLink(c); ok {
			arguments[method.sent.Place.String()] = ""
		}
	}
	if slot, ok := s.slotChoice(); ok {
		arguments[slot.sent.Place.String()] = "interval_id"
	}
	return arguments
}

// typed returns the newest value at each place of order_update that the person may have typed.
func (s *survey) typed(calls []*learn.Call, marked map[string]string) []learn.Value {
	const longest = 500
	var values []learn.Value
	for _, c := range slices.Backward(calls) {
		slot, _ := s.slotLink(c)
		for _, v := range fields(c) {
			_, taken := marked[v.Place.String()]
			taken = taken || slices.ContainsFunc(values, func(had learn.Value) bool { return slices.Equal(had.Place, v.Place) })
			ofSlot := slot.call != nil && slices.ContainsFunc(learn.Values(slot.item()), func(own learn.Value) bool { return own.Text == v.Text })
			sitesOwn := ofSlot || plainWord.MatchString(v.Text) || fixtures.FormatOf(v.Text) == fixtures.UUID ||
				isNamed(v.Place, "city", "street", "house", "region", "lat", "lon", "phone", "sap_code", "version")
			possible := (v.Kind == '"' || v.Kind == '0') && v.Text != "" && len(v.Text) <= longest && !sitesOwn
			if !taken && (possible || isNamed(v.Place, detailNames...)) {
				values = append(values, v)
			}
		}
	}
	return values
}

// findDetails tells the flat, entrance, floor and comment apart: by their names, then
// the comment by its length, and then by asking which value is which.
func (g *guide) findDetails(ctx context.Context, left []learn.Value) (map[string]learn.Value, error) {
	const longestNumber = 8
	found := map[string]learn.Value{}
	take := func(name string, v learn.Value) {
		found[name] = v
		left = slices.DeleteFunc(left, func(other learn.Value) bool { return slices.Equal(other.Place, v.Place) })
	}
	for _, name := range detailNames {
		if v, ok := best(left, func(v learn.Value) float64 { return points(isNamed(v.Place, name), learn.Alike(name, v.Place)) }); ok {
			take(name, v)
		}
	}
	isText := func(v learn.Value) bool { return utf8.RuneCountInString(v.Text) > longestNumber }
	if i := slices.IndexFunc(left, isText); i >= 0 && found["comment"].Place == nil && !slices.ContainsFunc(left[i+1:], isText) {
		take("comment", left[i])
	}
	left = slices.DeleteFunc(left, func(v learn.Value) bool { return isText(v) || v.Text == "" })
	open := slices.DeleteFunc([]string{"flat", "entrance", "floor"}, func(name string) bool { return found[name].Place != nil })
	for n, name := range open {
		if len(left) == 0 {
			break
		}
		if n == len(open)-1 && len(left) == 1 && name != "flat" {
			take(name, left[0])
			break
		}
		menu := setup.Menu{Question: askDetail[name], None: noneOfThese}
		for _, v := range left {
			menu.Choices = append(menu.Choices, "«"+v.Text+"»")
		}
		i, err := g.Choose(ctx, menu)
		if err != nil {
			return nil, err
		}
		if i < 0 {
			continue
		}
		if len(slices.DeleteFunc(slices.Clone(left), func(v learn.Value) bool { return v.Text != left[i].Text })) > 1 {
			return nil, obstacle(whySameDetails, nil)
		}
		take(name, left[i])
	}
	return found, nil
}

// A checkout gathers the conclusions of the steps up to Pay.
type checkout struct {
	*guide
	*survey
	version fixtures.Path
	// cart holds the places of cart_get's fields, and settings what is to be remembered.
	cart        map[string]*fixtures.Path
	settings    map[string]string
	conclusions []learn.Conclusion
}

// learnCheckout works out the whole checkout, and only then stores any of it.
func (g *guide) learnCheckout(ctx context.Context) error {
	s, err := g.mendedSurvey(ctx)
	if err != nil {
		return err
	}
	if len(s.reads) == 0 {
		return obstacle(whyNoCart, nil)
	}
	if err := s.learnCreate(ctx); err != nil { // the address may have been chosen late
		return err
	}
	co := &checkout{guide: g, survey: s, version: s.version(), settings: map[string]string{}}
	co.cart = map[string]*fixtures.Path{"version": orNone(co.version)}
	for _, part := range []func(context.Context) error{co.delivery, co.method, co.sums} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	co.revision()
	cart := learn.Conclusion{Operation: opGet, Calls: s.reads, Arguments: s.cartArguments(s.reads), Result: co.cart}
	if err := s.concludeAll(ctx, append([]learn.Conclusion{cart}, co.conclusions...)...); err != nil {
		return err
	}
	return g.pack.Configure(ctx, co.settings)
}

func (s *survey) concludeAll(ctx context.Context, all ...learn.Conclusion) error {
	for _, c := range all {
		if err := s.Conclude(ctx, c); err != nil {
			return obstacle(whyNotLearned, err)
		}
	}
	return nil
}

func orNone(at fixtures.Path) *fixtures.Path {
	if at == nil {
		return nil
	}
	return &at
}

// echo records where the cart shows what some writes have sent as an argument, or that it does not.
func (co *checkout) echo(field string, writes []*learn.Call, arguments map[string]string, argument string) {
	co.cart[field] = nil
	for _, key := range slices.Sorted(maps.Keys(arguments)) {
		if sent, err := fixtures.ParsePath(key); err == nil && arguments[key] == argument && co.cart[field] == nil {
			co.cart[field] = orNone(co.history(true).Echo(newest(co.reads), writes, sent, field))
		}
	}
}

func (co *checkout) delivery(ctx context.Context) error {
	calls := co.updates()
	if len(calls) == 0 {
		return obstacle(whyNoDelivery, nil)
	}
	arguments := co.deliveryArguments(calls, co.version)
	if !slices.Contains(slices.Collect(maps.Values(arguments)), "delivery_type") {
		return obstacle(whyNoDelivery, nil)
	}
	if err := co.slots(); err != nil {
		return err
	}
	if err := co.details(ctx, calls, arguments); err != nil {
		return err
	}
	leaveOutTheRest(calls, arguments)
	for _, field := range []string{"delivery_type", "interval_id", "flat"} {
		co.echo(field, calls, arguments, field)
	}
	co.conclusions = append(co.conclusions, learn.Conclusion{Operation: opUpdate, Calls: calls, Arguments: arguments})
	return nil
}

func (co *checkout) slots() error {
	var list learn.Conclusion
	if slot, chosen := co.slotChoice(); chosen {
		var ok bool
		if list, ok = co.slotList(slot); !ok {
			return obstacle(whyNoDelivery, nil)
		}
		co.conclusions = append(co.conclusions, list)
		if kind, ok := co.kindOf(slot.call); ok && !strings.EqualFold(kind.Text, "interval") {
			co.settings[settingSlotKind] = kind.Text
		} else {
			co.settings[settingSlotKind] = ""
		}
	} else {
		co.Say(noteNoSlots)
	}
	for _, operation := range []string{opIntervals, opDays} {
		if operation != list.Operation {
			co.conclusions = append(co.conclusions, learn.Conclusion{Operation: operation, Absent: true})
		}
	}
	return nil
}

func (co *checkout) details(ctx context.Context, calls []*learn.Call, arguments map[string]string) error {
	found, err := co.findDetails(ctx, co.typed(calls, arguments))
	if err != nil {
		return err
	}
	for name, v := range found {
		arguments[v.Place.String()] = name
	}
	door := Door{Flat: found["flat"].Text, Entrance: found["entrance"].Text, Floor: found["floor"].Text}
	if door.Flat == "" {
		house, err := co.Confirm(ctx, askHouse)
		if err != nil {
			return err
		}
		if !house {
			return obstacle(whyNoFlat, nil)
		}
	}
	door.Address = co.source(opGet, "address").First(newest(co.reads).Answer)
	maps.Copy(co.settings, co.shop.DoorSettings(door))
	return nil
}

// method concludes how a way to pay is chosen. That there is no such call is concluded only after Pay.
func (co *checkout) method(context.Context) error {
	calls := co.methodChoices()
	if len(calls) == 0 {
		co.cart["payment_method_id"] = nil
		return nil
	}
	chosen, _ := co.methodLink(newest(calls))
	arguments := co.methodArguments(calls, chosen, co.version)
	for _, c := range calls {
		if kind, ok := co.kindOf(c); ok {
			arguments[kind.Place.String()] = ""
		}
	}
	leaveOutTheRest(calls, arguments)
	co.echo("payment_method_id", calls, arguments, "method_id")
	co.conclusions = append(co.conclusions, co.methodList(chosen), learn.Conclusion{Operation: opSelect, Calls: calls, Arguments: arguments})
	return nil
}

func (co *checkout) sums(ctx context.Context) error {
	l := co.ledger()
	// A flat or the id of a card can look like a sum, above all in a cart whose goods have not changed.
	for _, field := range []string{"flat", "interval_id", "payment_method_id"} {
		if at := co.cart[field]; at != nil {
			l.sums = slices.DeleteFunc(l.sums, func(n sum) bool { return slices.Equal(n.at, *at) })
		}
	}
	total, err := co.findTotal(ctx, co.survey, l)
	if err != nil {
		return err
	}
	maps.Copy(co.cart, co.parts(l))
	co.cart["basket.total"] = &total
	// A field is read from below its parent, so the basket must reach the total.
	basket := co.source(opGet, "basket")
	for n := len(basket); n > 0 && (len(total) < n || !slices.Equal(basket[:n], total[:n])); n-- {
		co.cart["basket"] = new(basket[: n-1 : n-1])
	}
	minimum, err := co.findMinimum(ctx, l)
	if err != nil {
		return err
	}
	co.cart["minimum"], co.cart["shortfall"] = minimum.minimum, minimum.shortfall
	if minimum.minimum == nil {
		co.settings[settingMinTotal] = minimum.amount.String()
	}
	return nil
}

// revision concludes how the site has the cart recalculated. That can be learned from
// a request on its known route that was held back.
func (co *checkout) revision() {
	calls := onNewestRoute(co.passed(opRevise))
	if len(calls) == 0 {
		calls = onNewestRoute(co.Of(co.survey.pack.Contract(opRevise)))
	}
	if len(calls) > 0 {
		co.conclusions = append(co.conclusions, learn.Conclusion{
			Operation: opRevise, Calls: calls, Arguments: co.writeArguments(calls, co.version),
			Result: map[string]*fixtures.Path{"minimum": nil, "shortfall": nil},
		})
	}
}
