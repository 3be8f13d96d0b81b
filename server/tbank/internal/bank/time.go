package bank

import "time"

// Moscow is the zone in which times are shown.
var Moscow = time.FixedZone("MSK", 3*60*60)

// Time shows a time in Moscow, to the second.
func Time(t time.Time) string { return t.In(Moscow).Format(time.RFC3339) }

// Millis is [Time] for Unix milliseconds. It gives "" for 0.
func Millis(ms int64) string {
	if ms == 0 {
		return ""
	}
	return Time(time.UnixMilli(ms))
}

// ISO is [Time] for a time with a zone. It leaves any other text as it is.
func ISO(text string) string {
	if t, ok := ParseISO(text); ok {
		return Time(t)
	}
	return text
}

// ParseISO reads an ISO 8601 time with a zone, which may lack its colon or its seconds.
func ParseISO(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// A Period is a stretch of time.
type Period struct{ Start, End time.Time }

// LastDays returns the period that ends now, and starts days times 24 hours earlier.
func LastDays(days int) Period {
	now := time.Now()
	return Period{now.Add(-time.Duration(days) * 24 * time.Hour), now}
}

// MarshalText implements [encoding.TextMarshaler].
func (p Period) MarshalText() ([]byte, error) { return []byte(Time(p.Start) + "/" + Time(p.End)), nil }

// Before returns the period that ends where p starts. That is as many calendar
// months if p is whole months, and otherwise as long as p.
func (p Period) Before() Period {
	start, next := p.Start.In(Moscow), p.End.Add(time.Millisecond).In(Moscow)
	before := Period{Start: start.Add(-next.Sub(start)), End: start.Add(-time.Millisecond)}
	if startsMonth(start) && startsMonth(next) {
		months := (next.Year()-start.Year())*12 + int(next.Month()-start.Month())
		before.Start = start.AddDate(0, -months, 0)
	}
	return before
}

func startsMonth(t time.Time) bool {
	return t.Equal(time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, t.Location()))
}
