// Package redact decides what may leave the process.
//
// It answers two questions. Is this name structure, or data? [IsDataSegment]
// and [IsDataKey] tell route words and field names from ids and personal
// values, and [IsIDName], [IsSecretName] and [IsPersonalName] tell what a field
// holds. And what may be shown of this text? [Text] is the one filter for
// messages, reports and logs, [JSON] applies it to an answer on its way to a
// model, and [Remember] teaches both the exact credentials in use.
//
// Every function is safe for concurrent use and takes time linear in its
// input. All but Remember work by the look of a name or a value, so a secret
// that looks like a plain word, under a plain name, passes.
package redact

import "io"

// mask stands where something was removed.
const mask = "[redacted]"

// Error returns an error whose message is that of err passed through [Text],
// or nil if err is nil. [errors.Is] and [errors.As] see through it, so what
// they find is not filtered.
func Error(err error) error {
	if err == nil {
		return nil
	}
	return &filteredError{err}
}

type filteredError struct{ err error }

func (e *filteredError) Error() string    { return Text(e.err.Error()) }
func (e *filteredError) GoString() string { return e.Error() }
func (e *filteredError) Unwrap() error    { return e.err }

// Writer returns a writer that passes each Write through [Text] and on to w in
// one call. It keeps nothing between calls, so write whole messages, as log
// and log/slog do.
func Writer(w io.Writer) io.Writer { return filteredWriter{w} }

type filteredWriter struct{ w io.Writer }

func (f filteredWriter) Write(p []byte) (int, error) {
	text := Text(string(p))
	n, err := io.WriteString(f.w, text)
	if err == nil && n < len(text) {
		err = io.ErrShortWrite
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}
