package har

import "net/http"

// Limits on the headers that are remembered from one entry to the next.
const maxKnownHeaders, maxKnownName, maxKnownValue = 1000, 100, 4 << 10

// A knownHeader is a canonical name and its latest value, which the next entry
// mostly repeats.
type knownHeader struct{ name, latest string }

// value returns text as a string, and makes a new one only if it has changed.
func (h *knownHeader) value(text []byte) string {
	if len(text) > maxKnownValue {
		return string(text)
	}
	if h.latest != string(text) {
		h.latest = string(text)
	}
	return h.latest
}

func (f *harFile) headerNamed(spelled []byte) *knownHeader {
	h := f.knownHeaders[string(spelled)]
	if h == nil {
		h = &knownHeader{name: canonicalName(string(spelled))}
		if len(f.knownHeaders) < maxKnownHeaders && len(spelled) < maxKnownName {
			f.knownHeaders[string(spelled)] = h
		}
	}
	return h
}

// readHeaders reads a list of names and values, or an object of them.
func (f *harFile) readHeaders() http.Header {
	lines := f.headerLines[:0]
	add := func(line Field) {
		if line.Name != "" && f.room(len(lines)) {
			lines = append(lines, line)
		}
	}
	if f.peek() == '{' {
		for name := range f.members() {
			add(Field{Name: f.headerNamed(name).name, Value: f.text()})
		}
	} else {
		for range f.elements() {
			add(f.readHeaderLine())
		}
	}
	header := headerOf(lines)
	clear(lines)
	f.headerLines = lines
	return header
}

func (f *harFile) readHeaderLine() (line Field) {
	var known *knownHeader
	for key := range f.members() {
		switch {
		case string(key) == "name":
			known = f.headerNamed(f.raw(maxValueSize))
			line.Name = known.name
		case string(key) != "value":
			f.skip()
		case known != nil:
			line.Value = known.value(f.raw(maxValueSize))
		default:
			line.Value = f.text()
		}
	}
	return line
}

// headerOf keeps the first value of every name in one array.
func headerOf(lines []Field) http.Header {
	header, values := make(http.Header, len(lines)), make([]string, len(lines))
	for i, line := range lines {
		if earlier := header[line.Name]; earlier != nil {
			header[line.Name] = append(earlier, line.Value)
			continue
		}
		values[i] = line.Value
		header[line.Name] = values[i : i+1 : i+1]
	}
	return header
}
