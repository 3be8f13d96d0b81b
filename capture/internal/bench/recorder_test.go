//go:build unix

package bench

import (
	"net/http"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/har"
)

// subject returns the policy and the recorder that the measured proxy runs with,
// for the one host 127.0.0.1. What they write belongs under dir.
func subject(_ string) (capture.Policy, func(*har.Exchange), error) {
	return readsOnly{}, func(*har.Exchange) {}, nil
}

type readsOnly struct{}

func (readsOnly) Captures(host string) bool { return host == "127.0.0.1" }
func (readsOnly) Opens(string) bool         { return false }

func (readsOnly) Classify(e *har.Exchange) capture.Class {
	if e.Method == http.MethodGet {
		return capture.Read
	}
	return capture.Write
}
