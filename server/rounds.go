package server

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	questionLife = 10 * time.Minute
	maxOpen      = 256 // questions; past it the oldest is forgotten
	maxRounds    = 8   // of questions in one call
)

// questions holds what has been asked and not yet answered, by a random key.
type questions struct {
	mu   sync.Mutex
	open map[string]openQuestion
}

type openQuestion struct {
	*asking
	call    [sha256.Size]byte
	expires time.Time
}

// A reply is what a tool gets back when it runs again.
type reply struct {
	value   any
	answers []Answer
	rounds  int       // answered so far
	expires time.Time // when the question does
}

// expiry returns the time up to which a run with this reply, which may be nil, can start.
func (r *reply) expiry() time.Time {
	if r == nil {
		return wallClock().Add(questionLife)
	}
	return r.expires
}

// digest identifies a call. Spacing and the order of names do not count, and digits do.
func digest(tool string, args jsontext.Value) [sha256.Size]byte {
	if len(args) == 0 || args.Kind() == 'n' {
		args = jsontext.Value("{}")
	}
	if plain := args.Clone(); plain.Format(jsontext.ReorderRawObjects(true)) == nil {
		args = plain
	}
	return sha256.Sum256(fmt.Appendf(nil, "%s\n%s", tool, args))
}

// wallClock is the time without its monotonic reading, which stops while a laptop sleeps.
func wallClock() time.Time { return time.Now().Round(0) }

func (q *questions) put(tool string, args jsontext.Value, a *asking) (key string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := wallClock()
	maps.DeleteFunc(q.open, func(_ string, o openQuestion) bool { return !now.Before(o.expires) })
	if q.open == nil {
		q.open = map[string]openQuestion{}
	}
	if len(q.open) >= maxOpen {
		var oldest string
		for key, o := range q.open {
			if oldest == "" || o.expires.Before(q.open[oldest].expires) {
				oldest = key
			}
		}
		delete(q.open, oldest)
	}
	key = rand.Text()
	q.open[key] = openQuestion{a, digest(tool, args), now.Add(questionLife)}
	return key
}

// take uses up a key, and fails unless it was given for this very call.
func (q *questions) take(key, tool string, args jsontext.Value, responses mcp.InputResponseMap) (*reply, *Error) {
	q.mu.Lock()
	o, ok := q.open[key]
	delete(q.open, key)
	q.mu.Unlock()
	if !ok || !wallClock().Before(o.expires) || o.call != digest(tool, args) {
		return nil, Errorf(AnswerInvalid, "%s did not act on the answer: its question has expired, was already answered, "+
			"was asked about other arguments, or was never asked.", tool)
	}
	r := &reply{value: o.value, rounds: o.earlier + 1, expires: o.expires}
	for i, question := range o.questions {
		r.answers = append(r.answers, judgeAnswer(question, responses[questionID(i)]))
	}
	return r, nil
}

// questionID sorts as the questions were asked.
func questionID(i int) string { return fmt.Sprintf("q%02d", i+1) }

func (a *asking) requests() mcp.InputRequestMap {
	requests := mcp.InputRequestMap{}
	for i, q := range a.questions {
		requests[questionID(i)] = formOf(q)
	}
	return requests
}

// callsAgain reports whether the client brings answers in a new request, as it
// does from protocol 2026-07-28 on.
func callsAgain(client *mcp.ServerSession) bool {
	hello := client.InitializeParams()
	return hello == nil || hello.ProtocolVersion >= "2026-07-28"
}

// askInCall puts questions to a client that answers them while its call is open.
func (ss *session) askInCall(ctx context.Context, j *job, req *mcp.CallToolRequest, a *asking) (*reply, *Error) {
	if late := ss.resume(ctx, j, onForm, wallClock().Add(questionLife)); late != nil {
		return nil, late
	}
	args := jsontext.Value(req.Params.Arguments)
	key := ss.questions.put(j.tool.Name, args, a)
	j.progress.nextStage("Waiting for the person's answer")
	return ss.questions.take(key, j.tool.Name, args, ss.elicit(ctx, req.Session, a))
}

// elicit asks a client of an earlier protocol, one question at a time, and stops
// at the first that is not accepted. The SDK would do so for one round only.
func (ss *session) elicit(ctx context.Context, client *mcp.ServerSession, a *asking) mcp.InputResponseMap {
	ctx, cancel := context.WithTimeout(ctx, questionLife)
	defer cancel()
	defer context.AfterFunc(ss.listening, cancel)()
	responses := mcp.InputResponseMap{}
	for i, q := range a.questions {
		result, err := client.Elicit(ctx, formOf(q))
		if err != nil || ctx.Err() != nil {
			break
		}
		if responses[questionID(i)] = result; judgeAnswer(q, result).Action != Accepted {
			break
		}
	}
	return responses
}

// plainJSON writes one of this package's own structs.
func plainJSON(v any) jsontext.Value {
	value, _ := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // they hold nothing that can fail
	return value
}
