package browser_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
)

// roleVariable is set in a process that a test has started.
const roleVariable = "BROWSER_TEST_ROLE"

// TestMain gives the browsers a home, and fails the run if any left a secret there. It
// also fails it on a race in a keeper or another child, whose own output nobody reads.
func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) != "" {
		os.Exit(m.Run())
	}
	home, err := os.MkdirTemp("", "kalka-home-")
	if err != nil {
		log.Fatal(err)
	}
	races := filepath.Join(home, "race")
	for name, value := range map[string]string{"HOME": home, "GORACE": fmt.Sprintf("atexit_sleep_ms=0 log_path='%s'", races)} {
		if err := os.Setenv(name, value); err != nil {
			log.Fatal(err)
		}
	}
	status := m.Run()
	reports, _ := filepath.Glob(races + ".*")
	for _, name := range reports {
		report, _ := os.ReadFile(name)
		fmt.Printf("FAIL: in a child process:\n%s", report)
		status = 1
	}
	if err := findSecrets(home); err != nil {
		fmt.Println("FAIL: outside the browser profiles:", err)
		status = 1
	}
	_ = os.RemoveAll(home)
	os.Exit(status)
}

// findSecrets fails on the first file below dir that holds a planted secret.
func findSecrets(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if slices.ContainsFunc(browsertest.Secrets(), func(secret string) bool { return bytes.Contains(data, []byte(secret)) }) {
			return fmt.Errorf("%s holds a secret", path)
		}
		return err
	})
}
