package main

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
)

// answerCalls are the rows on what a caller is told of an answer.
var answerCalls = []callRow{
	{name: "error-under-200", run: func(c *callCase) {
		const cart = `{"success":true,"data":{"total":1}}`
		client, add := c.connect(), c.tool("POST /v1/cart/items")
		c.answers(cart, `{"success":false,"error":{"reason":"that one is sold out"}}`)
		assert.Check(c.t, is.Contains(client.Fails(add, `{"body":{"sku":"b"}}`, "SERVICE_ERROR").Text, "that one is sold out"))
		c.answers(cart, `{"success":true,"data":{"added":1}}`)
		client.OK(add, `{"body":{"sku":"c"}}`)
		assert.Check(c.t, is.Len(c.sent(), 2))
	}},
	{name: "union-result", run: func(c *callCase) {
		client, add := c.connect(), c.tool("POST /graphql#Add")
		c.answers("", `{"data":{"add":{"__typename":"NameTaken","errorCode":"TAKEN"}}}`)
		assert.Equal(c.t, client.OK(add, `{"body":{"variables":{"n":"a"}}}`).Get("result.data.add.__typename"), "NameTaken")
		c.answers("", `{"data":{"add":{"__typename":"Item","id":"2"}}}`)
		client.OK(add, `{"body":{"variables":{"n":"b"}}}`)
		assert.Check(c.t, is.Len(c.sent(), 2))
	}},
	{name: "empty-collection", run: func(c *callCase) {
		c.answers(`{"total":0,"discounts":[]}`, `{"tags":null}`)
		client, tag := c.connect(), c.tool("POST /v1/cart/tags")
		client.OK(tag, `{"body":{"tags":[]}}`)
		client.OK(tag, `{"body":{"tags":[]}}`)
		assert.Check(c.t, is.Len(c.sent(), 2))
	}},
	{name: "paging-token", run: func(c *callCase) {
		const skipToken, cursor = "k9Xq2Wm7Rt4Zx0bLp3Vn8Yc", "Zm9vYmFyOjEyMzQ1Njc4OTBhYmNk"
		client, list := c.connect(), c.tool("GET /v1/orders")
		const first = `{"query":{"limit":2}}`
		c.answers(`{"orders":[{"id":3}]}`, "")
		assert.Equal(c.t, client.OK(list, first).Get("warnings"), "")

		c.answers(`{"orders":[{"id":3}],"@odata.nextLink":"https://api.example.com/v1/orders?$skiptoken=`+skipToken+`"}`, "")
		assert.Check(c.t, is.Contains(client.OK(list, first).Text, "$skiptoken="+skipToken))
		c.arrived()
		client.OK(list, `{"query":{"limit":2,"$skiptoken":"`+skipToken+`"}}`)
		assert.Equal(c.t, c.arrived()[0].URL.Query().Get("$skiptoken"), skipToken)

		c.handle(func(w http.ResponseWriter, _ arrival) {
			w.Header().Set("Link", `</v1/orders>; rel="first", </v1/orders?pageToken=`+cursor+`>; rel="next"`)
			reply(w, http.StatusOK, `{"orders":[{"id":3}]}`)
		})
		assert.Equal(c.t, client.OK(list, first).Get("paging.next"), "/v1/orders?pageToken="+cursor)
		assert.Check(c.t, !c.blocked())
	}},
	{name: "sparse-fields", run: func(c *callCase) {
		c.handle(func(w http.ResponseWriter, a arrival) {
			switch {
			case a.Method != http.MethodGet:
				reply(w, http.StatusOK, `{"done":true}`)
			case a.URL.Query().Get("fields") == "id":
				reply(w, http.StatusOK, `{"id":1}`)
			default:
				reply(w, http.StatusOK, `{"id":1,"name":"n","price":2}`)
			}
		})
		client, id := c.connect(), `{"`+c.param("GET /v1/items/{x}")+`":"1001",`
		assert.Equal(c.t, client.OK(c.tool("GET /v1/items/{x}"), id+`"query":{"fields":"id"}}`).Text, `{"status":200,"result":{"id":1}}`)
		client.OK(c.tool("POST /v1/items/{x}/like"), id+`"body":{"stars":4}}`)
		assert.DeepEqual(c.t, c.sent(), []string{`POST /v1/items/1001/like {"stars":4}`})
	}},
	{name: "not-found-in-query", run: func(c *callCase) {
		c.handle(func(w http.ResponseWriter, _ arrival) { http.Error(w, "no such folder", http.StatusNotFound) })
		r := c.connect().Fails(c.tool("GET /rest/db/status"), `{"query":{"folder":"other"}}`, "SERVICE_ERROR")
		assert.Check(c.t, is.Contains(r.Text, "no such folder"))
		assert.Check(c.t, !c.blocked())
	}},
	{name: "big-integers", run: func(c *callCase) {
		const id = "7256535639334584399"
		c.answers(`{"notes":[{"id":`+id+`,"text":"t"}]}`, `{"done":true}`)
		client := c.connect()
		assert.Check(c.t, is.Contains(string(client.OK(c.tool("GET /v1/notes"), "").JSON), `"id":"`+id+`"`))
		client.OK(c.tool("POST /v1/notes/archive"), `{"body":{"note_id":"`+id+`"}}`)
		assert.DeepEqual(c.t, c.sent(), []string{`POST /v1/notes/archive {"note_id":` + id + `}`})
	}},
	{name: "event-stream", run: func(c *callCase) {
		c.handle(func(w http.ResponseWriter, a arrival) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "event: update\ndata: {\"status\":\"shipped\",\"eta\":2}\n\ndata: {\"sta")
			_ = http.NewResponseController(w).Flush()
			<-a.Context().Done()
		})
		const route = "GET /v1/orders/{x}/events"
		r := c.connect().OK(c.tool(route), `{"`+c.param(route)+`":"1001"}`)
		assert.Equal(c.t, r.Get("result"), `[{"status":"shipped","eta":2}]`)
	}},
	{name: "many-renames", run: func(c *callCase) {
		const limit = 4000
		c.ok("config", "./p", "max_result", "4000")
		c.answers(c.recordedAnswer("broken", "0"), `{"done":true}`)
		client, id := c.connect(), `{"`+c.param("GET /api/carts/{x}")+`":"1001"`
		read := client.Call(c.tool("GET /api/carts/{x}"), id+"}")
		write := c.refused(client, c.tool("POST /api/carts/{x}/items"), id+`,"body":{"sku":"a"}}`)
		for _, r := range []*servertest.Result{read, write} {
			assert.Equal(c.t, r.Code(), "CONTRACT_DRIFT")
			for _, form := range []string{r.Text, string(r.JSON)} {
				assert.Check(c.t, len(form) <= limit, "%d bytes", len(form))
				command := strings.Index(form, "kalka contracts accept")
				assert.Check(c.t, command >= 0 && command < strings.Index(form, "FIELD_REMOVED"), form)
			}
		}
		assert.Check(c.t, write.Error.MoreFindings > 200)
	}},
	{name: "standing-finding", run: func(c *callCase) {
		client, add := c.connect(), c.tool("POST /api/carts/{x}/items")
		args := `{"` + c.param("GET /api/carts/{x}") + `":"1001","body":{"sku":"a","qty":1}}`
		var spoiled error
		c.handle(func(w http.ResponseWriter, a arrival) {
			if a.Method == http.MethodGet {
				reply(w, http.StatusOK, `{"id":1001,"total":"10.50"}`)
				return
			}
			spoiled = spoilHome(c.home)
			reply(w, http.StatusOK, c.recordedAnswer("broken", "1"))
		})
		assert.Check(c.t, is.Contains(client.Fails(add, args, "OUTCOME_UNKNOWN").Text, "could not be saved"))
		assert.Check(c.t, is.Len(c.sent(), 1))
		assert.NilError(c.t, spoiled)
		assert.Equal(c.t, c.refused(client, add, args).Code(), "CONTRACT_DRIFT")
	}},
}

// recordedAnswer returns the body of an answer in NAME.KIND.har, by its entry's index.
func (c *callCase) recordedAnswer(kind, entry string) string {
	traffic, err := os.ReadFile(c.file(kind))
	assert.Check(c.t, err)
	return (&servertest.Result{JSON: jsontext.Value(traffic)}).Get("log.entries." + entry + ".response.content.text")
}

// spoilHome makes it impossible, for root too, to save a finding in a home: each
// folder for them becomes a link to nowhere.
func spoilHome(home string) error {
	packs, err := filepath.Glob(filepath.Join(home, "packs", "*"))
	for _, dir := range append(packs, home) {
		err = errors.Join(err, os.Symlink(filepath.Join(home, "no", "such"), filepath.Join(dir, "findings")))
	}
	return err
}
