package hotels

import (
	"context"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/hotelapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

type infoArgs struct {
	HotelID  upstream.ID `json:"hotel_id"`
	Checkin  string      `json:"checkin,omitzero" max:"10" about:"YYYY-MM-DD"`
	Checkout string      `json:"checkout,omitzero" max:"10"`
	guests
	Limit int `json:"limit" max:"1000" default:"10"`
}

type rating struct {
	Name  server.Text `json:"name"`
	Value server.Text `json:"value"`
}

type rate struct {
	Price     bank.Money               `json:"price"`
	Meal      server.Text              `json:"meal,omitzero"`
	FreeUntil server.Text              `json:"free_cancellation_until,omitzero"`
	Cashback  bank.Money               `json:"cashback,omitzero"`
	Rooms     upstream.Optional[int64] `json:"rooms_left,omitzero"`
}

type rateList struct {
	Rates []rate `json:"rates"`
	bank.Page
}

type info struct {
	Name     server.Text     `json:"name"`
	Stars    server.Text     `json:"stars,omitzero"`
	Address  server.Text     `json:"address,omitzero"`
	City     server.Text     `json:"city,omitzero"`
	Country  server.Text     `json:"country,omitzero"`
	Checkin  server.Text     `json:"checkin_from,omitzero"`
	Checkout server.Text     `json:"checkout_by,omitzero"`
	Reviews  server.LongText `json:"reviews,omitzero"`
	Ratings  []rating        `json:"ratings,omitempty"`
	Stay     *rateList       `json:"stay,omitzero"`
	travel.Gaps
}

func (t tools) info(ctx context.Context, a infoArgs) (out info, err error) {
	var ages []int64
	dated := a.Checkin != "" || a.Checkout != ""
	if dated {
		if ages, err = a.ages(a.Checkin, a.Checkout); err != nil {
			return out, err
		}
	}
	h, err := hotelapi.New(t.Upstream).HotelGet(ctx, hotelapi.HotelGetArgs{HotelID: a.HotelID})
	if err != nil {
		return out, err
	}
	out = info{
		Name: server.Text(h.Name), Stars: bank.Text(h.Stars), Address: bank.Text(h.Address), City: bank.Text(h.City), Country: bank.Text(h.Country),
		Checkin: bank.Text(h.Checkin), Checkout: bank.Text(h.Checkout),
	}
	if reviews, err := hotelapi.New(t.Upstream).HotelReviews(ctx, hotelapi.HotelReviewsArgs{HotelID: a.HotelID}); !out.Failed("the reviews", err) {
		out.Reviews = server.LongText(bank.Text(reviews.Summary))
	}
	if ratings, err := hotelapi.New(t.Upstream).HotelRatings(ctx, hotelapi.HotelRatingsArgs{HotelID: a.HotelID}); !out.Failed("the ratings", err) {
		for _, r := range ratings.Ratings.Or(nil) {
			out.Ratings = append(out.Ratings, rating{bank.Text(r.Name), bank.Text(r.Value)})
		}
	}
	if !dated {
		return out, nil
	}
	found, err := hotelapi.New(t.Upstream).HotelRates(ctx, hotelapi.HotelRatesArgs{HotelID: a.HotelID, Checkin: a.Checkin, Checkout: a.Checkout, Adults: a.Adults, Ages: ages})
	if out.Failed("the rates", err) {
		return out, nil
	}
	out.Stay = &rateList{}
	for _, r := range found.Rates {
		row := rate{Price: travel.Roubles(r.Price), Meal: bank.Text(r.Meal), FreeUntil: travel.When(r.FreeUntil.Or("")), Rooms: r.Rooms}
		if cashback, ok := r.Cashback.Get(); ok {
			row.Cashback = bank.NewMoney(cashback.Number(), bank.Text(r.CashbackUnit))
		}
		out.Stay.Rates = append(out.Stay.Rates, row)
	}
	out.Stay.Rates, out.Stay.Page = travel.Cut(out.Stay.Rates, a.Limit)
	return out, nil
}
