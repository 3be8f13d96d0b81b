package pack

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/har/hartest"
)

const noTotal = `{"count":1,"items":[{"sku":"a"}]}`

func TestBreakingTrafficIsKeptPendingUntilAccepted(t *testing.T) {
	r := shopRig(t)
	before := r.files()
	assert.Equal(t, keys(r.add(get(2, "/cart", noTotal)).Held), "FIELD_REMOVED total")
	after := r.files()
	for name, content := range before {
		assert.Equal(t, after[name], content, name)
	}
	r.add(get(2, "/cart", noTotal))
	assert.DeepEqual(t, r.files(), after)
	assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED total")
	own, err := r.open().VerifyOwn(t.Context())
	assert.NilError(t, err)
	assert.Equal(t, keys(own.Findings), "FIELD_REMOVED total")
	contradictions, err := r.open().Contradictions(t.Context())
	assert.NilError(t, err)
	assert.Equal(t, keys(contradictions), "FIELD_REMOVED total")

	r.accept("get_cart")
	assert.Equal(t, r.blockers(addItem), "")
	assert.Equal(t, len(r.files()), len(before))
	assert.Equal(t, keys(r.verify(get(3, "/cart", noTotal)).Findings), "")
}

func TestVerifyKeepsFindingsInTheHomeAlone(t *testing.T) {
	r := shopRig(t)
	before := r.files()
	assert.Equal(t, len(r.verify(get(2, "/news", `{}`)).Blocked), 0, "unrelated drift blocks nothing")
	assert.DeepEqual(t, r.verify(get(2, "/cart", noTotal)).Blocked, []string{addItem})
	assert.DeepEqual(t, r.files(), before)

	standIn := &rig{t: t, dir: r.dir, home: r.home.StandIn()}
	assert.Equal(t, standIn.blockers(addItem), "FIELD_REMOVED total")
	standIn.verify(get(3, "/cart", soundCart))
	assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED total", "a stand-in never teaches the real home")
}

func TestOnlyNewerTrafficThatShowsTheFieldLiftsAFinding(t *testing.T) {
	const broken = `{"count":1,"items":[{}]}`
	for name, see := range map[string]func(*rig){
		"in the home": func(r *rig) { r.verify(get(5, "/cart", broken)) },
		"in the pack": func(r *rig) { r.add(get(5, "/cart", broken)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := shopRig(t)
			see(r)
			files := r.files()
			r.verify(get(4, "/cart", soundCart))
			r.verify(get(5, "/cart", soundCart))
			assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED items[].sku, FIELD_REMOVED total")
			r.verify(get(6, "/cart", `{"total":"0.00","count":0,"items":[]}`))
			assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED items[].sku")
			r.verify(get(7, "/cart", soundCart))
			assert.Equal(t, r.blockers(addItem), "")
			assert.DeepEqual(t, r.files(), files)

			r.accept()
			assert.Equal(t, keys(r.verify(get(8, "/cart", broken)).Findings), "FIELD_REMOVED items[].sku, FIELD_REMOVED total", "lifted traffic is not accepted")
			assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED items[].sku, FIELD_REMOVED total")
		})
	}
}

func TestUnreadableFindingsBlock(t *testing.T) {
	r := shopRig(t)
	r.verify(get(2, "/cart", noTotal))
	names, err := filepath.Glob(filepath.Join(r.open().findingsDir(), store.PendingDir, "*"))
	assert.NilError(t, err)
	for _, damage := range []string{"", "{", `{"format":1}`} {
		assert.NilError(t, os.WriteFile(names[0], []byte(damage), 0o600))
		r.verify(get(3, "/cart", soundCart))
		assert.Assert(t, strings.Contains(r.blockers(addItem), "contracts reset --pack "+r.dir+" --pending get_cart"), r.blockers(addItem))
	}
	assert.NilError(t, r.open().DiscardPending(t.Context(), "get_cart"))
	assert.Equal(t, r.blockers(addItem), "")
}

