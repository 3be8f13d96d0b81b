package main

import (
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

// torrent returns a private torrent of one small file.
func torrent(name string) []byte {
	content := strings.Repeat(name, 100)
	return fmt.Appendf(nil, "d4:infod6:lengthi%de4:name%d:%s12:piece lengthi16384e6:pieces20:%s7:privatei1eee",
		len(content), len(name), name, sha1.Sum([]byte(content)))
}

func transmissionJobs(a *app) {
	const url, rpc = "http://127.0.0.1:9091/transmission/rpc", "POST /transmission/rpc#"
	state := func() string {
		_, _, header := a.request("POST", url, "", "Authorization", basicLogin)
		ask := func(body string) string {
			answer, _ := a.ask("POST", url, body, "Authorization", basicLogin, "X-Transmission-Session-Id", header.Get("X-Transmission-Session-Id"))
			return valueIn(answer, "arguments")
		}
		settings := leaves(ask(`{"method":"session-get"}`))
		delete(settings, "download-dir-free-space")
		torrents := ask(`{"method":"torrent-get","arguments":{"fields":["name","status"]}}`)
		return `{"settings":` + a.encode(settings) + `,"torrents":` + valueIn(torrents, "torrents") + `}`
	}
	stop := a.launch("transmission", "9091")
	for _, name := range []string{"wedding-video", "old-backup"} {
		a.write(name+".torrent", torrent(name))
	}
	a.importSession("transmission")
	a.keepsOut("wedding", "old-backup")

	const list = `{"body":{"arguments":{"fields":["id","name","status"]}}}`
	a.job("list, under --read-only", state, func() {
		reader := a.agent([]string{"--read-only"})
		assert.Equal(a.t, reader.do(rpc+"torrent-get", list).Get("result.arguments.torrents.0.name"), "wedding-video")
		assert.Equal(a.t, reader.try(rpc+"torrent-stop", `{"body":{"arguments":{"ids":[1]}}}`).Code(), "NOT_ALLOWED")
	})
	g := a.agent(nil, rpc+"torrent-add", rpc+"torrent-stop", rpc+"session-set")
	a.job("add a torrent and stop it", state, func() {
		arguments := fmt.Sprintf(`{"paused":false,"download-dir":%q,"metainfo":%q}`,
			filepath.Join(a.stateDir(), "downloads"), base64.StdEncoding.EncodeToString(torrent("lecture-notes")))
		id := g.do(rpc+"torrent-add", `{"body":{"arguments":`+arguments+`}}`).Get("result.arguments.torrent-added.id")
		has := func(status string) func() bool {
			return func() bool { return valueIn(state(), "torrents.1.status") == status }
		}
		const downloading, stopped = "4", "0"
		assert.Assert(a.t, eventually(has(downloading)))
		g.do(rpc+"torrent-stop", `{"body":{"arguments":{"ids":[`+id+`]}}}`)
		assert.Assert(a.t, eventually(has(stopped)))
	}, "torrents.1.name=lecture-notes", "torrents.1.status=0")

	stop()
	a.launch("transmission", "9091")
	assert.Assert(a.t, eventually(func() bool { return valueIn(state(), "torrents.#") == "2" }))
	settings := func() string { return valueIn(state(), "settings") }
	a.job("set a speed limit, after a restart", settings, func() {
		g.do(rpc+"session-set", `{"changes":{"speed-limit-down":250,"speed-limit-down-enabled":true}}`)
	}, "speed-limit-down=250", "speed-limit-down-enabled=true")
}

func (a *app) encode(v map[string]string) string {
	text, err := json.Marshal(v)
	assert.NilError(a.t, err)
	return string(text)
}

func jupyterJobs(a *app) {
	const token, contents = "token 3f9a1c7be2d84c0a9b65e1f7a2c4d8e0b1a3c5d7e9f02468", " /api/contents/{x...}"
	state := func() string {
		root := filepath.Join(a.stateDir(), "root")
		files := filesIn(a.t, root)
		assert.NilError(a.t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				files[name] = "folder"
			}
			return err
		}))
		sessions, _ := a.ask("GET", "http://127.0.0.1:8888/api/sessions", "", "Authorization", token)
		kernels, _ := a.ask("GET", "http://127.0.0.1:8888/api/kernels", "", "Authorization", token)
		return `{"files":` + a.encode(files) + `,"sessions":` + valueIn(sessions, "#") + `,"kernels":` + valueIn(kernels, "#") + `}`
	}
	a.launch("jupyter", "8888")
	a.importSession("jupyter")
	a.keepsOut("holiday", "budget", "packing")
	g := a.agent(nil, "PUT"+contents, "POST /api/sessions", "DELETE /api/sessions/{x}")

	a.job("read a file", state, func() {
		assert.Equal(a.t, g.do("GET"+contents, `{"{x}":"readme.md","query":{"content":"1"}}`).Get("result.content"), "# hi\n")
	})
	a.job("create a file and its folders", state, func() {
		for _, folder := range []string{"plans", "plans/2027"} {
			g.do("PUT"+contents, `{"{x}":"`+folder+`","body":{"type":"directory","path":"`+folder+`"}}`)
		}
		g.do("PUT"+contents, `{"{x}":"plans/2027/trip.txt","body":{"type":"file","format":"text","content":"Lisbon","path":"plans/2027/trip.txt"}}`)
	}, "files.plans=folder", "files.plans/2027=folder", "files.plans/2027/trip.txt=Lisbon")
	var id string
	a.job("start a kernel session", state, func() {
		id = g.do("POST /api/sessions", `{"body":{"path":"sums.ipynb","name":"sums.ipynb","type":"notebook","kernel":{"name":"python3"}}}`).Get("result.id")
	}, "sessions=1", "kernels=1")
	a.job("stop it", state, func() { g.do("DELETE /api/sessions/{x}", `{"{x}":"`+id+`"}`) }, "sessions=0", "kernels=0")
}

