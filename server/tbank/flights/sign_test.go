package flights

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"gotest.tools/v3/assert"
)

func TestSignatureVector(t *testing.T) {
	req := httptest.NewRequest(http.MethodPost, "https://www.tbank.ru/api/prefill/proxy/travel_pay?context=travel&sessionId=example-session", nil)
	assert.NilError(t, sign(req, []byte(`{"a":"я&b"}`)))
	assert.Equal(t, req.Header.Get("X-Api-Signature"), "/CTQJo+/2lbDxJfuxiJnFMEIxLpVyL3zLXkzISZXad4=")

	req.URL.RawQuery = "context=travel"
	assert.ErrorContains(t, sign(req, nil), "no web session")
}
