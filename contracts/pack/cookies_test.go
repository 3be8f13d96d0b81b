package pack_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
)

func TestCookiesAreReadAsABrowserReadsThem(t *testing.T) {
	t.Parallel()
	request := httptest.NewRequest(http.MethodGet, "https://shop.example/api/auth/login", nil)
	answer := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Set-Cookie": {
		`user[id]=7; Path=/`, `state={"a":"b c"}`, `city=Тверь; Path=relative`, `sid="quoted"; Path=/api`, `no pair`,
	}}}
	var got []string
	for _, c := range pack.CookiesSetBy(har.NewExchange(request, nil, answer, nil, time.Now())) {
		got = append(got, c.Name+"="+c.Value+" "+c.Path)
	}
	assert.DeepEqual(t, got, []string{`user[id]=7 /`, `state={"a":"b c"} /api/auth`, `city=Тверь /api/auth`, `sid="quoted" /api`})
}
