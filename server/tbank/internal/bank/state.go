package bank

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/sessionapi"
)

// The vault's entries. The pack's templates name them too.
const (
	keyAccessToken  = "access_token"
	keyRefreshToken = "refresh_token"
	keySessionID    = "session_id"
	keyExpiresIn    = "expires_in"
	keyMintedAt     = "minted_at"
	keyCookie       = "cookie" // the shared cookies, as a header
	keyChatToken    = "messenger_token"
	keyUserID       = "user_id"
	keyFingerprint  = "fingerprint"
	keyDeviceID     = "device_id"
	keyModel        = "device_model"
	keyOSVersion    = "os_version"
	keyWidth        = "screen_width"
	keyHeight       = "screen_height"
	keyLanguage     = "language"
	keyTimezone     = "timezone"
)

// ssoCookie can mint a whole new session without an SMS. Like every cookie of a
// login but the shared ones, it goes to the id host alone.
const ssoCookie = "SSO_SESSION"

// sharedCookies go to every host, whatever domain they were set for.
var sharedCookies = []string{"__P__wuid", "api_sso_id", "sso_used"}

// A state is the vault as it stood when read.
type state struct{ *vault.Secrets }

func (s *Session) read() (state, error) {
	secrets, err := s.Pack.Vault().Read()
	return state{secrets}, err
}

// checkWritable comes before anything that would be lost if it could not be saved.
func (s *Session) checkWritable(ctx context.Context) error {
	return s.Pack.Vault().Update(ctx, func(*vault.Secrets) error { return nil })
}

func (st state) accessToken() string { return st.Values[keyAccessToken] }

func (st state) canRelogin() bool {
	return slices.ContainsFunc(st.Cookies, func(c vault.Cookie) bool { return c.Name == ssoCookie })
}

func (st state) canRenew() bool { return st.Values[keyRefreshToken] != "" || st.canRelogin() }

// life returns the access token's age and how long it lasts, in seconds.
func (st state) life() (age, lasts int64, known bool) {
	const usual = 7199
	minted, err := time.Parse(time.RFC3339, st.Values[keyMintedAt])
	lasts, _ = strconv.ParseInt(st.Values[keyExpiresIn], 10, 64)
	return int64(time.Since(minted).Seconds()), cmp.Or(lasts, usual), err == nil
}

// due reports whether the access token should be renewed before it is used.
func (st state) due() bool {
	age, lasts, known := st.life()
	return !known || age > min(6000, max(60, lasts-600))
}

// spent reports whether the access token is known to have run out.
func (st state) spent() bool {
	age, lasts, known := st.life()
	return known && age >= lasts
}

// A Standing is what the saved session is good for, as far as is known with no call.
type Standing struct {
	// Works says that there is a session that has not run out, or that Renews.
	Works, Renews bool
}

// StandingOf reads the vault. One that cannot be read has no session.
func StandingOf(p *pack.Pack) Standing {
	secrets, err := p.Vault().Read()
	st := state{secrets}
	if err != nil || st.accessToken() == "" {
		return Standing{}
	}
	return Standing{Works: st.canRenew() || !st.spent(), Renews: st.canRenew()}
}

// hasChatToken reports whether the messenger's token has a minute left. One
// whose end cannot be read is used until it is refused.
func (st state) hasChatToken() bool {
	token := st.Values[keyChatToken]
	var claims struct {
		Expires int64 `json:"exp"`
	}
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
		if json.Unmarshal(payload, &claims) == nil && claims.Expires > 0 {
			return time.Until(time.Unix(claims.Expires, 0)) > time.Minute
		}
	}
	return token != ""
}

// tokens is the answer to either grant.
type tokens = sessionapi.AuthTokenResult

// setTokens keeps whatever a grant's answer holds, however little that is.
func (st state) setTokens(t tokens) {
	redact.Remember(t.AccessToken, t.RefreshToken, t.SessionID)
	for key, value := range map[string]string{keyAccessToken: t.AccessToken, keyRefreshToken: t.RefreshToken, keySessionID: t.SessionID} {
		if value != "" {
			st.Values[key] = value
		}
	}
	if t.AccessToken != "" {
		st.Values[keyMintedAt] = time.Now().UTC().Format(time.RFC3339Nano)
		st.Values[keyExpiresIn] = strconv.FormatInt(t.ExpiresIn.Or(0), 10)
	}
	var pairs []string
	for _, name := range sharedCookies {
		for _, c := range slices.Backward(st.Cookies) {
			if c.Name == name {
				pairs = append(pairs, name+"="+c.Value)
				break
			}
		}
	}
	if pairs != nil {
		st.Values[keyCookie] = strings.Join(pairs, "; ")
	}
}
