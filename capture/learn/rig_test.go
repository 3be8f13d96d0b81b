package learn_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/har"
)

// The values in the traffic, none of which may reach a file outside the vault.
const (
	cartID  = "7b1f0c1e-52aa-4c0d-9e11-0d5c8f3a6b42"
	slotID  = "c4d2a9f0-1b7e-4e53-8a60-3f9b2d7c5e18"
	bearer  = "planted-bearer-Zk81Qw7Lm2"
	csrf    = "planted-csrf-Hq55Vt9Xe3"
	comment = "Ring twice, planted"
)

var planted = []string{cartID, slotID, bearer, csrf, comment, "4332173", "249.99", "880042", "35XY"}

// A rig is a pack in a home of its own, and the traffic that a person makes.
type rig struct {
	*testing.T
	root    string
	open    func() (*pack.Pack, error)
	traffic []*har.Exchange
	clock   time.Time
}

func newRig(t *testing.T, files fs.FS, embedded bool) *rig {
	r := &rig{T: t, root: t.TempDir(), clock: time.Now().Add(-time.Hour)}
	home, dir := pack.HomeAt(filepath.Join(r.root, "home")), filepath.Join(r.root, "shop")
	r.open = func() (*pack.Pack, error) { return pack.OpenFS("shop", files, home) }
	if !embedded {
		assert.NilError(t, os.CopyFS(dir, files))
		r.open = func() (*pack.Pack, error) { return pack.Open(dir, home) }
	}
	return r
}

func (r *rig) pack() *pack.Pack {
	p, err := r.open()
	assert.NilError(r, err)
	return p
}

// held, as an answer, says that a rehearsal withheld the request.
const held = "held"

// see adds an exchange to the traffic. request is "METHOD host/path?query".
func (r *rig) see(request, body, answer string, headers ...string) {
	method, target, _ := strings.Cut(request, " ")
	req := httptest.NewRequest(method, "https://"+target, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+bearer)
	if req.Header.Set("Content-Type", "application/json"); body != "" && !jsontext.Value(body).IsValid() {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, ContentLength: int64(len(answer))}
	if answer == held {
		resp = nil
	}
	r.clock = r.clock.Add(time.Second)
	e := har.NewExchange(req, []byte(body), resp, []byte(answer), r.clock)
	e.Withheld = resp == nil
	r.traffic = append(r.traffic, e)
}

// tryLearn imports the traffic and learns from it, as the commands do.
func (r *rig) tryLearn(teacher learn.Teacher) (*learn.Result, error) {
	p := r.pack()
	l, traffic := learn.New(p, nil), p.NewTraffic(pack.TrafficOptions{Session: true})
	for _, e := range r.traffic {
		l.Add(e)
		assert.NilError(r, traffic.Add(e))
	}
	r.traffic = nil
	_, err := p.Import(r.Context(), traffic, false)
	assert.NilError(r, err)
	_, err = p.SaveSession(r.Context(), traffic)
	assert.NilError(r, err)
	return l.Learn(r.Context(), teacher)
}

func (r *rig) learn(teacher learn.Teacher) *learn.Result {
	r.Helper()
	result, err := r.tryLearn(teacher)
	assert.NilError(r, err)
	return result
}

func (r *rig) script(answers string) learn.Teacher {
	r.Helper()
	teacher, err := learn.Script(writeAnswers(r.T, answers))
	assert.NilError(r, err)
	return teacher
}

func writeAnswers(t *testing.T, answers string) string {
	name := filepath.Join(t.TempDir(), "answers.json")
	assert.NilError(t, os.WriteFile(name, []byte(answers), 0o600))
	return name
}

// A person types a line when the text since their last one has a cue, and otherwise presses Enter.
type person struct {
	screen strings.Builder
	read   int
	cues   []string // pairs of a cue and a line; each is used once
}

