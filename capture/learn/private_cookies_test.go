package learn

import (
	"net/http"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
)

func TestACookieThatOnlyABrowserKeepsIsACredential(t *testing.T) {
	var e har.Exchange
	e.Request.Header = http.Header{"Cookie": {`theme=dark; user[id]=a1b2c3d4; sid="e5f6a7b8"`}}
	e.Response.Header = http.Header{"Set-Cookie": {`state={"k":"c9d0"}; Path=/private`, "session=сессия1"}}
	p := &privacy{credentials: map[string]bool{}}
	p.addCookies(&e)
	assert.DeepEqual(t, p.credentials, map[string]bool{"a1b2c3d4": true, "e5f6a7b8": true, `{"k":"c9d0"}`: true, "сессия1": true})
}
