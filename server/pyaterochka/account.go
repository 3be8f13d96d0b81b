package pyaterochka

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

// A login is the session that a pack has saved.
type login struct{ pack *pack.Pack }

// AccountID returns the subject of the X5ID access token, or "" if it has none.
// That the token is a JWT is assumed. No route is known to name the account.
func (l login) AccountID() string {
	secrets, err := l.pack.Vault().Read()
	if err != nil {
		return ""
	}
	for _, host := range slices.Sorted(maps.Keys(secrets.Hosts)) {
		for name, value := range secrets.Hosts[host].Headers {
			if strings.EqualFold(name, "x-authorization") {
				return subjectOf(value)
			}
		}
	}
	return ""
}

func subjectOf(token string) string {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return ""
	}
	var claims struct {
		Subject string `json:"sub"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return ""
	}
	return claims.Subject
}
