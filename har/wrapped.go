package har

import (
	"bytes"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

const eventStreamType = "text/event-stream"

// decodeWrapped finds JSON inside an event stream or JSONP.
func decodeWrapped(t contentType, text []byte) (_ Body, _ fault, ok bool) {
	if t.media == eventStreamType {
		return decodeEvents(text)
	}
	return decodeJSONP(t, text)
}

// decodeEvents returns the events of a stream whose data is JSON, one to a
// line. Other events, such as a heartbeat or one that was cut short, are left out.
func decodeEvents(text []byte) (_ Body, _ fault, ok bool) {
	var lines, data []byte
	endEvent := func() {
		if value, valid := validJSON(bytes.TrimSpace(data)); valid && startsContainer(value) {
			lines = append(append(lines, value...), '\n')
		}
		data = data[:0]
	}
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(line, "\r\n")
		if more, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = append(append(data, more...), ' ')
		} else if len(line) == 0 {
			endEvent()
		}
	}
	endEvent()
	switch {
	case lines == nil:
		return Body{}, "", false
	case nestsTooDeep(lines):
		return Body{Kind: Unseen}, tooDeep, true
	}
	return Body{Kind: NDJSON, Data: lines[:len(lines)-1]}, "", true
}

// callbackStart matches JSONP up to its JSON: a function's name and a bracket,
// after the comment and the test that some servers put first.
var callbackStart = lazyregexp.New(`^\s*(?:/\*\*/\s*)?(?:typeof [\w$.]+ === ?['"]function['"] && )?[A-Za-z_$][\w$.]*\(\s*[{\[]`)

// afterCallback returns what follows the opening of JSONP, or nil for other text.
func afterCallback(text []byte) []byte {
	head := text[:min(len(text), sniffSize)]
	if bytes.IndexByte(head, '(') < 0 {
		return nil
	}
	start := callbackStart.FindStringSubmatch(string(head))
	if start == nil {
		return nil
	}
	return text[len(start[0])-1:]
}

// decodeJSONP returns the JSON that a script passes to its callback.
func decodeJSONP(t contentType, text []byte) (_ Body, _ fault, ok bool) {
	inner, closed := bytes.CutSuffix(bytes.TrimRight(afterCallback(text), jsonSpace+";"), []byte(")"))
	if !closed {
		return Body{}, "", false
	}
	body, why, ok := decodeJSON(t, inner)
	body.JSONP = true
	return body, why, ok && (body.Kind == JSON || why != "")
}
