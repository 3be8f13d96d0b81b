package standin

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// disguised returns the plain shop under its look.
func (s *Shop) disguised(plain http.Handler) http.Handler {
	answer := func(w http.ResponseWriter, r *http.Request) {
		got := httptest.NewRecorder()
		plain.ServeHTTP(got, r)
		maps.Copy(w.Header(), got.Header())
		var body object
		if json.Unmarshal(got.Body.Bytes(), &body) != nil {
			w.WriteHeader(got.Code)
			_, _ = w.Write(got.Body.Bytes()) // as in send
			return
		}
		s.look.show(body)
		send(w, got.Code, encode(body))
	}
	mux, seen := http.NewServeMux(), map[string]bool{}
	on := func(at route, h http.HandlerFunc) {
		pattern := at.method + " " + at.path
		if strings.HasSuffix(pattern, "/") {
			pattern += "{$}"
		}
		if !seen[pattern] {
			seen[pattern] = true
			mux.Handle(pattern, h)
		}
	}
	lacks := map[string]bool{atSelect: s.look.noSelect, atRevise: s.look.noRevise}
	gone := func(w http.ResponseWriter, _ *http.Request) { send(w, notFound.status, encode(notFound)) }
	for _, endpoint := range []string{atIntervals, atUpdate, atSelect, atRevise, atPay} {
		for _, m := range methods {
			at := s.routeOf(endpoint, m)
			if !lacks[endpoint] {
				on(at, func(w http.ResponseWriter, r *http.Request) {
					if refused := s.undisguise(endpoint, at, r); refused != nil {
						send(w, refused.status, encode(refused))
						return
					}
					answer(w, r)
				})
			}
			on(s.plainRoute(endpoint, m), gone)
		}
	}
	mux.HandleFunc("/", answer)
	return mux
}

// undisguise rewrites a request as the plain shop takes it.
func (s *Shop) undisguise(endpoint string, at route, r *http.Request) *refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, moved := s.look.routes[atPay]; moved && endpoint == atPay {
		s.arrivals[anyPayment]++
	}
	invalid := &refusal{http.StatusUnprocessableEntity, "Некорректный запрос"}
	body := object{}
	if data, _ := io.ReadAll(r.Body); len(data) > 0 && json.Unmarshal(data, &body) != nil { // a short read fails to parse
		return invalid
	}
	id := cmp.Or(r.PathValue("id"), r.URL.Query().Get(at.idKey))
	if inBody, found := body.take(at.idKey); found {
		id = fmt.Sprint(inBody)
	}
	o := s.find(func(o *order) bool { return o.id == id })
	if o == nil {
		return notFound
	}
	for plain, sent := range s.look.sent {
		body.move(sent, plain)
	}
	version, _ := body.take("revision")
	if s.look.sendsVersion && endpoint != atIntervals && version != float64(o.revision) {
		return &refusal{http.StatusConflict, "Корзина изменилась"}
	}
	if body["delivery_type"] == s.look.slotKind {
		body["delivery_type"] = bySlot
	}
	if slot, found := body["slot_uuid"]; found {
		body["slot_uuid"] = fmt.Sprint(slot)
	}
	if named, ok := body["payment_active_id"].(string); ok && s.look.namedMethods {
		body["payment_active_id"], _ = strconv.Atoi(strings.TrimPrefix(named, methodPrefix)) // 0 is no method
	}
	var by method
	if endpoint == atPay {
		source, _ := body.take("source")
		key, _ := body.take("attempt")
		if source != "web" || key == nil || !s.look.noSelect && o.method == nil {
			return invalid
		}
		if s.look.paysBare {
			body["payment_active_id"] = *o.method
		}
		i := slices.IndexFunc(methods, func(m method) bool { return strconv.Itoa(m.ID) == fmt.Sprint(body["payment_active_id"]) })
		if i < 0 {
			return invalid
		}
		by = methods[i]
	}
	plain := s.plainRoute(endpoint, by)
	r.Method, r.URL.Path, r.Body = plain.method, strings.Replace(plain.path, "{id}", id, 1), io.NopCloser(bytes.NewReader(encode(body)))
	return nil
}

