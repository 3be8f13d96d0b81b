package pack

import (
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func (r *rig) acceptAlso(operations ...string) []*Edit {
	r.t.Helper()
	edits, err := r.open().AcceptAlso(r.t.Context(), operations...)
	assert.NilError(r.t, err)
	return edits
}

// alarms returns the breaking findings and the warnings of some traffic, and keeps none.
func (r *rig) alarms(entries ...hartest.Entry) contracts.Findings {
	r.t.Helper()
	p := r.open()
	verdict := contracts.Verify(p.Contracts, r.traffic(p, TrafficOptions{}, entries).Fixtures(), func(fixtures.Route) bool { return true })
	return p.Advise(verdict.Findings().Only(contracts.Breaking, contracts.Warning))
}

func TestASecondShapeOutlastsLaterImports(t *testing.T) {
	t.Parallel()
	home, locker := get(1, "/delivery", `{"slot":"am","fee":5}`), get(2, "/delivery", `{"locker":12,"floor":1}`)
	r := newRig(t)
	r.add(home)
	r.accept()
	pending := r.add(locker).Held
	assert.Check(t, strings.Contains(pending[0].Next, "--also") && !strings.Contains(pending[0].Otherwise, "--also"), "%+v", pending[0])
	renamed := r.alarms(get(3, "/delivery", `{"slot":"am","cost":5}`))
	assert.Check(t, !strings.Contains(renamed[0].Next, "--also") && strings.Contains(renamed[0].Otherwise, "--also"), "%+v", renamed[0])

	r.acceptAlso()
	for range 2 {
		assert.Equal(t, keys(r.alarms(slices.Repeat([]hartest.Entry{home, locker}, 30)...)), "")
		assert.Equal(t, keys(r.alarms(get(3, "/delivery", `{"slot":"am","cost":5}`))), "FIELD_REMOVED fee")
		assert.Equal(t, keys(r.alarms(home, get(3, "/delivery", `{"locker":12}`))), "FIELD_REMOVED floor")
		assert.Check(t, len(r.add(home, locker).Held) == 0)
		r.accept()
	}
}

func TestAcceptKeepsTheCasesThatTrafficDoesNotShow(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.add(get(1, "/feed", `[{"type":"card","amount":5},{"type":"transfer","bank":"b"}]`),
		get(1, "/me", `{"id":1,"name":"n","plan":"p"}`))
	r.accept()
	r.add(get(2, "/feed", `[{"type":"card","value":5}]`), get(2, "/me?fields=id", `{"id":"x"}`))
	r.accept()
	assert.Equal(t, keys(r.alarms(get(3, "/feed", `[{"type":"card","value":5},{"type":"transfer","bank":"b"}]`))), "")
	assert.Equal(t, keys(r.alarms(get(3, "/feed", `[{"type":"card","amount":5}]`))), "FIELD_REMOVED [].value if [].type=card")
	assert.Equal(t, keys(r.alarms(get(3, "/feed", `[{"type":"transfer"}]`))), "FIELD_REMOVED [].bank if [].type=transfer")
	assert.Equal(t, keys(r.alarms(get(3, "/me", `{"id":"x","name":"n"}`))), "FIELD_REMOVED plan")
}

func TestAListLeftOutByAServiceThatLeavesOutWhatIsEmpty(t *testing.T) {
	t.Parallel()
	for second, want := range map[string]string{`{"id":2}`: "", `{"id":2,"tags":[]}`: "FIELD_REMOVED lines"} {
		r := newRig(t)
		r.add(get(1, "/items", `[{"id":1,"tags":["a"]},`+second+`]`), get(1, "/cart", `{"total":1,"lines":[{"n":1}]}`))
		r.accept()
		assert.Equal(t, keys(r.alarms(get(2, "/cart", `{"total":0}`))), want)
		assert.Equal(t, keys(r.alarms(get(2, "/cart", `{"total":1,"rows":[{"n":1}]}`))), "FIELD_REMOVED lines")
	}
}

func TestAWriteIsPointedAtAnotherResourceOnlyByName(t *testing.T) {
	t.Parallel()
	const answer = `{"id":1,"name":"n","size":2}`
	r := newRig(t)
	r.add(post(1, "/keys", `{"name":"n"}`, answer))
	r.accept()
	gone := post(2, "/keys", `{"name":"n"}`, `{}`)
	gone.Status = http.StatusNotFound
	r.add(gone, post(2, "/tokens", `{"name":"n"}`, answer))
	path := func() string { return r.open().Contract("post_keys").Active().Route.Path }

	assert.Equal(t, keys(r.accept()[0].Left), "ROUTE_MOVED ")
	assert.Check(t, strings.HasSuffix(path(), "/keys"))
	r.accept("post_keys")
	assert.Check(t, strings.HasSuffix(path(), "/tokens"))
}

func TestAlsoKeepsBothVersionsOfARoute(t *testing.T) {
	t.Parallel()
	old := hartest.Entry{URL: "https://shop.example/v1/cart", Answer: `{"total":1}`}
	next := hartest.Entry{URL: "https://shop.example/v2/cart", Answer: `{"sum":1}`}
	r := newRig(t)
	r.add(old)
	r.accept()
	assert.Check(t, r.add(next).Held.Break())
	r.acceptAlso()
	assert.Equal(t, len(r.open().Contracts), 1)
	assert.Equal(t, r.open().Contracts[0].Active().Route.Path, "/v1/cart")
	assert.Equal(t, keys(r.verify(old).Findings)+keys(r.verify(next).Findings), "")
}

// TestTheRecordingsOfRealApps learns each app from one session, and verifies the others.
func TestTheRecordingsOfRealApps(t *testing.T) {
	t.Parallel()
	dir := inCorpus(t, "..", "apps", "recordings")
	for app, newer := range map[string]func(*testing.T, contracts.Findings){
		"jupyter": func(t *testing.T, found contracts.Findings) {
			idsOnly := func(f contracts.Finding) bool {
				return f.Rule == contracts.CaseAdded && strings.Contains(f.Got, "ids_only")
			}
			assert.Check(t, slices.ContainsFunc(found, idsOnly))
			for _, f := range found.Only(contracts.Breaking) {
				// The settings' own schemas do differ between the versions.
				assert.Check(t, !regexp.MustCompile(`^settings\[\]\.\w+$`).MatchString(f.Field), "%s", f)
			}
		},
		"syncthing": func(t *testing.T, found contracts.Findings) {
			for _, method := range []string{"GET", "PUT"} {
				config := func(f contracts.Finding) bool {
					return strings.HasPrefix(f.Route, method) && strings.HasSuffix(f.Route, "/rest/config")
				}
				assert.Check(t, slices.ContainsFunc(found.Only(contracts.Breaking), config), method)
			}
		},
		"nodered": nil, "vendure": nil, "transmission": nil,
	} {
		t.Run(app, func(t *testing.T) {
			t.Parallel()
			l := learn(t, gunzip(t, filepath.Join(dir, app+"-old-a.har.gz")))
			files, err := filepath.Glob(filepath.Join(dir, app+"-*.har.gz"))
			assert.NilError(t, err)
			for _, file := range files {
				session := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), app+"-"), ".har.gz")
				found := l.verify(gunzip(t, file)).Findings().Only(contracts.Breaking, contracts.Warning)
				for _, f := range found {
					t.Logf("%s: %s %s", session, f.Severity, f)
				}
				for _, f := range found.Only(contracts.Breaking) {
					translation := slices.ContainsFunc([]string{"/locales/", "/lang/", "/translations"}, func(word string) bool { return strings.Contains(f.Route, word) })
					renamed := session == "old-b-renamed" && strings.HasSuffix(f.Route, "#torrent-get")
					assert.Check(t, renamed || session == "new-a" && !translation, "%s: %s", session, f)
				}
				assert.Check(t, session != "old-a" || len(found) == 0, "it does not verify against itself")
				assert.Check(t, session != "old-b-renamed" || found.Break())
				if session == "new-a" && newer != nil {
					newer(t, found)
				}
			}
		})
	}
}