func TestAcceptKeepsWhatAPersonEdited(t *testing.T) {
	r := shopRig(t)
	r.verify(get(2, "/cart", `{"total":1.5,"count":1,"items":[]}`))
	r.edit("contracts/get_cart.json", `"get_cart",`, `"view_cart", "result": {"total": "decimal"},`)
	r.edit("contracts/post_cart_items.json", `"write"`, `"money"`)
	assert.Equal(t, r.blockers(addItem), "FIELD_TYPE_CHANGED total", "a new name lifts nothing")

	r.accept()
	p := r.open()
	assert.Equal(t, len(p.Contracts), 3)
	assert.Equal(t, p.Contract("view_cart").Result.Fields[0].Name, "total")
	assert.Equal(t, string(p.Contract(addItem).Effect), "money")
	assert.DeepEqual(t, p.Contract(addItem).Needs, []string{"view_cart"})
	assert.Equal(t, r.blockers(addItem), "")

	r.edit("contracts/post_cart_items.json", `"view_cart"`, ``)
	r.accept()
	assert.Equal(t, len(r.open().Contract(addItem).Needs), 0)
}

func TestBindThenAccept(t *testing.T) {
	r := shopRig(t)
	r.edit("contracts/get_cart.json", `"read",`, `"read", "result": {"total": "decimal", "count": "int"},`)
	findings := r.verify(get(2, "/cart", `{"total_sum":"1.50","count":"1","items":[]}`)).Findings
	assert.Equal(t, findings[0].Next, "kalka contracts bind --pack "+r.dir+" get_cart total total_sum")
	assert.Equal(t, findings[1].Next, "kalka contracts accept --pack "+r.dir+" get_cart")

	assert.Equal(t, r.accept("get_cart")[0].Left[0].Next, findings[0].Next, "accept cannot guess where a used field went")
	_, err := r.bind("get_cart", "total", "sum")
	assert.ErrorContains(t, err, "total cannot be read from sum")
	_, err = r.bind("get_news", "title", "name")
	assert.ErrorContains(t, err, "kalka contracts accept")

	edit, err := r.bind("get_cart", "total", "total_sum")
	assert.NilError(t, err)
	assert.Equal(t, keys(edit.Left), "FIELD_TYPE_CHANGED count")
	assert.Equal(t, r.blockers(addItem), "FIELD_TYPE_CHANGED count")
	r.accept("get_cart")
	assert.Equal(t, r.blockers(addItem), "")
}

func TestAcceptFollowsAMovedRoute(t *testing.T) {
	r := newRig(t)
	r.add(get(1, "/v1/carts/7", soundCart), post(1, "/v1/carts/7/items", `{"sku":"a"}`, `{}`))
	r.accept()
	assert.Equal(t, keys(r.add(get(2, "/v2/carts/7", soundCart)).Held), "ROUTE_MOVED ")
	assert.Equal(t, r.blockers(addItem), "ROUTE_MOVED ")
	r.accept()
	assert.Equal(t, r.blockers(addItem), "")
	assert.DeepEqual(t, r.routes(), []string{"POST shop.example/v1/carts/{cart_id}/items", "GET shop.example/v2/carts/{cart_id}"})
	assert.Equal(t, len(r.open().Contracts), 2)
}

func TestPrintedCommandsAreOneWordAnArgument(t *testing.T) {
	at := location{ref: "my packs/it's", home: HomeAt("h").StandIn()}
	assert.Equal(t, at.Command("contracts bind", "op", "items[].id", "$x"),
		`kalka contracts bind --pack 'my packs/it'\''s' --stand-in op 'items[].id' '$x'`)
}

func TestANewerErrorDoesNotMakeAnOldSuccessNew(t *testing.T) {
	r := shopRig(t)
	r.verify(get(5, "/cart", noTotal))
	outage := get(9, "/cart", "{}")
	outage.Status = 500
	r.verify(get(1, "/cart", soundCart), outage)
	assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED total")
}

