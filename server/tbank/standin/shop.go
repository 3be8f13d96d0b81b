package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const hostShop = "webview.t-bank-app.ru"

func (b *Bank) addShop() {
	// The marketplace takes cookies in place of a Bearer, and refuses the native query.
	route := func(method, path string, h handler) {
		b.handle(method, hostShop, "/mybank/api/shopping/mobile"+path, func(r Request) answer {
			if r.Header.Get("Authorization") != "" {
				b.complain(r, "the marketplace takes no Bearer")
			}
			switch token := r.cookie("sessionID"); {
			case r.Query.Get("platform") != "webview_ios" || slices.ContainsFunc([]string{"sessionid", "deviceId", "origin", "inache"}, r.Query.Has):
				return badRequest().withStatus(http.StatusBadRequest)
			case !b.isLive(token) || r.cookie("sso_api_session") != token || r.cookie("deviceId") != strings.ToUpper(b.session.device):
				return answer{status: http.StatusUnauthorized}
			}
			return h(r)
		})
	}
	route(http.MethodGet, "/v1/addresses/get", always(bare(`{"latitude":55.7001,"longitude":37.5002}`)))
	route(http.MethodGet, "/v5/search/multi-search", searchShop)
	route(http.MethodPost, "/v1/carts/get-user-carts", func(r Request) answer {
		if r.Body != "" || r.Header.Get("Content-Type") != "application/json" {
			return badRequest().withStatus(http.StatusBadRequest)
		}
		return bare(`{"carts":[{"cartId":"c-1","merchantName":"Дом и свет","shoppingMerchantId":"m-11","items":[` +
			`{"name":"Чайник стеклянный","quantity":1,"totalPriceInKopecks":249050},{"name":"Лампа настольная","quantity":2,"totalPriceInKopecks":379800}]},` +
			`{"cartId":"c-2","merchantName":"Бумажная лавка","shoppingMerchantId":"m-12","goods":[{"name":"Калька в рулоне","quantity":3,"totalPriceInKopecks":104997}]}]}`)
	})
}

func searchShop(r Request) answer {
	size, badSize := strconv.Atoi(r.Query.Get("size"))
	offset, badOffset := strconv.Atoi(r.Query.Get("offset"))
	if badSize != nil || badOffset != nil || size < 1 || offset < 0 || r.Query.Get("search") == "" {
		return badRequest().withStatus(http.StatusBadRequest)
	}
	var found []string
	for i, p := range []struct {
		name, price string
		seller      int
	}{{"Чайник стеклянный", "2490.5", 11}, {"Чайник дорожный", "1290", 12}, {"Чайник заварочный", "890", 11}, {"Лампа настольная", "1899", 11}, {"Калька в рулоне", "349.99", 12}} {
		if strings.Contains(strings.ToLower(p.name), strings.ToLower(r.Query.Get("search"))) {
			found = append(found, fmt.Sprintf(`{"skuId":"9100%d","pointId":"p-%d","dolyameShopId":%[2]d,"name":%q,"price":%s,"rating":4.7,"totalRatings":31,"available":%t}`, i, p.seller, p.name, p.price, i != 2))
		}
	}
	page := found[min(offset, len(found)):]
	return bare(`{"totalHits":%d,"products":%s,"partners":[{"id":12,"name":"Бумажная лавка"},{"id":11,"name":"Дом и свет"}]}`, len(found), list(page[:min(size, len(page))]))
}