func nodeRedJobs(a *app) {
	const url, inject = "http://127.0.0.1:1880", "9f8e7d6c5b4a3921"
	const code = `// Mail mira@example.test if this fails.\nif (msg) {\n\tglobal.set('opened', 1);\n}\nreturn msg;`
	a.launch("nodered", "1880")
	a.importSession("nodered")
	a.keepsOut("boiler")

	// Someone adds a function node, of which the recording has none.
	login, _ := a.ask("POST", url+"/auth/token", `{"client_id":"node-red-admin","grant_type":"password","scope":"*","username":"`+appUser+`","password":"`+appPassword+`"}`)
	ask := func(method, path, body string) string {
		answer, _ := a.ask(method, url+path, body, "Authorization", "Bearer "+valueIn(login, "access_token"))
		return answer
	}
	flows := ask("GET", "/flows", "")
	ask("POST", "/flows", strings.TrimSuffix(flows, "]")+fmt.Sprintf(`,
		{"id":%[1]q,"type":"inject","z":%[2]q,"name":"Open garage","props":[{"p":"payload"}],"repeat":"","crontab":"","once":false,"onceDelay":0.1,
		"topic":"","payload":"1","payloadType":"num","x":200,"y":200,"wires":[["77aa88bb99cc00dd"]]},
		{"id":"77aa88bb99cc00dd","type":"function","z":%[2]q,"name":"count","func":"%[3]s","outputs":1,"x":420,"y":200,"wires":[[]]}]`,
		inject, valueIn(flows, "0.id"), code))
	opened := func() string { return valueIn(ask("GET", "/context/global", ""), "memory.opened.msg") }
	state := func() string { return `{"flows":` + ask("GET", "/flows", "") + `,"opened":"` + opened() + `"}` }

	g := a.agent(nil, "POST /inject/{x}", "POST /flows")
	var read string
	a.job("list flows", state, func() {
		read = g.do("GET /flows", "").Get("result")
		assert.Equal(a.t, valueIn(read, "flows.3.name"), "Open garage")
		assert.Check(a.t, is.Contains(valueIn(read, "flows.4.func"), "Mail [redacted] if"))
	})
	a.job("press an inject node", state, func() {
		g.do("POST /inject/{x}", `{"{x}":"`+inject+`","body":{}}`)
		assert.Assert(a.t, eventually(func() bool { return opened() != "" }))
	}, "opened=1")
	a.job("rename a node, in the whole flow", state, func() {
		g.do("POST /flows", `{"body":`+strings.Replace(read, "Open garage", "Open the gate", 1)+`}`)
	}, "flows.3.name=Open the gate")
	a.job("rename a node", state, func() {
		g.do("POST /flows", `{"changes":{"flows":{"77aa88bb99cc00dd":{"name":"tally"}}}}`)
	}, "flows.4.name=tally")
}

