package remit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

var (
	asTheApp = strings.NewReplacer("%2F", "/", "%2C", ",", "%3A", ":")
	version  = lazyregexp.New(`/v\d+(/.*)?$`)
)

// Sign signs a request to /v1/pay, over the bytes that are sent. It first spells
// the query as the app does, which leaves slashes, commas and colons unescaped.
func Sign(req *http.Request, body []byte) error {
	req.URL.RawQuery = asTheApp.Replace(req.URL.RawQuery)
	key, path := req.URL.Query().Get("sessionid"), version.FindString(req.URL.EscapedPath())
	if key == "" || path == "" {
		return errors.New("it has no session id, or no version in its path")
	}
	parts := slices.DeleteFunc([]string{req.Method, path, req.URL.RawQuery, string(body)}, func(part string) bool { return part == "" })
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(strings.Join(parts, "\n")))
	req.Header.Set("X-Api-Signature", base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return nil
}
