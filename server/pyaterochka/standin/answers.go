package standin

import "strings"

// An answer is one operation's entry in an answers file.
type answer struct {
	Route   string            `json:"route,omitzero"`
	Request map[string]string `json:"request,omitempty"`
	Unused  []string          `json:"unused,omitempty"`
	Result  map[string]string `json:"result,omitempty"`
	Confirm bool              `json:"confirm,omitzero"`
}

// Answers returns a file for --answers: what a person would tell --learn while
// taking the walks on this shop as it now stands. It is of no use for the real one.
func (s *Shop) Answers() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	type fields = map[string]string
	const absent = "absent"
	total := "basket.final_sum"
	if s.upgraded {
		total = "basket.final_amount"
	}
	chosen := fields{"body.payment_active_id": "{method_id}"}
	cart := fields{
		"basket.total": total, "version": "revision", "minimum": "basket.min_order_sum", "shortfall": absent, "delivery_type": "delivery_type",
		"interval_id": "slot_uuid", "flat": "address.flat", "payment_method_id": "payment_id",
	}
	all := map[string]answer{
		"cart_get": {Result: cart},
		"cart_create": {Request: fields{
			"body.address.city": "{city}", "body.address.street": "{street}", "body.address.house": "{house}",
			"body.address.lat": "{lat}", "body.address.lon": "{lon}", "body.sap_code": "{store_id}",
			"body.shop_address": "{store_address}", "body.is_active": "constant", "body.type": "constant",
		}},
		"cart_clear": {Route: "POST /orders/{cart_id}/clear"},
		"delivery_intervals": {Result: fields{
			"kinds": "delivery_types", "kinds[].name": "delivery_types[].code", "kinds[].available": "delivery_types[].is_available",
			"slots": "intervals", "slots[].id": "intervals[].uuid", "slots[].start": "intervals[].starts_at",
			"slots[].end": "intervals[].ends_at", "slots[].available": "intervals[].is_available",
		}},
		"order_update": {Request: fields{
			"body.delivery_type": "{delivery_type}", "body.slot_uuid": "{interval_id}", "body.comment": "{comment}",
			"body.address.flat": "{flat}", "body.address.entrance": "{entrance}", "body.address.floor": "{floor}",
		}},
		"cart_revise":           {Request: fields{"body.check_stock": "constant"}, Result: fields{"minimum": absent, "shortfall": absent}},
		"payment_methods":       {Result: fields{"methods[].linked": "payments[].is_linked"}},
		"payment_method_select": {Route: "PUT /orders/{cart_id}/payment-method", Request: chosen, Confirm: true},
		"order_get":             {Route: "GET /ordering/public/v1/orders/{order_id}", Result: fields{"total": total, "listed_total": absent}, Confirm: true},
		"cancel_reasons": {
			Route:  "GET /orders/{order_id}/cancel-reasons",
			Result: fields{"reasons": "reasons", "reasons[].id": "reasons[].id", "reasons[].text": "reasons[].title"},
		},
		"order_cancel": {Route: "POST /orders/{order_id}/cancel", Request: fields{"body.reason_id": "{reason_id}"}, Unused: []string{"reason"}},
	}
	for _, list := range []string{"active_orders", "order_history"} {
		all[list] = answer{Result: fields{"orders[].total": "items[]." + total, "orders[].listed_total": absent}, Confirm: true}
	}
	for _, m := range methods {
		all[m.endpoint()] = answer{Route: "POST /orders/{cart_id}/pay-by-" + m.way(), Request: chosen, Confirm: true}
	}
	if s.opts.Older {
		all["cart_revise"] = answer{Result: all["cart_revise"].Result}
		all["cancel_reasons"] = answer{Route: "GET /cancel-reasons", Unused: []string{"order_id"}, Result: all["cancel_reasons"].Result}
		all["order_get"] = answer{Result: all["order_get"].Result}
		all["order_cancel"] = answer{Request: fields{"body.reason_to_cancel": "{reason}"}}
	}
	if s.opts.Plain {
		cart["version"], cart["payment_method_id"] = absent, absent
		all["cart_clear"], all["payment_method_select"] = answer{Route: absent}, answer{Route: absent}
	}
	return encode(all)
}

// endpoint is the name of the method's payment.
func (m method) endpoint() string { return "pay_" + strings.ReplaceAll(m.way(), "-", "_") }