func vendureJobs(a *app) {
	const url, graphQL = "http://127.0.0.1:3000/admin-api", "POST /admin-api#"
	a.launch("vendure", "3000")
	a.importSession("vendure")
	a.keepsOut("Teapot", "Okonkwo", "mira@")
	_, header := a.ask("POST", url, `{"query":"mutation {login(username:\"`+appUser+`\",password:\"`+appPassword+`\") {__typename}}"}`)
	state := func() string {
		const query = `{customers(options:{sort:{id:ASC}}) {items {title firstName lastName emailAddress phoneNumber}} products {items {name slug enabled}}}`
		answer, _ := a.ask("POST", url, `{"query":"`+query+`"}`, "Authorization", "Bearer "+header.Get("Vendure-Auth-Token"))
		return valueIn(answer, "data")
	}
	g := a.agent(nil, graphQL+"CreateCustomer", graphQL+"UpdateCustomer")

	a.job("list products", state, func() {
		r := g.do(graphQL+"ProductListQuery", `{"body":{"variables":{"options":{"skip":0,"take":10,"filter":{},"filterOperator":"AND","sort":{"createdAt":"DESC"}}}}}`)
		assert.Equal(a.t, r.Get("result.data.products.items.0.name"), "Blue Teapot XL")
	})
	create := func(email string) string {
		input := `{"title":"Dr","emailAddress":"` + email + `","firstName":"Lars","lastName":"Berk","phoneNumber":"+14155550177","customFields":{}}`
		return g.do(graphQL+"CreateCustomer", `{"body":{"variables":{"input":`+input+`,"password":""}}}`).Get("result.data.createCustomer.__typename")
	}
	a.job("create a customer with a taken email", state, func() { assert.Equal(a.t, create("mira@example.test"), "EmailAddressConflictError") })
	const lars = "customers.items.1."
	a.job("and with a free one", state, func() { assert.Equal(a.t, create("lars@example.test"), "Customer") },
		lars+"title=Dr", lars+"firstName=Lars", lars+"lastName=Berk", lars+"emailAddress=lars@example.test", lars+"phoneNumber=+14155550177")

	var id string
	a.job("find a customer by name", state, func() {
		a.ok("config", "./p", "results.personal", "show")
		const options = `{"skip":0,"take":10,"filter":{"lastName":{"eq":"Berk"}},"filterOperator":"AND","sort":{"createdAt":"DESC"}}`
		found := g.do(graphQL+"CustomerListQuery", `{"body":{"variables":{"options":`+options+`}}}`).Get("result.data.customers.items.0")
		assert.Equal(a.t, valueIn(found, "firstName"), "Lars")
		id = valueIn(found, "id")
		a.ok("config", "./p", "--unset", "results.personal")
	})
	a.job("correct the last name, with masks on", state, func() {
		const input = `"title":"Dr","emailAddress":"[redacted]","firstName":"[redacted]","lastName":"Burg","phoneNumber":"****77","customFields":{}`
		g.do(graphQL+"UpdateCustomer", `{"body":{"variables":{"input":{"id":"`+id+`",`+input+`}}}}`)
	}, lars+"lastName=Burg")
	a.job("correct it again", state, func() {
		g.do(graphQL+"UpdateCustomer", `{"changes":{"id":"`+id+`","lastName":"Berg"}}`)
	}, lars+"lastName=Berg")
}

func djangoJobs(a *app) {
	a.launch("django", "8443")
	a.importSession("django")
	a.keepsOut("Plumber", "Dentist")
	state := func() string {
		const dump = `import json, sqlite3; print(json.dumps(sqlite3.connect("state/db.sqlite3").execute("select title, text, email from notes_note").fetchall()))`
		r := a.finish(a.prepare(exec.Command(filepath.Join(a.appsDir(), "django", "env", "bin", "python"), "-c", dump)))
		assert.Equal(a.t, r.status, 0, r.output())
		return strings.TrimSpace(r.stdout)
	}
	const put = "PUT /api/notes/{x}/"
	g := a.agent([]string{"--extra-ca", "state/cert.pem"}, "POST /notes/", put)

	a.job("add a note by a form with a hidden token", state, func() {
		g.do("POST /notes/", `{"body":{"title":"Vet","text":"Jabs","email":"vet@example.test"}}`)
	}, "2.0=Vet", "2.1=Jabs", "2.2=vet@example.test")
	a.job("edit one with the token in a header", state, func() {
		g.do(put, `{"{x}":"1","changes":{"text":"The tap is mended"}}`)
	}, "0.1=The tap is mended")
	a.job("be told why an edit is refused", state, func() {
		r := g.try(put, `{"{x}":"1","changes":{"email":"nobody"}}`)
		assert.Equal(a.t, r.Error.Status, http.StatusBadRequest, r.Text)
		assert.Check(a.t, is.Contains(r.Text, "Enter a valid email address."))
	})
}