func TestAChangeSeenUnderOneQuestionCountsUnderAnother(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.add(post(1, "/notes", `{"text":"a","pin":true}`, `{"id":1,"saved":true}`))
	r.accept()
	r.add(post(2, "/notes", `{"text":"a"}`, `{"id":1,"stored":true}`))
	r.accept()
	assert.Equal(t, keys(r.alarms(post(3, "/notes", `{"text":"a","pin":true}`, `{"id":1}`)).Only(contracts.Breaking)), "FIELD_REMOVED stored")
}

func TestACallThatTheServiceNoLongerKnowsIsGone(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ path, body, sound, failed, gone string }{
		{
			path: "/rpc", body: `{"jsonrpc":"2.0","id":1,"method":"cart.get","params":{"id":7}}`, sound: `{"id":1,"result":{"total":5}}`,
			failed: `{"id":1,"error":{"code":-32000,"message":"later"}}`, gone: `{"id":1,"error":{"code":-32601,"message":"what?"}}`,
		},
		{
			path: "/graphql", body: `{"query":"query Cart{cart{total}}"}`, sound: `{"data":{"cart":{"total":5}}}`,
			failed: `{"errors":[{"message":"later"}]}`, gone: `{"errors":[{"message":"Cannot query field \"total\" on type \"Cart\"."}]}`,
		},
		{
			path: "/trpc/cart.add", body: `{"id":7}`, sound: `{"result":{"data":5}}`,
			failed: `{"error":{"message":"later"}}`, gone: `{"error":{"message":"No \"mutation\"-procedure on path \"cart.add\""}}`,
		},
	} {
		sound, failed, gone := post(1, c.path, c.body, c.sound), post(2, c.path, c.body, c.failed), post(2, c.path, c.body, c.gone)
		r := newRig(t)
		r.add(sound)
		r.accept()
		assert.Check(t, len(r.alarms(failed))+len(r.alarms(gone, failed))+len(r.alarms(gone, sound)) == 0, c.path)
		found := r.alarms(gone)
		assert.Check(t, found.Break() && found[0].Rule == contracts.RouteGone, "%s: %v", c.path, found)

		for _, known := range [][]hartest.Entry{{gone}, {sound, gone}} {
			r = newRig(t)
			r.add(known...)
			r.accept()
			assert.Check(t, len(r.alarms(gone)) == 0, c.path)
		}
	}
}

