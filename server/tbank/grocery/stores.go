package grocery

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type (
	address  = groceryapi.GroceryCartSetArgsAddress
	retailer = groceryapi.GroceryRetailersResultCategoryRetailer
)

var errNoAddress = server.Errorf("NO_DELIVERY_ADDRESS", "The bank has no delivery address with coordinates. The person must add one in the app.")

// A neighbourhood is the user's addresses, and the stores that deliver to the first.
type neighbourhood struct {
	client    groceryapi.GroceryClientInfoResult
	address   address
	retailers []retailer // each outlet once, in the bank's order
}

func (t tools) neighbourhood(ctx context.Context) (n neighbourhood, err error) {
	if n.client, err = groceryapi.New(t.Upstream).GroceryClientInfo(ctx); err != nil {
		return n, err
	}
	if all := n.client.Addresses.Or(nil); len(all) > 0 {
		n.address = address(all[0])
	}
	latitude, longitude := n.address.Latitude.Or(upstream.Decimal{}), n.address.Longitude.Or(upstream.Decimal{})
	if latitude.Number().IsZero() || longitude.Number().IsZero() {
		return n, errNoAddress
	}
	answer, err := groceryapi.New(t.Upstream).GroceryRetailers(ctx, groceryapi.GroceryRetailersArgs{Address: n.address.Value, Latitude: latitude, Longitude: longitude})
	for _, category := range answer.Categories {
		for _, r := range category.Retailers.Or(nil) {
			if _, seen := n.find(placeOf(r)); !seen {
				n.retailers = append(n.retailers, r)
			}
		}
	}
	return n, err
}

func placeOf(r retailer) outlet { return outlet{r.AppID, r.PointID.Or("")} }

func (n neighbourhood) find(p outlet) (retailer, bool) {
	if i := slices.IndexFunc(n.retailers, func(r retailer) bool { return placeOf(r) == p }); i >= 0 {
		return n.retailers[i], true
	}
	return retailer{}, false
}

type storesArgs struct {
	SortBy string `json:"sort_by,omitzero" enum:"speed,price,min_sum" about:"price is that of delivery"`
	Order  string `json:"order" enum:"asc,desc" default:"asc"`
}

type store struct {
	outlet
	Name          server.Text `json:"name,omitzero"`
	Minutes       number      `json:"delivered_within_minutes,omitzero"`
	From          server.Text `json:"slot_from,omitzero"`
	To            server.Text `json:"slot_to,omitzero"`
	DeliveryPrice bank.Money  `json:"delivery_price,omitzero"`
	MinSum        bank.Money  `json:"min_sum,omitzero"`
	Cashback      server.Text `json:"cashback_percent,omitzero"`
	Note          string      `json:"note,omitzero"`
}

type storeList struct {
	Address server.Text `json:"address"`
	Stores  []store     `json:"stores"`
}

func (t tools) stores(ctx context.Context, a storesArgs) (storeList, error) {
	n, err := t.neighbourhood(ctx)
	if err != nil {
		return storeList{}, err
	}
	now := time.Now()
	if key := map[string]func(retailer) number{
		"speed":   func(r retailer) number { return minutesToDoor(r, now) },
		"price":   func(r retailer) number { return r.DeliveryPrice },
		"min_sum": func(r retailer) number { return r.MinSum },
	}[a.SortBy]; key != nil {
		slices.SortStableFunc(n.retailers, func(x, y retailer) int { return compareKnown(key(x), key(y), a.Order == "desc") })
	}
	out := storeList{Address: server.Text(n.address.Value)}
	for _, r := range n.retailers {
		s := store{outlet: placeOf(r), Name: bank.Text(r.Name), Minutes: minutesToDoor(r, now),
			DeliveryPrice: bank.Roubles(r.DeliveryPrice), MinSum: bank.Roubles(r.MinSum), Cashback: bank.Text(r.Cashback)}
		if isAbsolute(r) {
			s.From, s.To = server.Text(bank.ISO(string(bank.Text(r.SlotFrom)))), server.Text(bank.ISO(string(bank.Text(r.SlotTo))))
		}
		if s.PointID == "" {
			s.Note = "It has no outlet for this address, so these tools cannot shop there."
		}
		out.Stores = append(out.Stores, s)
	}
	return out, nil
}

func isAbsolute(r retailer) bool { return strings.EqualFold(r.SlotType.Or(""), "Absolute") }

// minutesToDoor counts to the end of the nearest slot. It is unknown for one that has passed.
func minutesToDoor(r retailer, now time.Time) number {
	to := string(bank.Text(r.SlotTo))
	minutes, err := upstream.ParseDecimal(to)
	if end, ok := bank.ParseISO(to); ok && isAbsolute(r) {
		minutes, err = upstream.NewDecimal(decimal.NewFromInt(int64(end.Sub(now)/time.Minute))), nil
	}
	if err != nil || !minutes.Number().IsPositive() {
		return number{}
	}
	return upstream.Some(minutes)
}
