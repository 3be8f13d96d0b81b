package main

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

const (
	syncthingURL = "http://127.0.0.1:8384"
	getConfig    = "GET /rest/config"
	putConfig    = "PUT /rest/config"
)

var basicLogin = "Basic " + base64.StdEncoding.EncodeToString([]byte(appUser+":"+appPassword))

// syncthingState returns the whole config, and one folder's ignore patterns.
func (a *app) syncthingState() string {
	file, err := os.ReadFile(filepath.Join(a.stateDir(), "config", "config.xml"))
	assert.NilError(a.t, err)
	key := string(regexp.MustCompile(`<apikey>(.*)</apikey>`).FindSubmatch(file)[1])
	config, _ := a.ask("GET", syncthingURL+"/rest/config", "", "X-API-Key", key)
	ignores, _ := a.ask("GET", syncthingURL+"/rest/db/ignores?folder=holiday-photos", "", "X-API-Key", key)
	return `{"config":` + config + `,"patterns":{"ignore":` + cmp.Or(valueIn(ignores, "ignore"), "[]") + `}}`
}

func (a *app) recordSyncthing() (stop func()) {
	stop = a.launch("syncthing", "8384")
	output, status := a.captureSession(syncthingURL+"/rest/noauth/health", "syncthing")
	assert.Equal(a.t, status, 0, output)
	a.accept()
	return stop
}

func syncthingJobs(a *app) {
	a.recordSyncthing()
	a.keepsOut("holiday", "diary")
	const ignores = "POST /rest/db/ignores"
	g := a.agent(nil, ignores, putConfig)

	a.job("a folder's status", a.syncthingState, func() {
		assert.Equal(a.t, g.do("GET /rest/db/status", `{"query":{"folder":"holiday-photos"}}`).Get("result.localFiles"), "1")
	})
	a.job("add an ignore pattern", a.syncthingState, func() {
		g.do(ignores, `{"query":{"folder":"holiday-photos"},"body":{"ignore":["*.tmp","*.bak"]}}`)
	}, "patterns.ignore.1=*.bak")
	a.job("clear the list", a.syncthingState, func() {
		g.do(ignores, `{"query":{"folder":"holiday-photos"},"body":{"ignore":[]}}`)
	}, "patterns.ignore.0=", "patterns.ignore.1=")

	a.job("change a folder's label, in the whole config", a.syncthingState, func() {
		config := g.do(getConfig, "").Get("result")
		assert.Equal(a.t, valueIn(config, "gui.password"), "[redacted]")
		g.do(putConfig, `{"body":`+strings.Replace(config, "Holiday Photos", "Summer", 1)+`}`)
	}, "config.folders.1.label=Summer")
	a.relabel(g)
}

func (a *app) relabel(g agent) {
	a.job("change a folder's label", a.syncthingState, func() {
		g.do(putConfig, `{"changes":{"folders":{"holiday-photos":{"label":"Winter"}}}}`)
	}, "config.folders.1.label=Winter")
	status, _, _ := a.request("GET", syncthingURL+"/meta.js", "", "Authorization", basicLogin)
	assert.Equal(a.t, status, http.StatusOK, "the password no longer logs in")
}

// syncthingUpgrade serves the old version's pack against the new version.
func syncthingUpgrade(a *app) {
	stop := a.recordSyncthing()
	g := a.agent(nil, putConfig)
	oldConfig := g.do(getConfig, "").Get("result")
	stop()
	a.launch("syncthing-new", "8384")

	var printed []string
	refuse := func() {
		for _, args := range []string{`{"body":` + oldConfig + `}`, `{"changes":{"folders":{"holiday-photos":{"label":"Winter"}}}}`} {
			r := g.try(putConfig, args)
			assert.Assert(a.t, r.Error != nil && r.Error.Fate == "not_sent", r.Text)
			printed = r.Commands()
			a.t.Log(r.Text)
		}
	}
	a.job("no write with the old session", a.syncthingState, refuse)
	assert.Check(a.t, is.Regexp("kalka (capture|import-har .*--save-session)", strings.Join(printed, "\n")), "it must say how to renew the session")

	output, status := a.captureSession(syncthingURL+"/rest/noauth/health", "syncthing-login")
	assert.Equal(a.t, status, 1, output)
	a.job("no write with a new session", a.syncthingState, refuse)
	assert.Assert(a.t, len(printed) > 0)
	for _, command := range printed {
		a.paste(command)
	}
	a.relabel(g)
}
