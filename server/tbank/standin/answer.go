package standin

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// An answer is a response. Unless it says otherwise, it is JSON under HTTP 200.
type answer struct {
	status int
	header http.Header
	body   string
}

func (a answer) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), a.header)
	w.WriteHeader(cmp.Or(a.status, http.StatusOK))
	_, _ = io.WriteString(w, a.body) // the client has gone
}

func (a answer) withStatus(status int) answer {
	a.status = status
	return a
}

func (a answer) withHeader(name, value string) answer {
	if a.header == nil {
		a.header = http.Header{}
	}
	a.header.Add(name, value)
	return a
}

// bare is an answer with no envelope.
func bare(format string, args ...any) answer { return answer{body: fmt.Sprintf(format, args...)} }

// result is a success in the main host's envelope, and refusal a failure.
func result(payload string) answer {
	return bare(`{"resultCode":"OK","payload":%s,"trackingId":"STANDIN"}`, payload)
}

func refusal(code, message string) answer {
	return bare(`{"resultCode":%s,"errorMessage":%s,"trackingId":"STANDIN"}`, quote(code), quote(message))
}

func badRequest() answer {
	return refusal("INVALID_REQUEST_DATA", "Неверные параметры запроса")
}

// lifeResult is a success in the lifestyle host's envelope, and lifeRefusal a failure.
func lifeResult(payload string) answer {
	return bare(`{"status":"Ok","payload":%s,"trackingId":"STANDIN","time":"2026-01-01T00:00:00Z","responseTime":1}`, payload)
}

func lifeRefusal(code, message string) answer {
	return bare(`{"status":"Error","payload":{"code":%s,"message":%s,"blame":"client"},"trackingId":"STANDIN","time":"2026-01-01T00:00:00Z","responseTime":1}`,
		quote(code), quote(message))
}

// coded is a failure on the messenger and invest hosts.
func coded(code, message string) answer {
	return bare(`{"errorCode":%s,"errorMessage":%s}`, quote(code), quote(message))
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return string(quoted)
}

func list(items []string) string { return "[" + strings.Join(items, ",") + "]" }

var currencyCodes = map[string]int{"RUB": 643, "USD": 840}

func currency(name string) string {
	return fmt.Sprintf(`{"code":%d,"name":%q,"strCode":"%[1]d"}`, currencyCodes[name], name)
}

func money(value, name string) string {
	return fmt.Sprintf(`{"value":%s,"currency":%s}`, value, currency(name))
}
