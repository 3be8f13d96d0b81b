package travel

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/server"
)

// Masked is a passenger as a result shows one.
type Masked struct {
	Name     server.Text     `json:"name"`
	Passport server.LastFour `json:"passport,omitzero"`
}

// Mask keeps a first name, the initial of a surname, and the end of a passport's number.
func Mask(first, last, passport string) Masked {
	if initial := []rune(last); len(initial) > 0 {
		first += " " + string(initial[0]) + "."
	}
	return Masked{server.Text(strings.TrimSpace(first)), server.LastFour(passport)}
}

// Conceal takes the passengers' details out of the bank's words in an error. An
// error with no such words is returned as it is.
func Conceal(err error, people []Passenger) error {
	e := server.AsError(err)
	if e == nil || e.ServiceMessage == "" || len(people) == 0 {
		return err
	}
	var patterns []string
	for _, p := range people {
		born, _ := time.Parse(time.DateOnly, p.BirthDate) // it has been checked
		for _, text := range []string{p.Last, p.Middle, p.LastEn, p.MiddleEn, p.BirthDate, born.Format("02.01.2006")} {
			if text != "" {
				patterns = append(patterns, regexp.QuoteMeta(strings.ToValidUTF8(text, "")))
			}
		}
		patterns = append(patterns, strings.Join(strings.Split(p.Number, ""), `\D{0,3}`))
	}
	slices.SortFunc(patterns, func(a, b string) int { return len(b) - len(a) }) // one name may start another
	e.ServiceMessage = regexp.MustCompile("(?i)"+strings.Join(patterns, "|")).ReplaceAllString(e.ServiceMessage, "[redacted]")
	return e
}
