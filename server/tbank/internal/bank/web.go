package bank

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

// WebCookies returns the cookies with which the bank's site takes the app's
// session as its own. They never include the one that can mint a new session.
func (s *Session) WebCookies() ([]*http.Cookie, error) {
	st, err := s.loggedIn()
	if err != nil {
		return nil, err
	}
	session, device := st.Values[keySessionID], st.Values[keyDeviceID]
	values := map[string]string{
		"portalSID": session, "psid": session, "old_session_id": session,
		"sessionID": st.accessToken(), "sso_api_session": st.accessToken(),
		"deviceId": device, "stDeIdU": strings.ToLower(device), "__P__wuid": strings.ToLower(device),
		"token_auth_version": "2.0", "userType": "Client-Heavy", "isHeavyClient": "true", "isSubscribedToPush": "false",
	}
	for _, c := range slices.Backward(st.Cookies) {
		if slices.Contains(sharedCookies, c.Name) && values[c.Name] == "" {
			values[c.Name] = c.Value
		}
	}
	var cookies []*http.Cookie
	for name, value := range values {
		if value != "" {
			cookies = append(cookies, &http.Cookie{Name: name, Value: value, Domain: ".tbank.ru", Path: "/", Secure: true})
		}
	}
	return cookies, nil
}

// CheckoutProfiles returns the folder for the throw-away browser profiles that
// get the web session's cookies. A checkout that is killed leaves its own there.
func CheckoutProfiles(p *pack.Pack) string { return filepath.Join(p.StateDir(), "checkout") }
