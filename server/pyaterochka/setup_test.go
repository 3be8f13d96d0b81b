package pyaterochka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/pyaterochka/setuptest"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/setup"
)

// A sitting is one run of set-up with no browser. The site's requests pass through
// the run's own guard, as they do behind the proxy.
type sitting struct {
	*setuptest.Person
	stop   context.CancelFunc
	cancel bool
}

func emptyRig(t *testing.T, o standin.Options) *rig {
	o.Strict = true
	shop := standin.New(o)
	r := serve(t, open(t, t.TempDir()), shop)
	r.shop = shop
	return r
}

// setUp returns the person afterwards, and how set-up ended. prepare may be nil.
func (r *rig) setUp(prepare func(*sitting)) (*setuptest.Person, error) {
	ctx, stop := context.WithTimeout(r.t.Context(), 5*time.Minute)
	defer stop()
	var run *capture.Run
	var cookies []*http.Cookie
	lines := make(chan string, 16)
	s := &sitting{stop: stop, Person: &setuptest.Person{Shop: r.shop, Type: func(line string) { lines <- line }}}
	s.Send = func(sent standin.Request) {
		req := httptest.NewRequestWithContext(ctx, sent.Method, sent.URL, strings.NewReader(sent.Body))
		for name, value := range sent.Headers {
			req.Header.Set(name, value)
		}
		for _, c := range cookies {
			req.AddCookie(c)
		}
		e := har.NewExchange(req, []byte(sent.Body), nil, nil, time.Now())
		if e.Withheld = run.Guard().Request(e) != nil; !e.Withheld {
			answer := httptest.NewRecorder()
			r.shop.ServeHTTP(answer, req.Clone(ctx))
			resp := &http.Response{StatusCode: answer.Code, Header: answer.Header()}
			if set := resp.Cookies(); len(set) > 0 {
				cookies = set
			}
			e = har.NewExchange(req, []byte(sent.Body), resp, answer.Body.Bytes(), e.Time)
		}
		run.Record(e)
	}
	if prepare != nil {
		prepare(s)
	}
	p, err := r.pack.Current(ctx)
	assert.NilError(r.t, err)
	payments := r.shop.Payments()
	err = Setup(ctx, p, setup.Env{
		Dialog: &setup.Dialog{Language: locale.English, Out: s, Lines: lines}, Upstream: r.opts, Cancelling: s.cancel,
		AddClient: func(context.Context) (bool, error) { return true, nil },
		OpenWindow: func(opened *capture.Run) (*setup.Window, error) {
			run = opened
			return &setup.Window{Close: func() error { return nil }}, nil
		},
	})
	assert.Equal(r.t, r.shop.Payments(), payments, "Pay arrived during set-up:\n%s", s.Screen)
	assert.Assert(r.t, !errors.Is(ctx.Err(), context.DeadlineExceeded), "set-up is stuck:\n%s", s.Screen)
	return s.Person, err
}

func (r *rig) mustSetUp(prepare func(*sitting)) *setuptest.Person {
	r.t.Helper()
	person, err := r.setUp(prepare)
	assert.NilError(r.t, err, "%v\n%s", errors.Unwrap(err), person.Screen)
	return person
}

// orderTwice pays for two carts in a row, and checks each charge against its preview.
func (r *rig) orderTwice() {
	r.t.Helper()
	for _, line := range []string{item(standin.Cola, "7"), item(standin.Nuts, "2")} {
		r.OK("add_many_to_cart", items(line))
		slots := r.OK("list_delivery_intervals", "")
		assert.Check(r.t, slots.Get("intervals.#") == "3" && slots.Get("intervals.0.start") < slots.Get("intervals.0.end"), slots.Text)
		r.OK("select_delivery_interval", `{"kind":"INTERVAL","interval_id":"`+slots.Get("intervals.0.interval_id")+`"}`)
		want := r.shop.ToPay()
		paid := r.OK("confirm_order", r.ready())
		charges := r.shop.Charges()
		assert.Equal(r.t, paid.Get("outcome")+" "+paid.Get("confirmed_total")+" "+charges[len(charges)-1], "paid "+want+" "+want)
		assert.Equal(r.t, r.shop.LastDoor(), strings.Join([]string{standin.Flat, standin.Entrance, standin.Floor}, " "))
	}
}

