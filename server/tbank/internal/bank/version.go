package bank

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// shippedVersion is the version of the app in the pack's profiles.
const shippedVersion = "7.31.6"

// AppVersion returns the version of the app that the main host is told.
func (s *Session) AppVersion(ctx context.Context) string {
	if p, err := s.Upstream.Pack(ctx); err == nil {
		if v := fixtures.Text(contracts.Argument(p.ProfileFor("api.t-bank-app.ru").Query, "appVersion")); v != "" {
			return v
		}
	}
	return shippedVersion
}

// alignVersion makes the headers agree with an appVersion that the user has
// overridden, so that one setting is enough.
func (s *Session) alignVersion(req *http.Request) {
	query := req.URL.Query()
	version := query.Get("appVersion")
	if query.Get("appName") != "mobile" {
		version = s.AppVersion(req.Context())
	}
	if version == "" || version == shippedVersion {
		return
	}
	align := strings.NewReplacer(withBuild(shippedVersion), withBuild(version), shippedVersion, version)
	for _, name := range []string{"User-Agent", "X-App-Version", "Tmsg-User-Agent"} {
		if value := req.Header.Get(name); value != "" {
			req.Header.Set(name, align.Replace(value))
		}
	}
}

// withBuild turns 7.31.6 into 7.31.6(7316000).
func withBuild(version string) string {
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch) // what is missing counts as 0
	return fmt.Sprintf("%s(%d)", version, major*1_000_000+minor*10_000+patch*1_000)
}
