package browser

import (
	"context"
	"errors"
	"os"
	goruntime "runtime"
	"strings"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A preference is a dotted name and a value in JSON.
type preference struct{ name, value string }

// signsPreferences is true where the browser undoes a change to its start-up
// preference that it did not make itself.
var signsPreferences = goruntime.GOOS == "darwin" || goruntime.GOOS == "windows"

// preferences are written to the profile before each start.
func preferences() []preference {
	prefs := []preference{
		// DevTools cannot pause a prefetch or a prerender.
		{"net.network_prediction_options", "2"},
		// A service worker must not send a held payment later, with no page open.
		{"profile.default_content_setting_values.background_sync", "2"},
		{"webrtc.ip_handling_policy", `"disable_non_proxied_udp"`},
		{"profile.exit_type", `"Normal"`},
		{"profile.cookie_controls_mode", "0"}, // the API may be on another site than the page
		// What is typed here is neither saved nor sent to the browser's maker.
		{"credentials_enable_service", "false"},
		{"autofill.credit_card_enabled", "false"},
		{"autofill.profile_enabled", "false"},
		{"search.suggest_enabled", "false"},
		{"signin.allowed", "false"},
		{"signin.allowed_on_next_startup", "false"},
		{"browser.enable_spellchecking", "false"},
		{"translate.enabled", "false"},
	}
	if !signsPreferences {
		// "Continue where you left off" is what keeps session cookies.
		prefs = append(prefs, preference{"session.restore_on_startup", "1"})
	}
	return prefs
}

// withPreference returns the JSON object with pref set, and all else kept.
// What is not an object is replaced, as the browser itself would.
func withPreference(object []byte, pref preference) []byte {
	lax := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	var members map[string]jsontext.Value
	if json.Unmarshal(object, &members, lax) != nil || members == nil {
		members = map[string]jsontext.Value{}
	}
	if name, rest, nested := strings.Cut(pref.name, "."); nested {
		members[name] = withPreference(members[name], preference{rest, pref.value})
	} else {
		members[name] = jsontext.Value(pref.value)
	}
	out, _ := json.Marshal(members, lax) // every member is valid JSON
	return out
}

// keepSessionCookies has the browser's own settings page choose "Continue where
// you left off", once for each profile.
func (b *process) keepSessionCookies(ctx context.Context) error {
	marker := b.profile.path("kalka-keeps-session")
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	id, tab, err := openTarget(ctx, b.conn, b.minimized())
	if err != nil {
		return err
	}
	defer closeTarget(ctx, b.conn, id)
	if err := devtools.Do(ctx, tab, page.Navigate, page.NavigateParams{URL: "chrome://settings/"}); err != nil {
		return err
	}
	set, err := devtools.Call(ctx, tab, runtime.Evaluate, runtime.EvaluateParams{
		Expression:   `chrome.settingsPrivate.setPref("session.restore_on_startup", 1)`,
		AwaitPromise: new(true),
	})
	if err != nil {
		return err
	}
	if set.Result == nil || string(set.Result.Value) != "true" {
		return errors.New("the browser's settings page refused the change")
	}
	return vault.WriteFile(marker, nil)
}

// minimized describes a blank window that keeps out of the person's way.
func (b *process) minimized() target.CreateTargetParams {
	params := target.CreateTargetParams{URL: blankPage, NewWindow: new(true), Background: new(true)}
	if !b.headless {
		params.WindowState = target.WindowStateMinimized
	}
	return params
}