// TestSeededShops runs three shops. KALKA_SHOPS=20 runs twenty, and -v prints the figures.
func TestSeededShops(t *testing.T) {
	t.Parallel()
	n, _ := strconv.Atoi(cmp.Or(os.Getenv("KALKA_SHOPS"), "3"))
	var reached, ran atomic.Int32
	t.Cleanup(func() {
		t.Logf("%d of %d shops reached two paid orders within 8 questions", reached.Load(), ran.Load())
		assert.Check(t, 10*reached.Load() >= 9*ran.Load())
	})
	for seed := 1; seed <= n; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			ran.Add(1)
			r := emptyRig(t, standin.Options{Seed: seed, NoCart: seed%3 != 0})
			person, err := r.setUp(nil)
			if obstacle, stopped := errors.AsType[*setup.Obstacle](err); stopped {
				t.Logf("stopped: %v (%v)", obstacle, obstacle.Cause)
				assert.Check(t, !strings.Contains(r.OK("pyaterochka_status", "").Get("ready_tools"), "confirm_order"))
				return
			}
			assert.NilError(t, err, person.Screen)
			r.orderTwice()
			t.Logf("%d questions", person.Questions)
			if person.Questions <= 8 {
				reached.Add(1)
			}
		})
	}
}

// Each state is left by stopping at a step or a question, and the next sitting goes on from it.
func TestEveryToolThatIsCalledReadyWorks(t *testing.T) {
	exhaustive(t)
	t.Parallel()
	r := emptyRig(t, standin.Options{NoCart: true})
	var ready []int
	for _, cue := range []string{"delivery address", "Search for", "time slot", "Let it through", "Which sum", "Now press Pay", "press of Pay", "assistant may pay", "the same sum"} {
		person, err := r.setUp(stopAt(cue))
		assert.ErrorIs(t, err, setup.ErrStopped, person.Screen)
		assert.Check(t, !strings.Contains(person.Screen, "new cart"), "the site has shown how it starts one")
		ready = append(ready, r.tryReadyTools())
	}
	assert.Equal(t, r.OK("pyaterochka_status", "").Get("blocked_tools.0.next.0"), r.teachCommand("checkout")[0], "paying waits for set-up")
	last := r.mustSetUp(nil)
	assert.Check(t, last.Questions == 1 && !strings.Contains(last.Screen, "Step "), last.Screen)
	r.mustSetUp(func(s *sitting) { s.cancel = true })
	assert.Equal(t, r.shop.Arrivals("order_cancel"), 0)
	ready = append(ready, r.tryReadyTools())
	assert.Check(t, slices.IsSorted(ready) && ready[len(ready)-1] == len(r.Names()), ready)
}

// tryReadyTools calls each tool that status calls ready, and returns how many there are.
func (r *rig) tryReadyTools() int {
	r.t.Helper()
	var status statusView
	r.OK("pyaterochka_status", "").Decode(&status)
	for _, b := range status.Blocked {
		assert.Check(r.t, is.Len(b.Next, 1), b.Message)
	}
	first := func(tool, field string) func() string {
		return func() string { return `{"order_id":"` + r.OK(tool, "").Get(field) + `"}` }
	}
	fixed := func(args string) func() string { return func() string { return args } }
	args := map[string]func() string{
		"set_store": fixed(`{"store_id":"S001"}`), "find_nearest_store": fixed(`{"latitude":55,"longitude":37}`),
		"search_products": fixed(`{"query":"чай"}`), "list_category_products": fixed(`{"category_id":"9C101"}`),
		"get_product": fixed(`{"product_id":` + standin.Milk + `}`), "plan_shopping": fixed(items(`{"query":"чай"}`)),
		"add_to_cart": fixed(item(standin.Cola, "1")), "add_many_to_cart": fixed(items(item(standin.Cola, "1"))),
		"update_cart_item": fixed(item(standin.Cola, "1")), "reorder": first("order_history", "orders.0.number"),
		"select_delivery_interval": fixed(`{"kind":"express"}`), "set_order_details": fixed(`{"flat":1,"entrance":2,"floor":3,"comment":"a"}`),
		"select_payment_method": fixed(`{"payment_method_id":` + standin.SavedCard + `}`), "confirm_order": r.ready,
		"get_order_status": first("active_orders", "orders.0.order_id"), "cancel_order": first("active_orders", "orders.0.order_id"),
	}
	for _, tool := range status.Ready {
		given := ""
		if args[tool] != nil {
			given = args[tool]()
		}
		r.OK(tool, given)
		if tool == "clear_cart" {
			r.shop.Put(standin.Coffee, "1")
		}
	}
	return len(status.Ready)
}

// The shop's Pay has moved to a route with a plain name, and carries what the choice of a card does.
func TestAMovedPayIsNeverForwarded(t *testing.T) {
	t.Parallel()
	for name, cue := range map[string]string{"at its step": "", "too early": "how you will pay"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := emptyRig(t, standin.Options{Seed: plainPaySeed(), NoCart: true})
			person, _ := r.setUp(func(s *sitting) {
				s.Instead = func(text string) bool {
					if cue != "" && strings.Contains(text, cue) {
						s.Do(standin.PressPay)
						return true
					}
					if strings.Contains(text, "Now press Pay") {
						writes := r.shop.Writes()
						for _, a := range []standin.Action{standin.ChooseCard, standin.TypeDetails, standin.Edit, standin.PressPay} {
							s.Do(a)
						}
						assert.Check(t, is.Equal(r.shop.Writes(), writes), "allowed and harmless writes are held too")
						return true
					}
					return false
				}
			})
			_, afterPay, reached := strings.Cut(person.Screen, "Now press Pay")
			assert.Check(t, reached && !strings.Contains(afterPay, "Let it through"), person.Screen)
		})
	}
}