func (p *person) Read(buf []byte) (int, error) {
	fresh, line := p.screen.String()[p.read:], ""
	for i := 0; i < len(p.cues); i += 2 {
		if strings.Contains(fresh, p.cues[i]) {
			line, p.cues = p.cues[i+1], append(p.cues[:i:i], p.cues[i+2:]...)
			break
		}
	}
	p.screen.WriteString(line + "\n")
	if p.read = p.screen.Len(); p.read > 1<<16 {
		return 0, io.EOF
	}
	return copy(buf, line+"\n"), nil
}

// atTerminal learns from a person who must meet each of their cues, and returns what they saw.
func (r *rig) atTerminal(cues ...string) (*learn.Result, string) {
	r.Helper()
	p := &person{cues: cues}
	result := r.learn(learn.Terminal(bufio.NewReader(p), &p.screen))
	r.Log(p.screen.String())
	assert.Assert(r, len(p.cues) == 0, "never asked: %q", p.cues)
	return result, p.screen.String()
}

func (r *rig) variant(operation string) *contracts.Variant {
	return r.pack().Contract(operation).Active()
}

// sends returns an operation's route and templates in one line.
func (r *rig) sends(operation string) string {
	v := r.variant(operation)
	_, body := v.Body()
	parts := []string{v.Route.String()}
	for _, template := range []jsontext.Value{v.Query, v.Headers, body} {
		if template = template.Clone(); template != nil {
			assert.NilError(r, template.Compact())
			parts = append(parts, string(template))
		}
	}
	return strings.Join(parts, " ")
}

func (r *rig) binds(operation string) map[string]string {
	binds := map[string]string{}
	for field, source := range r.variant(operation).Bind {
		if binds[field] = ""; source != nil {
			binds[field] = source.String()
		}
	}
	return binds
}

func taught(result *learn.Result) (names []string) {
	for _, e := range result.Edits {
		names = append(names, e.Operation)
	}
	return names
}

func left(result *learn.Result) map[string]string {
	reasons := map[string]string{}
	for _, open := range result.Left {
		reasons[open.Operation] = open.Reason
	}
	return reasons
}

// assertNotOnDisk searches the names and contents of all files but the vault's.
func (r *rig) assertNotOnDisk(values ...string) {
	r.Helper()
	assert.NilError(r, filepath.WalkDir(r.root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Base(filepath.Dir(name)) == "vault" {
			return err
		}
		data, err := os.ReadFile(name)
		for _, value := range values {
			if value != "35XY" || entry.Name() != "pack.json" { // the setting's default
				assert.Check(r, !strings.Contains(name[len(r.root):]+string(data), value), "%s holds %s", name, value)
			}
		}
		return err
	}))
}

// A server answers on loopback by "METHOD /path", and keeps the writes that reach it.
type server struct {
	mu      sync.Mutex
	answers map[string]string
	writes  []string
}

func (s *server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	answer, ok := s.answers[req.Method+" "+req.URL.Path]
	if !ok || req.Header.Get("Authorization") != "Bearer "+bearer {
		http.NotFound(w, req)
		return
	}
	if req.Method != http.MethodGet {
		s.writes = append(s.writes, fmt.Sprintf("%s %s %s", req.Method, req.URL.RequestURI(), body))
	}
	fmt.Fprint(w, answer)
}

func (s *server) serve(answers map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers = answers
}

func (s *server) takeWrites() (writes []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	writes, s.writes = s.writes, nil
	return writes
}

func (r *rig) connect(opts upstream.Options) (*upstream.Client, *server) {
	s := &server{}
	loopback := httptest.NewServer(s)
	r.Cleanup(loopback.Close)
	u, err := url.Parse(loopback.URL)
	assert.NilError(r, err)
	opts.Transport = upstream.Direct(nil, u)
	client, err := upstream.New(r.pack(), opts)
	assert.NilError(r, err)
	return client, s
}

type args = map[string]string

func (r *rig) call(ctx context.Context, client *upstream.Client, operation string, a args) string {
	r.Helper()
	text, err := json.Marshal(a)
	assert.NilError(r, err)
	answer, err := client.Do(ctx, operation, text)
	assert.NilError(r, err)
	return string(answer.Result)
}