func TestAnOldFileDoesNotWaterDownANewOne(t *testing.T) {
	r := shopRig(t)
	p := r.open()
	traffic := r.traffic(p, TrafficOptions{}, []hartest.Entry{get(2, "/cart", noTotal)})
	assert.NilError(t, traffic.Read(t.Context(), bytes.NewReader(hartest.HAR(get(1, "/cart", soundCart)))))
	report, err := p.Verify(t.Context(), traffic.Sources()...)
	assert.NilError(t, err)
	assert.DeepEqual(t, report.Blocked, []string{addItem})
	done, err := p.Import(t.Context(), traffic, false)
	assert.NilError(t, err)
	assert.Equal(t, keys(done.Held), "FIELD_REMOVED total")
}

func TestTrafficOlderThanAnAcceptedChangeIsLeftOut(t *testing.T) {
	r := shopRig(t)
	r.add(get(2, "/cart", `{"total":1,"count":1,"items":[]}`))
	r.accept()
	want := r.files()
	assert.Equal(t, len(r.add(get(1, "/cart", soundCart)).Outdated), 1)
	assert.DeepEqual(t, r.files(), want)
	assert.Equal(t, keys(r.add(get(3, "/cart", soundCart)).Held), "FIELD_TYPE_CHANGED total")
}

func TestReplaceLiftsNothingThatItDoesNotShow(t *testing.T) {
	r := shopRig(t)
	r.add(get(2, "/cart", noTotal))
	r.importWith(TrafficOptions{}, true, get(3, "/news", `{"title":"x"}`))
	assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED total")
	p := r.open()
	_, err := p.Import(t.Context(), p.NewTraffic(TrafficOptions{}), true)
	assert.ErrorContains(t, err, "were not replaced")
	r.importWith(TrafficOptions{}, true, get(1, "/cart", soundCart))
	assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED total", "older traffic lifted it")
	r.importWith(TrafficOptions{}, true, get(3, "/cart", soundCart))
	assert.Equal(t, r.blockers(addItem), "")
}

func TestACorrectedTemplateLosesNeitherAnEditNorDrift(t *testing.T) {
	const pay = "post_payees_maple_pay"
	r := newRig(t)
	r.add(post(1, "/payees/maple/pay", `{"sum":1}`, `{}`))
	r.accept()
	r.edit("contracts/"+pay+".json", `"write"`, `"money"`)
	r.verify(post(2, "/payees/maple/pay", `{"amount":1}`, `{}`))
	r.edit(manifestFile, "/maple/", "/{payee}/")
	assert.Equal(t, r.blockers(pay), pay+" is on a route whose template has been corrected")
	r.accept()
	c := r.open().Contract(pay)
	assert.Equal(t, string(c.Effect)+" "+c.Active().Route.Path+" "+c.Args.Field("body").Fields[0].Name, "money /payees/{payee}/pay amount")
}

func TestFieldsThatAContractNamesAreNeverTakenForAMap(t *testing.T) {
	r := newRig(t)
	r.add(get(1, "/cart", `{"id":1,"total":2,"count":3}`))
	r.accept()
	assert.Equal(t, keys(r.verify(get(2, "/cart", `{"id":1,"count":3,"1001":3}`)).Findings), "FIELD_REMOVED total")
}

func TestVerifyReportsWhatItCannotKeep(t *testing.T) {
	r := shopRig(t)
	assert.NilError(t, os.MkdirAll(r.open().StateDir(), 0o700))
	assert.NilError(t, os.WriteFile(r.open().findingsDir(), nil, 0o600))
	report := r.verify(get(2, "/cart", noTotal))
	assert.Equal(t, keys(report.Findings), "FIELD_REMOVED total")
	assert.ErrorContains(t, report.Unkept, "KALKA_HOME")
}
