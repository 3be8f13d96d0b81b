package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// plainRoutes are the reads whose answers nobody has described. Each answers with
// an invented object that names its own path.
var plainRoutes = []struct {
	host, path string
	wants      string // the query keys that it cannot do without
	tooLow     string // the code with which it refuses an ANONYMOUS session
}{
	{hostAPI, "/v1/subscription/all", "", "OPERATION_REJECTED"},
	{hostAPI, "/v1/cm/invoices_to_pay", "", "INSUFFICIENT_PRIVILEGES"},
	{hostAPI, "/v1/templates", "", "INSUFFICIENT_PRIVILEGES"},
	{hostAPI, "/v1/autopayments", "", "INSUFFICIENT_PRIVILEGES"},
	{hostAPI, "/v1/sbp/subscription/list", "", "INSUFFICIENT_PRIVILEGES"},
	{hostAPI, "/v1/client_offer_essences", "", "INSUFFICIENT_PRIVILEGES"},
	{hostAPI, "/v1/manager_info", "", "INSUFFICIENT_PRIVILEGES"},
	{hostAPI, "/v1/get_requisites", "pointer", "REQUEST_RATE_LIMIT_EXCEEDED"},
	{hostAPI, "/providers/compatible/filter", "ids", ""},
	{hostAPI, "/v1/get_sbp_cache", "me2meOnly pointer", ""},
	{hostAPI, "/v1/statements", "account dateFrom itemsOrder", ""},
	{hostAPI, "/v1/statement_exist", "account", ""},
	{hostAPI, "/v1/account_details", "id", ""},
	{hostAPI, "/v1/full_debt_amount", "account", ""},
	{hostAPI, "/subscriptions/merchant/v2/subscriptions", "", ""},
	{hostAPI, "/v1/available_cards", "", ""},
	{hostAPI, "/v1/active_loans", "", ""},
	{hostAPI, "/v1/credit/payment_schedule", "", ""},
	{hostAPI, "/v1/credit_rating", "", ""},
	{hostAPI, "/v1/gift/for_recipient", "", ""},
	{hostAPI, "/v1/services", "", ""},
	{hostAPI, "/v1/list_shared_resources", "", ""},
	{hostAPI, "/v1/list_owner_shared_resources", "", ""},
	{hostAPI, "/v1/get_business_account_info", "", ""},
	{hostAPI, "/appointment/v1/deliveries/active", "", ""},
	{hostAPI, "/finhealth/v2/metric/balance/total", "", ""},
	{hostAPI, "/finhealth/v2/metric/balance/turnover", "", ""},
	{hostAPI, "/finhealth/v2/metric/invest/turnover", "", ""},
	{hostAPI, "/finhealth/v2/settings/accounts/presets/default", "", ""},
	{hostCommon, "/bundles/api/v1/allBundles", "", ""},
	{hostHome, "/api/v1/gw/homes", "", ""},
	{hostAuto, "/api/my-auto/v2/cars/list-light", "", ""},
	{hostShortcuts, "/v2/shortcuts", "", ""},
	{hostInvest, "/investbox/api/product/yield", "", ""},
	{hostInvest, "/broker-api/portfolio/margin-attributes", "", ""},
	{hostInvestGW, "/investbox/deposit/api/investdeposit/offers/info", "", ""},
	{hostInvestGW, "/pension/person/api/v2/client/profile", "", ""},
}

// addData comes last, and leaves alone a route that another domain answers in full.
func (b *Bank) addData() {
	// Of a real bill only the names paymentFields and money are known.
	bills := fmt.Sprintf(`[{"bills":[{"providerId":%q,"title":"Водоканал","money":%s,"paymentFields":{"account":"1234567890","period":"012026"}}]}]`, Utility, money("987.65", "RUB"))
	b.get("/v1/subscription/all_bills", b.client(refusal("OPERATION_REJECTED", "Операция недоступна"), always(result(bills))))
	for _, route := range plainRoutes {
		if b.has(http.MethodGet, route.host, route.path) {
			continue
		}
		var h handler = func(r Request) answer {
			if slices.ContainsFunc(strings.Fields(route.wants), func(key string) bool { return r.Query.Get(key) == "" }) {
				return badRequest()
			}
			payload := fmt.Sprintf(`{"standIn":%q,"amount":10.50}`, route.path)
			if route.host != hostAPI {
				return answer{body: payload}
			}
			return result(payload)
		}
		if route.tooLow != "" {
			h = b.client(refusal(route.tooLow, "Операция недоступна"), h)
		}
		b.native(http.MethodGet, route.host, route.path, h)
	}
	b.native(http.MethodPost, hostAPI, "/v1/contact/list", bodiless(result(`{"isSynchronized":false,"contacts":[]}`)))
	b.native(http.MethodPost, hostLife, "/api/promocodes", bodiless(lifeResult(`{"standIn":"/api/promocodes","amount":10.50}`)))
	b.handle(http.MethodGet, hostID, "/userinfo/userinfo", func(r Request) answer {
		if !b.bearerIsLive(r) || !hasSharedCookies(r) || r.Query.Get("client_id") != "gorod-app" {
			return idError("invalid_token").withStatus(http.StatusUnauthorized)
		}
		return bare(`{"sub":"7700112","given_name":"Владелец","phone_number":%q}`, Phone)
	})
}

// bodiless tells no body from {}, as the bank does.
func bodiless(a answer) handler {
	return func(r Request) answer {
		if r.Body != "" {
			return badRequest()
		}
		return a
	}
}
