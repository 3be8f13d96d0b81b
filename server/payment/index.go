package payment

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An index is what a process has read of one journal. A journal only grows, and
// a payment depends on few of its attempts. So each line is scanned once, for
// its attempt, time and state, and an attempt is decoded when it is first wanted.
type index struct {
	mu   sync.Mutex
	file fs.FileInfo // as it was when data was read, or nil
	data []byte
	contents
}

// contents describes the first scanned bytes of a journal.
type contents struct {
	scanned int
	entries []entry // the oldest first
	byID    map[string]int
}

// An entry is one attempt in an index.
type entry struct {
	lines   []span
	open    bool
	updated time.Time
	decoded *Attempt
}

// A span is where a line lies in the journal.
type span struct{ start, end int }

// indexes has the index of each journal that this process has read, by path.
var indexes sync.Map

func indexOf(path string) *index {
	x, _ := indexes.LoadOrStore(path, &index{})
	return x.(*index)
}

func isUnchanged(was, now fs.FileInfo) bool {
	return was != nil && os.SameFile(was, now) && was.Size() == now.Size() && was.ModTime().Equal(now.ModTime())
}

// refresh brings the index up to date with the file. If a line that it has
// scanned has been edited, it starts again.
func (x *index) refresh(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		x.file, x.data, x.contents = nil, nil, contents{}
		return nil
	}
	if err != nil {
		return err
	}
	if isUnchanged(x.file, info) {
		return nil
	}
	data, err := readWithRoom(path, info.Size())
	if err != nil {
		return err
	}
	// A last line with no end may have been read while it was being written.
	whole := bytes.HasSuffix(x.data, []byte("\n"))
	if !whole || !bytes.HasPrefix(data, x.data) {
		x.contents = contents{}
	}
	x.file, x.data = info, data
	return nil
}

// readWithRoom reads a file of about this size, and leaves room to append to it without a copy.
func readWithRoom(path string, size int64) ([]byte, error) {
	const room = 64 << 10
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	data := bytes.NewBuffer(make([]byte, 0, size+room))
	_, err = data.ReadFrom(f)
	return data.Bytes(), err
}

// appended tells the index of bytes that this process has added, which spares it
// reading the file again. before and after describe the file around that write.
func (x *index) appended(added []byte, before, after fs.FileInfo) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if isUnchanged(x.file, before) && int64(len(x.data)+len(added)) == after.Size() {
		x.file, x.data = after, append(x.data, added...)
	}
}

// scan takes in the lines that are new. It stops at one that is damaged.
func (x *index) scan() error {
	if x.byID == nil {
		attempts := bytes.Count(x.data, []byte("\n")) / 2 // most have two lines
		x.entries, x.byID = make([]entry, 0, attempts+16), make(map[string]int, attempts)
	}
	for line := range bytes.Lines(x.data[x.scanned:]) {
		at := span{start: x.scanned, end: x.scanned + len(line)}
		if err := x.scanLine(at); err != nil {
			return err
		}
		x.scanned = at.end
	}
	return nil
}

func (x *index) scanLine(at span) error {
	line := x.line(at)
	e, ok := ownHead(line)
	if !ok && isTorn(line) {
		return nil
	}
	if !ok {
		var other head
		if json.Unmarshal(line, &other) != nil && other.Format <= format {
			return x.damaged(at)
		}
		e = other
	}
	if e.Format > format {
		return fmt.Errorf("line %d is of format %d, and this release reads format %d: upgrade kalka", x.number(at), e.Format, format)
	}
	if e.Format != format || e.Attempt == "" || e.State == "" || e.Time.IsZero() {
		return x.damaged(at)
	}
	i, seen := x.byID[e.Attempt]
	if !seen {
		if e.State != Sending && !bytes.Contains(line, []byte(`"key"`)) { // the attempt's first line is lost
			return x.damaged(at)
		}
		i = len(x.entries)
		x.byID[e.Attempt] = i
		x.entries = append(x.entries, entry{lines: make([]span, 0, 2)})
	}
	x.entries[i] = entry{lines: append(x.entries[i].lines, at), open: e.State.Open(), updated: e.Time}
	return nil
}