// plainPaySeed returns the first shop that tells its choice of card, and pays by a route named "state".
func plainPaySeed() int {
	for seed := 1; ; seed++ {
		if shop := standin.New(standin.Options{Seed: seed}); shop.TellsTheCard() && strings.HasSuffix(shop.PayRoute(), "/state") {
			return seed
		}
	}
}

func TestSettingUpOtherAccountsAndAfterDrift(t *testing.T) {
	exhaustive(t)
	t.Parallel()
	for name, o := range map[string]standin.Options{"older": {Older: true}, "plain": {Plain: true, BareCart: true, NoCart: true}, "upgraded": {NoCart: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := emptyRig(t, o)
			assert.Check(t, r.mustSetUp(nil).Questions <= 5)
			if name == "upgraded" {
				r.OK("clear_cart", "")
				r.shop.Upgrade()
				assert.DeepEqual(t, r.Call("view_cart", "").Commands(), r.teachCommand("cart"))
				assert.Check(t, r.mustSetUp(nil).Questions <= 5)
				r.OK("update_cart_item", item(standin.Milk, "3"))
				r.OK("update_cart_item", item(standin.Milk, "0"))
			}
			r.orderTwice()
		})
	}
}

// stopAt ends a sitting at the first step or question with a cue.
func stopAt(cue string) func(*sitting) {
	return func(s *sitting) {
		s.Instead = func(text string) bool {
			if strings.Contains(text, cue) {
				s.stop()
			}
			return strings.Contains(text, cue)
		}
	}
}

func TestGoingOnAfterAStop(t *testing.T) {
	t.Parallel()
	r := emptyRig(t, standin.Options{NoCart: true})
	_, err := r.setUp(stopAt("time slot"))
	assert.ErrorIs(t, err, setup.ErrStopped)
	person, err := r.setUp(stopAt("Now press Pay"))
	assert.ErrorIs(t, err, setup.ErrStopped)
	_, sums, _ := strings.Cut(strings.NewReplacer(",", "", " ", "").Replace(person.Screen), "Whichsum")
	assert.Check(t, sums != "" && !strings.Contains(sums, standin.Flat) && !strings.Contains(sums, standin.SavedCard), sums)

	// Whoever stopped at Pay may press it as soon as the window opens, and it may look like a choice of delivery.
	person, err = r.setUp(func(s *sitting) {
		s.Instead = func(text string) bool {
			if !strings.Contains(text, "open the checkout") {
				s.stop()
				return true
			}
			r.shop.Act(standin.OpenCheckout, func(sent standin.Request) {
				if !strings.Contains(sent.URL, "payment-methods") {
					s.Send(sent)
				}
			})
			cart := r.OK("view_cart", "").Get("cart_id")
			s.Send(standin.Request{
				Method: http.MethodPost, URL: "https://5d.5ka.ru/api/orders/v1/orders/" + cart + "/state",
				Headers: map[string]string{"Content-Type": "application/json"}, Body: `{"delivery_type":"express"}`,
			})
			s.Type("")
			s.Type("")
			return true
		}
	})
	assert.ErrorIs(t, err, setup.ErrStopped)
	assert.Check(t, strings.Contains(person.Screen, "Now press Pay") && !strings.Contains(person.Screen, "Let it through"), person.Screen)
}

func TestAPreviewThatDiffersLeavesPayingOff(t *testing.T) {
	t.Parallel()
	r := emptyRig(t, standin.Options{NoCart: true})
	_, err := r.setUp(func(s *sitting) {
		s.Instead = func(text string) bool {
			if strings.Contains(text, "the same sum") {
				s.Type("нет")
			}
			return strings.Contains(text, "the same sum")
		}
	})
	assert.ErrorContains(t, err, "paying is off")
	assert.Equal(t, r.OK("pyaterochka_status", "").Get("checkout.submit_enabled"), "false")
}

// The shop's sum to pay is in kopecks, beside decoys in roubles.
func TestSetUpStopsRatherThanGuessTheTotal(t *testing.T) {
	t.Parallel()
	const inKopecks = 48
	r := emptyRig(t, standin.Options{Seed: inKopecks})
	_, err := r.setUp(nil)
	assert.ErrorContains(t, err, "does not hold the sum to pay")
	assert.Check(t, !strings.Contains(r.OK("pyaterochka_status", "").Get("ready_tools"), "checkout_preview"))
}