func TestTheIDOfAJSONRPCCallIsTheClients(t *testing.T) {
	t.Parallel()
	call := func(id, item string) hartest.Entry {
		return post(1, "/rpc", `{"jsonrpc":"2.0","id":`+id+`,"method":"cart.add"}`, `{"id":`+id+`,"result":{"id":`+item+`}}`)
	}
	r := newRig(t)
	r.add(call(`1`, `1`))
	r.accept()
	assert.Equal(t, keys(r.alarms(call(`"a"`, `1`))), "")
	assert.Equal(t, keys(r.alarms(call(`1`, `"a"`))), "FIELD_TYPE_CHANGED result.id")
}

func TestAcceptKeepsATreeInsideACase(t *testing.T) {
	t.Parallel()
	const tree = `{"type":"menu","root":{"title":"a","rank":1,"children":[{"title":"b","rank":2,"children":[]}]}}`
	r := newRig(t)
	r.add(get(1, "/feed", `{"items":[`+tree+`,{"type":"fee","amount":5}]}`))
	r.accept()
	r.add(get(2, "/feed", `{"items":[{"type":"fee","sum":5}]}`))
	r.accept()
	assert.Equal(t, keys(r.alarms(get(3, "/feed", `{"items":[`+tree+`]}`))), "")
	retyped := strings.Replace(tree, `"rank":2`, `"rank":"2"`, 1)
	found := keys(r.alarms(get(3, "/feed", `{"items":[`+retyped+`]}`)))
	assert.Check(t, strings.Contains(found, "FIELD_TYPE_CHANGED items[].root.children[].rank"), found)
}

func TestAFieldBesideDataKeysIsStillChecked(t *testing.T) {
	t.Parallel()
	const row = `"1017":{"id":1,"title":"a"}`
	r := newRig(t)
	r.add(get(1, "/rows", `{`+row+`}`), get(1, "/rows", `{`+row+`,"paging":{"id":1,"size":2,"pages":3}}`))
	r.accept()
	assert.Equal(t, keys(r.alarms(get(2, "/rows", `{`+row+`,"paging":{"id":1,"count":2,"pages":3}}`))), "FIELD_REMOVED paging.size")
	assert.Equal(t, keys(r.alarms(get(2, "/rows", `{`+row+`,"paging":7}`))), "FIELD_TYPE_CHANGED paging")
}

func TestAnEmptyObjectMayEndATree(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.add(get(1, "/folder", `{"title":"a","rank":1,"parent":{"title":"b","rank":2,"parent":null}}`))
	r.accept()
	assert.Equal(t, keys(r.alarms(get(2, "/folder", `{"title":"a","rank":1,"parent":{}}`))), "")
	assert.Equal(t, keys(r.alarms(get(2, "/folder", `{"title":"a","parent":null}`))), "FIELD_REMOVED rank")
}
