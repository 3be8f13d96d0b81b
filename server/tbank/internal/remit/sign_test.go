package remit_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

// The signatures were made with openssl dgst -sha256 -hmac key. No real one is published.
func TestSign(t *testing.T) {
	for body, want := range map[string]string{"a=%2F": "R8tlFQ9Bl6D2kK3bk1ByoIdLv8VUJgimBhdIyFl2YlM=", "": "ZlQbw6d61G5MhkquXWu3aVvOo7s7atNvOqqcYX74a5I="} {
		req := httptest.NewRequest(http.MethodPost, "https://bank.example/api/v1/pay?sessionid=key&url=a%3A%2F%2Cb%26", http.NoBody)
		assert.NilError(t, remit.Sign(req, []byte(body)))
		assert.Equal(t, req.URL.RawQuery, "sessionid=key&url=a:/,b%26")
		assert.Equal(t, req.Header.Get("X-Api-Signature"), want)
	}
	assert.ErrorContains(t, remit.Sign(httptest.NewRequest(http.MethodPost, "https://bank.example/v1/pay", http.NoBody), nil), "no session id")
}