const methodPrefix = "pm_"

func (l look) methodID(id any) any {
	if l.namedMethods && id != nil {
		return fmt.Sprint(methodPrefix, id)
	}
	return id
}

func (l look) slotID(id any) any {
	if n, err := strconv.Atoi(fmt.Sprint(id)); err == nil {
		return n
	}
	return id
}

func (l look) kind(name any) any {
	if name == bySlot {
		return l.slotKind
	}
	return name
}

func objectsIn(list any) (all []object) {
	items, _ := list.([]any)
	for _, item := range items {
		all = append(all, item.(map[string]any))
	}
	return all
}

// show gives an answer of the plain shop its look.
func (l look) show(answer object) {
	switch {
	case answer["basket"] != nil:
		l.showOrder(answer)
	case answer["intervals"] != nil:
		l.showSlots(answer)
	}
	for _, o := range objectsIn(answer["items"]) {
		l.showOrder(o)
	}
	for i, m := range objectsIn(answer["payments"]) {
		m["id"], m["bank_id"], m["position"] = l.methodID(m["id"]), 7001+(i+1)%len(methods), i+1
		m.move("is_linked", l.linkedName)
	}
}

// showOrder also adds decoys: sums beside the one to pay, ids beside the chosen
// ones, a clock, and a version that never changes.
func (l look) showOrder(o object) {
	basket := object(o["basket"].(map[string]any))
	sum := func(name string) decimal.Decimal {
		return dec(fmt.Sprint(cmp.Or(basket[name], basket["final_amount"])))
	}
	lacking := func(limit decimal.Decimal) string {
		return decimal.Max(limit.Sub(sum("total_sum")).Add(sum("total_discount")), decimal.Zero).StringFixed(2)
	}
	final := sum("final_sum")
	basket["total"], basket["total_with_tips"] = final.Sub(packingCost).StringFixed(2), final.Add(dec("50")).StringFixed(2)
	basket["free_delivery_from"], basket["left_to_free_delivery"] = "3000.00", lacking(dec("3000"))
	o["api_version"], o["server_time"], o["default_payment_id"] = 10, time.Now().Format(time.RFC3339Nano), l.methodID(7002)
	o["trace_id"] = uuid.NewString()
	o["payment_id"], o["slot_uuid"], o["delivery_type"] = l.methodID(o["payment_id"]), l.slotID(o["slot_uuid"]), l.kind(o["delivery_type"])
	if l.shortfall {
		basket["min_order_sum"] = lacking(minimumOrder)
	}
	if l.inKopecks {
		basket["final_sum"] = final.Shift(2).IntPart()
	}
	for plain, shown := range l.shown {
		o.move(plain, shown)
	}
	if l.shown["basket.final_sum"] != "" && l.reports { // the published name stays, and means something else
		basket["final_sum"] = final.Sub(deliveryCost).StringFixed(2)
	}
}

func (l look) showSlots(answer object) {
	for _, kind := range objectsIn(answer["delivery_types"]) {
		kind["code"] = l.kind(kind["code"])
	}
	slots := objectsIn(answer["intervals"])
	date := fmt.Sprint(slots[0]["starts_at"])[:len(time.DateOnly)]
	for i, slot := range slots {
		slot["uuid"], slot["zone_id"], slot["is_recommended"] = l.slotID(slot["uuid"]), 19, i == 0
		slot["updated_at"] = date + "T00:00:00+03:00"
		for plain, shown := range map[string]string{"uuid": l.slots.id, "starts_at": l.slots.start, "ends_at": l.slots.end, "is_available": l.slots.available} {
			slot.move(plain, shown)
		}
	}
	if l.slots.byDay {
		answer["intervals"] = []object{{"date": date, "times": slots[:1]}, {"date": date, "times": slots[1:]}}
	}
	answer.move("intervals", l.slots.list)
}
