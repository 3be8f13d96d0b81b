package grocery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// otherCartCode reads like an outage, and means that another retailer has a cart.
const otherCartCode = "268"

// maxCount bounds one line.
var maxCount = decimal.NewFromInt(1000)

// An item is {id, count} as a model wrote it.
type item map[string]upstream.Raw

type change struct {
	id    upstream.ID
	count decimal.Decimal
}

// changesOf gives a count to the items that have none.
func changesOf(items []item, usual int64) ([]change, error) {
	var changes []change
	for i, it := range items {
		var fields struct {
			ID    upstream.ID `json:"id"`
			Count number      `json:"count"`
		}
		text, err := json.Marshal(it)
		if err == nil {
			err = json.Unmarshal(text, &fields, json.RejectUnknownMembers(true))
		}
		count := fields.Count.Or(upstream.NewDecimal(decimal.NewFromInt(usual))).Number()
		// Rounding must not turn a weight into a removal.
		if rounded := count.Round(3); err != nil || fields.ID == "" || count.IsNegative() || count.GreaterThan(maxCount) || rounded.IsZero() && !count.IsZero() {
			return nil, server.Errorf(badItems, `Item %d must be like {"id": "382032", "count": 2}, with no other key. A count is 0, or from 0.001 to %s.`, i+1, maxCount)
		}
		changes = append(changes, change{fields.ID, count.Round(3)})
	}
	return changes, nil
}

const badItems = "BAD_ITEMS"

// apply returns the lines with each change made by combine. A line that comes to 0 is removed.
func apply(lines []line, changes []change, combine func(old, given decimal.Decimal) decimal.Decimal) []line {
	lines = slices.Clone(lines)
	for _, c := range changes {
		i := slices.IndexFunc(lines, func(l line) bool { return l.ID == c.id })
		if i < 0 {
			i, lines = len(lines), append(lines, line{ID: c.id})
		}
		lines[i].Count = plain(upstream.NewDecimal(combine(lines[i].Count.Number(), c.count).Round(3)))
	}
	return slices.DeleteFunc(lines, func(l line) bool { return l.Count.Number().IsZero() })
}

type addArgs struct {
	Items []item `json:"items" min:"1" about:"[{id, count}]; count is 1 if left out, and may be a weight such as 0.57"`
	outlet
}

func (t tools) add(ctx context.Context, a addArgs) (editedCart, error) {
	changes, err := changesOf(a.Items, 1)
	if err != nil {
		return editedCart{}, err
	}
	return t.edit(ctx, a.outlet, func(lines []line) []line { return apply(lines, changes, decimal.Decimal.Add) })
}

type setArgs struct {
	Items []item `json:"items,omitzero" about:"[{id, count}]; 0 or no count removes the line"`
	outlet
	Clear bool `json:"clear,omitzero" about:"Empty the cart first"`
}

func (t tools) set(ctx context.Context, a setArgs) (editedCart, error) {
	changes, err := changesOf(a.Items, 0)
	if err == nil && changes == nil && !a.Clear {
		err = server.Errorf(badItems, "Give items, or clear=true to empty the cart.")
	}
	if err != nil {
		return editedCart{}, err
	}
	return t.edit(ctx, a.outlet, func(lines []line) []line {
		if a.Clear {
			lines = nil
		}
		return apply(lines, changes, func(_, given decimal.Decimal) decimal.Decimal { return given })
	})
}

type editedCart struct {
	OtherCartWiped bool     `json:"other_cart_wiped"`
	Warnings       []string `json:"warnings,omitempty"`
	// Cart is as it was read back, and is absent if it could not be.
	Cart *cartView `json:"cart,omitzero"`
}

