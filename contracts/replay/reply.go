package replay

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/kalka-mcp/kalka/contracts"
)

// The codes of the stand-in's own errors.
const (
	codeBadRequest   = "BAD_REQUEST"
	codeUnknownRoute = "UNKNOWN_ROUTE"
	codeGone         = "GONE"
	codeNoSuccess    = "NO_SUCCESS"
)

const (
	typeJSON = "application/json"
	typeHTML = "text/html; charset=utf-8"
	webPage  = "<!doctype html>\n<html><head><title>Example</title></head><body><p>A made-up page.</p></body></html>\n"
)

// A reply is an answer that is ready to send.
type reply struct {
	status      int
	contentType string
	body        []byte
	note        string // for the log
}

func refusal(status int, code, format string, args ...any) *reply {
	message := fmt.Sprintf(format, args...)
	body := contracts.NewComposite('{')
	body.Add("code", contracts.Quote(code))
	body.Add("message", contracts.Quote(message))
	return &reply{status, typeJSON, append(body.Value(), '\n'), message}
}

func (r *reply) write(w http.ResponseWriter) {
	if r.status/100 == 3 {
		w.Header().Set("Location", "/redirected") // a client that follows it stays here
	}
	if len(r.body) > 0 {
		w.Header().Set("Content-Type", r.contentType)
		w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
		w.Header().Set("X-Content-Type-Options", "nosniff")
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // a client that has left wants no answer
}
