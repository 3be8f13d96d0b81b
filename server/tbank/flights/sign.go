package flights

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"

	"github.com/google/uuid"
)

// sign signs a payment with the web session's id, which its query carries.
func sign(req *http.Request, body []byte) error {
	key := req.URL.Query().Get("sessionId")
	if key == "" {
		return errors.New("there is no web session")
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte("POST\ntravel_pay\n" + req.URL.RawQuery + "\n"))
	mac.Write(body)
	req.Header.Set("X-Api-Signature", base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	// A template has one UUID to a request, and these differ from X-Detach-Key's.
	req.Header.Set("X-Travel-Session-Id", uuid.NewString())
	req.Header.Set("X-Trace-Id", uuid.NewString())
	return nil
}
