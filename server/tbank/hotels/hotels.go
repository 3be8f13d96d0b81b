// Package hotels is the toolset that finds hotels and their prices. Only the app can book one.
//
// It is not for use outside kalka.
package hotels

import (
	"context"
	"strconv"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/hotelapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s}
	return bank.Domain{
		Name: "hotels", About: "Hotels and their prices",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "hotel_search", Effect: contracts.Read,
				Description: "Hotels in a place, with prices for the stay. Dates are YYYY-MM-DD."}, bank.Reading(s, bank.Bearer, t.search)),
			server.NewTool(server.Spec{Name: "hotel_info", Effect: contracts.Read,
				Description: "A hotel and its reviews; with dates, its rates. Only the app can book."}, bank.Reading(s, bank.Bearer, t.info)),
		},
		Flows: []bank.Flow{{
			Title:    "Hotels",
			Keywords: "hotel hotels stay room отель отели гостиница гостиницу гостиницы проживание",
			Text:     "hotel_search takes a city or a hotel's name, and gives a hotel_id. hotel_info with the same dates lists its rates. The user books in the app.",
		}},
	}
}

type tools struct{ *bank.Session }

type guests struct {
	Adults   int64  `json:"adults" min:"1" max:"20" default:"2"`
	Children string `json:"children,omitzero" max:"60" about:"Ages, such as 5,12"`
}

// ages checks a stay, and returns the children's ages.
func (g guests) ages(checkin, checkout string) ([]int64, error) {
	if travel.CheckDate("", checkin) != nil || travel.CheckDate("", checkout) != nil || checkout <= checkin {
		return nil, travel.Invalid("checkin and checkout must both be days such as 2027-01-31, and checkout the later.")
	}
	var ages []int64
	for _, text := range travel.List(g.Children) {
		age, err := strconv.ParseInt(text, 10, 64)
		if err != nil || age < 0 || age > 17 {
			return nil, travel.Invalid("children must be ages from 0 to 17, such as 5,12.")
		}
		ages = append(ages, age)
	}
	return ages, nil
}

type searchArgs struct {
	Query    string `json:"query" min:"1" max:"200"`
	Checkin  string `json:"checkin" max:"10"`
	Checkout string `json:"checkout" max:"10"`
	guests
	Limit int `json:"limit" max:"1000" default:"15"`
}

type hotel struct {
	ID       upstream.ID             `json:"hotel_id"`
	Name     server.Text             `json:"name"`
	Place    server.Text             `json:"place,omitzero"`
	Stars    server.Text             `json:"stars,omitzero"`
	Price    bank.Money              `json:"price,omitzero"`
	Final    upstream.Optional[bool] `json:"price_is_final,omitzero"`
	Cashback bank.Money              `json:"cashback,omitzero"`
}

type hotelList struct {
	Place  server.Text   `json:"searched,omitzero"`
	Others []server.Text `json:"other_places,omitempty"`
	Hotels []hotel       `json:"hotels"`
	bank.Page
	Note string `json:"note,omitzero"`
	travel.Gaps
}

func (t tools) search(ctx context.Context, a searchArgs) (out hotelList, err error) {
	ages, err := a.ages(a.Checkin, a.Checkout)
	if err != nil {
		return out, err
	}
	hits, err := hotelapi.New(t.Upstream).HotelSuggest(ctx, hotelapi.HotelSuggestArgs{Text: a.Query})
	if err != nil {
		return out, err
	}
	places := hits.Locations.Or(nil)
	if len(places) == 0 {
		for _, h := range hits.Hotels.Or(nil) {
			out.Hotels = append(out.Hotels, hotel{ID: h.ID, Name: bank.Text(h.Name), Place: bank.Text(h.Place)})
		}
		out.Hotels, out.Page = travel.Cut(out.Hotels, a.Limit)
		out.Note = "No place has that name, so only hotels that have it are listed. hotel_info gives their prices."
		return out, nil
	}
	out.Place = bank.Text(places[0].Name)
	for _, p := range places[1:] {
		out.Others = append(out.Others, bank.Text(p.Name)+" ("+server.Text(p.Kind.Or("place"))+")")
	}
	server.Progress(ctx, 1, 3, "Getting prices")
	offers, err := hotelapi.New(t.Upstream).HotelOffers(ctx, hotelapi.HotelOffersArgs{Location: places[0].ID, Checkin: a.Checkin, Checkout: a.Checkout, Adults: a.Adults, Ages: ages})
	if err != nil {
		return out, err
	}
	if !offers.Complete.Or(true) {
		out.Warnings = append(out.Warnings, "The bank has not finished this search, so the list is partial. Call again in a few seconds.")
	}
	for _, h := range offers.Hotels.Or(nil) {
		out.Hotels = append(out.Hotels, hotel{ID: h.HotelID, Price: travel.Roubles(h.Price), Final: h.Final, Cashback: travel.Roubles(h.Cashback)})
	}
	if out.Hotels, out.Page = travel.Cut(out.Hotels, a.Limit); len(out.Hotels) > 0 {
		server.Progress(ctx, 2, 3, "Getting names")
		out.Failed("the hotels' names", t.name(ctx, out.Hotels))
	}
	return out, ctx.Err()
}

// name fills in the names, which the listing lacks, with one request.
func (t tools) name(ctx context.Context, hotels []hotel) error {
	var ids []int64
	byID := map[upstream.ID]*hotel{}
	for i, h := range hotels {
		if id, err := strconv.ParseInt(string(h.ID), 10, 64); err == nil {
			ids, byID[h.ID] = append(ids, id), &hotels[i]
		}
	}
	names, err := hotelapi.New(t.Upstream).HotelNames(ctx, hotelapi.HotelNamesArgs{Hotels: ids})
	for _, n := range names.Hotels {
		if h := byID[n.HotelID]; h != nil {
			h.Name, h.Stars = bank.Text(n.Name), bank.Text(n.Stars)
		}
	}
	return err
}
