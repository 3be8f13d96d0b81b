package main

import (
	"net/http"
	"strings"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

// editCalls are the rows on writing back what was read.
var editCalls = []callRow{
	{name: "mask-written-back", run: func(c *callCase) {
		profile := func(label, password string) string {
			return `{"label":"` + label + `","firstName":"Mira","phoneNumber":"+14155550199","password":"` + password +
				`","rev":"c0ffee9d372bb6826bd81d3542a419d6"}`
		}
		c.answers(profile("Home", "first-one"), profile("Work", "newer-one"))
		client, put := c.connect(), c.tool("PUT /api/profile")
		read := client.OK(c.tool("GET /api/profile"), "")
		assert.Equal(c.t, read.Get("result.firstName")+read.Get("result.phoneNumber")+read.Get("result.password"), "[redacted]****99[redacted]")

		c.answers(profile("Home", "newer-one"), profile("Work", "newer-one"))
		client.OK(put, `{"body":`+strings.Replace(read.Get("result"), "Home", "Work", 1)+`}`)
		client.OK(put, `{"changes":{"label":"Work"}}`)
		want := "PUT /api/profile " + profile("Work", "newer-one")
		assert.DeepEqual(c.t, c.sent(), []string{want, want})
	}},
	{name: "put-creates", run: func(c *callCase) {
		const note = `{"title":"new","text":"y"}`
		c.handle(func(w http.ResponseWriter, a arrival) {
			if a.Method == http.MethodGet {
				reply(w, http.StatusNotFound, `{"message":"no such note"}`)
			} else {
				reply(w, http.StatusOK, note)
			}
		})
		client, put := c.connect(), c.tool("PUT /api/notes/{x}")
		id := `{"` + c.param("PUT /api/notes/{x}") + `":"2002",`
		client.OK(put, id+`"body":`+note+`}`)
		assert.DeepEqual(c.t, c.sent(), []string{"PUT /api/notes/2002 " + note})
		c.refused(client, put, id+`"changes":{"title":"new"}}`)
		c.refused(client, put, id+`"body":{"title":"new"}}`)
		c.refused(client, put, id+`"body":{"title":"new","text":"[redacted]"}}`)
		c.refused(client, c.tool("POST /api/notes/{x}/comments"), id+`"body":{"text":"y"}}`)
	}},
	{name: "unrecorded-fields", run: func(c *callCase) {
		flow := func(label string) string {
			return `{"label":"` + label + `","nodes":[{"id":1,"type":"inject"},{"id":2,"type":"function","func":"if (on) {\n\treturn msg;\n}"}]}`
		}
		c.answers(flow("a"), `{"done":true}`)
		client, put := c.connect(), c.tool("PUT /flows/{x}")
		id := `{"` + c.param("PUT /flows/{x}") + `":"1001"`
		read := client.OK(c.tool("GET /flows/{x}"), id+"}").Get("result")
		client.OK(put, id+`,"body":`+strings.Replace(read, `"a"`, `"b"`, 1)+`}`)
		client.OK(put, id+`,"changes":{"label":"b"}}`)
		want := "PUT /flows/1001 " + flow("b")
		assert.DeepEqual(c.t, c.sent(), []string{want, want})
		assert.Check(c.t, is.Contains(c.refused(client, put, id+`,"changes":{"lable":"b"}}`).Text, "changes.lable"))
	}},
}
