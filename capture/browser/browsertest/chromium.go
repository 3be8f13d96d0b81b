// Package browsertest has what tests with a real browser need: the browser, and a
// small HTTPS shop on loopback that can shop and pay by itself.
//
// It is not for use outside kalka.
package browsertest

import (
	"os"
	"testing"

	"github.com/kalka-mcp/kalka/capture/browser"
)

// Chromium returns the path of a browser. If there is none it skips the test, or
// fails it when KALKA_TEST_ALL is 1.
func Chromium(t testing.TB) string {
	t.Helper()
	path, err := browser.Find("")
	switch {
	case err == nil:
	case os.Getenv("KALKA_TEST_ALL") == "1":
		t.Fatalf("KALKA_TEST_ALL=1 needs a browser: %v", err)
	default:
		t.Skipf("this test needs a browser: %v", err)
	}
	return path
}
