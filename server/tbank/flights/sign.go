package flights

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"

	"github.com/google/uuid"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
)

// NoWebSession is the code of a booking for which no capture has given a session that the travel site takes.
const NoWebSession = "NO_WEB_SESSION"

const webHost, webKey = "www.tbank.ru", "sessionId"

// sign signs a payment with the web session's id, which its query carries.
func sign(req *http.Request, body []byte) error {
	key := req.URL.Query().Get(webKey)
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

func (t tools) requireWebSession() error {
	secrets, err := t.Pack.Vault().Read()
	if err != nil || secrets.Hosts[webHost].Query[webKey] != "" {
		return err
	}
	e := server.Errorf(NoWebSession, "Not sent: a flight is paid for under the travel site's web session, and nobody has recorded how the app gets one. "+
		"kalka takes it only from the person's own capture of a flight payment. Otherwise they can buy this flight in the app.")
	e.Fate = upstream.NotSent
	return e.Then(t.importCommand())
}

func (t tools) importCommand() string {
	return t.Pack.Command("import-har", "FILE", "--host", webHost, "--save-session")
}
