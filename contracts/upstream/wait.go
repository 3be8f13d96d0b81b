package upstream

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/kalka-mcp/kalka/har"
)

// maxWait is the longest that a Retry-After header keeps calls back.
const maxWait = 24 * time.Hour

// waits holds, by host, when a service is willing to be called again.
type waits struct {
	mu    sync.Mutex
	until map[string]time.Time
}

func (c *Client) waitFor(host string) time.Duration {
	c.waits.mu.Lock()
	defer c.waits.mu.Unlock()
	return max(0, time.Until(c.waits.until[host]))
}

// admitTime refuses a call that comes sooner than the service asked.
func (cl *call) admitTime() *Error {
	host := cl.variant.Route.Host
	if left := cl.client.waitFor(host); left > 0 {
		return notSent(ServiceError, cl.contract.Operation, "%s asked for a pause, which has %s to go", host, inSeconds(left))
	}
	return nil
}

// honourWait keeps calls back for as long as an answer asks, and says so in its failure.
func (cl *call) honourWait(e *har.Exchange, failure *Error) {
	wait := retryAfter(e)
	if wait <= 0 || failure == nil {
		return
	}
	failure.Message += fmt.Sprintf(" The service asks for a wait of %s, and kalka sends it nothing until then.", inSeconds(wait))
	w := &cl.client.waits
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.until == nil {
		w.until = map[string]time.Time{}
	}
	w.until[cl.variant.Route.Host] = time.Now().Add(wait)
}

// retryAfter reads seconds or a date, which it takes by the service's own clock.
func retryAfter(e *har.Exchange) time.Duration {
	if e.Status != http.StatusTooManyRequests && e.Status != http.StatusServiceUnavailable && e.Status != http.StatusForbidden {
		return 0
	}
	text := e.Response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxWait/time.Second))) * time.Second
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(e.Response.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(until.Sub(now), maxWait)
}

func inSeconds(d time.Duration) string {
	return fmt.Sprintf("%d s", (d+time.Second-1)/time.Second)
}