// A head is the members that every event starts with.
type head struct {
	Format  int       `json:"format"`
	Attempt string    `json:"attempt"`
	Time    time.Time `json:"time"`
	State   State     `json:"state"`
}

// ownHead reads the head of a line that is whole, and laid out as [Journal.record]
// writes one, at a small part of the cost of parsing it.
func ownHead(line []byte) (h head, ok bool) {
	if !looksWhole(line) {
		return h, false
	}
	var values [3][]byte
	for i, before := range [...]string{`{"format":1,"attempt":"`, `,"time":"`, `,"state":"`} {
		line, ok = bytes.CutPrefix(line, []byte(before))
		end := bytes.IndexByte(line, '"')
		if !ok || end < 0 {
			return h, false
		}
		values[i], line = line[:end], line[end+1:]
	}
	h = head{Format: 1, Attempt: string(values[0]), State: State(values[2])}
	err := h.Time.UnmarshalText(values[1])
	return h, err == nil
}

// looksWhole reports whether a line has the outline of one event, with or without
// refs. A line that was cut short, or run into the next, has not.
func looksWhole(line []byte) bool {
	objects := bytes.Count(line, []byte("{"))
	return bytes.HasSuffix(line, []byte("}")) && bytes.IndexByte(line, '}') == len(line)-objects
}

// isTorn reports whether a line is only the start of one. Nothing was done on
// the strength of such a line, since its write never returned.
func isTorn(line []byte) bool {
	_, err := jsontext.NewDecoder(bytes.NewReader(line)).ReadValue()
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// line returns a line less its end, and any zeros that a crash has left around it.
func (x *index) line(at span) jsontext.Value {
	return bytes.TrimFunc(x.data[at.start:at.end], func(r rune) bool { return r <= ' ' })
}

func (x *index) number(at span) int { return 1 + bytes.Count(x.data[:at.start], []byte("\n")) }

func (x *index) damaged(at span) error {
	return fmt.Errorf("line %d is damaged, so no payment can be made: check your recent payments with the service, then mend or remove that line", x.number(at))
}

// A filter picks the entries that are worth decoding.
type filter func(x *index, i int) bool

func all(*index, int) bool { return true }

// openOrSince picks the attempts that are open, or have changed after a time.
func openOrSince(t time.Time) filter {
	return func(x *index, i int) bool { return x.entries[i].open || x.entries[i].updated.After(t) }
}

// containing picks the attempts in whose lines one of the texts stands.
func containing(texts ...string) filter {
	var spelt [][]byte
	for _, text := range texts {
		quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is in no journal
		spelt = append(spelt, quoted[1:len(quoted)-1])
	}
	return func(x *index, i int) bool {
		for _, at := range x.entries[i].lines {
			if slices.ContainsFunc(spelt, func(text []byte) bool { return bytes.Contains(x.data[at.start:at.end], text) }) {
				return true
			}
		}
		return false
	}
}

// attempts scans what is new, and returns the attempts that a filter picks, the oldest first.
func (x *index) attempts(wanted filter) ([]Attempt, error) {
	if err := x.scan(); err != nil {
		return nil, err
	}
	var found []Attempt
	for i := range x.entries {
		if !wanted(x, i) {
			continue
		}
		if err := x.decode(&x.entries[i]); err != nil {
			return nil, err
		}
		found = append(found, x.entries[i].decoded.clone())
	}
	return found, nil
}

func (x *index) decode(en *entry) error {
	if en.decoded != nil {
		return nil
	}
	var a Attempt
	for i, at := range en.lines {
		var e event
		err := json.Unmarshal(x.line(at), &e)
		if err != nil || i == 0 && !e.begins() {
			return x.damaged(at)
		}
		a = a.after(e)
	}
	en.decoded = &a
	return nil
}