// edit replaces the whole cart, which is the only change that the bank takes.
func (t tools) edit(ctx context.Context, p outlet, change func([]line) []line) (editedCart, error) {
	if err := p.check(); err != nil {
		return editedCart{}, err
	}
	done, err := t.turn(ctx)
	if err != nil {
		return editedCart{}, err
	}
	defer done()
	request, err := bank.Do(ctx, t.Session, bank.Bearer, func(ctx context.Context) (groceryapi.GroceryCartSetArgs, error) { return t.draft(ctx, p, change) })
	if err != nil {
		return editedCart{}, err
	}
	var out editedCart
	if out.OtherCartWiped, err = t.save(ctx, request); err != nil {
		return editedCart{}, err
	}
	if out.OtherCartWiped {
		out.Warnings = append(out.Warnings, "Another store had a cart, and the bank keeps only one: that cart has been wiped. Tell the user.")
	}
	saved, err := t.readCart(ctx, p.AppID)
	if err != nil {
		out.Warnings = append(out.Warnings, "The change was saved, so do not repeat it, but the cart could not be read back: "+server.AsError(err).Code+".")
		return out, nil
	}
	out.Cart = new(saved.view(p))
	for _, sent := range request.Goods {
		if !slices.ContainsFunc(saved.lines, func(l line) bool { return l.ID == sent.ID && l.Count == sent.Count }) {
			out.Warnings = append(out.Warnings, fmt.Sprintf("The store did not keep %s of the good %s.", sent.Count, sent.ID))
		}
	}
	return out, nil
}

// draft reads all that a change needs, and sends nothing.
func (t tools) draft(ctx context.Context, p outlet, change func([]line) []line) (request groceryapi.GroceryCartSetArgs, err error) {
	c, err := t.readCart(ctx, p.AppID)
	if isCode(err, upstream.ServiceError, upstream.Unreachable) {
		e := server.AsError(err)
		e.Code, e.Message = cartReadFailed, "Nothing was changed: the cart could not be read, and a change replaces all of it. "+e.Message
		return request, e
	} else if err != nil {
		return request, err
	}
	lines := change(c.lines)
	if c.isElsewhere(p) && len(c.lines) > 0 {
		return request, c.checkPlace(p)
	}
	if conflict := checkStock(lines); conflict != nil {
		return request, conflict
	}
	n, err := t.neighbourhood(ctx)
	if err != nil {
		return request, err
	}
	outlet, _ := n.find(p) // a store that is closed is not listed, and may need no area
	request = groceryapi.GroceryCartSetArgs{
		AppID: p.AppID, PointID: p.PointID, AreaID: outlet.AreaID, Mode: groceryapi.GroceryCartSetArgsModeSingleCart,
		DeliveryType: c.DeliveryType.Or("IN_PERSON"), Express: c.Express.Or(false), Comment: c.Comment.Or(n.client.Comment.Or("")),
	}
	if own, ok := c.Address.Get(); ok {
		request.Address = address(own)
	} else if usual, ok := n.client.Address.Get(); ok {
		request.Address = address(usual)
	} else {
		return request, errNoAddress
	}
	// The bank wants streetWithType, which no read returns.
	if details := maps.Clone(request.Address.Details.Or(nil)); details["street"] != nil && details["streetWithType"] == nil {
		details["streetWithType"] = details["street"]
		request.Address.Details = upstream.Some(details)
	}
	for _, l := range lines {
		request.Goods = append(request.Goods, groceryapi.GroceryCartSetArgsGood{ID: l.ID, Count: l.Count})
	}
	return request, nil
}

// save sends the cart, and again with the mode that wipes another store's if the bank asks for that.
func (t tools) save(ctx context.Context, request groceryapi.GroceryCartSetArgs) (wiped bool, err error) {
	answer, err := groceryapi.New(t.Upstream).GroceryCartSet(ctx, request)
	if e, ok := errors.AsType[*upstream.Error](err); ok && e.Fate == upstream.Refused && e.ServiceCode == otherCartCode {
		if len(request.Goods) == 0 {
			return false, server.Errorf("OTHER_STORE_HAS_CART", "Nothing was changed: the bank's one cart is at another store, and it is not wiped for an empty one here.")
		}
		request.Mode, wiped = groceryapi.GroceryCartSetArgsModeSingleCartWithOtherCartReset, true
		answer, err = groceryapi.New(t.Upstream).GroceryCartSet(ctx, request)
	}
	if _, saved := answer.GoodsSum.Get(); err == nil && !saved {
		err = server.Errorf("CART_NOT_SAVED", "The bank answered without a sum, as it does when it saves nothing. Check the store with grocery_stores, and the address in the app.")
	}
	if e := server.AsError(err); e != nil && wiped && e.Fate != upstream.NotSent && e.Fate != upstream.Refused {
		e.Message += " Another store's cart may have been wiped: tell the user."
		return true, e
	}
	return wiped, err
}
