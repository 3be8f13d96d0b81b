package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// A callRow is one row under "Calls" in testdata/traffic/README.md.
type callRow struct {
	name string
	run  func(c *callCase)
}

func callRows() []callRow { return slices.Concat(editCalls, answerCalls, dialectCalls, sessionCalls) }

func TestCalls(t *testing.T) {
	t.Parallel()
	for _, row := range callRows() {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			c := newCallCase(t, row.name)
			row.run(c)
			assertNoneOnDisk(t, filepath.Join(c.dir, "p"), trafficCanary)
		})
	}
}

func TestEveryCallHasARow(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join("testdata", "traffic", "README.md"))
	assert.NilError(t, err)
	_, table, _ := strings.Cut(string(readme), "## Calls")
	var listed, tested []string
	for _, m := range regexp.MustCompile("(?m)^\\| `([\\w-]+)`").FindAllStringSubmatch(table, -1) {
		listed = append(listed, m[1])
	}
	for _, row := range callRows() {
		tested = append(tested, row.name)
	}
	slices.Sort(listed)
	slices.Sort(tested)
	assert.DeepEqual(t, slices.Compact(tested), slices.Compact(listed))
}

// A callCase is a trafficCase whose session is saved, and whose origins have
// been replaced by servers on loopback.
type callCase struct {
	*trafficCase
	// origins are the servers, in the order in which the traffic first calls them.
	origins []string

	byRoute map[string]pack.Status

	mu       sync.Mutex
	handler  func(http.ResponseWriter, arrival)
	arrivals []arrival
}

// An arrival is a request that has reached a callCase's server.
type arrival struct {
	*http.Request
	body string
}

// String returns the method, the target as it was sent, and any body.
func (a arrival) String() string {
	return strings.TrimSpace(a.Method + " " + a.RequestURI + " " + a.body)
}

// get returns the text at a path such as params.sku in a JSON body.
func (a arrival) get(path string) string {
	return (&servertest.Result{JSON: jsontext.Value(a.body)}).Get(path)
}

var harURL = regexp.MustCompile(`"url":\s*"(https?://[^/"]+)`)

func newCallCase(t *testing.T, name string) *callCase {
	t.Helper()
	c := &callCase{trafficCase: &trafficCase{user: newUser(t), name: name}}
	traffic, err := os.ReadFile(c.file("before"))
	assert.NilError(t, err)
	var recorded []string
	for _, m := range harURL.FindAllSubmatch(traffic, -1) {
		if !slices.Contains(recorded, string(m[1])) {
			recorded = append(recorded, string(m[1]))
		}
	}
	for _, origin := range recorded {
		server := httptest.NewServer(c)
		t.Cleanup(server.Close)
		c.origins = append(c.origins, server.URL)
		for _, end := range []string{"/", `"`} {
			traffic = bytes.ReplaceAll(traffic, []byte(origin+end), []byte(server.URL+end))
		}
	}
	c.imported = c.run(0, "import-har", c.write("before.har", traffic), "--save-session")
	c.accepted = c.run(0, "contracts", "accept")
	c.byRoute = c.operations()
	return c
}

func (c *callCase) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a test sees that it is short
	a := arrival{Request: r, body: string(body)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.arrivals = append(c.arrivals, a)
	w.Header().Set("Content-Type", "application/json")
	if c.handler == nil {
		w.WriteHeader(http.StatusNotImplemented)
		return
	}
	c.handler(w, a)
}

// handle sets what the servers do. They take one request at a time, and answer
// JSON unless told otherwise.
func (c *callCase) handle(handler func(w http.ResponseWriter, a arrival)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handler = handler
}

// answers has the servers give one answer to a GET, and another to all else.
func (c *callCase) answers(get, other string) {
	c.handle(func(w http.ResponseWriter, a arrival) {
		if a.Method == http.MethodGet {
			reply(w, http.StatusOK, get)
		} else {
			reply(w, http.StatusOK, other)
		}
	})
}

func reply(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the client reports what is missing
}

// arrived returns the requests since it was last called.
func (c *callCase) arrived() []arrival {
	c.mu.Lock()
	defer c.mu.Unlock()
	arrivals := c.arrivals
	c.arrivals = nil
	return arrivals
}

// sent is arrived less the GETs, each as its String.
func (c *callCase) sent() []string {
	var requests []string
	for _, a := range c.arrived() {
		if a.Method != http.MethodGet {
			requests = append(requests, a.String())
		}
	}
	return requests
}

// tool returns the name of the operation on a route, written as in [verdictRow].
func (c *callCase) tool(route string) string {
	c.t.Helper()
	s, ok := c.byRoute[route]
	assert.Assert(c.t, ok, "%s is not among %v", route, c.byRoute)
	return s.Operation
}

// param returns the name of the one parameter in a route's path.
func (c *callCase) param(route string) string {
	c.t.Helper()
	c.tool(route)
	return strings.Trim(routeParameter.FindString(c.byRoute[route].Route), "{.}")
}

// connect serves the pack with all its writes allowed.
func (c *callCase) connect() *servertest.Client {
	c.t.Helper()
	args := []string{"./p"}
	for _, s := range c.byRoute {
		if s.Effect != contracts.Read {
			args = append(args, "--allow-write", s.Operation)
		}
	}
	client := c.serve(servertest.Options{}, args...)
	assertTyped(c.t, client.Tools())
	return client
}

// refused makes a call that must fail with nothing sent but GETs.
func (c *callCase) refused(client *servertest.Client, tool, args string) *servertest.Result {
	c.t.Helper()
	c.arrived()
	r := client.Call(tool, args)
	assert.Assert(c.t, r.Error != nil, "%s was not refused: %s", args, r.Text)
	assert.Check(c.t, len(c.sent()) == 0, "%s was sent", args)
	return r
}
